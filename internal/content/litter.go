package content

import "strings"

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
