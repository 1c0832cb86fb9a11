package content

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// LookAlikes finds, among names that are there, the one that a person would take for a name that is not.
type LookAlikes map[string]string

// LookAlikesOf indexes the slash paths that are there.
func LookAlikesOf(present []string) LookAlikes {
	index := make(LookAlikes, len(present))
	for _, name := range present {
		index[LooksOf(name)] = name
	}
	return index
}

// LooksOf is equal for names that differ only in case or in Unicode normalisation.
func LooksOf(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// Find returns a present name that differs from wanted only in case or in Unicode normalisation.
func (l LookAlikes) Find(wanted string) (string, bool) {
	name, found := l[LooksOf(wanted)]
	return name, found && name != wanted
}

// Note explains a missing path by a look-alike of it, or of one of its parents. It is empty, or starts with "; ".
func (l LookAlikes) Note(wanted string) string {
	for ; wanted != "." && wanted != "/"; wanted = path.Dir(wanted) {
		name, found := l.Find(wanted)
		switch {
		case found && strings.EqualFold(name, wanted):
			return "; " + name + " differs in case"
		case found:
			return fmt.Sprintf("; %+q differs from %+q in Unicode normalisation, which macOS and some archivers change", name, wanted)
		}
	}
	return ""
}
