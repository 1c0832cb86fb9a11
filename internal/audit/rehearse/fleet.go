package rehearse

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/updater"
	"github.com/fopack/fopack/postfix"
)

// fleet is the servers of a run. Each is started when a client first needs it.
type fleet struct {
	dir  string
	jobs int

	mu      sync.Mutex
	servers map[stop]*server
}

// A stop is a package that serves clients: a server or, in a release that has none, a client.
// The package is nil for the first server of an old release.
type stop struct {
	release *release.Release
	serving *contents.Package
}

// serve takes the compatibility string for an offer that does not tell its own.
func (f *fleet) serve(ctx context.Context, at stop, compatibility string, open func() (*updater.Offer, error)) (*server, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.servers[at] != nil {
		return f.servers[at], nil
	}
	offer, err := open()
	if err != nil {
		return nil, err
	}
	started, err := startServer(ctx, offer, compatibility, filepath.Join(f.dir, strconv.Itoa(len(f.servers))), f.jobs)
	if err == nil {
		f.servers[at] = started
	}
	return started, err
}

func (f *fleet) close() {
	for _, s := range f.servers {
		s.Close()
	}
}

// serveLike stands in for a server that a release lacks: its client has all that one would serve.
func (f *fleet) serveLike(ctx context.Context, r *release.Release, client *player) (*server, error) {
	return f.serve(ctx, stop{r, client.Package}, client.recorded, func() (*updater.Offer, error) { return updater.OfferLike(client.Package) })
}

// serveOld returns nil if nothing in an old release updates the player.
func (f *fleet) serveOld(ctx context.Context, old *origin, p player) (*server, error) {
	if offer := old.offer(); offer != nil {
		return f.serve(ctx, stop{release: old.Release}, old.players[0].recorded, func() (*updater.Offer, error) { return offer, nil })
	}
	if same := sameAmong(old.players, p); same != nil {
		return f.serveLike(ctx, old.Release, same)
	}
	return nil, ctx.Err()
}

// serveNew starts one server for all of the new release's that offer the same.
func (f *fleet) serveNew(ctx context.Context, next *release.Release, compatibility string) (servers []*server, err error) {
	packages, err := packagesOf(ctx, next, postfix.Server)
	if err != nil {
		return nil, err
	}
	distinct := contents.DistinctServers(packages, func(pkg *contents.Package) *contents.Package { return pkg })
	for _, pkg := range packages {
		offer, err := updater.OfferOf(pkg)
		if err != nil {
			return nil, err
		}
		if err := checkGiven("new", compatibility, cmp.Or(offer.Compatibility, recordedIn(next))); err != nil {
			return nil, err
		}
		if !slices.Contains(distinct, pkg) {
			// It equals another only as far as release.json says.
			offered := pkg.Offered()
			if err := parallel.Each(ctx, f.jobs, len(offered), func(i int) error { return release.CheckListed(offered[i]) }); err != nil {
				return nil, err
			}
			continue
		}
		s, err := f.serve(ctx, stop{next, pkg}, cmp.Or(recordedIn(next), compatibility), func() (*updater.Offer, error) { return offer, nil })
		if err != nil {
			return nil, err
		}
		s.name, servers = pkg.Tree.Name, append(servers, s)
	}
	return servers, nil
}
