package launcher

import (
	"cmp"
	"context"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/internal/update/site"
)

// These bound the search, and its memory, on a site that makes versions up.
const (
	maxVersions   = 256
	maxIndexBytes = 16 << 20 // of all the versions that are read
)

// hop is a delta in the directory of the version that it leads to.
type hop struct {
	site.Delta
	directory string
	partSize  int64

	// runtimesOnly is for a client whose packs the game's updater has taken further than its runtime.
	runtimesOnly bool
	// needsEmbedded says that the runtime has the delta's old code with other embedded resources.
	needsEmbedded bool
}

// route is a way to the channel's version. One without hops takes every stale file whole.
type route struct {
	// first are the packs that no hop fits. They are fetched whole, and the hops then find them done.
	first []content.File
	hops  []hop
}

// position is what the price of a route depends on.
type position struct {
	packs  holdings
	wanted []content.File
	hashOf func(content.File) string
	onDisk func(name string) string // the content hash of any pack, unchecked

	runtime        string // its file name
	runtimeVersion string
	code           string // "" if the runtime is unreadable
	embedded       content.Digest
	nativeBytes    int64 // of the stale native files
}

// before puts a hop in front of a route. It is for the runtimes alone unless the packs gain by it.
func (p position) before(h hop, rest route, forPacks bool) route {
	hops := slices.Concat([]hop{h}, rest.hops)
	if first, possible := p.unfit(hops); forPacks && possible && content.TotalSize(first) < content.TotalSize(rest.first) {
		for i := range hops {
			hops[i].runtimesOnly = false
		}
		return route{first, hops}
	}
	hops[0].runtimesOnly = true
	return route{rest.first, hops}
}

// unfit returns the packs that the hops do not bring to the channel's version.
func (p position) unfit(hops []hop) (first []content.File, possible bool) {
	if !p.hasDropped(hops) {
		return nil, false
	}
	for _, pack := range p.wanted {
		goal := p.hashOf(pack)
		if end, fits := follow(hops, pack.Path, p.packs[pack.Path]); fits && end == goal {
			continue
		}
		if _, fits := follow(hops, pack.Path, goal); !fits {
			return nil, false
		}
		first = append(first, pack)
	}
	return first, true
}

// hasDropped reports whether the client has those packs that the hops want and the channel's version lacks. They cannot be fetched.
func (p position) hasDropped(hops []hop) bool {
	seen := map[string]bool{}
	for _, pack := range p.wanted {
		seen[pack.Path] = true
	}
	for _, h := range hops {
		for name := range h.Packs {
			if seen[name] {
				continue
			}
			seen[name] = true
			if _, fits := follow(hops, name, p.onDisk(name)); !fits {
				return false
			}
		}
	}
	return true
}

// price follows the runtime along the hops, by the hints of the site. If they lie, the client only downloads more.
func (p position) price(r route) int64 {
	cost := content.TotalSize(r.first)
	code, rebuilt, touched := p.code, false, false
	for i := range r.hops {
		h := &r.hops[i]
		change := h.Runtimes[p.runtime]
		rebuilt = code == change.From
		if h.needsEmbedded = rebuilt && !touched && h.Embedded != nil && h.Embedded.SHA256 != p.embedded; h.needsEmbedded {
			cost += h.Embedded.Size
		}
		if cost += h.Size; rebuilt {
			code, touched = change.To, true
		}
	}
	// A runtime that fits no hop stays as it is, and is replaced at the end.
	if !rebuilt {
		cost += p.nativeBytes
	}
	return cost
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

// cheapest searches back from the channel's version, nearest first, for a route that costs less than the given one.
func (l *launcher) cheapest(ctx context.Context, p position, whole route) (best route, cost int64) {
	best, cost = whole, p.price(whole)
	type start struct {
		directory string
		rest      route
		size      int64
	}
	queue, visited := []start{{directory: l.index.Directory, rest: whole}}, map[string]bool{}
	for read := 0; len(queue) > 0 && len(visited) < maxVersions && read < maxIndexBytes && ctx.Err() == nil; {
		slices.SortStableFunc(queue, func(a, b start) int { return cmp.Compare(a.size, b.size) })
		at := queue[0]
		if queue = queue[1:min(len(queue), maxVersions)]; visited[at.directory] || at.size >= cost {
			continue
		}
		visited[at.directory] = true
		// The version's own index may have gained deltas since the channel's file was written.
		index, err := l.root.Sub(at.directory).Index(ctx)
		if err != nil {
			l.reporter.Debugf("%v", err)
			continue
		}
		read += index.Size
		// No delta takes a client back, though its packs may be that old.
		toClient, _ := versions.Compare(index.Version, l.result.From)
		if toRuntime, _ := versions.Compare(index.Version, p.runtimeVersion); toClient < 0 && toRuntime <= 0 {
			continue
		}
		for _, d := range index.Deltas {
			if d.Package != l.wanted.Name || len(queue) > 2*maxVersions {
				continue
			}
			longer := p.before(hop{Delta: d, directory: at.directory, partSize: index.PartSize}, at.rest, toClient >= 0)
			if price := p.price(longer); price < cost {
				best, cost = longer, price
			}
			queue = append(queue, start{d.FromDirectory, longer, at.size + d.Size})
		}
	}
	return best, cost
}
