package fores

import (
	"fmt"
	"hash/maphash"

	"golang.org/x/text/unicode/norm"

	"github.com/fopack/fopack/internal/content"
)

// A LookAlike is two paths that differ only in case or in Unicode normalisation. The
// engine tells them apart; people, Windows and macOS may not.
type LookAlike struct{ First, Second string }

// String is a warning about the pair.
func (t LookAlike) String() string {
	if norm.NFC.String(t.First) == norm.NFC.String(t.Second) {
		return fmt.Sprintf("%+q and %+q look alike, but the engine takes them for two files", t.First, t.Second)
	}
	return fmt.Sprintf("%q and %q differ only in case; the engine takes them for two files", t.First, t.Second)
}

// LookAlikes finds the pairs among files.
func LookAlikes(files []File) (pairs []LookAlike) {
	fold := content.LooksOf
	// Hashes stand in for the folded paths, which would double the list's memory.
	seed, seen := maphash.MakeSeed(), make(map[uint64]int, len(files))
	for i := range files {
		path := files[i].Path
		key := maphash.String(seed, fold(path))
		if first, found := seen[key]; !found {
			seen[key] = i
		} else if other := files[first].Path; other != path && fold(other) == fold(path) {
			pairs = append(pairs, LookAlike{other, path})
		}
	}
	return pairs
}
