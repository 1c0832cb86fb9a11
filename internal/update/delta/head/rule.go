package head

import (
	"path"
	"strings"
)

const (
	maxRules = 64 // remembered at a time
	maxSteps = 4  // in one rule
)

// A place is where a step looks for its text.
type place uint8

const (
	atStart    place = iota // of the path
	atName                  // the start of the last component
	atEnd                   // of the path
	everywhere              // each occurrence, from left to right
	placeCount
)

// A step replaces one text with another.
type step struct {
	place    place
	from, to string
}

// A rule makes a new path from an old one by its steps, in order.
type rule []step

// apply fails if a step does not find its text, or the path grows too long.
func (r rule) apply(name string) (string, bool) {
	for _, s := range r {
		var rest string
		var found bool
		switch s.place {
		case atStart:
			rest, found = strings.CutPrefix(name, s.from)
			name = s.to + rest
		case atName:
			dir, base := path.Split(name)
			rest, found = strings.CutPrefix(base, s.from)
			name = dir + s.to + rest
		case atEnd:
			rest, found = strings.CutSuffix(name, s.from)
			name = rest + s.to
		default:
			if found = s.from != "" && strings.Count(name, s.from)*len(s.to) <= MaxPath; found {
				name = strings.ReplaceAll(name, s.from, s.to)
			}
		}
		if !found || len(name) > MaxPath {
			return "", false
		}
	}
	return name, true
}

func (r rule) length() (n int) {
	for _, s := range r {
		n += len(s.from) + len(s.to)
	}
	return n
}

// A rename is a source's path and the path that is made from it.
type rename struct{ from, to string }

func (r rule) explains(n rename) bool {
	got, ok := r.apply(n.from)
	return ok && got == n.to
}

// guessRules proposes rules that may explain a rename, and with luck its neighbours.
func guessRules(n rename) []rule {
	if n.from == n.to {
		return []rule{{}}
	}
	fromDir, fromName := path.Split(n.from)
	toDir, toName := path.Split(n.to)
	var directories, names []rule
	if fromDir == toDir {
		directories = []rule{{}}
	} else {
		directories = []rule{{leading(atStart, fromDir, toDir)}, {inner(fromDir, toDir)}}
	}
	if fromName == toName {
		names = []rule{{}}
	} else {
		names = []rule{{leading(atName, fromName, toName)}, {trailing(fromName, toName)}, bothEnds(fromName, toName)}
	}
	var rules []rule
	for _, directory := range directories {
		for _, name := range names {
			rules = append(rules, append(directory[:len(directory):len(directory)], name...))
		}
	}
	rules = append(rules, rule{inner(n.from, n.to)})
	if at := sharedPrefix(n.from, n.to); at < min(len(n.from), len(n.to)) {
		rules = append(rules, rule{{everywhere, n.from[at : at+1], n.to[at : at+1]}})
	}
	return rules
}

func leading(where place, from, to string) step {
	n := SharedSuffix(from, to)
	return step{where, from[:len(from)-n], to[:len(to)-n]}
}

func trailing(from, to string) step {
	n := sharedPrefix(from, to)
	return step{atEnd, from[n:], to[n:]}
}

// inner replaces the part that differs, widened to whole components.
func inner(from, to string) step {
	start := strings.LastIndexByte(from[:sharedPrefix(from, to)], '/') + 1
	from, to = from[start:], to[start:]
	tail := from[len(from)-SharedSuffix(from, to):]
	_, rest, _ := strings.Cut(tail, "/")
	return step{everywhere, from[:len(from)-len(rest)], to[:len(to)-len(rest)]}
}

// bothEnds changes the start of a name and its extension.
func bothEnds(from, to string) rule {
	fromExt, toExt := path.Ext(from), path.Ext(to)
	return rule{leading(atName, strings.TrimSuffix(from, fromExt), strings.TrimSuffix(to, toExt)), {atEnd, fromExt, toExt}}
}

func sharedPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// SharedSuffix returns how many bytes at the end of two paths are equal.
func SharedSuffix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
