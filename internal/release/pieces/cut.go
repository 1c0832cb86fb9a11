// Package pieces stores files as byte ranges of shared pieces, so that bytes which several files or
// several releases have in common are kept once.
//
// Where a file is cut decides only how much is shared. Putting it together again takes nothing but an Index.
package pieces

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/fopack/fopack/internal/content"
)

// A cut falls where the 64 bytes before it hash to a value whose top bits are zero, so it moves with the
// content. Pieces average 48 KiB. After a change to any of this, one release would share little with those before it.
const (
	minPieceSize = 16 << 10
	maxPieceSize = 256 << 10
	cutBelow     = 1 << (64 - 15)
)

var byteHashes = func() (table [256]uint64) {
	for i := range table {
		sum := sha256.Sum256([]byte{byte(i)})
		table[i] = binary.LittleEndian.Uint64(sum[:])
	}
	return table
}()

// firstCut returns the length of the piece that data starts with.
func firstCut(data []byte) int {
	data = data[:min(len(data), maxPieceSize)]
	if len(data) <= minPieceSize {
		return len(data)
	}
	var hash uint64
	for _, b := range data[minPieceSize-64 : minPieceSize] {
		hash = hash<<1 + byteHashes[b]
	}
	for i, b := range data[minPieceSize:] {
		if hash = hash<<1 + byteHashes[b]; hash < cutBelow {
			return minPieceSize + i + 1
		}
	}
	return len(data)
}

// Span is a run of a file's bytes.
type Span struct{ Offset, Size int64 }

// Found is a piece in a file: its spans, joined in order. It has several if a container's framing interrupts it.
type Found struct {
	Digest content.Digest
	Size   int64
	Spans  []Span
}

// Cut divides a file into pieces. Each of its bytes is in exactly one.
func Cut(ctx context.Context, file content.File) (found []Found, err error) {
	err = file.Read(func(r *content.Reader) error {
		source := io.NewSectionReader(content.Cancellable(ctx, r), 0, file.Size)
		frames, err := findFrames(source)
		if err != nil {
			return err
		}
		if found, err = cutSpans(nil, source, between(frames, file.Size)); err != nil {
			return err
		}
		found, err = cutSpans(found, source, frames)
		return err
	})
	return found, err
}

// between returns what sorted spans leave of a file.
func between(spans []Span, size int64) (rest []Span) {
	var at int64
	for _, s := range append(slices.Clip(spans), Span{Offset: size}) {
		if s.Offset > at {
			rest = append(rest, Span{at, s.Offset - at})
		}
		at = s.Offset + s.Size
	}
	return rest
}

type cutBuffer [4 * maxPieceSize]byte

var cutBuffers = sync.Pool{New: func() any { return new(cutBuffer) }}

// cutSpans cuts the spans as one stream, and appends its pieces to found.
func cutSpans(found []Found, source io.ReaderAt, spans []Span) ([]Found, error) {
	buffer := cutBuffers.Get().(*cutBuffer)
	defer cutBuffers.Put(buffer)
	unread, uncut := spanQueue(slices.Clone(spans)), spanQueue(slices.Clone(spans))
	for data := buffer[:0]; len(uncut) > 0; {
		if len(data) < maxPieceSize && len(unread) > 0 {
			data = buffer[:copy(buffer[:], data)]
			for _, s := range unread.take(int64(len(buffer) - len(data))) {
				room := data[len(data):][:s.Size]
				if err := readFull(source, room, s.Offset); err != nil {
					return nil, err
				}
				data = data[:len(data)+len(room)]
			}
		}
		size := firstCut(data)
		found = append(found, Found{sha256.Sum256(data[:size]), int64(size), uncut.take(int64(size))})
		data = data[size:]
	}
	return found, nil
}

type spanQueue []Span

// take removes up to size bytes from the front.
func (q *spanQueue) take(size int64) (taken []Span) {
	for size > 0 && len(*q) > 0 {
		first := &(*q)[0]
		n := min(size, first.Size)
		taken, size = append(taken, Span{first.Offset, n}), size-n
		if first.Offset, first.Size = first.Offset+n, first.Size-n; first.Size == 0 {
			*q = (*q)[1:]
		}
	}
	return taken
}

func readFull(source io.ReaderAt, p []byte, offset int64) error {
	n, err := source.ReadAt(p, offset)
	switch {
	case n == len(p) && (err == nil || err == io.EOF):
		return nil
	case err == nil || err == io.EOF:
		return io.ErrUnexpectedEOF
	}
	return err
}
