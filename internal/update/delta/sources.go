package delta

import (
	"path"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/update/delta/head"
)

// A sourceFinder decides, for each new file, what the receiver can make it from.
type sourceFinder struct {
	catalogs []catalog // by number
	// holders lists the entries that have each content: those that left their
	// path first, since they are the ones that were renamed.
	holders map[content.Digest][]head.Ref
	// orphans lists the entries whose path and content are both gone, by file name.
	orphans map[string][]head.Ref
	// wanted counts the new files that have each content and did not have it before.
	wanted map[content.Digest]int32
	used   [][]bool // by catalog and index
}

func newSourceFinder(catalogs []catalog) *sourceFinder {
	s := &sourceFinder{
		catalogs: catalogs,
		holders:  map[content.Digest][]head.Ref{},
		orphans:  map[string][]head.Ref{},
		wanted:   map[content.Digest]int32{},
	}
	for unit := range len(catalogs) / 2 {
		old, updated := catalogs[oldCatalog(unit)], catalogs[newCatalog(unit)]
		s.used = append(s.used, make([]bool, len(old)), make([]bool, len(updated)))
		for _, f := range updated {
			if i, existed := old.find(f.Path); !existed || old[i].sum != f.sum {
				s.wanted[f.sum]++
			}
		}
	}
	s.listOld()
	return s
}

// listOld fills in the holders and the orphans from the old catalogs.
func (s *sourceFinder) listOld() {
	var staying []head.Ref
	for unit := range len(s.catalogs) / 2 {
		for i, f := range s.catalogs[oldCatalog(unit)] {
			ref := head.Ref{Catalog: oldCatalog(unit), Index: i}
			_, stays := s.catalogs[newCatalog(unit)].find(f.Path)
			switch wanted := s.wanted[f.sum] > 0; {
			case wanted && stays:
				staying = append(staying, ref)
			case wanted:
				s.holders[f.sum] = append(s.holders[f.sum], ref)
			case !stays:
				s.orphans[stem(f.Path)] = append(s.orphans[stem(f.Path)], ref)
			}
		}
	}
	for _, ref := range staying {
		if sum := s.at(ref).sum; s.holders[sum] == nil {
			s.holders[sum] = []head.Ref{ref}
		}
	}
}

func (s *sourceFinder) isUsed(ref head.Ref) bool { return s.used[ref.Catalog][ref.Index] }

func (s *sourceFinder) use(ref head.Ref) head.Ref {
	s.used[ref.Catalog][ref.Index] = true
	return ref
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

func (s *sourceFinder) at(ref head.Ref) *file { return &s.catalogs[ref.Catalog][ref.Index] }

// items describes the new catalog of a unit. Units are taken in order, because
// content that one of them sends becomes a source for all that follows.
func (s *sourceFinder) items(unit int) []head.Item {
	files := s.catalogs[newCatalog(unit)]
	items := make([]head.Item, len(files))
	next := head.Ref{Catalog: oldCatalog(unit)}
	for i, f := range files {
		item := &items[i]
		item.Entry = head.Entry{Path: f.Path, Size: f.Size}
		item.Origin, item.Source = s.find(unit, f, next)
		if item.Origin != head.Fresh && s.at(item.Source).Path != f.Path {
			next = head.Ref{Catalog: item.Source.Catalog, Index: item.Source.Index + 1}
		}
		if item.Origin != head.Same && s.wanted[f.sum] > 1 {
			s.holders[f.sum] = []head.Ref{{Catalog: newCatalog(unit), Index: i}}
		}
	}
	return items
}

// find prefers next, the entry after the last one renamed, which continues a run.
func (s *sourceFinder) find(unit int, f file, next head.Ref) (head.Origin, head.Ref) {
	index, existed := s.catalogs[oldCatalog(unit)].find(f.Path)
	namesake := head.Ref{Catalog: oldCatalog(unit), Index: index}
	holders := s.holders[f.sum]
	switch {
	case existed && s.at(namesake).sum == f.sum:
		return head.Same, namesake
	case existed && f.Size == 0:
		return head.Edited, namesake
	case len(holders) > 0 && isOld(next.Catalog) && next.Index < len(s.catalogs[next.Catalog]) && s.at(next).sum == f.sum:
		return head.Same, s.use(next)
	case len(holders) > 0 && f.Size > 0:
		for len(holders) > 1 && s.isUsed(holders[0]) {
			holders = holders[1:]
		}
		s.holders[f.sum] = holders
		return head.Same, s.likeliest(holders, f)
	case existed:
		return head.Edited, namesake
	case len(s.orphans[stem(f.Path)]) > 0 && f.Size > 0:
		return head.Edited, s.likeliest(s.orphans[stem(f.Path)], f)
	}
	return head.Fresh, head.Ref{}
}

// likeliest picks the candidate whose path ends most like that of f; of equals, the first unused.
func (s *sourceFinder) likeliest(candidates []head.Ref, f file) head.Ref {
	const maxCandidates = 256
	best, highest := candidates[0], -1
	for _, ref := range candidates[:min(len(candidates), maxCandidates)] {
		score := 2 * head.SharedSuffix(s.at(ref).Path, f.Path)
		if !s.isUsed(ref) {
			score++
		}
		if score > highest {
			best, highest = ref, score
		}
	}
	return s.use(best)
}
