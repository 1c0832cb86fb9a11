package deflate

import (
	"encoding/binary"
	"math"
	"slices"
)

// This file writes the blocks of RFC 1951, 3.2.

// The types of block.
const (
	storedBlock = iota
	fixedBlock
	dynamicBlock
)

// codes are the two of a block.
type codes struct{ literals, distances code }

const fixedDistanceBits = 5

var fixedCodes = func() (fixed codes) {
	of := func(length, count int) []int { return slices.Repeat([]int{length}, count) }
	for symbol, length := range slices.Concat(of(8, 144), of(9, 112), of(7, 24), of(8, 8)) {
		fixed.literals = append(fixed.literals, codedAs(symbol, length))
	}
	for symbol := range 1 << fixedDistanceBits {
		fixed.distances = append(fixed.distances, codedAs(symbol, fixedDistanceBits))
	}
	return fixed
}()

// words are the bits that steps are written in.
type words struct {
	heads     [512]codeWord // of a length, with the extra bits
	distances [32]codeWord
	end       codeWord
}

var fixedWords = func() (w words) {
	w.assign(codes{fixedCodes.literals, fixedCodes.distances[:distanceSymbols]})
	return w
}()

func (w *words) assign(c codes) {
	c.literals.assignWords(w.heads[:])
	ofSymbols := [32]codeWord(w.heads[endOfBlock:])
	w.end = ofSymbols[0]
	last := c.literals[len(c.literals)-1].symbol()
	for head := 256; head < len(w.heads) && int(headSymbols[head]) <= last; head++ {
		symbol := headSymbols[head]
		word, extraBits := ofSymbols[symbol&31], headExtraBits[symbol&511]&7
		w.heads[head] = codeWord{bits: word.bits | uint32(head&(1<<extraBits-1))<<(word.length&31), length: word.length + extraBits}
	}
	c.distances.assignWords(w.distances[:])
	for _, s := range c.distances {
		w.distances[s.symbol()].total = uint8(s.length() + distanceExtraBits(s.symbol()))
	}
}

// A block is parsed data, with the type that takes the fewest bits.
type block struct {
	data       []byte
	steps      []step
	own        codes
	header     header
	kind, bits int

	fitter codeFitter
	words  words
}

// plan sets all of the block.
func (b *block) plan(data []byte, steps []step, c *counts) {
	b.data, b.steps, c.literals[endOfBlock] = data, steps, 1
	b.own.literals = b.fitter.fit(b.own.literals[:0], c.literals[:], maxCodeBits)
	b.own.distances = b.fitter.fit(b.own.distances[:0], c.distances[:distanceSymbols], maxCodeBits)
	either, own, fixed := 3, b.header.plan(b.own, &b.fitter), 0
	for _, s := range b.own.literals {
		count := int(c.literals[s.symbol()])
		either += count * int(headExtraBits[s.symbol()&511])
		own, fixed = own+count*s.length(), fixed+count*fixedCodes.literals[s.symbol()].length()
	}
	for _, s := range b.own.distances {
		count := int(c.distances[s.symbol()])
		either += count * distanceExtraBits(s.symbol())
		own, fixed = own+count*s.length(), fixed+count*fixedDistanceBits
	}
	sizes := []int{storedBlock: 8 * storedSize(len(data)), fixedBlock: either + fixed, dynamicBlock: either + own}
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
	out.data = slices.Grow(out.data, b.bits/8+16)
	out.blockStart(b.kind, final)
	used := &fixedWords
	if b.kind == dynamicBlock {
		b.header.write(out)
		used = &b.words
		used.assign(b.own)
	}
	out.steps(b.steps, used)
	out.write(uint64(used.end.bits), int(used.end.length))
}

// A bitWriter holds up to seven bits that are not yet in data.
type bitWriter struct {
	data  []byte
	held  uint64
	count uint
}

// write takes up to 57 bits.
func (w *bitWriter) write(value uint64, count int) {
	w.held, w.count = w.held|value<<w.count, w.count+uint(count)
	w.data = binary.LittleEndian.AppendUint64(w.data, w.held)[:len(w.data)+int(w.count>>3)]
	w.held, w.count = w.held>>(w.count&^7), w.count&7
}

// steps needs room in data for all that it writes, and eight bytes more.
func (w *bitWriter) steps(steps []step, in *words) {
	var end int
	end, w.held, w.count = in.pack(steps, w.data[:cap(w.data)], len(w.data), w.held, w.count)
	w.data = w.data[:end]
}

// pack is apart from its caller so that all of its loop fits into registers.
func (w *words) pack(steps []step, room []byte, at int, held uint64, count uint) (int, uint64, uint) {
	for _, s := range steps {
		distance := &w.distances[s.distanceSymbol()]
		word, length := uint64(s>>14)<<(distance.length&63)|uint64(distance.bits), uint(distance.total)
		head := &w.heads[s.head()]
		held |= (word<<(head.length&63) | uint64(head.bits)) << (count & 63)
		count += length + uint(head.length)
		binary.LittleEndian.PutUint64(room[at:at+8], held)
		at, held, count = at+int(count>>3), held>>(count&56), count&7
	}
	return at, held, count
}

// finish fills the last byte.
func (w *bitWriter) finish() []byte {
	w.write(0, int(-w.count&7))
	return w.data
}

func (w *bitWriter) blockStart(kind int, final bool) { w.write(uint64(kind<<1|oneIf(final)), 3) }

func (w *bitWriter) stored(data []byte, final bool) {
	w.blockStart(storedBlock, final)
	w.finish()
	size := uint64(len(data))
	w.write((size^math.MaxUint16)<<16|size, 32)
	w.data = append(w.data, data...)
}

// end closes a chunk. One that is not final gets an empty stored block, so that the next starts on a byte.
func (w *bitWriter) end(final bool) []byte {
	if !final {
		w.stored(nil, false)
	}
	return w.finish()
}
