package head

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
)

const (
	riceBits  = 5  // hold the parameter of the code for runs of kept entries
	lookAhead = 32 // renames on which a new rule is tried
)

// Write describes items, which are sorted by path. It returns the packed bits
// and the text that they call for.
func Write(items []Item, catalogs Catalogs) (packed, text []byte, err error) {
	state, err := newWalk(catalogs)
	if err != nil {
		return nil, nil, err
	}
	state.done = make([]Entry, 0, len(items))
	w := &writer{walk: state, items: items, renames: make([]rename, len(items))}
	if err := w.findRenames(); err != nil {
		return nil, nil, err
	}
	events := w.findEvents()
	k := riceParameter(events)
	w.bits.signed(int64(len(items) - len(w.old)))
	w.bits.fixed(uint64(k), riceBits)
	for _, e := range events {
		if e.item < len(w.done) {
			continue // part of a run of renames
		}
		w.bits.rice(uint64(e.kept), k)
		w.advance(e.kept)
		if err := w.event(e); err != nil {
			return nil, nil, err
		}
	}
	return w.bits.data, w.text, nil
}

type writer struct {
	walk
	items   []Item
	renames []rename // by item; zero but for an insertion that has a source
	bits    bitWriter
	text    []byte
}

type eventKind uint8

const (
	edit eventKind = iota
	insert
	drop
	finish
)

// An event is whatever follows a run of kept entries.
type event struct {
	kind    eventKind
	kept    int
	item    int // the next item after the run
	dropped int
}

// inPlace reports whether an item comes from the old entry of the same path.
func (w *writer) inPlace(item Item) bool {
	return item.Origin != Fresh && item.Source.Catalog == w.catalogs.Old && w.old[item.Source.Index].Path == item.Path
}

func (w *writer) findRenames() error {
	for i, item := range w.items {
		switch {
		case len(item.Path) > MaxPath:
			return fmt.Errorf("a path has %d bytes; a delta allows %d", len(item.Path), MaxPath)
		case item.Origin == Fresh || w.inPlace(item):
		case item.Source.Catalog == w.catalogs.New:
			w.renames[i] = rename{w.items[item.Source.Index].Path, item.Path}
		default:
			catalog, err := w.catalogs.Get(item.Source.Catalog)
			if err != nil {
				return err
			}
			w.renames[i] = rename{catalog[item.Source.Index].Path, item.Path}
		}
	}
	return nil
}

func (w *writer) findEvents() (events []event) {
	cursor, kept := 0, 0
	add := func(kind eventKind, item, dropped int) {
		events = append(events, event{kind, kept, item, dropped})
		kept = 0
	}
	for i, item := range w.items {
		if !w.inPlace(item) {
			add(insert, i, 0)
			continue
		}
		if item.Source.Index > cursor {
			add(drop, i, item.Source.Index-cursor)
		}
		if cursor = item.Source.Index + 1; item.Origin == Edited {
			add(edit, i, 0)
		} else {
			kept++
		}
	}
	if kept > 0 {
		add(finish, len(w.items), 0)
	}
	return events
}

// riceParameter picks the cheapest code. With 0, a kept entry costs exactly one bit, so none costs more.
func riceParameter(events []event) (best int) {
	lowest := math.MaxInt
	for k := range 1 << riceBits {
		cost := 0
		for _, e := range events {
			cost += e.kept>>k + k
		}
		if cost < lowest {
			best, lowest = k, cost
		}
	}
	return best
}

func (w *writer) advance(count int) {
	for _, item := range w.items[len(w.done):][:count] {
		w.done = append(w.done, item.Entry)
	}
}

func (w *writer) event(e event) error {
	switch e.kind {
	case finish:
	case insert:
		w.bits.flag(true)
		return w.insert(w.items[e.item])
	case edit:
		item := w.items[e.item]
		w.bits.fixed(0b01, 2)
		w.bits.signed(item.Size - w.old[item.Source.Index].Size)
		w.advance(1)
	case drop:
		w.bits.fixed(0b00, 2)
		w.bits.number(uint64(e.dropped - 1))
	}
	return nil
}

