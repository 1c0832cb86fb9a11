package deflate

import (
	"encoding/binary"
	"math"
	"slices"
)

// klauspost's best setting takes no match of three bytes, and so is 2 to 3% larger than zlib on fonts and tables.
// That matters in one place: a room of fixed size, which the engine's packager fills with zlib. AppendTight is for that.

const (
	minMatch, maxMatch = 3, 258
	// matchTries bounds the search at one position. zlib's default level stops at 128.
	matchTries = 512
	// refinements is how often a block is parsed again with the codes that the last parse gave.
	refinements = 4
)

// A step is a literal if its distance is 0, and else a match.
type step struct{ length, distance uint16 }

// AppendTight is Append for data that must fit a fixed room. It finds the cheapest parse under each block's
// own codes, which takes some twenty times as long as the best level and gives a few percent less than zlib.
// history is what the stream holds before src; matches may reach into its end.
func AppendTight(dst, history, src []byte, final bool) []byte {
	input := findMatches(slices.Concat(history, src))
	out, at := bitWriter{dst, 8 * len(dst)}, len(history)
	blocks := input.split(at, input.parse(at, len(input.data), fixedCodes()))
	for i, steps := range blocks {
		block := input.refine(at, steps)
		at += len(block.data)
		block.write(&out, final && i == len(blocks)-1)
	}
	if !final {
		out.storedHeader(0, false)
	}
	return out.data
}

// matchedInput holds, for each position, ever longer matches with the nearest distance of each.
type matchedInput struct {
	data    []byte
	matches []step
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
						longest, input.matches = length, append(input.matches, step{uint16(length), uint16(at - from)})
					}
				}
				from = int(previous[from]) - 1
			}
		}
		input.first[at+1] = int32(len(input.matches))
	}
	return input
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

// parse returns the steps that take the fewest bits under some codes.
func (input *matchedInput) parse(start, end int, under *codes) []step {
	var lengthBits [maxMatch + 1]uint32
	for length := minMatch; length <= maxMatch; length++ {
		symbol := lengthSymbol(length)
		lengthBits[length] = under.literals.price(symbol.code) + uint32(symbol.extraBits)
	}
	bits, arrival := slices.Repeat([]uint32{math.MaxUint32}, end-start+1), make([]step, end-start+1)
	reach := func(at int, by step, price uint32) {
		if next := at + int(by.length); bits[at]+price < bits[next] {
			bits[next], arrival[next] = bits[at]+price, by
		}
	}
	bits[0] = 0
	for at := range end - start {
		reach(at, step{length: 1}, under.literals.price(int(input.data[start+at])))
		length := minMatch
		for _, match := range input.matches[input.first[start+at]:input.first[start+at+1]] {
			symbol, longest := distanceSymbol(int(match.distance)), min(int(match.length), end-start-at)
			if longest == maxMatch && at >= maxMatch && arrival[at].length == maxMatch {
				length = maxMatch // deep in a run, where trying every length is slow and gains nothing
			}
			for price := under.distances.price(symbol.code) + uint32(symbol.extraBits); length <= longest; length++ {
				reach(at, step{uint16(length), match.distance}, price+lengthBits[length])
			}
		}
	}
	var steps []step
	for at := end - start; at > 0; at -= int(arrival[at].length) {
		steps = append(steps, arrival[at])
	}
	slices.Reverse(steps)
	return steps
}

func bytesOf(steps []step) (size int) {
	for _, s := range steps {
		size += int(s.length)
	}
	return size
}

func (input *matchedInput) block(start int, steps []step) block {
	return newBlock(input.data[start:start+bytesOf(steps)], steps)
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
	return append(input.split(start, steps[:best]), input.split(start+bytesOf(steps[:best]), steps[best:])...)
}

// refine starts from the given parse, and again from one with no matches, which suits noisy data better.
func (input *matchedInput) refine(start int, steps []step) block {
	best := input.block(start, steps)
	end := start + len(best.data)
	for _, next := range []block{best, input.block(start, slices.Repeat([]step{{length: 1}}, end-start))} {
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
