package bytediff

import (
	"context"
	"io"
	"slices"
)

// Runs of zeros shorter than a gap stay among the values. A short gap suits the
// scattered edits of relinked code, a long one the dense patterns of an image.
const shortGap, longGap = 4, 256

// A piece is the part of one new file that lies in one block.
type piece struct {
	data     []byte
	position int64
	change   Change
	large    *largeFile
}

// A worker encodes one block at a time and owns the memory for it.
type worker struct {
	compressor *Compressor
	input      []byte
	pieces     []piece
	window     window
	matcher    matcher
	block      block
}

func (w *worker) encode(ctx context.Context) ([]byte, error) {
	w.block.reset()
	w.block.residue = slices.Grow(w.block.residue, len(w.input))
	for _, p := range w.pieces {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := w.load(p); err != nil {
			return nil, err
		}
		w.block.shift = 0
		w.describe(p)
	}
	runs, values := splitRuns(w.block.residue, shortGap)
	if r, v := splitRuns(w.block.residue, longGap); w.compressor.estimate(r, v) < w.compressor.estimate(runs, values) {
		runs, values = r, v
	}
	var out []byte
	for _, stream := range [][]byte{w.block.ops, runs, values, w.block.literals} {
		out = w.compressor.AppendStream(out, stream)
	}
	return out, nil
}

func (w *worker) load(p piece) error {
	if p.large != nil {
		return p.large.load(&w.window, p.data, p.position)
	}
	size := int(p.change.Old.Size)
	w.window = window{data: slices.Grow(w.window.data[:0], size)[:size]}
	if size == 0 {
		return nil
	}
	return p.change.Old.Read(func(r io.Reader) error {
		_, err := io.ReadFull(r, w.window.data)
		return err
	})
}

// describe adds the instructions for a piece. A file that kept its size may be
// an image whose every pixel changed, which no search finds, so the ways of
// comparing it in place are tried too.
func (w *worker) describe(p piece) {
	old := w.window.data
	if len(old) == 0 {
		w.block.literal(p.data)
		return
	}
	at, present := w.window.find(p.position)
	spans := w.matcher.match(old, p.data, at)
	searched := func() { w.addSpans(p, spans) }
	if present && p.change.Old.Size == p.change.New.Size {
		if _, unbroken := w.window.locate(at); unbroken >= len(p.data) {
			w.cheapest(searched, p.data, old[at:][:len(p.data)])()
			return
		}
	}
	searched()
}

func (b *block) waysInPlace(target, old []byte) []func() {
	ways := []func(){func() { b.subtract(target, old, 0) }, func() { b.recolour(target, old) }}
	if pixels := findPixels(target, old); pixels != nil {
		for in := range spaceCount {
			ways = append(ways, func() { b.repaint(target, old, pixels, in) })
		}
	}
	return ways
}

// cheapest returns the way of extending the block that costs least: searched, or one in place.
func (w *worker) cheapest(searched func(), target, old []byte) func() {
	const negligible = 32
	best, lowest := searched, w.cost(searched)
	if lowest <= negligible {
		return best
	}
	for _, way := range w.block.waysInPlace(target, old) {
		if cost := w.cost(way); cost < lowest {
			best, lowest = way, cost
		}
		// What is left to gain would not repay the slower trials.
		if lowest <= max(negligible, len(target)/4096) {
			break
		}
	}
	return best
}

// cost tries a way of extending the block, and undoes it.
func (w *worker) cost(way func()) int {
	before, b := w.block, &w.block
	defer func() { w.block = before }()
	b.palette.try(way)
	runs, values := splitRuns(b.residue[len(before.residue):], longGap)
	return w.compressor.estimate(b.ops[len(before.ops):], runs, values, b.literals[len(before.literals):])
}

func (w *worker) addSpans(p piece, spans []span) {
	done := 0
	for _, s := range spans {
		w.block.literal(p.data[done:s.start])
		for done = s.start; done < s.start+s.length; {
			position, unbroken := w.window.locate(done + s.offset)
			n := min(unbroken, s.start+s.length-done)
			w.block.subtract(p.data[done:][:n], w.window.data[done+s.offset:][:n], position-p.position-int64(done))
			done += n
		}
	}
	w.block.literal(p.data[done:])
}
