package contents

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Leftover says what a file is that appeared in a package's directory while the game ran there.
type Leftover int

// The kinds of leftover.
const (
	NoLeftover Leftover = iota
	// State is a log, the cache or a server's database. It changes no code and no resource of the game.
	State
	// Update is what the updater wrote, and would take the place of the package's own files.
	Update
)

// LeftoverAt goes by a slash path in the package.
func (p *Package) LeftoverAt(name string) Leftover {
	if p.Main == nil {
		return NoLeftover
	}
	dir, base := path.Dir(name), path.Base(name)
	endsIn := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(base, suffix) })
	}
	isBelow := func(top string) bool {
		top = path.Clean(strings.ReplaceAll(top, `\`, "/"))
		return strings.HasPrefix(name, top+"/") && !strings.HasPrefix(name, p.Directories.PlatformBinaries+"/")
	}
	isNative := slices.ContainsFunc(p.WithRole(Runtime), func(runtime *Program) bool {
		suffix, own := strings.CutPrefix(strings.TrimPrefix(name, postfix.TempPrefix), runtime.File.Path)
		suffix = strings.TrimSuffix(strings.TrimSuffix(suffix, postfix.BackupSuffix), postfix.StagingSuffix)
		return own && (suffix == "" || suffix == postfix.SymbolsExtension || suffix == postfix.SelectorSuffix)
	})
	kind, database, _ := strings.Cut(p.Config.Get("Server.DbStorage"), " ")
	switch {
	case p.Side == fomain.Client && (isNative || dir == p.Directories.Client && endsIn(postfix.PackExtension, postfix.PackExtension+postfix.BackupSuffix)):
		return Update
	case dir == "." && endsIn(".log", "_Health.txt", ".oplog"), dir == p.packDirectory() && endsIn(".foindex"),
		isBelow(layout.CacheDir(p.Config)),
		(kind == "JSON" || kind == "DbSQLite") && isBelow(strings.TrimSpace(database)):
		return State
	}
	return NoLeftover
}

// Leftovers returns LeftoverAt for the paths of a release. Only an unsigned one has any: nobody plays in a signed one's output.
func Leftovers(ctx context.Context, r *release.Release) func(name string) Leftover {
	opened := map[string]*Package{}
	return func(name string) Leftover {
		if r.Manifest == nil || r.Manifest.Signers != (manifests.Signers{}) {
			return NoLeftover
		}
		for _, listed := range r.Manifest.Packages {
			for _, form := range listed.Artifacts {
				inside, isInside := strings.CutPrefix(name, form.Path+"/")
				if form.Kind != manifests.Root && (form.Kind != manifests.Directory || !isInside) {
					continue
				}
				if opened[listed.Name] == nil {
					tree, _ := r.Package(ctx, listed.Name)
					opened[listed.Name], _ = Open(tree) // one that cannot be read has no leftovers
				}
				if leftover := opened[listed.Name].LeftoverAt(inside); leftover != NoLeftover {
					return leftover
				}
			}
		}
		return NoLeftover
	}
}
