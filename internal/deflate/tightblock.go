package deflate

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// This file writes the blocks of AppendTight (RFC 1951, 3.2).

const (
	endOfBlock                     = 256
	literalSymbols                 = 286
	maxCodeBits, maxHeaderCodeBits = 15, 7
)

// A symbol is a code of some alphabet, and the bits that follow it.
type symbol struct{ code, extraBits, extra int }

// rangedSymbol maps a value to an alphabet in which the span of a symbol doubles after every few.
func rangedSymbol(value, fewLog int) symbol {
	extraBits := max(bits.Len(uint(value))-1-fewLog, 0)
	return symbol{extraBits<<fewLog + value>>extraBits, extraBits, value & (1<<extraBits - 1)}
}

func lengthSymbol(length int) symbol {
	if length == maxMatch {
		return symbol{code: literalSymbols - 1}
	}
	s := rangedSymbol(length-minMatch, 2)
	s.code += endOfBlock + 1
	return s
}

func distanceSymbol(distance int) symbol { return rangedSymbol(distance-1, 1) }

// codeLengths defines a Huffman code: the bits of each symbol, or 0 for one that is not used.
type codeLengths []uint8

// price lets a parse try a symbol that the last one did not use.
func (c codeLengths) price(code int) uint32 {
	const unused = 12
	return uint32(cmp.Or(c[code], unused))
}

// optimalLengths is the package-merge algorithm. The code is complete, as some decoders demand.
func optimalLengths(counts []int, limit int) codeLengths {
	type parcel struct {
		weight  int
		symbols []uint16
	}
	var leaves []parcel
	for code, count := range counts {
		if count > 0 {
			leaves = append(leaves, parcel{count, []uint16{uint16(code)}})
		}
	}
	for code := 0; len(leaves) < 2; code++ {
		if counts[code] == 0 {
			leaves = append(leaves, parcel{0, []uint16{uint16(code)}})
		}
	}
	var row []parcel
	for range limit {
		next := slices.Clone(leaves)
		for i := 0; i+1 < len(row); i += 2 {
			next = append(next, parcel{row[i].weight + row[i+1].weight, slices.Concat(row[i].symbols, row[i+1].symbols)})
		}
		slices.SortStableFunc(next, func(a, b parcel) int { return cmp.Compare(a.weight, b.weight) })
		row = next
	}
	lengths := make(codeLengths, len(counts))
	for _, taken := range row[:2*len(leaves)-2] {
		for _, code := range taken.symbols {
			lengths[code]++
		}
	}
	return lengths
}

// writer returns a function that writes a symbol of this code.
func (c codeLengths) writer(out *bitWriter) func(symbol) {
	words, next := make([]uint16, len(c)), uint16(0)
	for length := uint8(1); length <= maxCodeBits; length, next = length+1, next<<1 {
		for code := range c {
			if c[code] == length {
				words[code], next = bits.Reverse16(next)>>(16-length), next+1
			}
		}
	}
	return func(s symbol) {
		out.write(int(words[s.code]), int(c[s.code]))
		out.write(s.extra, s.extraBits)
	}
}

func (c codeLengths) bitsFor(counts []int) (total int) {
	for code, count := range counts {
		total += count * int(c[code])
	}
	return total
}

type codes struct{ literals, distances codeLengths }

func fixedCodes() *codes {
	of := func(length uint8, count int) codeLengths { return slices.Repeat(codeLengths{length}, count) }
	return &codes{slices.Concat(of(8, 144), of(9, 112), of(7, 24), of(8, 8)), of(5, maxDistanceCodes)}
}

