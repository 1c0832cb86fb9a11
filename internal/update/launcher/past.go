package launcher

import (
	"context"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/manifests"
)

// checkPacksAreOlder is for a client whose packs name no version, as in the classic layout. The game's server may have
// taken them far past the runtime's, so each that it brought must be from a signed release that is not newer than the channel's.
func (l *launcher) checkPacksAreOlder(ctx context.Context, in *install.Install, last memory, origin *manifests.Release) error {
	goal := l.goal.Manifest
	held, err := l.survey(ctx, in)
	if err != nil {
		return err
	}
	var open []string
	for _, pack := range l.wanted.Packs {
		name, hash := pack.Path, held[pack.Path]
		// Without the release that was installed, only the disk tells what has changed since.
		if hash != "" && hash != last.Packs[name].Hash && (origin != nil || last.Packs != nil || !in.IsOriginal(name)) {
			open = append(open, name)
		}
	}
	settle := func(manifest *manifests.Release) {
		open = slices.DeleteFunc(open, func(name string) bool { return manifest != nil && hasPack(manifest, in.PackPaths(name), held[name]) })
	}
	settle(goal)
	settle(origin)
	notLater := func(dir string) bool {
		order, _ := versions.Compare(dir, goal.Version)
		return len(open) > 0 && order <= 0
	}
	for manifest := range l.history(ctx, notLater) {
		if order, known := versions.Compare(manifest.Version, goal.Version); known && order <= 0 {
			settle(manifest)
		}
	}
	if len(open) > 0 {
		for before := range l.earlier(ctx) {
			if open = slices.DeleteFunc(open, func(name string) bool { return slices.Contains(before.Packs, held[name]) }); len(open) == 0 {
				break
			}
		}
	}
	if len(open) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.Inputf("%s: its %s is from no release that the site has up to %s, so it may be newer", l.exePath, open[0], goal.Version).
		Hintf("nothing was changed; the game can update itself, or --allow-older takes the channel's version anyway")
}

func hasPack(manifest *manifests.Release, paths []string, hash string) bool {
	if len(manifest.IDs) == 0 && len(paths) == 1 { // schema 1
		file, err := content.StatHashed(paths[0], paths[0])
		return err == nil && lists(manifest, file.SHA256)
	}
	return slices.ContainsFunc(manifest.IDs, func(id manifests.FileID) bool { return id.Kind == manifests.Pack && id.ID == hash })
}
