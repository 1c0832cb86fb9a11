package deflate

import "math/bits"

// The lazy parser first enters a run of positions into three tables, by their next three, four and six bytes.
// That loop has no branch to foresee, and leaves each position with its three likeliest matches. Only the
// last table has chains.

const (
	chained = 6 // bytes
	// nearRing is how many positions keep their candidates of three and four bytes.
	nearRing = 256
)

type chains struct {
	latest3  [1 << 14]uint16
	latest4  [1 << 16]uint16
	near     [nearRing]struct{ of3, of4 uint16 }
	previous [1 << 16]uint16 // with the same six bytes
	indexed  int             // the positions before it are entered or passed over
}

// index enters the positions up to at, and some more.
func (e *encoder) index(at int) {
	const group, tail, ahead = 16, 8, nearRing * 3 / 4
	next, mask := e.indexed, e.mask
	if at-next > 2*group { // of a long match, only the ends can be found again
		next = at - tail
	}
	for end := min(at+ahead, e.size); next < end; {
		for stop := next + group; next < stop; next++ {
			word := e.word(next)
			of3, of4 := &e.latest3[word*hash3>>(64-14)&mask], &e.latest4[word*hash4>>(64-16)&mask]
			of6 := &e.latest[word*hash6>>(64-16)&mask]
			near := &e.near[next&(nearRing-1)]
			near.of3, near.of4, e.previous[uint16(next)] = *of3, *of4, *of6
			*of3, *of4, *of6 = uint16(next), uint16(next), uint16(next)
		}
		// A run of one byte or pixel is about to become a long match.
		if word := e.word(next); (word^e.word(next-8))|(word^e.word(next+8))|(word^e.word(next+24))|(word^e.word(next+40)) == 0 && next > at {
			break
		}
	}
	e.indexed = next
}

// A glance is a match by its first eight bytes. The greater of two is the longer, or else the nearer.
type glance int

func (g glance) length() int   { return int(g >> 16) }
func (g glance) distance() int { return window - int(g&0xffff) }

func (e *encoder) glanceAt(at int, candidate uint16) glance {
	distance := distanceTo(at, candidate)
	return glance(equalBytes(e.word(at)^e.word(at-distance))<<16 | (window - distance))
}

// better is max, which the compiler would make a branch where an address depends on it.
func better(a, b glance) glance { return a - (a-b)&((a-b)>>63) }

// gain is about the bits that a match saves.
func gain(length, distance int) int { return 4*length - bits.Len(uint(distance|1)) }

func (e *encoder) parseLazily(at int) int {
	// In text, literals are cheap. Elsewhere a match of three bytes pays from further away, and is not lightly given up.
	worthwhile, margin := glance(minMatch<<16|(window-256)), 2
	if e.binary {
		worthwhile, margin = glance(minMatch<<16|(window-8<<10)), 3
	}
	for limit, last := e.stepCount+e.stretch, e.size-minMatch; e.stepCount < limit && at < last; {
		if at+1 >= e.indexed {
			e.index(at + 1)
		}
		near := &e.near[at&(nearRing-1)]
		best := better(better(e.glanceAt(at, near.of3), e.glanceAt(at, near.of4)), e.glanceAt(at, e.previous[uint16(at)]))
		if best < worthwhile {
			e.addLiteral(at)
			at++
			continue
		}
		length, distance := best.length(), best.distance()
		if length < chained {
			next := better(e.glanceAt(at+1, e.near[(at+1)&(nearRing-1)].of4), e.glanceAt(at+1, e.previous[uint16(at+1)]))
			if gain(next.length(), next.distance()) > gain(length, distance)+margin {
				e.addLiteral(at)
				at++
				continue
			}
		} else {
			var start int
			for start, length, distance = e.improve(at, distance, margin); at < start; at++ {
				e.addLiteral(at)
			}
		}
		length = e.clamp(at, length)
		e.addMatch(match(length, distance))
		at += length
	}
	return at
}

// improve looks for a match that ends later than the given one, and starts at most one byte later.
// Any such match holds the six bytes that straddle the present end, and their chain is the one that it walks:
// that is short, where the chain of the start would be full of matches that are no longer.
func (e *encoder) improve(at, distance, margin int) (start, length, _ int) {
	start, length = at, e.extend(at, distance)
	best := gain(length, distance)
search:
	for tries := e.tries; length < maxMatch && start+length < e.size-minMatch; {
		probe := start + length + 1 - chained
		if probe >= e.indexed {
			e.index(probe)
		}
		head, tail := e.word(at+1), e.word(probe+2)
		for candidate, nearer := e.previous[uint16(probe)], 0; ; candidate = e.previous[candidate] {
			back := distanceTo(probe, candidate)
			if tries == 0 || back <= nearer {
				break search
			}
			tries, nearer = tries-1, back
			if uint32((e.word(at+1-back)^head)|(e.word(probe+2-back)^tail)) != 0 || back > at {
				continue
			}
			late := oneIf(byte(e.word(at)^e.word(at-back)) != 0)
			found := e.extend(at+late, back)
			if gained := gain(found, back) - late*margin; gained > best && at+late+found > start+length {
				start, length, distance, best = at+late, found, back, gained
				break
			}
		}
	}
	return start, length, distance
}
