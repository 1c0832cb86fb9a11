// Package head describes a new sorted catalog in terms of catalogs that the
// reader already has, in as few bits as it can.
//
// The writer and the reader walk the old catalog together. Entries that stay
// are only counted. A renamed entry names its source and a rule that rewrites
// the path, and one rule serves a whole run. Only text that neither side knows
// is spelled out, in a byte-aligned stream of its own that compresses well.
// docs/delta-format.md specifies the bits.
package head

import "errors"

// MaxPath is the length in bytes of the longest path in a head.
const MaxPath = 1<<16 - 1

// ErrCorrupt reports a head that no writer makes, or one for other catalogs.
var ErrCorrupt = errors.New("the catalog description is malformed")

// An Entry is what both sides know of a file.
type Entry struct {
	Path string
	Size int64
}

// An Origin says where the content of an item comes from.
type Origin uint8

// The origins. Edited and Fresh items have bytes in the delta's tail.
const (
	Same   Origin = iota // the content of the source
	Edited               // a difference from the source
	Fresh                // no source
)

// A Ref names an entry of one of the Catalogs.
type Ref struct{ Catalog, Index int }

// An Item is an entry of the new catalog.
type Item struct {
	Entry
	Origin Origin
	Source Ref
}

// Catalogs are the numbered catalogs that a head may refer to.
type Catalogs struct {
	Count int
	// Old is the catalog that the head runs over; New is the one that it
	// describes, whose earlier entries can be sources too.
	Old, New int
	// Get returns any catalog but New.
	Get func(number int) ([]Entry, error)
}

// A walk is the state that the writer and the reader keep in step.
type walk struct {
	catalogs Catalogs
	old      []Entry
	cursor   int     // the first old entry that is not yet kept, edited or dropped
	done     []Entry // the new catalog so far
	expected Ref     // the entry after the last source of an insertion
	rules    []rule  // the most recently used first
}

func newWalk(catalogs Catalogs) (walk, error) {
	old, err := catalogs.Get(catalogs.Old)
	return walk{catalogs: catalogs, old: old, expected: Ref{Catalog: catalogs.Old}}, err
}

func (w *walk) catalog(number int) ([]Entry, error) {
	if number == w.catalogs.New {
		return w.done, nil
	}
	return w.catalogs.Get(number)
}

func (w *walk) previousPath() string {
	if len(w.done) == 0 {
		return ""
	}
	return w.done[len(w.done)-1].Path
}

// promote makes a known rule the current one.
func (w *walk) promote(index int) {
	r := w.rules[index]
	copy(w.rules[1:], w.rules[:index])
	w.rules[0] = r
}

// learn makes a new rule the current one, forgetting the oldest if need be.
func (w *walk) learn(r rule) {
	w.rules = append(w.rules[:min(len(w.rules), maxRules-1)], r)
	w.promote(len(w.rules) - 1)
}
