package diff

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// An item is a file of a package or an entry of a pack.
type item struct {
	path string
	size int64
}

// A match is an index into the old list and one into the new. Either may be absent.
type match struct{ old, new int }

const absent = -1

// align pairs two sorted lists by path, and then what is left by content.
// fingerprint is asked only about leftovers, with the other index absent.
func align[Print comparable](old, updated []item, fingerprint func(match) (Print, error)) ([]match, error) {
	var matches, added []match
	gone := map[Print][]int{}
	for i, j := 0, 0; i < len(old) || j < len(updated); {
		switch {
		case j == len(updated) || i < len(old) && old[i].path < updated[j].path:
			key, err := fingerprint(match{i, absent})
			if err != nil {
				return nil, err
			}
			gone[key] = append(gone[key], i)
			i++
		case i == len(old) || updated[j].path < old[i].path:
			added = append(added, match{absent, j})
			j++
		default:
			matches = append(matches, match{i, j})
			i, j = i+1, j+1
		}
	}
	for _, m := range added {
		// Any two empty files are equal, which says nothing about a rename.
		if len(gone) > 0 && updated[m.new].size > 0 {
			key, err := fingerprint(m)
			if err != nil {
				return nil, err
			}
			m.old, gone[key] = takeNamesake(gone[key], old, updated[m.new].path)
		}
		matches = append(matches, m)
	}
	for _, indices := range gone {
		for _, i := range indices {
			matches = append(matches, match{i, absent})
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		return strings.Compare(a.change(old, updated).Path, b.change(old, updated).Path)
	})
	return matches, nil
}

// takeNamesake removes the candidate that has the same file name, or else the first.
func takeNamesake(candidates []int, old []item, name string) (taken int, rest []int) {
	const maxCandidates = 64
	if len(candidates) == 0 {
		return absent, nil
	}
	at := max(0, slices.IndexFunc(candidates[:min(len(candidates), maxCandidates)], func(i int) bool {
		return path.Base(old[i].path) == path.Base(name)
	}))
	taken = candidates[at]
	copy(candidates[1:], candidates[:at])
	return taken, candidates[1:]
}

// change describes a match. It says Changed for any two of one path.
func (m match) change(old, updated []item) Change {
	var before, after item
	kind := Changed
	if m.old == absent {
		kind = Added
	} else {
		before = old[m.old]
	}
	if m.new == absent {
		kind = Removed
	} else {
		after = updated[m.new]
	}
	change := Change{Kind: kind, Path: cmp.Or(after.path, before.path), OldSize: before.size, NewSize: after.size}
	if kind == Changed && before.path != after.path {
		change.Kind, change.OldPath = Renamed, before.path
	}
	return change
}
