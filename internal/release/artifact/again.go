package artifact

import (
	"context"
	"io"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/release/image"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
)

// Again plans a finished artifact of this kind once more, with nothing but its own bytes to go by.
// The writer takes the members that release.json lists, less an installer's marker and the top directory.
func (k Kind) Again(listed manifests.Artifact, finished *io.SectionReader) (Writer, error) {
	var writer Writer
	switch write := archiveWriter(listed.Path); {
	case k.Name == image.Kind:
		return imageAgain(k, listed, finished)
	case k.Installer:
		installer, err := msi.Open(finished, finished.Size())
		if err != nil {
			return writer, err
		}
		product, err := installer.Product()
		if err != nil {
			return writer, err
		}
		writer = installerWriter(product)
	case write != nil && !k.Rearranged:
		writer.Stream = write
	default:
		return writer, fault.Inputf("holds code that is to be signed, and fopack cannot make a %s again without the game's inputs", listed.Kind).
			Hintf("make this release with a 'fopack build' that signs")
	}
	writer.Kind, writer.Artifact = k, listed
	return writer, nil
}

func archiveWriter(name string) func(context.Context, io.Writer, []content.File, archive.Options) error {
	switch {
	case strings.HasSuffix(name, ".zip"):
		return archive.WriteZip
	case strings.HasSuffix(name, ".tar"):
		return archive.WriteTar
	case strings.HasSuffix(name, ".tar.gz"):
		return archive.WriteTarGz
	}
	return nil
}
