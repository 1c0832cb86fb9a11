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
	old, b := w.window.data, &w.block
	if len(old) == 0 {
		b.literal(p.data)
		return
	}
	at, present := w.window.find(p.position)
	spans := w.matcher.match(old, p.data, at)
	ways := []func(){func() { w.addSpans(p, spans) }}
	if present && p.change.Old.Size == p.change.New.Size {
		if _, unbroken := w.window.locate(at); unbroken >= len(p.data) {
			inPlace := old[at:][:len(p.data)]
			for _, compare := range []func(target, old []byte, shift int64){b.subtract, b.recolour, b.mix} {
				ways = append(ways, func() { compare(p.data, inPlace, 0) })
			}
		}
	}
	w.cheapest(ways)()
}

// cheapest tries each way of extending the block, and undoes it.
func (w *worker) cheapest(ways []func()) func() {
	const negligible = 32
	if len(ways) == 1 {
		return ways[0]
	}
	before := w.block
	best, lowest := ways[0], 2*blockSize
	for _, way := range ways {
		way()
		runs, values := splitRuns(w.block.residue[len(before.residue):], longGap)
		cost := w.compressor.estimate(w.block.ops[len(before.ops):], runs, values, w.block.literals[len(before.literals):])
		w.block = before
		if cost < lowest {
			best, lowest = way, cost
		}
		if lowest <= negligible {
			break
		}
	}
	return best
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
