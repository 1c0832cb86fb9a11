package artifact

import (
	"context"
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/archive"
)

func planAPK(kind Kind, source Source) (Writer, error) {
	writer := named(source.Package + kind.Extensions[0])
	writer.Make = func(ctx context.Context, scratch string, files []content.File, _ archive.Options) (string, error) {
		// Where the engine's packager has it, so that Gradle's downloads outlive the output.
		gradleHome := filepath.Join(source.Output, "..", ".gradle-user-home", source.Package)
		apk, err := source.Android.BuildAPK(ctx, scratch, files, gradleHome)
		return apk.Disk(), err
	}
	return writer, nil
}
