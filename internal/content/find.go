package content

import (
	"slices"
	"strings"
)

// Find looks a path up in sorted files.
func Find(sorted []File, path string) (File, bool) {
	at, found := slices.BinarySearchFunc(sorted, path, func(file File, path string) int { return strings.Compare(file.Path, path) })
	if !found {
		return File{}, false
	}
	return sorted[at], true
}
