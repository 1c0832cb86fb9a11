package content

import (
	"slices"
	"strings"
)

// IsLitter reports whether a slash path is, or lies in, something that a desktop or an archiver leaves
// among other people's files. It never ships, and is never held against a release.
func IsLitter(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if isLitterName(part) {
			return true
		}
	}
	return false
}

func isLitterName(name string) bool {
	switch name {
	case ".DS_Store", "__MACOSX", ".AppleDouble", ".Spotlight-V100", ".Trashes", ".fseventsd", ".TemporaryItems", ".localized", "Icon\r",
		".directory", "@eaDir", "$RECYCLE.BIN", "System Volume Information":
		return true
	}
	return strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".Trash-") || strings.HasSuffix(name, ":Zone.Identifier") ||
		strings.EqualFold(name, "Thumbs.db") || strings.EqualFold(name, "ehthumbs.db") || strings.EqualFold(name, "desktop.ini")
}

// IsDisposable reports whether a slash path is litter that a desktop can make again. What lies in a trash is someone's data.
func IsDisposable(name string) bool {
	parts := strings.Split(name, "/")
	holdsOnlyMetadata := func(dir string) bool {
		return slices.Contains([]string{"__MACOSX", ".AppleDouble", ".Spotlight-V100", ".fseventsd", "@eaDir"}, dir)
	}
	return isLitterName(parts[len(parts)-1]) || slices.ContainsFunc(parts, holdsOnlyMetadata)
}