func (w *writer) insert(item Item) error {
	if !w.bits.flag(item.Origin != Fresh) {
		w.bits.number(uint64(item.Size))
		w.spell(item.Path, w.previousPath())
		w.advance(1)
		return nil
	}
	catalog, err := w.catalog(item.Source.Catalog)
	if err != nil {
		return err
	}
	w.source(item.Source, len(catalog))
	if w.bits.flag(item.Origin == Edited) {
		w.bits.signed(item.Size - catalog[item.Source.Index].Size)
	}
	count := 1
	if !w.chooseRule() {
		w.spell(item.Path, catalog[item.Source.Index].Path)
	} else if item.Origin == Same {
		count = w.runLength()
		w.bits.number(uint64(count - 1))
	}
	w.expected = Ref{item.Source.Catalog, item.Source.Index + count}
	w.advance(count)
	return nil
}

func (w *writer) source(ref Ref, catalogSize int) {
	step := int64(ref.Index - w.expected.Index)
	near := ref.Catalog == w.expected.Catalog && 2*bits.Len64(zigzag(step)+1)-1 <= width(catalogSize)+1
	if w.bits.flag(near) {
		w.bits.signed(step)
		return
	}
	if w.bits.flag(ref.Catalog != w.expected.Catalog) {
		w.bits.fixed(uint64(ref.Catalog), width(w.catalogs.Count))
	}
	w.bits.fixed(uint64(ref.Index), width(catalogSize))
}

// chooseRule makes a rule for the next item the current one, if there is one worth having.
func (w *writer) chooseRule() bool {
	ahead := w.renames[len(w.done):]
	ahead = ahead[:min(len(ahead), lookAhead)]
	if known := slices.IndexFunc(w.rules, func(r rule) bool { return r.explains(ahead[0]) }); known >= 0 {
		w.bits.flag(true)
		w.bits.number(uint64(known))
		w.promote(known)
		return true
	}
	w.bits.flag(false)
	best, found := bestRule(ahead)
	if !w.bits.flag(found) {
		return false
	}
	w.bits.number(uint64(len(best)))
	for _, s := range best {
		w.bits.fixed(uint64(s.place), width(int(placeCount)))
		w.literal(s.from)
		w.literal(s.to)
	}
	w.learn(best)
	return true
}

// bestRule returns the rule for the first rename that explains most of the others too;
// of equals, the shortest, which is likely to be the most general.
func bestRule(renames []rename) (best rule, found bool) {
	most := 1
	for _, r := range guessRules(renames[0]) {
		if !r.explains(renames[0]) {
			continue
		}
		count := 0
		for _, n := range renames {
			if n.to != "" && r.explains(n) {
				count++
			}
		}
		if count > most || count == most && r.length() < best.length() {
			best, most = r, count
		}
	}
	return best, most > 1
}

// runLength counts the items, from the next, that are consecutive sources under the current rule.
func (w *writer) runLength() (count int) {
	first := len(w.done)
	next := w.items[first].Source
	for i, item := range w.items[first:] {
		if n := w.renames[first+i]; item.Origin != Same || item.Source != next || n.to == "" || !w.rules[0].explains(n) {
			break
		}
		next.Index++
		count++
	}
	return count
}

// spell writes a path as the start of the previous one, new text, and the end of a model.
func (w *writer) spell(name, model string) {
	previous := w.previousPath()
	prefix := sharedPrefix(previous, name)
	suffix := SharedSuffix(model, name[prefix:])
	w.bits.number(uint64(len(previous) - prefix))
	w.bits.number(uint64(suffix))
	w.literal(name[prefix : len(name)-suffix])
}

// literal sends text. Paths hold no NUL, so one can end it.
func (w *writer) literal(text string) { w.text = append(append(w.text, text...), 0) }
