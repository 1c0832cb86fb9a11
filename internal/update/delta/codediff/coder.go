package codediff

import (
	"math/bits"
	"sync"
)

// A mode is what a coder does with a bit. The encoder and the decoder run the same
// code, in which each call is given the true value if that is known, and returns it.
type mode uint8

const (
	encoding mode = iota
	decoding
	training // both sides know the bit, and only learn from it
)

// A coder is a binary arithmetic coder.
type coder struct {
	mode           mode
	low, high, tag uint32
	stream         []byte // written so far, or still to be read
	overrun        int    // the bytes that were read past its end, as zeros
}

func newCoder(m mode, stream []byte) *coder {
	c := &coder{mode: m, high: 1<<32 - 1, stream: stream}
	for i := 0; i < 4 && m == decoding; i++ {
		c.read()
	}
	return c
}

func (c *coder) read() {
	if c.tag <<= 8; len(c.stream) == 0 {
		c.overrun++
		return
	}
	c.tag, c.stream = c.tag|uint32(c.stream[0]), c.stream[1:]
}

// exhausted reports that more was read than finish can have left out.
func (c *coder) exhausted() bool { return c.overrun > 3 }

func (c *coder) finish() []byte { return append(c.stream, byte(c.low>>24)+1) }

// code takes the chance of a one in 65,536ths.
func (c *coder) code(bit uint32, chance int32) uint32 {
	if c.mode == training {
		return bit
	}
	middle := c.low + uint32(uint64(c.high-c.low)*uint64(chance)>>16)
	if c.mode == decoding {
		bit = oneIf(c.tag <= middle)
	}
	if bit == 1 {
		c.high = middle
	} else {
		c.low = middle + 1
	}
	for c.low>>24 == c.high>>24 {
		if c.mode == decoding {
			c.read()
		} else {
			c.stream = append(c.stream, byte(c.low>>24))
		}
		c.low, c.high = c.low<<8, c.high<<8|0xff
	}
	return bit
}

func oneIf(condition bool) uint32 {
	if condition {
		return 1
	}
	return 0
}

// maxOdds bounds the natural logarithm of odds, which is kept in 256ths.
const maxOdds = 3071

type curves struct {
	chance [2*maxOdds + 1]int32 // by log-odds plus maxOdds
	odds   [1 << 12]int16       // by the high bits of a chance
	rate   [maxCount + 1]int32
}

// theCurves uses integers alone, since floating point differs between processors.
var theCurves = sync.OnceValue(func() *curves {
	const one, step = 1 << 32, 4278222805 // e to the power of -1/256
	c := &curves{}
	for i, against := 0, uint64(one); i <= maxOdds; i, against = i+1, against*step/one {
		chance := int32(min(one<<16/(one+against), 1<<16-1))
		c.chance[maxOdds+i], c.chance[maxOdds-i] = chance, 1<<16-chance
	}
	at := 0
	for i := range c.odds {
		for c.chance[at] < int32(i)<<4+8 {
			at++
		}
		c.odds[i] = int16(at - maxOdds)
	}
	for count := range c.rate {
		c.rate[count] = 2 << 15 / (2*int32(count) + 3)
	}
	return c
})

// A counter holds the chance of a one, less a half, above the number of bits that it has seen.
type counter int32

const (
	countBits   = 10
	maxCount    = 1<<countBits - 1
	maxContexts = 10
	grades      = 4 // of a counter's experience; each has a weight of its own
)

// A mixer predicts bits from several contexts, and learns which of them to believe.
type mixer struct {
	*coder
	curves   *curves
	counters []counter
	memory   counter // the count from which a counter forgets
	haste    int64
	weights  [][maxContexts * grades]int32
}

// newMixer makes one with so many sets of weights, and 2 to the power of size counters.
func newMixer(c *coder, size, sets int, memory counter, haste int64) *mixer {
	m := &mixer{c, theCurves(), make([]counter, 1<<size), memory, haste, make([][maxContexts * grades]int32, sets)}
	for i := range m.weights {
		for j := range m.weights[i] {
			m.weights[i][j] = 1 << 16 / 4
		}
	}
	return m
}

