package fores

import (
	"fmt"
	"hash/maphash"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/fopack/fopack/internal/content"
)

// A Twin is two paths that differ only in case or in Unicode normalisation. The
// engine tells them apart; people, Windows and macOS may not.
type Twin struct{ First, Second string }

// String is a warning about the pair.
func (t Twin) String() string {
	if norm.NFC.String(t.First) == norm.NFC.String(t.Second) {
		return fmt.Sprintf("%+q and %+q look alike, but the engine takes them for two files", t.First, t.Second)
	}
	return fmt.Sprintf("%q and %q differ only in case; the engine takes them for two files", t.First, t.Second)
}

// Twins finds the twins among files.
func Twins(files []content.File) (twins []Twin) {
	fold := func(path string) string { return strings.ToLower(norm.NFC.String(path)) }
	// Hashes stand in for the folded paths, which would double the list's memory.
	seed, seen := maphash.MakeSeed(), make(map[uint64]int, len(files))
	for i := range files {
		path := files[i].Path
		key := maphash.String(seed, fold(path))
		if first, found := seen[key]; !found {
			seen[key] = i
		} else if other := files[first].Path; other != path && fold(other) == fold(path) {
			twins = append(twins, Twin{other, path})
		}
	}
	return twins
}
