package deflate

import (
	"bytes"
	"math/bits"
	"slices"
)

// RFC 1951 lets a block that uses one match distance, or none, describe an
// incomplete distance code. zlib never writes one, and cabinet readers such as
// libmspack refuse it, so cabinet blocks get a second, unused code.

const (
	dynamicBlock     = 2
	maxDistanceCodes = 30
)

// codeLengthOrder is the order in which a header lists its code length code.
var codeLengthOrder = [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// completeDistanceCode mends the first block of a stream from Append, which
// holds all the data when that is at most BlockSize. It fails for the one block
// that it cannot mend without changing the coded data.
func completeDistanceCode(stream []byte) (mended []byte, ok bool) {
	in := bitReader{data: stream}
	kind := in.read(3)
	if kind>>1 != dynamicBlock {
		return stream, true
	}
	literals, distances := in.codeLengths()
	used := 0
	for _, length := range distances {
		used += min(length, 1)
	}
	if used > 1 {
		return stream, true
	}
	// Codes are dealt in symbol order, so a later symbol leaves the first as it is.
	for ; used < 2; used++ {
		distances = append(distances, 1)
	}
	if len(distances) > maxDistanceCodes {
		return nil, false
	}
	var out bitWriter
	out.write(kind, 3)
	out.codeLengths(literals, distances)
	for end := bitLength(stream); in.position < end; {
		out.write(in.read(1), 1)
	}
	return out.data, true
}

// bitLength leaves out the padding of a stream's last byte. The stream ends with
// an empty fixed block, whose last set bit is followed by eight clear ones.
func bitLength(stream []byte) int {
	stream = bytes.TrimRight(stream, "\x00")
	return 8*(len(stream)-1) + bits.Len8(stream[len(stream)-1]) + 8
}

type bitReader struct {
	data     []byte
	position int
}

func (r *bitReader) read(width int) (value int) {
	for i := range width {
		value |= int(r.data[r.position/8]>>(r.position%8)&1) << i
		r.position++
	}
	return value
}

// codeLengths reads the header of a dynamic block.
func (r *bitReader) codeLengths() (literals, distances []int) {
	literalCount, distanceCount, headerCount := 257+r.read(5), 1+r.read(5), 4+r.read(4)
	var code [len(codeLengthOrder)]int
	for _, symbol := range codeLengthOrder[:headerCount] {
		code[symbol] = r.read(3)
	}
	lengths := make([]int, 0, literalCount+maxDistanceCodes)
	for len(lengths) < literalCount+distanceCount {
		switch symbol := r.symbol(code[:]); symbol {
		case 16:
			lengths = append(lengths, slices.Repeat(lengths[len(lengths)-1:], 3+r.read(2))...)
		case 17:
			lengths = append(lengths, make([]int, 3+r.read(3))...)
		case 18:
			lengths = append(lengths, make([]int, 11+r.read(7))...)
		default:
			lengths = append(lengths, symbol)
		}
	}
	return lengths[:literalCount], lengths[literalCount:]
}

// symbol decodes one symbol of the canonical code with the given lengths.
func (r *bitReader) symbol(lengths []int) int {
	for width, rank := 1, 0; ; width++ {
		rank = rank<<1 | r.read(1)
		for symbol, length := range lengths {
			if length != width {
				continue
			}
			if rank == 0 {
				return symbol
			}
			rank--
		}
	}
}

type bitWriter struct {
	data     []byte
	position int
}

func (w *bitWriter) write(value, width int) {
	for i := range width {
		if w.position%8 == 0 {
			w.data = append(w.data, 0)
		}
		w.data[w.position/8] |= byte(value>>i&1) << (w.position % 8)
		w.position++
	}
}

// codeLengths writes the header of a dynamic block, with four bits a length.
func (w *bitWriter) codeLengths(literals, distances []int) {
	w.write(len(literals)-257, 5)
	w.write(len(distances)-1, 5)
	w.write(len(codeLengthOrder)-4, 4)
	for _, symbol := range codeLengthOrder {
		if symbol < 16 {
			w.write(4, 3)
		} else {
			w.write(0, 3)
		}
	}
	for _, length := range slices.Concat(literals, distances) {
		for bit := 3; bit >= 0; bit-- {
			w.write(length>>bit, 1)
		}
	}
}
