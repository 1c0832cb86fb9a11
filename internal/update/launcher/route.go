package launcher

import (
	"cmp"
	"context"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/update/site"
)

// maxVersions bounds the search on a site that makes versions up.
const maxVersions = 256

// hop is a delta in the directory of the version that it leads to.
type hop struct {
	site.Delta
	directory string
	partSize  int64
}

// route is a way to the channel's version. One without hops takes every stale file whole.
type route struct {
	// first are the packs that no hop fits. They are fetched whole, and the hops then find them done.
	first []content.File
	hops  []hop
	cost  int64
}

// position is what the price of a route depends on.
type position struct {
	packs       holdings
	wanted      []content.File
	hashOf      func(content.File) string
	runtime     string // its file name
	code        string // of the client's runtime; "" if that is unreadable
	nativeBytes int64  // of the stale native files
}

// price follows the client along the hops, by the hints of the site. If they lie, the client only downloads more.
func (p position) price(hops []hop) (r route, possible bool) {
	r.hops = hops
	for _, h := range hops {
		r.cost += h.Size
	}
	for _, pack := range p.wanted {
		goal := p.hashOf(pack)
		if end, fits := follow(hops, pack.Path, p.packs[pack.Path]); fits && end == goal {
			continue
		}
		if _, fits := follow(hops, pack.Path, goal); !fits {
			return r, false
		}
		r.first, r.cost = append(r.first, pack), r.cost+pack.Size
	}
	// A runtime that fits no hop stays as it is, and is replaced at the end.
	code, rebuilt := p.code, false
	for _, h := range hops {
		change := h.Runtimes[p.runtime]
		if rebuilt = code == change.From; rebuilt {
			code = change.To
		}
	}
	if !rebuilt {
		r.cost += p.nativeBytes
	}
	return r, true
}

// follow takes a pack through the hops. Each wants it at its start or at its end, unless it brings it.
func follow(hops []hop, name, state string) (string, bool) {
	for _, h := range hops {
		change, concerned := h.Packs[name]
		if !concerned {
			continue
		}
		if change.From != "" && state != change.From && state != change.To {
			return "", false
		}
		state = change.To
	}
	return state, true
}

// cheapest searches back from the channel's version, nearest first, for a route that costs less than limit.
func (l *launcher) cheapest(ctx context.Context, p position, limit int64) route {
	best := route{cost: limit}
	type start struct {
		directory string
		hops      []hop
		size      int64
	}
	queue, visited := []start{{directory: l.index.Directory}}, map[string]bool{}
	for len(queue) > 0 && len(visited) < maxVersions && ctx.Err() == nil {
		slices.SortStableFunc(queue, func(a, b start) int { return cmp.Compare(a.size, b.size) })
		at := queue[0]
		if queue = queue[1:]; visited[at.directory] || at.size >= best.cost {
			continue
		}
		visited[at.directory] = true
		// The version's own index may have gained deltas since the channel's file was written.
		index, err := l.root.Sub(at.directory).Index(ctx)
		if err != nil {
			l.reporter.Debugf("%v", err)
			continue
		}
		if order, _ := versions.Compare(index.Version, l.result.From); order < 0 {
			continue // no delta takes a client back, though its packs may be that old
		}
		for _, d := range index.Deltas {
			if d.Package != l.wanted.Name || len(queue) > maxVersions*maxVersions {
				continue
			}
			hops := slices.Concat([]hop{{d, at.directory, index.PartSize}}, at.hops)
			if priced, possible := p.price(hops); possible && priced.cost < best.cost {
				best = priced
			}
			queue = append(queue, start{d.FromDirectory, hops, at.size + d.Size})
		}
	}
	return best
}
