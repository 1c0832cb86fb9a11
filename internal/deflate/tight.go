package deflate

import (
	"encoding/binary"
	"math"
	"slices"
)

// The best level may lose to zlib on some file by a little. That matters in one place: a room of fixed size,
// which the engine's packager fills with zlib. AppendTight is for that.

const (
	// matchTries bounds the search at one position. zlib's default level stops at 128.
	matchTries = 512
	// refinements is how often a block is parsed again with the codes that the last parse gave.
	refinements = 4
)

// A reference is a match that a parse may take.
type reference struct{ length, distance uint16 }

// AppendTight is Append for data that must fit a fixed room. It finds the cheapest parse under each block's
// own codes, which takes some twenty times as long as the best level and gives a few percent less than zlib.
// history is what the stream holds before src; matches may reach into its end.
func AppendTight(dst, history, src []byte, final bool) []byte {
	input := findMatches(slices.Concat(history, src))
	out, at := bitWriter{data: dst}, len(history)
	blocks := input.split(at, input.parse(at, len(input.data), fixedCodes))
	for i, steps := range blocks {
		block := input.refine(at, steps)
		at += len(block.data)
		block.write(&out, final && i == len(blocks)-1)
	}
	return out.end(final)
}

// matchedInput holds, for each position, ever longer matches with the nearest distance of each.
type matchedInput struct {
	data    []byte
	matches []reference
	first   []int32 // into matches, by position, with one more for the end
}

func findMatches(data []byte) *matchedInput {
	const hashBits = 16
	input := &matchedInput{data: data, first: make([]int32, len(data)+1)}
	latest, previous := make([]int32, 1<<hashBits), make([]int32, len(data)) // positions plus one
	for at := range data {
		if rest := data[at:min(len(data), at+maxMatch)]; len(rest) >= minMatch {
			slot := &latest[(uint32(rest[0])<<16|uint32(rest[1])<<8|uint32(rest[2]))*0x9e3779b1>>(32-hashBits)]
			previous[at], *slot = *slot, int32(at+1)
			longest := minMatch - 1
			for from, tries := int(previous[at])-1, 0; from >= 0 && at-from <= window && tries < matchTries && longest < len(rest); tries++ {
				if data[from+longest] == rest[longest] {
					if length := commonPrefix(rest, data[from:]); length > longest {
						longest, input.matches = length, append(input.matches, reference{uint16(length), uint16(at - from)})
					}
				}
				from = int(previous[from]) - 1
			}
		}
		input.first[at+1] = int32(len(input.matches))
	}
	return input
}

// prices has the bits of each symbol. It lets a parse try one that the last did not use.
func (c code) prices() []uint32 {
	const unused = 12
	prices := slices.Repeat([]uint32{unused}, maxSymbols)
	for _, s := range c {
		prices[s.symbol()] = uint32(s.length())
	}
	return prices
}

// parse returns the steps that take the fewest bits under some codes.
func (input *matchedInput) parse(start, end int, under codes) []step {
	literals, distances := under.literals.prices(), under.distances.prices()
	var lengthBits [maxMatch + 1]uint32
	for length := minMatch; length <= maxMatch; length++ {
		symbol, extraBits := lengthSymbol(length)
		lengthBits[length] = literals[symbol] + uint32(extraBits)
	}
	bits, arrival := slices.Repeat([]uint32{math.MaxUint32}, end-start+1), make([]step, end-start+1)
	bits[0] = 0
	for at, b := range input.data[start:end] {
		if cost := bits[at] + literals[b]; cost < bits[at+1] {
			bits[at+1], arrival[at+1] = cost, literal(b)
		}
		length := minMatch
		for _, found := range input.matches[input.first[start+at]:input.first[start+at+1]] {
			longest := min(int(found.length), end-start-at)
			if longest == maxMatch && at >= maxMatch && arrival[at].length() == maxMatch {
				length = maxMatch // deep in a run, where trying every length is slow and gains nothing
			}
			symbol, extraBits := ranged(int(found.distance)-1, 1)
			for base := bits[at] + distances[symbol] + uint32(extraBits); length <= longest; length++ {
				if cost := base + lengthBits[length]; cost < bits[at+length] {
					bits[at+length], arrival[at+length] = cost, match(length, int(found.distance))
				}
			}
		}
	}
	var steps []step
	for at := end - start; at > 0; at -= arrival[at].length() {
		steps = append(steps, arrival[at])
	}
	slices.Reverse(steps)
	return steps
}

func (input *matchedInput) block(start int, steps []step) *block {
	b, c := new(block), new(counts)
	c.count(steps)
	b.plan(input.data[start:][:sizeOf(steps)], steps, c)
	return b
}

func sizeOf(steps []step) (size int) {
	for _, s := range steps {
		size += s.length()
	}
	return size
}

// split cuts steps wherever two sets of codes pay for the second's header.
func (input *matchedInput) split(start int, steps []step) [][]step {
	const places, fewestSteps = 8, 256
	best, fewest := 0, input.block(start, steps).bits
	for place := 1; place < places && len(steps) >= fewestSteps; place++ {
		cut := len(steps) * place / places
		left := input.block(start, steps[:cut])
		if bits := left.bits + input.block(start+len(left.data), steps[cut:]).bits; bits < fewest {
			best, fewest = cut, bits
		}
	}
	if best == 0 {
		return [][]step{steps}
	}
	return append(input.split(start, steps[:best]), input.split(start+sizeOf(steps[:best]), steps[best:])...)
}

// refine starts from the given parse, and again from one with no matches, which suits noisy data better.
func (input *matchedInput) refine(start int, steps []step) *block {
	best := input.block(start, steps)
	end := start + len(best.data)
	var literals []step
	for _, b := range best.data {
		literals = append(literals, literal(b))
	}
	for _, next := range []*block{best, input.block(start, literals)} {
		for round := 0; ; round++ {
			if next.bits < best.bits {
				best = next
			}
			if round == refinements {
				break
			}
			next = input.block(start, input.parse(start, end, next.own))
		}
	}
	return best
}

func commonPrefix(a, b []byte) (length int) {
	for length+8 <= len(a) && binary.LittleEndian.Uint64(a[length:]) == binary.LittleEndian.Uint64(b[length:]) {
		length += 8
	}
	for length < len(a) && a[length] == b[length] {
		length++
	}
	return length
}
