package deflate

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// effort says how hard an encoder works.
type effort struct {
	tries   int // candidates for improving a match; with none, the parser is the greedy one
	stretch int // steps between two places at which a block may end
}

// efforts are by level. From level 5 on, each gives no more bytes than zlib does on a game's art, scripts and programs together.
var efforts = [...]effort{
	1: {0, 4096}, 2: {0, 1024}, 3: {1, 2048}, 4: {2, 2048}, 5: {3, 1024}, 6: {12, 1024}, 7: {48, 1024}, 8: {256, 512}, 9: {1024, 512},
}

const maxSteps = 1 << 16 // of a block

// An encoder finds matches, and starts a new block where the statistics of the data change.
// Positions are kept modulo 65536. A stale one is only a poor candidate, since every match is compared.
type encoder struct {
	// input is a copy with a size that the compiler knows, which spares the inner loops their bounds checks.
	input  [ChunkSize + 8]byte
	size   int
	binary bool
	effort

	latest [1 << 16]uint16 // by hash
	mask   uint64          // makes the tables no larger than a small input needs
	chains

	steps     [2 * maxSteps]step
	stepCount int
	counts    counts // of the last stretch
	block     block
}

var encoders pool[encoder]

// The high bits of a word times one of these are a hash of its first bytes.
const (
	golden = 0x9e3779b97f4a7c15
	hash3  = (golden>>40 | 1) << 40
	hash4  = (golden>>32 | 1) << 32
	hash5  = (golden>>24 | 1) << 24
	hash6  = (golden>>16 | 1) << 16
)

// reset leaves no trace of the last input where the parsers look, which is up to a match and a bit past the end.
func (e *encoder) reset(src []byte, how effort) {
	e.size, e.binary, e.effort, e.stepCount = copy(e.input[:ChunkSize], src), bytes.IndexByte(src, 0) >= 0, how, 0
	clear(e.input[e.size:min(e.size+2*maxMatch, len(e.input))])
	slots := min(len(e.latest), 4<<bits.Len(uint(e.size)))
	e.mask, e.indexed = uint64(slots-1), 0
	clear(e.latest[:slots])
	if e.tries > 0 {
		clear(e.latest3[:min(slots, len(e.latest3))])
		clear(e.latest4[:min(slots, len(e.latest4))])
	}
}

// appendEncoded takes at most ChunkSize bytes.
func appendEncoded(dst, src []byte, how effort, final bool) []byte {
	e := encoders.get()
	defer encoders.put(e)
	e.reset(src, how)
	out := bitWriter{data: dst}
	written, at := 0, e.parse(0)
	open, openBits := e.counts, 0 // of the steps that are not yet in a block
	if at < len(src) {
		openBits = open.bits()
	}
	for at < len(src) {
		start, mark := at, e.stepCount
		at = e.parse(at)
		joined := open
		joined.add(&e.counts)
		nextBits, joinedBits := e.counts.bits(), joined.bits()
		if openBits+nextBits < joinedBits || e.stepCount > maxSteps {
			e.block.plan(src[written:start], e.steps[:mark], &open)
			e.block.write(&out, false)
			written, joined, joinedBits = start, e.counts, nextBits
			e.stepCount = copy(e.steps[:], e.steps[mark:e.stepCount])
		}
		open, openBits = joined, joinedBits
	}
	e.block.plan(src[written:], e.steps[:e.stepCount], &open)
	e.block.write(&out, final)
	return out.end(final)
}

// parse adds a stretch of steps, long enough to have statistics of its own, and returns where it ends.
func (e *encoder) parse(at int) int {
	e.counts = counts{}
	if at == 0 && e.size > 0 {
		e.addLiteral(0)
		at++
	}
	if e.tries == 0 {
		at = e.parseGreedily(at)
	} else {
		at = e.parseLazily(at)
	}
	for ; at >= e.size-minMatch && at < e.size; at++ {
		e.addLiteral(at)
	}
	return at
}

func (e *encoder) addLiteral(at int) {
	b := e.input[at&(ChunkSize-1)]
	e.steps[e.stepCount&(2*maxSteps-1)] = literal(b)
	e.stepCount++
	e.counts.literals[b]++
}

func (e *encoder) addMatch(s step) {
	e.steps[e.stepCount&(2*maxSteps-1)] = s
	e.stepCount++
	e.counts.literals[headSymbols[s.head()]]++
	e.counts.distances[s.distanceSymbol()]++
}

func (e *encoder) word(at int) uint64 {
	at &= ChunkSize - 1
	return binary.LittleEndian.Uint64(e.input[at : at+8])
}

// equalBytes counts the low bytes that are zero in the difference of two words.
func equalBytes(difference uint64) int { return bits.TrailingZeros64(difference) >> 3 }

// extend returns the length of a match, which has yet to be clamped.
func (e *encoder) extend(at, distance int) (length int) {
	for ; length < maxMatch; length += 8 {
		if difference := e.word(at+length) ^ e.word(at+length-distance); difference != 0 {
			return length + equalBytes(difference)
		}
	}
	return length
}

func (e *encoder) clamp(at, length int) int { return min(length, maxMatch, e.size-at) }

// distanceTo is within the window, whatever the candidate.
func distanceTo(at int, candidate uint16) int { return (at-int(candidate)-1)&(window-1) + 1 }
