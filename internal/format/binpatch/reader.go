package binpatch

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

const (
	chunkSize   = 256 << 10 // stays in the processor's cache between searches
	maxSections = 1 << 16
	maxNameSize = 256 // of a section; longer names are cut
)

// reader reads inside one range of a file, by file offset. After the first
// failure every read gives zeros, so a parser checks err once, and in loops.
type reader struct {
	src io.ReaderAt
	Range
	order binary.ByteOrder
	err   error
}

func newReader(src io.ReaderAt, bounds Range) *reader {
	return &reader{src: src, Range: bounds, order: binary.LittleEndian}
}

func (r *reader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *reader) holds(part Range) bool {
	return part.Offset >= r.Offset && part.Size >= 0 && part.Size <= r.End()-part.Offset
}

// need fails the reader unless it holds part.
func (r *reader) need(part Range) bool {
	if !r.holds(part) {
		r.failf("%d bytes at offset %d lie past the end, at %d", part.Size, part.Offset, r.End())
	}
	return r.err == nil
}

func (r *reader) fill(buffer []byte, offset int64) []byte {
	if r.need(Range{offset, int64(len(buffer))}) && len(buffer) > 0 {
		if n, err := r.src.ReadAt(buffer, offset); n < len(buffer) {
			r.failf("reading at offset %d: %w", offset, err)
		}
	}
	if r.err != nil {
		clear(buffer)
	}
	return buffer
}

// bytes allocates size, which the caller has bounded.
func (r *reader) bytes(offset, size int64) []byte { return r.fill(make([]byte, max(size, 0)), offset) }

// upTo is like bytes, but stops at the end of the range.
func (r *reader) upTo(offset, size int64) []byte { return r.bytes(offset, min(size, r.End()-offset)) }

func (r *reader) u16(offset int64) int64 { return int64(r.order.Uint16(r.bytes(offset, 2))) }
func (r *reader) u32(offset int64) int64 { return int64(r.order.Uint32(r.bytes(offset, 4))) }
func (r *reader) u64(offset int64) int64 { return int64(r.order.Uint64(r.bytes(offset, 8))) }

// readAs reads a structure of fixed size.
func readAs[T any](r *reader, offset int64) (value T) {
	if _, err := binary.Decode(r.bytes(offset, int64(binary.Size(value))), r.order, &value); err != nil {
		r.failf("%w", err)
	}
	return value
}

// chunks passes part to visit in pieces of the given size, until it says stop.
func (r *reader) chunks(part Range, size int64, visit func(chunk []byte) (more bool)) {
	if !r.need(part) {
		return
	}
	buffer := make([]byte, min(size, part.Size))
	for at := part.Offset; at < part.End(); at += size {
		chunk := r.fill(buffer[:min(size, part.End()-at)], at)
		if r.err != nil || !visit(chunk) {
			return
		}
	}
}

// runOf counts how often the ASCII byte b repeats from offset on.
func (r *reader) runOf(b byte, offset int64) (size int64) {
	r.chunks(Range{offset, r.End() - offset}, 1<<10, func(chunk []byte) bool {
		rest := bytes.TrimLeft(chunk, string(rune(b)))
		size += int64(len(chunk) - len(rest))
		return len(rest) == 0
	})
	return size
}

// A needle is a text to search for. found gets the offset of each match and
// returns the offset to go on from.
type needle struct {
	text  []byte
	found func(at int64) (resume int64)
}

// search looks for all needles in one pass over part.
func (r *reader) search(part Range, needles ...needle) {
	if !r.need(part) {
		return
	}
	var longest int64
	for _, n := range needles {
		longest = max(longest, int64(len(n.text)))
	}
	buffer := make([]byte, min(chunkSize+longest, part.Size))
	resume := make([]int64, len(needles))
	for start := part.Offset; start < part.End() && r.err == nil; start += chunkSize {
		window := r.fill(buffer[:min(int64(len(buffer)), part.End()-start)], start)
		for i, n := range needles {
			for from := max(resume[i]-start, 0); from < int64(len(window)) && r.err == nil; from = resume[i] - start {
				index := bytes.Index(window[from:], n.text)
				if index < 0 {
					break
				}
				at := start + from + int64(index)
				resume[i] = max(n.found(at), at+1)
			}
		}
	}
}

// cString is the text before the first NUL.
func cString(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}
