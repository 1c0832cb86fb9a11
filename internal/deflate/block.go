package deflate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// This file writes the blocks of RFC 1951, 3.2.

const (
	minMatch, maxMatch             = 3, 258
	endOfBlock                     = 256
	literalSymbols                 = 286
	maxSymbols                     = 288
	distanceSymbols                = 30
	maxCodeBits, maxHeaderCodeBits = 15, 7
)

// A step is a literal byte, or a match with the symbol of its distance. The low nine bits index a table of
// literals and lengths, and a literal has the distance symbol that takes no bits, so that writing one needs no branch.
type step uint32

const noDistance = 31

func literal(b byte) step { return noDistance<<9 | step(b) }

func match(length, distance int) step {
	symbol, extraBits := ranged(distance-1, 1)
	return step((distance-1)&(1<<extraBits-1)<<14 | symbol<<9 | (256 + length - minMatch))
}

func (s step) head() int           { return int(s & 511) }
func (s step) distanceSymbol() int { return int(s >> 9 & 31) }

func (s step) length() int {
	if s.head() < 256 {
		return 1
	}
	return s.head() - 256 + minMatch
}

// ranged maps a value to an alphabet in which the span of a symbol doubles after every few.
func ranged(value, fewLog int) (symbol, extraBits int) {
	extraBits = max(bits.Len(uint(value))-1-fewLog, 0)
	return extraBits<<fewLog + value>>(extraBits&31), extraBits
}

func lengthSymbol(length int) (symbol, extraBits int) {
	if length == maxMatch {
		return literalSymbols - 1, 0
	}
	symbol, extraBits = ranged(length-minMatch, 2)
	return symbol + endOfBlock + 1, extraBits
}

func distanceExtraBits(symbol int) int { return max(symbol/2-1, 0) }

// counts says how often each symbol occurs in some steps.
type counts struct {
	literals        [literalSymbols]uint32
	distances       [32]uint32
	extraBits, size int
}

func countSteps(steps []step) (c counts) {
	var heads [512]uint32
	for _, s := range steps {
		heads[s.head()]++
		c.distances[s.distanceSymbol()]++
	}
	copy(c.literals[:], heads[:256])
	c.size, c.distances[noDistance] = int(c.distances[noDistance]), 0
	for i, count := range heads[256:] {
		if count != 0 {
			symbol, extraBits := lengthSymbol(i + minMatch)
			c.literals[symbol] += count
			c.extraBits, c.size = c.extraBits+int(count)*extraBits, c.size+int(count)*(i+minMatch)
		}
	}
	for symbol, count := range c.distances {
		c.extraBits += int(count) * distanceExtraBits(symbol)
	}
	return c
}

func (c *counts) add(other *counts) {
	for symbol, count := range other.literals {
		c.literals[symbol] += count
	}
	for symbol, count := range other.distances {
		c.distances[symbol] += count
	}
	c.extraBits, c.size = c.extraBits+other.extraBits, c.size+other.size
}

// codes holds the length of each symbol's code.
type codes struct {
	literals  [maxSymbols]uint8
	distances [distanceSymbols]uint8
}

var fixedCodes = func() *codes {
	of := func(length uint8, count int) []uint8 { return slices.Repeat([]uint8{length}, count) }
	return &codes{[maxSymbols]uint8(slices.Concat(of(8, 144), of(9, 112), of(7, 24), of(8, 8))), [distanceSymbols]uint8(of(5, distanceSymbols))}
}()

