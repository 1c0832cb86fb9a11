package rehearse

import (
	"cmp"
	"context"
	"slices"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// player is one program that players start, in its package.
type player struct {
	name string
	contents.Player
	// recorded is the compatibility string in release.json, or the one that the user gave.
	recorded string
}

// compatibility returns the string that the release tells, or "".
func (p player) compatibility() string { return cmp.Or(p.Package.Compatibility, p.recorded) }

// clientsOf takes the compatibility string that the user gave for the "old" or the "new" side, or "".
func clientsOf(ctx context.Context, r *release.Release, side, given string) (players []player, err error) {
	packages, err := packagesOf(ctx, r, postfix.Client)
	if err != nil {
		return nil, err
	}
	for _, pkg := range packages {
		for _, each := range pkg.Players() {
			if err := checkGiven(side, given, cmp.Or(pkg.Compatibility, recordedIn(r))); err != nil {
				return nil, fault.In(r.Name, err)
			}
			if each.Updates() {
				players = append(players, player{pkg.Tree.Name, each, cmp.Or(recordedIn(r), given)})
			}
		}
	}
	return players, nil
}

// packagesOf opens those of a target that have resources. A bare package may be of any target.
func packagesOf(ctx context.Context, r *release.Release, target postfix.Target) (packages []*contents.Package, _ error) {
	for _, name := range r.PackageNames() {
		if r.Manifest != nil {
			if p, _ := r.Manifest.Package(name); p.Target != string(target) || slices.Contains(p.Tokens, "NoRes") {
				continue
			}
		}
		tree, err := r.Package(ctx, name)
		if err != nil {
			return nil, err
		}
		pkg, err := contents.Open(tree)
		if err = cmp.Or(err, pkg.CheckGeneration()); err != nil {
			return nil, err
		}
		packages = append(packages, pkg)
	}
	return packages, nil
}

func recordedIn(r *release.Release) string {
	if r.Manifest == nil {
		return ""
	}
	return r.Manifest.Compatibility
}

// checkGiven refuses a compatibility string that would be passed over for the one that the release tells.
func checkGiven(side, given, told string) error {
	if given != "" && told != "" && given != told {
		return fault.Usagef("--%s-compatibility: found %q, but that release has %q", side, given, told).Hintf("leave the flag out")
	}
	return nil
}
