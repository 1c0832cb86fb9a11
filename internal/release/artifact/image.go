package artifact

import (
	"context"
	"io"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/release/image"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

func imageWriter(packageName string, plan func() (*image.Recipe, error)) (Writer, error) {
	writer := named(packageName + image.Extension)
	recipe, err := plan()
	writer.Check, writer.Make = image.CheckNames, recipe.Write
	return writer, err
}

// imageAgain keeps the settings of a finished image, and the layers below its package.
func imageAgain(kind Kind, listed manifests.Artifact, finished *io.SectionReader) (Writer, error) {
	opened, err := image.Open(context.Background(), finished)
	if err != nil {
		return Writer{}, err
	}
	return Writer{Artifact: listed, Kind: kind, Make: opened.Recipe().Write}, nil
}

// readImage gives the package's files, and nothing of the system below them.
func readImage(ctx context.Context, source *io.SectionReader, members *Members) error {
	opened, err := image.Open(ctx, source)
	if err == nil && members.visit != nil {
		err = opened.Check(ctx)
	}
	if err != nil {
		return err
	}
	if err := opened.EachPackageLayer(func(format archive.Format, layer *io.SectionReader) error {
		return readArchive(format)(ctx, layer, members)
	}); err != nil {
		return err
	}
	// A file of one layer may not hide that of another.
	names, runs := safefile.NewNameSet(safefile.Linux), false
	for _, file := range members.Files {
		if err := names.Add(file.Path); err != nil {
			return err
		}
		runs = runs || file.Executable && "/"+file.Path == opened.Config.Config.Entrypoint[0]
	}
	if !runs {
		return fault.Inputf("starts %.200q, which is no program of its package", opened.Config.Config.Entrypoint[0])
	}
	return nil
}
