package artifact

import (
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/macapp"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
)

// BundleExtension ends the name of a macOS bundle's archive, which ByFileName takes for any ZIP.
const BundleExtension = macapp.Suffix + ".zip"

func planApp(kind Kind, source Source) (Writer, error) {
	writer := named(source.Package + kind.Extensions[0])
	writer.Arrange, writer.Stream = source.Bundle.Arrange, archive.WriteZip
	writer.Check = func(files []content.File) error {
		for _, file := range files {
			top, _, _ := strings.Cut(file.Path, "/")
			if slices.ContainsFunc(macapp.Own(), func(own string) bool { return strings.EqualFold(own, top) }) {
				return fault.Inputf("outputs clash: the bundle has a file of its own named %s", top)
			}
		}
		return nil
	}
	return writer, nil
}
