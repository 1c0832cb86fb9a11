package deflate

import (
	"encoding/binary"
	"math/bits"
)

// effort says how hard a lazyEncoder looks for matches.
type effort struct {
	tries     int // candidates for one match
	lazyBelow int // a shorter match is given up if the next byte starts a better one
	indexed   int // of a longer match, only the ends can be found again
}

// efforts are by level. From level 5 on, each gives no more bytes than zlib does on a game's art, scripts and programs together.
var efforts = [...]effort{
	1: {1, 0, 8}, 2: {2, 0, 16}, 3: {4, 0, 32}, 4: {6, 16, 32},
	5: {16, 24, 48}, 6: {40, 48, 128}, 7: {96, 128, maxMatch}, 8: {256, maxMatch, maxMatch}, 9: {1024, maxMatch, maxMatch},
}

// A lazyEncoder finds matches in hash chains, and starts a new block where the statistics of the data change.
// Positions are kept modulo 65536. A stale one is only a poor candidate, since every match is compared.
type lazyEncoder struct {
	latest4  [1 << 16]uint16 // by the hash of four bytes
	latest3  [1 << 14]uint16
	previous [window]uint16

	// input is a copy with a size that the compiler knows, which spares the inner loops their bounds checks.
	input [ChunkSize + 8]byte
	size  int
	shift uint // makes the tables no larger than a small input needs
	// shortMatches is for data such as machine code, where three literals cost more than a match.
	shortMatches bool
	effort

	steps []step
	block block
}

var lazyEncoders pool[lazyEncoder]

// appendLazy takes at most ChunkSize bytes.
func appendLazy(dst, src []byte, how effort, final bool) []byte {
	e := lazyEncoders.get()
	defer lazyEncoders.put(e)
	e.reset(src, how)
	src = e.input[:e.size]

	const headerBits, maxSteps = 600, 1 << 16
	out, written := bitWriter{data: dst}, 0
	var open counts // of the steps that are not yet in a block
	openBits := 0
	for at := 0; at < len(src); {
		mark := len(e.steps)
		at = e.parse(at)
		next := countSteps(e.steps[mark:])
		joined := open
		joined.add(&next)
		nextBits, joinedBits := next.entropy(), joined.entropy()
		if mark > 0 && (openBits+nextBits+headerBits < joinedBits || len(e.steps) > maxSteps) {
			e.block.plan(src[written:], e.steps[:mark], open)
			e.block.write(&out, false)
			written, joined, joinedBits = written+open.size, next, nextBits
			e.steps = e.steps[:copy(e.steps, e.steps[mark:])]
		}
		open, openBits = joined, joinedBits
	}
	e.block.plan(src[written:], e.steps, open)
	e.block.write(&out, final)
	return out.end(final)
}

func (c *counts) entropy() int { return entropy(c.literals[:]) + entropy(c.distances[:]) }

func (e *lazyEncoder) reset(src []byte, how effort) {
	e.size, e.effort, e.steps, e.shift = copy(e.input[:ChunkSize], src), how, e.steps[:0], uint(32-min(16, bits.Len(uint(len(src)))+2))
	clear(e.latest4[:1<<(32-e.shift)])
	clear(e.latest3[:1<<(30-e.shift)])
	clear(e.previous[:min(window, len(src))])
	const kindsInText = 72 // of bytes in a sample
	var seen [256]bool
	kinds := 0
	for at, stride := 0, len(src)>>10|1; at < len(src); at += stride {
		if !seen[src[at]] {
			seen[src[at]], kinds = true, kinds+1
		}
	}
	e.shortMatches = kinds > kindsInText || len(src) < 1024
}

const (
	multiplier    = 0x9e3779b1
	stretch       = 1024    // steps between two places at which a block may end
	farthestShort = 8 << 10 // beyond this, a match of three bytes costs more than its literals
	indexedTail   = 8
)

func (e *lazyEncoder) word(at int) uint32 {
	at &= ChunkSize - 1
	return binary.LittleEndian.Uint32(e.input[at : at+4])
}

func (e *lazyEncoder) longWord(at int) uint64 {
	at &= ChunkSize - 1
	return binary.LittleEndian.Uint64(e.input[at : at+8])
}

// index enters a position, and returns the last one before it with the same hash.
func (e *lazyEncoder) index(at int, word uint32) uint16 {
	slot := &e.latest4[uint16(word*multiplier>>(e.shift&31))]
	last := *slot
	*slot, e.previous[at&(window-1)] = uint16(at), last
	return last
}

func (e *lazyEncoder) shortSlot(word uint32) *uint16 {
	return &e.latest3[word<<8*multiplier>>(e.shift&31)>>2&(1<<14-1)]
}

// parse adds a stretch of steps, long enough to have statistics of its own, and returns where it ends.
func (e *lazyEncoder) parse(at int) int {
	src, steps := e.input[:e.size], e.steps
	for limit, last := len(steps)+stretch, len(src)-10; len(steps) < limit && at < last; {
		word := e.word(at)
		length, distance := 0, 0
		if candidate := e.index(at, word); uint16(at)-candidate-1 < window {
			length, distance = e.longest(at, candidate, 3, e.tries)
		}
		if e.shortMatches {
			slot := e.shortSlot(word)
			near := int(uint16(at) - *slot)
			if *slot = uint16(at); distance == 0 && uint(near-1) < farthestShort && (e.word(at-near)^word)<<8 == 0 {
				length, distance = 3, near
			}
		}
		if distance == 0 {
			steps, at = append(steps, literal(byte(word))), at+1
			continue
		}
		next := at + 1 // to be indexed
		for length < e.lazyBelow && next < last {
			candidate := e.index(next, e.word(next))
			next++
			if int(uint16(at+1)-candidate)-1 >= window {
				break
			}
			later, from := e.longest(at+1, candidate, max(length-1, 3), e.tries/2)
			if from == 0 || 4*(later-length)+bits.Len(uint(distance))-bits.Len(uint(from)) <= 2 {
				break
			}
			steps, at, length, distance = append(steps, literal(src[at])), at+1, later, from
		}
		steps, at = append(steps, match(length, distance)), at+length
		if length > e.indexed {
			next = max(next, at-indexedTail)
		}
		for end := min(at, last); next < end; next++ {
			word := e.word(next)
			e.index(next, word)
			if e.shortMatches {
				*e.shortSlot(word) = uint16(next)
			}
		}
	}
	for ; at >= len(src)-10 && at < len(src); at++ {
		steps = append(steps, literal(src[at]))
	}
	e.steps = steps
	return at
}

// longest walks a chain for a match of more than length bytes. Without one, the distance is 0.
func (e *lazyEncoder) longest(at int, candidate uint16, length, tries int) (_, distance int) {
	most := min(e.size-at, maxMatch)
	if length >= most {
		return length, 0
	}
	end := e.word(at + length - 3)
	for nearer := 0; tries > 0; tries-- {
		back := int(uint16(at) - candidate)
		if back <= nearer || back > window {
			break
		}
		if e.word(at-back+length-3) == end {
			found := 0
			for ; found < most; found += 8 {
				if differing := e.longWord(at+found) ^ e.longWord(at-back+found); differing != 0 {
					found += bits.TrailingZeros64(differing) >> 3
					break
				}
			}
			if found > length {
				if found >= most {
					return most, back
				}
				length, distance, end = found, back, e.word(at+found-3)
			}
		}
		nearer, candidate = back, e.previous[candidate&(window-1)]
	}
	return length, distance
}
