package pack

import (
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
)

// recordIDs notes what debuggers and launchers know the release's files and its clients by.
func (build *builder) recordIDs(release *manifests.Release) error {
	seen := map[content.Digest]bool{}
	for _, planned := range build.plannedItems() {
		file, err := build.file(planned)
		if err != nil {
			return err
		}
		if seen[file.SHA256] {
			continue
		}
		id, err := contents.Identify(file)
		if err != nil {
			return err
		}
		if id.ID != "" {
			release.IDs, seen[file.SHA256] = append(release.IDs, id), true
		}
	}
	release.IDs = manifests.SortIDs(release.IDs)
	if client := build.sides[fomain.Client]; client != nil {
		release.ServerAddress = contents.ServerAddress(client.Full.Config)
	}
	return nil
}

// signedIDs are those of the approved release. Signing changes a file's digest, and not its ID.
func (p *signPlanner) signedIDs(build *builder) ([]manifests.FileID, error) {
	ids := slices.Clone(p.approved.Manifest.IDs)
	for i, id := range ids {
		if program := p.code[id.SHA256]; program != nil && p.signs(program) {
			made, err := build.start(program)()
			if err != nil {
				return nil, err
			}
			ids[i].SHA256 = made.SHA256
		}
	}
	return manifests.SortIDs(ids), nil
}
