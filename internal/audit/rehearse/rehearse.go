// Package rehearse proves, before players try it, that every client of earlier
// releases can reach the next.
//
// It serves the new release on loopback and updates scratch copies of the old
// clients, undisturbed and with the mishaps that players meet.
package rehearse

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fopack/fopack/internal/audit/diff"
	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/update/updater"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

// Options are the settings of Run.
type Options struct {
	// RequireRuntime makes it a finding that a runtime's code changed and players would not be sent it.
	RequireRuntime bool
	// The compatibility strings, for releases that do not tell theirs. The old ones are none, or one for each old release.
	OldCompatibility []string
	NewCompatibility string
	// Trust tells a rotated release key from a changed one, as in diff.
	Trust func() (*signing.Trust, error)
	// ScratchDir is where the copies are made. "" is the system's temporary directory.
	ScratchDir string
	Jobs       int
	Reporter   progress.Reporter
}

// An origin is an old release.
type origin struct {
	*release.Release
	players []player
	label   string // tells it from the others; "" if it is the only one
	// offer is that of its first server, or nil. What is published for players has none.
	offer func() *updater.Offer
}

// Run rehearses the update to next from each old release, the oldest first. Its error says that
// the rehearsal could not be held; what the rehearsal found is in the report.
func Run(ctx context.Context, olds []*release.Release, next *release.Release, options Options) (*Report, error) {
	options.Reporter = cmp.Or[progress.Reporter](options.Reporter, progress.Silent{})
	origins, err := openOrigins(ctx, olds, options.OldCompatibility)
	if err != nil {
		return nil, err
	}
	successors, err := clientsOf(ctx, next, "new", options.NewCompatibility)
	if err != nil {
		return nil, err
	}
	scratch, remove, err := makeScratch(options.ScratchDir)
	if err != nil {
		return nil, err
	}
	defer remove()
	fleet := &fleet{dir: filepath.Join(scratch, "servers"), jobs: options.Jobs, servers: map[stop]*server{}}
	defer fleet.close()
	servers, err := fleet.serveNew(ctx, next, options.NewCompatibility)
	if err != nil {
		return nil, err
	}
	report, err := newReport(ctx, origins, next, options)
	if err != nil {
		return nil, err
	}
	clients, err := distinctClients(origins)
	if err != nil {
		return nil, err
	}
	releases := []*manifests.Release{next.Manifest}
	for _, old := range olds {
		releases = append(releases, old.Manifest)
	}
	if report.NoServer = len(servers) == 0; report.NoServer {
		report.note("%s has no server, so each client is served the files of its own next version", next.Name)
	}
	var rehearsals []rehearsal
	for _, r := range clients {
		r.successor, r.findings, r.fleet, r.options, r.releases = sameAmong(successors, r.player), report.Findings, fleet, options, releases
		for _, r.server = range servers {
			if len(servers) > 1 {
				r.serverLabel = r.server.name
			}
			rehearsals = append(rehearsals, *r)
		}
		if report.NoServer && r.successor == nil {
			report.note("%s has no next version, so it is not rehearsed", from(r.name+"/"+r.Host.File.Path, r.origin.label))
		} else if report.NoServer {
			if r.server, err = fleet.serveLike(ctx, next, r.successor); err != nil {
				return nil, err
			}
			rehearsals = append(rehearsals, *r)
		}
	}
	report.Clients = make([]Client, len(rehearsals))
	err = parallel.Each(ctx, options.Jobs, len(rehearsals), func(i int) (err error) {
		r := &rehearsals[i]
		r.dir = filepath.Join(scratch, fmt.Sprint(i))
		report.Clients[i], err = r.run(ctx)
		return cmp.Or(err, safefile.RemoveAll(r.dir))
	})
	return report, err
}

func openOrigins(ctx context.Context, olds []*release.Release, given []string) (origins []*origin, err error) {
	for i, old := range olds {
		o := &origin{Release: old, offer: sync.OnceValue(func() *updater.Offer {
			if offer, err := updater.OpenOffer(ctx, old); err == nil {
				return offer
			}
			return nil
		})}
		if len(olds) > 1 {
			o.label = old.Name
		}
		var compatibility string
		if i < len(given) {
			compatibility = given[i]
		}
		if o.players, err = clientsOf(ctx, old, "old", compatibility); err != nil {
			return nil, err
		}
		if len(o.players) == 0 {
			return nil, fault.Inputf("%s: has no packaged client, so there is nothing to update", old.Name)
		}
		origins = append(origins, o)
	}
	return origins, nil
}

// newReport starts with the findings between each old release and the new one.
func newReport(ctx context.Context, origins []*origin, next *release.Release, options Options) (*Report, error) {
	report := &Report{New: sideOf(next), Findings: finding.List{}, Notes: []string{}}
	for _, old := range origins {
		found, err := diff.Findings(ctx, old.Release, next, diff.Options{
			RequireRuntime: options.RequireRuntime, Trust: options.Trust,
			OldCompatibility: old.players[0].recorded, NewCompatibility: options.NewCompatibility,
		})
		if err != nil {
			return nil, err
		}
		for _, f := range found.Findings {
			for i, players := range f.Players {
				f.Players[i] = from(players, old.label)
			}
			report.Findings.Add(f)
		}
		for _, note := range found.Notes {
			if old.label != "" {
				note = "from " + old.label + ": " + note
			}
			report.Notes = append(report.Notes, note)
		}
		report.Old, report.Olds = sideOf(old.Release), append(report.Olds, sideOf(old.Release))
	}
	return report, nil
}

// from says which of several old releases something is of.
func from(what, label string) string {
	if label == "" {
		return what
	}
	return what + " from " + label
}

// distinctClients has one rehearsal for all players that have the same files. Each is at its first release.
func distinctClients(origins []*origin) (rehearsals []*rehearsal, err error) {
	type identity struct {
		files                          content.Digest
		program, target, compatibility string
	}
	known, digests := map[identity]*rehearsal{}, map[*contents.Package]content.Digest{}
	for i, old := range origins {
		for _, p := range old.players {
			if _, hashed := digests[p.Package]; !hashed && (len(origins) > 1 || old.Manifest != nil) {
				if digests[p.Package], err = digestOf(p.Package.Tree); err != nil {
					return nil, err
				}
			}
			key := identity{digests[p.Package], p.Host.File.Path, p.Target, p.compatibility()}
			if equal := known[key]; equal != nil {
				equal.alsoFor = append(equal.alsoFor, from(p.name, old.label))
				continue
			}
			r := &rehearsal{player: p, origin: old}
			if !slices.ContainsFunc(origins[:i], func(earlier *origin) bool { return sameAmong(earlier.players, p) != nil }) {
				r.later = origins[i+1:]
			}
			known[key], rehearsals = r, append(rehearsals, r)
		}
	}
	return rehearsals, nil
}

func digestOf(tree release.Tree) (_ content.Digest, err error) {
	hash := sha256.New()
	for _, file := range tree.Files {
		if file.SHA256.IsZero() && !file.Special {
			if file.SHA256, err = release.Hash(file); err != nil {
				return content.Digest{}, err
			}
		}
		_, _ = fmt.Fprintf(hash, "%q %s\n", file.Path, file.SHA256)
	}
	return content.Digest(hash.Sum(nil)), nil
}

// sameAmong returns another version of a player, or nil.
func sameAmong(players []player, p player) *player {
	if at := slices.IndexFunc(players, func(other player) bool { return other.IsSame(p.Player) }); at >= 0 {
		return &players[at]
	}
	return nil
}
