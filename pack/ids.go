package pack

import (
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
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
		if keys := build.game.main.ClientChoices(); !build.hasTwin(keys) {
			release.ProfileSettings = &manifests.ProfileSettings{Keys: keys, SHA256: client.Full.DigestOf(keys)}
		}
	}
	return nil
}

// hasTwin reports whether another profile that signs, and so may have players, gives the keys the same values.
// A launcher tells clients for other systems, or with another postfix, by their programs.
func (p *plan) hasTwin(keys []string) bool {
	for _, other := range p.Project.Profiles {
		if other.Name == p.Profile.Name || other.Sign == nil || !slices.ContainsFunc(other.Packages, p.hasClientLike) {
			continue
		}
		if settings, err := p.game.main.WithSubConfig(other.Config); err == nil && settings.DigestOf(keys) == p.game.settings.DigestOf(keys) {
			return true
		}
	}
	return false
}

func (p *plan) hasClientLike(other project.Package) bool {
	return other.Target == postfix.Client && slices.ContainsFunc(p.Profile.Packages, func(own project.Package) bool {
		return own.Target == other.Target && own.Platform == other.Platform && own.Postfix == other.Postfix
	})
}
