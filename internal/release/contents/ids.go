package contents

import (
	"io"
	"path"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Identify reads from a file's headers what other programs know it by. The ID is empty for any other file, and for a damaged one.
func Identify(file content.File) (id manifests.FileID, err error) {
	id.SHA256 = file.SHA256
	err = file.Examine(func(r *io.SectionReader) error {
		id.Kind, id.ID = identify(file.Path, r)
		return nil
	})
	return id, err
}

func identify(name string, r *io.SectionReader) (manifests.IDKind, string) {
	switch {
	case postfix.IsPack(name):
		start, _ := io.ReadAll(io.NewSectionReader(r, 0, fores.HeaderSize))
		if header, err := fores.ParseHeader(start); err == nil {
			return manifests.Pack, header.ContentHash.String()
		}
	case strings.EqualFold(path.Ext(name), postfix.SymbolsExtension):
		if id, err := binpatch.ReadPDB(r, r.Size()); err == nil {
			return manifests.PDB, id.StoreKey()
		}
	default:
		if image, err := binpatch.Open(r, r.Size()); err == nil {
			if id, err := image.LinkID(r); err == nil && id != "" {
				return map[binpatch.Format]manifests.IDKind{binpatch.PE: manifests.PE, binpatch.ELF: manifests.ELF}[image.Format], id
			}
		}
	}
	return "", ""
}

// ServerAddress returns where a client's config sends it, or "" if it names no host.
func ServerAddress(config *fomain.Config) string {
	host := config.Get(fomain.HostKey)
	if host == "" {
		return ""
	}
	return host + ":" + config.Get(fomain.PortKey)
}