// codeLengthOrder is the order in which a header lists its code length code.
var codeLengthOrder = [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// writeHeader describes the codes, with runs of equal lengths folded.
func (c *codes) writeHeader(out *bitWriter) {
	used := func(all []uint8, least int) []uint8 {
		for len(all) > least && all[len(all)-1] == 0 {
			all = all[:len(all)-1]
		}
		return all
	}
	type run struct{ symbol, extraBits, extra uint8 }
	var (
		joined           [maxSymbols + distanceSymbols]uint8
		room             [len(joined)]run
		counts           [len(codeLengthOrder)]uint32
		lengths, ordered [len(codeLengthOrder)]uint8
		words            [len(codeLengthOrder)]codeWord
	)
	literals, distances := used(c.literals[:], endOfBlock+1), used(c.distances[:], 1)
	all, runs := append(append(joined[:0], literals...), distances...), room[:0]
	for at := 0; at < len(all); {
		next, equal := run{symbol: all[at]}, 1
		for at+equal < len(all) && all[at+equal] == all[at] && equal < 138 {
			equal++
		}
		switch {
		case all[at] == 0 && equal >= 11:
			next = run{18, 7, uint8(equal - 11)}
		case all[at] == 0 && equal >= 3:
			next = run{17, 3, uint8(equal - 3)}
		case at > 0 && all[at-1] == all[at] && equal >= 3:
			equal = min(equal, 6)
			next = run{16, 2, uint8(equal - 3)}
		default:
			equal = 1
		}
		runs, at = append(runs, next), at+equal
		counts[next.symbol]++
	}
	fitLengths(lengths[:], counts[:], maxHeaderCodeBits)
	assignWords(words[:], lengths[:])
	for i, symbol := range codeLengthOrder {
		ordered[i] = lengths[symbol]
	}
	listed := used(ordered[:], 4)
	out.write(len(literals)-endOfBlock-1|(len(distances)-1)<<5|(len(listed)-4)<<10, 14)
	for _, length := range listed {
		out.write(int(length), 3)
	}
	for _, r := range runs {
		word := words[r.symbol]
		out.write(int(word>>8)|int(r.extra)<<word.length(), int(word.length()+r.extraBits))
	}
}

// The types of block.
const (
	storedBlock = iota
	fixedBlock
	dynamicBlock
)

// A block is parsed data, with the type that takes the fewest bits.
type block struct {
	data       []byte
	steps      []step
	own        codes
	kind, bits int
	header     [320]byte // of a dynamic block
	headerBits int
}

// plan sets all of the block. Its data is the start of rest.
func (b *block) plan(rest []byte, steps []step, c counts) {
	b.data, b.steps, c.literals[endOfBlock] = rest[:c.size], steps, 1
	fitLengths(b.own.literals[:], c.literals[:], maxCodeBits)
	fitLengths(b.own.distances[:], c.distances[:distanceSymbols], maxCodeBits)
	header := bitWriter{data: b.header[:0]}
	b.own.writeHeader(&header)
	b.headerBits = header.position()
	header.finish()
	under := func(used *codes) int {
		return 3 + bitsUnder(used.literals[:], c.literals[:]) + bitsUnder(used.distances[:], c.distances[:distanceSymbols]) + c.extraBits
	}
	sizes := []int{storedBlock: 8 * storedSize(c.size), fixedBlock: under(fixedCodes), dynamicBlock: under(&b.own) + b.headerBits}
	b.bits = slices.Min(sizes)
	b.kind = slices.Index(sizes, b.bits)
}

func (b *block) write(out *bitWriter, final bool) {
	if b.kind == storedBlock {
		for at := 0; at < len(b.data); at += maxStoredBlock {
			end := min(at+maxStoredBlock, len(b.data))
			out.stored(b.data[at:end], final && end == len(b.data))
		}
		return
	}
	out.blockStart(b.kind, final)
	used := fixedCodes
	if b.kind == dynamicBlock {
		used = &b.own
		for at := 0; at < b.headerBits; at += 8 {
			out.write(int(b.header[at/8]), min(8, b.headerBits-at))
		}
	}
	var literals [maxSymbols]codeWord
	var heads [512]codeWord
	var distances [32]codeWord
	var distanceBits [32]uint8 // with the extra ones
	assignWords(literals[:], used.literals[:])
	assignWords(distances[:], used.distances[:])
	copy(heads[:], literals[:256])
	for i := range heads[256:] {
		symbol, extraBits := lengthSymbol(i + minMatch)
		heads[256+i] = literals[symbol] + codeWord(i&(1<<extraBits-1))<<(8+literals[symbol].length()) + codeWord(extraBits)
	}
	for symbol, length := range used.distances {
		distanceBits[symbol] = length + uint8(distanceExtraBits(symbol))
	}

	at := len(out.data)
	room, held, count := slices.Grow(out.data, b.bits/8+16), out.held, out.count
	room = room[:cap(room)]
	for _, s := range b.steps {
		head, distance := heads[s.head()], distances[s.distanceSymbol()]
		held |= uint64(head>>8) << (count & 63)
		count += uint(head.length())
		held |= (uint64(distance>>8) | uint64(s>>14)<<(distance&63)) << (count & 63)
		count += uint(distanceBits[s.distanceSymbol()])
		binary.LittleEndian.PutUint64(room[at:], held)
		at, held, count = at+int(count>>3), held>>(count&56), count&7
	}
	out.data, out.held, out.count = room[:at], held, count
	out.write(int(literals[endOfBlock]>>8), int(literals[endOfBlock].length()))
}

// A bitWriter holds up to seven bits that are not yet in data.
type bitWriter struct {
	data  []byte
	held  uint64
	count uint
}

func (w *bitWriter) position() int { return 8*len(w.data) + int(w.count) }

func (w *bitWriter) write(value, count int) {
	w.held |= uint64(value) << w.count
	for w.count += uint(count); w.count >= 8; w.count -= 8 {
		w.data, w.held = append(w.data, byte(w.held)), w.held>>8
	}
}

// finish fills the last byte.
func (w *bitWriter) finish() []byte {
	w.write(0, int(-w.count&7))
	return w.data
}

func (w *bitWriter) blockStart(kind int, final bool) {
	last := 0
	if final {
		last = 1
	}
	w.write(kind<<1|last, 3)
}

func (w *bitWriter) stored(data []byte, final bool) {
	w.blockStart(storedBlock, final)
	w.finish()
	w.write(len(data), 16)
	w.write(len(data)^math.MaxUint16, 16)
	w.data = append(w.data, data...)
}

// end closes a chunk. One that is not final gets an empty stored block, so that the next starts on a byte.
func (w *bitWriter) end(final bool) []byte {
	if !final {
		w.stored(nil, false)
	}
	return w.finish()
}
