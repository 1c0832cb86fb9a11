package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/appdir"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/format/squashfs"
	"github.com/fopack/fopack/manifests"
)

const (
	appImageExtension = ".AppImage"
	checksumExtension = ".sha256"
)

func appImageName(source Source) string {
	return source.Package + "-" + source.Variant + appImageExtension
}

// AppDirOf names the directory of a package that one of its AppImages holds.
func AppDirOf(packageName string, image manifests.Artifact) string {
	return strings.TrimSuffix(strings.TrimPrefix(image.Path, packageName+"-"), appImageExtension) + appdir.Suffix
}

// Checksum is the file that lies beside an artifact of a kind with HasChecksum.
func Checksum(of manifests.File) content.File {
	return content.Bytes(of.Path+checksumExtension, fmt.Appendf(nil, "%s  %s\n", of.SHA256, of.Path))
}

func planChecksum(_ Kind, source Source) (Writer, error) {
	return named(appImageName(source) + checksumExtension), nil
}

func planAppImage(_ Kind, source Source) (Writer, error) {
	writer := named(appImageName(source))
	writer.Arrange = func(files []content.File) (members []content.File, _ error) {
		for _, file := range files {
			if name, inside := strings.CutPrefix(file.Path, source.Variant+appdir.Suffix+"/"); inside {
				members = append(members, file.Named(name))
			}
		}
		return members, nil
	}
	writer.Make = func(ctx context.Context, scratch string, files []content.File, options archive.Options) (string, error) {
		out, err := os.Create(filepath.Join(scratch, writer.Path))
		if err != nil {
			return "", err
		}
		if _, err = out.Write(source.AppImageRuntime); err == nil {
			err = squashfs.Write(ctx, io.NewOffsetWriter(out, int64(len(source.AppImageRuntime))), files,
				squashfs.Options{Level: options.Level, Jobs: options.Jobs, Progress: options.Progress})
		}
		return out.Name(), errors.Join(err, out.Close())
	}
	return writer, nil
}

func readAppImage(ctx context.Context, source *io.SectionReader, members *Members) error {
	start, _, err := appdir.RuntimeSize(source)
	if err != nil {
		return err
	}
	entries, err := squashfs.List(ctx, io.NewSectionReader(source, start, source.Size()-start))
	for _, entry := range entries {
		file := content.Stored(members, entry.Path, entry.Size)
		file.HasMode, file.Executable, file.Special = true, entry.Mode&0o100 != 0, entry.Mode&fs.ModeIrregular != 0
		if entry.Mode.IsDir() {
			members.Dirs = append(members.Dirs, file)
			continue
		}
		data := content.Watched(ctx, io.NewSectionReader(entry.Open(), 0, entry.Size), nil)
		if err := members.add(file, data, func() (io.ReaderAt, error) { return entry.Open(), nil }); err != nil {
			return err
		}
	}
	return err
}
