// Package rehearse proves, before players try it, that every client of one
// release can reach the next.
//
// It serves the new release on loopback and updates scratch copies of the old
// clients, undisturbed and with the mishaps that players meet.
package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Options are the settings of Run.
type Options struct {
	// RequireRuntime fails a client whose runtime changed but would not be sent.
	RequireRuntime bool
	// The compatibility strings, for releases that do not tell theirs.
	OldCompatibility, NewCompatibility string
	// ScratchDir is where the copies are made. "" is the system's temporary directory.
	ScratchDir string
	Jobs       int
	Reporter   progress.Reporter
}

// Run rehearses the update from old to next. Its error says that the rehearsal
// could not be held; what the rehearsal found is in the report.
func Run(ctx context.Context, old, next *release.Release, options Options) (*Report, error) {
	options.Reporter = cmp.Or[progress.Reporter](options.Reporter, progress.Silent{})
	players, err := clientsOf(ctx, old)
	if err != nil {
		return nil, err
	}
	if len(players) == 0 {
		return nil, fault.Inputf("%s: has no packaged client, so there is nothing to update", old.Name)
	}
	for _, p := range players {
		if err := checkGiven("old", options.OldCompatibility, p.compatibility()); err != nil {
			return nil, err
		}
	}
	successors, err := clientsOf(ctx, next)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(options.ScratchDir, "fopack-rehearse-")
	if err != nil {
		return nil, fault.Unavailablef("cannot make a scratch directory: %w", err)
	}
	defer func() { _ = safefile.RemoveAll(scratch) }()
	server, err := startServer(ctx, next, filepath.Join(scratch, "server"), options)
	if err != nil {
		return nil, err
	}
	defer server.close()

	report := &Report{Old: sideOf(old), New: sideOf(next), Clients: make([]Client, len(players))}
	err = parallel.Each(ctx, options.Jobs, len(players), func(i int) (err error) {
		r := &rehearsal{player: players[i], server: server, options: options, dir: filepath.Join(scratch, fmt.Sprint(i))}
		r.releases = []*manifests.Release{old.Manifest, next.Manifest}
		if at := slices.IndexFunc(successors, func(next player) bool { return next.IsSame(players[i].Player) }); at >= 0 {
			r.successor = &successors[at]
		}
		report.Clients[i], err = r.run(ctx)
		return cmp.Or(err, safefile.RemoveAll(r.dir))
	})
	return report, err
}

// checkGiven refuses a compatibility string that would be passed over for the one that the release tells.
func checkGiven(side, given, told string) error {
	if given != "" && told != "" && given != told {
		return fault.Usagef("--%s-compatibility: found %q, but that release has %q", side, given, told).Hintf("leave the flag out")
	}
	return nil
}

// player is one program that players start, in its package.
type player struct {
	name string
	contents.Player
	// recorded is the compatibility string in release.json.
	recorded string
}

// compatibility returns the string that the release tells, or "".
func (p player) compatibility() string { return cmp.Or(p.Package.Compatibility, p.recorded) }

func clientsOf(ctx context.Context, r *release.Release) (players []player, err error) {
	for _, name := range r.PackageNames() {
		recorded := ""
		if r.Manifest != nil {
			if p, _ := r.Manifest.Package(name); p.Target != string(postfix.Client) {
				continue
			}
			recorded = r.Manifest.Compatibility
		}
		tree, err := r.Package(ctx, name)
		if err != nil {
			return nil, err
		}
		pkg, err := contents.Open(tree)
		if err = cmp.Or(err, pkg.CheckGeneration()); err != nil {
			return nil, err
		}
		for _, each := range pkg.Players() {
			if each.Updates() {
				players = append(players, player{name, each, recorded})
			}
		}
	}
	return players, nil
}
