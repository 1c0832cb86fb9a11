package head

import (
	"bytes"
	"errors"
)

// ErrTooLarge reports a catalog beyond the Limits.
var ErrTooLarge = errors.New("the catalog is too large")

// Limits bound the memory that a few bits can ask for.
type Limits struct{ Entries, PathBytes int }

// Read is the inverse of Write. The paths that it returns are strictly ascending.
func Read(packed, text []byte, catalogs Catalogs, limits Limits) ([]Item, error) {
	state, err := newWalk(catalogs)
	if err != nil {
		return nil, err
	}
	r := &reader{walk: state, bits: bitReader{data: packed}, text: text, pathRoom: limits.PathBytes}
	total := int64(len(r.old)) + r.bits.signed()
	if total > int64(limits.Entries) {
		return nil, ErrTooLarge
	}
	r.total = r.bits.upTo(limits.Entries, uint64(total))
	r.items, r.done = make([]Item, 0, r.total), make([]Entry, 0, r.total)
	k := int(r.bits.fixed(riceBits))
	for !r.bits.bad && r.room() > 0 {
		for range r.bits.upTo(min(len(r.old)-r.cursor, r.room()), r.bits.rice(k)) {
			r.takeOld(Same, 0)
		}
		if r.room() > 0 {
			if err := r.event(); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case r.pathRoom < 0:
		return nil, ErrTooLarge
	case r.bits.bad || len(r.text) > 0 || (r.bits.count+7)/8 != len(packed):
		return nil, ErrCorrupt
	}
	return r.items, nil
}

type reader struct {
	walk
	bits     bitReader
	text     []byte
	items    []Item
	total    int
	pathRoom int
}

func (r *reader) room() int { return r.total - len(r.items) }

// require notes a fault unless ok, and reports whether all is still well.
func (r *reader) require(ok bool) bool {
	r.bits.bad = r.bits.bad || !ok
	return !r.bits.bad
}

func (r *reader) add(item Item) {
	const maxSize = 1 << 60
	r.pathRoom -= len(item.Path)
	if r.require(r.pathRoom >= 0 && item.Size >= 0 && item.Size <= maxSize &&
		len(item.Path) <= MaxPath && item.Path > r.previousPath()) {
		r.items, r.done = append(r.items, item), append(r.done, item.Entry)
	}
}

func (r *reader) takeOld(origin Origin, growth int64) {
	if r.require(r.cursor < len(r.old)) {
		old := r.old[r.cursor]
		r.add(Item{Entry{old.Path, old.Size + growth}, origin, Ref{r.catalogs.Old, r.cursor}})
		r.cursor++
	}
}

func (r *reader) event() error {
	if inserted := r.bits.flag(); inserted {
		return r.insert()
	}
	if edited := r.bits.flag(); edited {
		r.takeOld(Edited, r.bits.signed())
	} else {
		r.cursor += r.bits.upTo(len(r.old)-r.cursor, r.bits.number()+1)
	}
	return nil
}

func (r *reader) insert() error {
	if hasSource := r.bits.flag(); !hasSource {
		size := int64(r.bits.number())
		r.add(Item{Entry: Entry{r.spell(r.previousPath()), size}, Origin: Fresh})
		return nil
	}
	catalog, err := r.source()
	if err != nil || r.bits.bad {
		return err
	}
	origin, growth := Same, int64(0)
	if r.bits.flag() {
		origin, growth = Edited, r.bits.signed()
	}
	byRule, count := r.chooseRule(), 1
	if byRule && origin == Same {
		count = r.bits.upTo(r.room(), r.bits.number()+1)
	}
	for ; count > 0; count-- {
		if r.expected.Catalog == r.catalogs.New {
			catalog = r.done // a run may reach the entries that it adds
		}
		if !r.require(r.expected.Index < len(catalog)) {
			break
		}
		source := catalog[r.expected.Index]
		r.add(Item{Entry{r.path(source.Path, byRule), source.Size + growth}, origin, r.expected})
		r.expected.Index++
	}
	return nil
}

// source moves expected to the source of an insertion, and returns its catalog.
func (r *reader) source() ([]Entry, error) {
	near := r.bits.flag()
	if !near && r.bits.flag() {
		r.expected.Catalog = r.bits.upTo(r.catalogs.Count-1, r.bits.fixed(width(r.catalogs.Count)))
	}
	if r.bits.bad {
		return nil, nil
	}
	catalog, err := r.catalog(r.expected.Catalog)
	var index uint64
	if near {
		index = uint64(int64(r.expected.Index) + r.bits.signed())
	} else {
		index = r.bits.fixed(width(len(catalog)))
	}
	r.expected.Index = r.bits.upTo(len(catalog)-1, index)
	return catalog, err
}

func (r *reader) chooseRule() bool {
	if known := r.bits.flag(); known {
		if index := r.bits.upTo(len(r.rules)-1, r.bits.number()); !r.bits.bad {
			r.promote(index)
		}
		return true
	}
	if defined := r.bits.flag(); !defined {
		return false
	}
	steps := make(rule, r.bits.upTo(maxSteps, r.bits.number()))
	for i := range steps {
		steps[i] = step{place(r.bits.fixed(width(int(placeCount)))), r.literal(), r.literal()}
	}
	r.learn(steps)
	return true
}

func (r *reader) path(source string, byRule bool) string {
	if !byRule {
		return r.spell(source)
	}
	name, ok := r.rules[0].apply(source)
	r.require(ok)
	return name
}

func (r *reader) spell(model string) string {
	previous := r.previousPath()
	cut := r.bits.upTo(len(previous), r.bits.number())
	suffix := r.bits.upTo(len(model), r.bits.number())
	return previous[:len(previous)-cut] + r.literal() + model[len(model)-suffix:]
}

func (r *reader) literal() string {
	text, rest, found := bytes.Cut(r.text, []byte{0})
	r.require(found)
	r.text = rest
	return string(text)
}
