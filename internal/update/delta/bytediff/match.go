package bytediff

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	seedLength = 8       // bytes hashed to find a candidate
	maxSeeds   = 4 << 20 // larger windows are indexed at a stride
	chainDepth = 24      // candidates tried at one position
	longEnough = 2 << 10 // a candidate is not measured further than this
	nearby     = 1 << 10 // how far around the alignment repetitive data is searched directly
	maxOverlap = 1 << 10 // how much a new alignment may take back from the one before
	switchGain = 8       // a new alignment must win by more bytes than its instruction costs
)

// A span is a stretch of the target that resembles the old bytes at another offset.
type span struct{ start, length, offset int }

// A matcher finds spans. It keeps its tables from one call to the next.
type matcher struct {
	old, target []byte
	indexed     bool
	stride      int
	hashShift   int
	heads       []uint32 // by hash: the last seed's number plus one
	chain       []uint32 // by seed: the previous seed with that hash
	spans       []span

	// Where they are not 0, these replace maxSeeds and switchGain.
	seeds, gain int
}

// A Span is a stretch of a new file that resembles the old bytes at From.
type Span struct{ Start, From, Length int }

// A Matcher compares files that are whole in memory.
type Matcher struct{ matcher }

// NewMatcher returns one that indexes at most so many places of an old file, and
// starts a span only where that explains more than gain bytes.
func NewMatcher(seeds, gain int) *Matcher { return &Matcher{matcher{seeds: seeds, gain: gain}} }

// Match covers target with spans in ascending order; the gaps are new bytes.
func (m *Matcher) Match(old, target []byte) (spans []Span) {
	for _, s := range m.match(old, target, 0) {
		spans = append(spans, Span{s.start, s.start + s.offset, s.length})
	}
	return spans
}

// match covers target with spans in ascending order; the gaps are new bytes.
// It stays on one alignment through mismatches, starting with offset, and
// leaves it only for an exact match that explains clearly more.
func (m *matcher) match(old, target []byte, offset int) []span {
	m.old, m.target, m.indexed, m.spans = old, target, false, m.spans[:0]
	start, misses, gain := 0, 0, cmp.Or(m.gain, switchGain)
	for at := 0; at+seedLength <= len(target); {
		if from := at + offset; from >= 0 && from < len(old) && old[from] == target[at] {
			run := commonPrefix(old[from:], target[at:])
			if at += run; run >= seedLength {
				misses = 0
			}
			continue
		}
		from, length := m.longest(at, offset)
		if length <= gain || length <= m.agreement(at, length, offset)+gain {
			// Hurry through new data. An odd step meets every phase of the stride.
			misses++
			at += min(misses>>7, 32) | 1
			continue
		}
		start = m.handOver(start, at, offset, from-at)
		offset, misses = from-at, 0
		at += length
	}
	m.emit(start, m.reachForward(start, len(target), offset), offset)
	return m.spans
}

// handOver divides [start, end) among the alignment that ends, new bytes and the
// alignment that begins, and returns where the last one takes over.
func (m *matcher) handOver(start, end, offset, next int) int {
	stop := start + m.reachForward(start, end, offset)
	resume := end - m.reachBack(max(start, stop-maxOverlap), end, next)
	if stop > resume {
		split, score, best := resume, 0, 0
		for i := resume; i < stop; i++ {
			score += m.vote(i, offset) - m.vote(i, next)
			if score > best {
				split, best = i+1, score
			}
		}
		stop, resume = split, split
	}
	m.emit(start, stop-start, offset)
	return resume
}

func (m *matcher) emit(start, length, offset int) {
	if length > 0 {
		m.spans = append(m.spans, span{start, length, offset})
	}
}

// vote is 1 where the alignment agrees with the target and -1 elsewhere.
func (m *matcher) vote(at, offset int) int {
	if m.target[at] == m.old[at+offset] {
		return 1
	}
	return -1
}

// reachForward returns the length from start at which agreement leads disagreement by most.
func (m *matcher) reachForward(start, end, offset int) int {
	end = min(end, len(m.old)-offset)
	length, score, best := 0, 0, 0
	for at := start; at < end && at+offset >= 0; at++ {
		run := commonPrefix(m.target[at:end], m.old[at+offset:])
		at += run
		if score += run; score > best {
			length, best = at-start, score
		}
		score--
	}
	return length
}

// reachBack is reachForward from the other end.
func (m *matcher) reachBack(start, end, offset int) int {
	const hopeless = 256
	length, score, best := 0, 0, 0
	for at := end - 1; at >= max(start, -offset) && score > best-hopeless; at-- {
		if score += m.vote(at, offset); score > best {
			length, best = end-at, score
		}
	}
	return length
}

// agreement counts the bytes of a stretch that an alignment gets right.
func (m *matcher) agreement(start, length, offset int) int {
	count := 0
	for at := max(start, -offset); at < min(start+length, len(m.old)-offset); at++ {
		if m.target[at] == m.old[at+offset] {
			count++
		}
	}
	return count
}

// longest returns the longest exact match at a position; among equals, the one nearest the alignment.
func (m *matcher) longest(at, offset int) (from, length int) {
	if !m.indexed {
		m.index()
	}
	want := m.target[at:min(at+longEnough, len(m.target))]
	distance := func(from int) int { return max(from-at-offset, at+offset-from) }
	try := func(candidate int) {
		if n := commonPrefix(m.old[candidate:], want); n > length || n == length && distance(candidate) < distance(from) {
			from, length = candidate, n
		}
	}
	seed := m.heads[m.hash(want)]
	for depth := 0; seed != 0 && depth < chainDepth; depth++ {
		try(int(seed-1) * m.stride)
		seed = m.chain[seed-1]
	}
	// A chain that goes on has shown only the end of the old file, and an edit seldom moves things far.
	if start := max(0, at+offset-nearby); seed != 0 && length > 2*switchGain && start < len(m.old) {
		if i := bytes.Index(m.old[start:min(start+2*nearby+length, len(m.old))], want[:length]); i >= 0 {
			try(start + i)
		}
	}
	return from, length
}

func (m *matcher) index() {
	m.indexed = true
	m.stride = 1
	for len(m.old)/m.stride > cmp.Or(m.seeds, maxSeeds) || m.seeds == 0 && m.stride < 4 && len(m.old)/m.stride > maxSeeds/16 {
		m.stride *= 2
	}
	seeds := max(0, len(m.old)-seedLength+m.stride) / m.stride
	hashBits := bits.Len(uint(seeds/2)) | 1
	hashBits = min(hashBits, 21)
	m.hashShift = 64 - hashBits
	m.heads = slices.Grow(m.heads[:0], 1<<hashBits)[:1<<hashBits]
	m.chain = slices.Grow(m.chain[:0], seeds)[:seeds]
	clear(m.heads)
	previous := -1
	for seed := range seeds {
		// Only the start of a run of one value is worth finding.
		if h := m.hash(m.old[seed*m.stride:]); h != previous {
			m.chain[seed], m.heads[h] = m.heads[h], uint32(seed+1)
			previous = h
		}
	}
}

func (m *matcher) hash(data []byte) int {
	return int(binary.LittleEndian.Uint64(data) * 0x9E3779B185EBCA87 >> m.hashShift)
}

func commonPrefix(a, b []byte) int {
	limit, n := min(len(a), len(b)), 0
	for ; n+8 <= limit; n += 8 {
		if x := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); x != 0 {
			return n + bits.TrailingZeros64(x)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}
