package launcher

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/manifests"
)

// longestInstall is how much later than the host a pack may have been written, and still be its installer's.
const longestInstall = time.Hour

// checkPacksAreOlder is for a client whose packs name no version, as in the classic layout. The game's server may have
// taken them far past the runtime's, so each that it brought must be from a signed release that is not newer than the channel's.
func (l *launcher) checkPacksAreOlder(ctx context.Context, in *install.Install, last memory, origin *manifests.Release) error {
	goal := l.goal.Manifest
	if own := in.Settings().Compatibility; own != "" && goal.Compatibility != "" && own != goal.Compatibility {
		return nil // a server of that release or a later one would have replaced the runtime first
	}
	held, err := l.survey(ctx, in)
	if err != nil {
		return err
	}
	var open []string
	for _, pack := range l.wanted.Packs {
		name, hash := pack.Path, held[pack.Path]
		// Without the release that was installed, only the disk tells what has changed since.
		if hash != "" && hash != last.Packs[name].Hash && (origin != nil || last.Packs != nil || wasUpdated(in, name)) {
			open = append(open, name)
		}
	}
	settle := func(manifest *manifests.Release) {
		open = slices.DeleteFunc(open, func(name string) bool { return manifest != nil && hasPack(manifest, in.PackPaths(name), held[name]) })
	}
	settle(goal)
	settle(origin)
	for _, dir := range l.index.History[:min(len(l.index.History), maxVersions)] {
		if order, _ := versions.Compare(dir, goal.Version); len(open) == 0 || order > 0 {
			continue
		}
		if manifest := l.manifestIn(ctx, dir); manifest != nil && manifest.Profile == goal.Profile {
			if order, known := versions.Compare(manifest.Version, goal.Version); known && order <= 0 {
				settle(manifest)
			}
		}
	}
	if len(open) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.Inputf("%s: its %s is from no release that the site has up to %s, so it may be newer", l.exePath, open[0], goal.Version).
		Hintf("nothing was changed; the game can update itself, or --allow-older takes the channel's version anyway")
}

// wasUpdated reports whether a pack shows that it is not the one that came with the host.
func wasUpdated(in *install.Install, name string) bool {
	paths := in.PackPaths(name)
	if len(paths) > 1 || in.Root != "" && content.Inside(paths[0], in.Root) {
		return true
	}
	pack, packErr := os.Stat(paths[0])
	host, hostErr := os.Stat(in.Path)
	return packErr != nil || hostErr != nil || pack.ModTime().Sub(host.ModTime()) > longestInstall
}

func hasPack(manifest *manifests.Release, paths []string, hash string) bool {
	if len(manifest.IDs) == 0 && len(paths) == 1 { // schema 1
		file, err := content.StatHashed(paths[0], paths[0])
		return err == nil && lists(manifest, file.SHA256)
	}
	return slices.ContainsFunc(manifest.IDs, func(id manifests.FileID) bool { return id.Kind == manifests.Pack && id.ID == hash })
}

// originOf returns the release that the host came with, or else what the site has under the host's version, or nil.
// No update replaces the host.
func (l *launcher) originOf(ctx context.Context, host content.Digest, version string) *manifests.Release {
	if above := release.ManifestAbove(l.exePath); above != nil && lists(above, host) {
		return above
	}
	return l.manifestOf(ctx, version)
}

// manifestOf returns the signed manifest that the site has for a version, or nil.
func (l *launcher) manifestOf(ctx context.Context, version string) *manifests.Release {
	if version == l.goal.Manifest.Version {
		return l.goal.Manifest
	}
	if dir, err := release.VersionDir(version); err == nil {
		if manifest := l.manifestIn(ctx, dir); manifest != nil && manifest.Version == version {
			return manifest
		}
	}
	return nil
}

func (l *launcher) manifestIn(ctx context.Context, versionDir string) *manifests.Release {
	records, err := l.signedRecords(ctx, site.History(versionDir))
	if err != nil {
		l.reporter.Debugf("%v", err)
		return nil
	}
	return records.Manifest
}