// writeHeader describes the codes, with runs of equal lengths folded.
func (c *codes) writeHeader(out *bitWriter) {
	used := func(all codeLengths, least int) codeLengths {
		return all[:max(len(bytes.TrimRight(all, "\x00")), least)]
	}
	literals, distances := used(c.literals, endOfBlock+1), used(c.distances, 1)
	var folded []symbol
	counts, all := make([]int, len(codeLengthOrder)), slices.Concat(literals, distances)
	for at := 0; at < len(all); {
		run := len(all[at:]) - len(bytes.TrimLeft(all[at:], string(rune(all[at]))))
		next := symbol{code: int(all[at])}
		switch {
		case all[at] == 0 && run >= 11:
			run = min(run, 138)
			next = symbol{18, 7, run - 11}
		case all[at] == 0 && run >= 3:
			next = symbol{17, 3, run - 3}
		case at > 0 && all[at-1] == all[at] && run >= 3:
			run = min(run, 6)
			next = symbol{16, 2, run - 3}
		default:
			run = 1
		}
		folded, at = append(folded, next), at+run
		counts[next.code]++
	}
	header := optimalLengths(counts, maxHeaderCodeBits)
	var ordered codeLengths
	for _, code := range codeLengthOrder {
		ordered = append(ordered, header[code])
	}
	ordered = used(ordered, 4)
	out.write(len(literals)-endOfBlock-1, 5)
	out.write(len(distances)-1, 5)
	out.write(len(ordered)-4, 4)
	for _, length := range ordered {
		out.write(int(length), 3)
	}
	write := header.writer(out)
	for _, s := range folded {
		write(s)
	}
}

// The types of block, besides dynamicBlock.
const (
	storedBlock = 0
	fixedBlock  = 1
)

// A block is parsed data, with the type that takes the fewest bits.
type block struct {
	data       []byte
	steps      []step
	own        *codes
	kind, bits int
}

func newBlock(data []byte, steps []step) block {
	b := block{data: data, steps: steps}
	literals, distances, extraBits := make([]int, literalSymbols), make([]int, maxDistanceCodes), 0
	counter := func(counts []int) func(symbol) {
		return func(s symbol) { counts[s.code], extraBits = counts[s.code]+1, extraBits+s.extraBits }
	}
	b.eachSymbol(counter(literals), counter(distances))
	b.own = &codes{optimalLengths(literals, maxCodeBits), optimalLengths(distances, maxCodeBits)}
	under := func(c *codes) int {
		return 3 + c.literals.bitsFor(literals) + c.distances.bitsFor(distances) + extraBits
	}
	var header bitWriter
	b.own.writeHeader(&header)
	sizes := []int{storedBlock: 8 * storedSize(len(data)), fixedBlock: under(fixedCodes()), dynamicBlock: under(b.own) + header.position}
	b.bits = slices.Min(sizes)
	b.kind = slices.Index(sizes, b.bits)
	return b
}

func (b block) eachSymbol(literal, distance func(symbol)) {
	at := 0
	for _, s := range b.steps {
		if s.distance == 0 {
			literal(symbol{code: int(b.data[at])})
		} else {
			literal(lengthSymbol(int(s.length)))
			distance(distanceSymbol(int(s.distance)))
		}
		at += int(s.length)
	}
	literal(symbol{code: endOfBlock})
}

func (b block) write(out *bitWriter, final bool) {
	if b.kind == storedBlock {
		for at := 0; at < len(b.data); at += maxStoredBlock {
			end := min(at+maxStoredBlock, len(b.data))
			out.storedHeader(end-at, final && end == len(b.data))
			out.data, out.position = append(out.data, b.data[at:end]...), out.position+8*(end-at)
		}
		return
	}
	out.blockStart(b.kind, final)
	used := fixedCodes()
	if b.kind == dynamicBlock {
		used = b.own
		used.writeHeader(out)
	}
	b.eachSymbol(used.literals.writer(out), used.distances.writer(out))
}

func (w *bitWriter) blockStart(kind int, final bool) {
	last := 0
	if final {
		last = 1
	}
	w.write(kind<<1|last, 3)
}

func (w *bitWriter) storedHeader(size int, final bool) {
	w.blockStart(storedBlock, final)
	w.write(0, -w.position&7)
	w.write(size, 16)
	w.write(size^math.MaxUint16, 16)
}