// mix codes a bit with the counters at slots plus node.
func (m *mixer) mix(bit, set uint32, slots []uint32, node uint32) uint32 {
	var odds [maxContexts]int32
	var chosen [maxContexts]uint8
	weights, sum := &m.weights[set], int64(0)
	for i, slot := range slots {
		c := m.counters[slot+node]
		odds[i] = int32(m.curves.odds[(c>>20+1<<11)&(1<<12-1)])
		chosen[i] = uint8(i*grades + min(bits.Len32(uint32(c&maxCount)>>1), grades-1))
		sum += int64(odds[i]) * int64(weights[chosen[i]])
	}
	chance := m.curves.chance[max(-maxOdds, min(sum>>16, maxOdds))+maxOdds]
	bit = m.code(bit, chance)
	miss, goal := (int64(bit)<<16-int64(chance))*m.haste, int64(bit)*(1<<22-1)-1<<21
	for i, slot := range slots {
		weights[chosen[i]] += int32((int64(odds[i])*miss + 1<<17) >> 18)
		c := &m.counters[slot+node]
		count, chance := *c&maxCount, int64(*c>>countBits)
		chance += (goal - chance) * int64(m.curves.rate[count]) >> 15
		*c = counter(chance)<<countBits | min(count+1, m.memory)
	}
	return bit
}

func hash(a, b uint32) uint32 {
	h := (a*0x2f0b4c47 + b + 1) * 0x9e3779b1
	return h ^ h>>15
}

// flag codes a truth value. A set also keeps its contexts apart from those of other sets.
func (m *mixer) flag(value bool, set uint32, contexts ...uint32) bool {
	for i, context := range contexts {
		contexts[i] = hash(hash(set, uint32(i)), context) & uint32(len(m.counters)-1)
	}
	return m.mix(oneIf(value), set, contexts, 0) == 1
}

// number codes the length of a value in bits, and then the bits.
func (m *mixer) number(value, set, context uint32) uint32 {
	const lengthBits, modelled = 6, 1 << 8
	node := uint32(1)
	for i := lengthBits - 1; i >= 0; i-- {
		node = node<<1 | oneIf(m.flag(bits.Len32(value)>>i&1 == 1, set, node, hash(node, context)))
	}
	size := min(node-1<<lengthBits, 32)
	result := min(size, 1)
	for i := int(size) - 2; i >= 0; i-- {
		known := size<<16 | result
		if result >= modelled {
			known = size<<16 | 1<<15 | uint32(i)
		}
		result = result<<1 | oneIf(m.flag(value>>i&1 == 1, set+1, known, hash(known, context), hash(result, hash(size, context))))
	}
	return result
}

// signed is number for a difference.
func (m *mixer) signed(value, set, context uint32) uint32 {
	size := m.number(magnitude(value), set, context)
	if size != 0 && m.flag(int32(value) < 0, set+2, context, hash(context, size)) {
		return -size
	}
	return size
}

func magnitude(difference uint32) uint32 { return min(difference, -difference) }

// byte codes a byte, with weights from set and the next. The counters for each half of it lie together, behind a check of their context.
func (m *mixer) byte(value byte, set uint32, contexts ...uint32) byte {
	const group = 16
	var slots [maxContexts]uint32
	done := uint32(1)
	for half := range uint32(2) {
		for i, context := range contexts {
			h := hash(context, done<<4|uint32(i))
			slot := h * group & uint32(len(m.counters)-1)
			if slots[i] = slot; m.counters[slot] != counter(h) {
				clear(m.counters[slot : slot+group])
				m.counters[slot] = counter(h)
			}
		}
		node := uint32(1)
		for range 4 {
			node = node<<1 | m.mix(uint32(value>>7), set+half, slots[:len(contexts)], node)
			value <<= 1
		}
		done = done<<4 | node%group
	}
	return byte(done)
}
