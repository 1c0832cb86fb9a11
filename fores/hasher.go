package fores

import (
	"encoding/binary"
	"math/bits"
)

// A Hasher computes the Hash of all that is written to it. It is made for long, dense input such as a pack.
type Hasher struct{ sum Hash }

// NewHasher returns a Hasher to which nothing has been written.
func NewHasher() *Hasher { return &Hasher{emptyHash} }

// Write never fails.
func (h *Hasher) Write(p []byte) (int, error) {
	h.sum = h.sum.addDense(p)
	return len(p), nil
}

// addDense is add for data with few runs of zeros.
func (h Hash) addDense(data []byte) Hash {
	for ; len(data) >= splitSize; data = data[splitSize:] {
		h = h.addSplit((*[splitSize]byte)(data))
	}
	return h.add(data)
}

// Sum returns the hash so far.
func (h *Hasher) Sum() Hash { return h.sum }

// One FNV is a chain of multiplications, but it can be cut into lanes. A byte
// of data changes only the low byte of the state, so hashing n bytes from h gives
//
//	(h - low) * prime^n + (the hash of those bytes from low), where low = h & 0xff.
//
// Each lane therefore needs only the low byte of the state at its start, and
// lowByteAfter finds that without a multiplication.
const (
	laneSize       = 1024
	splitSize      = 4 * laneSize
	primeToTheLane = 0xc87ab8dc67441001
)

// addSplit continues the hash over splitSize bytes.
func (h Hash) addSplit(data *[splitSize]byte) Hash {
	a, b, c, d := data[:laneSize], data[laneSize:2*laneSize], data[2*laneSize:3*laneSize], data[3*laneSize:]
	lowB := lowByteAfter(h, a)
	lowC := lowByteAfter(lowB, b)
	lowD := lowByteAfter(lowC, c)
	h, fromB, fromC, fromD := addFour(h, lowB, lowC, lowD, a, b, c, d)
	h = (h-lowB)*primeToTheLane + fromB
	h = (h-lowC)*primeToTheLane + fromC
	return (h-lowD)*primeToTheLane + fromD
}

// lowByteAfter returns h.add(data) & 0xff, for a multiple of 64 bytes.
//
// A step is state = x * 0xb3 with x = state ^ byte. Bit k of that product is
// bit k of x, flipped or not by the lower bits of x. So the bits can be solved
// from the lowest up, each for 64 steps at once, as a running XOR.
func lowByteAfter(h Hash, data []byte) Hash {
	// state[k] has bit k of the state in every position.
	var state [8]uint64
	for k := range state {
		state[k] = -(uint64(h) >> k & 1)
	}
	for ; len(data) >= 64; data = data[64:] {
		b0, b1, b2, b3, b4, b5, b6, b7 := bitPlanes((*[64]byte)(data))
		// 0xb3 = 3 + 3*16 + 128. Bit k of 3x is xk^tk, with the carry c; adding 16 times that has the carry d.
		x0 := solve(&state[0], b0, 0)
		x1 := solve(&state[1], b1, x0)
		c := x1 & x0
		t2 := x1 ^ c
		x2 := solve(&state[2], b2, t2)
		c = majority(x2, x1, c)
		t3 := x2 ^ c
		x3 := solve(&state[3], b3, t3)
		c = majority(x3, x2, c)
		t4 := x3 ^ c
		x4 := solve(&state[4], b4, t4^x0)
		c, d := majority(x4, x3, c), (x4^t4)&x0
		t5 := x4 ^ c
		x5 := solve(&state[5], b5, t5^x1^x0^d)
		c, d = majority(x5, x4, c), majority(x5^t5, x1^x0, d)
		t6 := x5 ^ c
		x6 := solve(&state[6], b6, t6^x2^t2^d)
		c, d = majority(x6, x5, c), majority(x6^t6, x2^t2, d)
		state[7] ^= -uint64(bits.OnesCount64(b7^x6^c^x3^t3^d^x0) & 1)
	}
	var low Hash
	for k, bit := range state {
		low |= Hash(bit&1) << k
	}
	return low
}

func majority(a, b, c uint64) uint64 { return a&b | c&(a^b) }

// solve advances one bit of the state over 64 steps, and returns that bit of x at each.
func solve(state *uint64, data, flips uint64) uint64 {
	sum := data ^ flips
	sum ^= sum << 8 // down the bytes of each word
	sum ^= sum << 16
	sum ^= sum << 32
	before := earlierWords[sum>>56] ^ *state
	sum ^= before
	*state = uint64(int64(sum) >> 63)
	return sum ^ flips
}

// earlierWords maps the XORs of eight words to the XOR of those before each, repeated in every byte.
var earlierWords = func() (table [256]uint64) {
	for i := range table {
		sum := byte(i) << 1
		sum ^= sum << 1
		sum ^= sum << 2
		sum ^= sum << 4
		table[i] = uint64(sum) * 0x0101010101010101
	}
	return table
}()

// bitPlanes returns each bit of 64 bytes as one word. Byte j of word i goes to position 8j+i.
func bitPlanes(data *[64]byte) (b0, b1, b2, b3, b4, b5, b6, b7 uint64) {
	const nibbles, pairs, singles = 0x0f0f0f0f0f0f0f0f, 0x3333333333333333, 0x5555555555555555
	le := binary.LittleEndian
	b0, b4 = swapBits(le.Uint64(data[0:]), le.Uint64(data[32:]), 4, nibbles)
	b1, b5 = swapBits(le.Uint64(data[8:]), le.Uint64(data[40:]), 4, nibbles)
	b2, b6 = swapBits(le.Uint64(data[16:]), le.Uint64(data[48:]), 4, nibbles)
	b3, b7 = swapBits(le.Uint64(data[24:]), le.Uint64(data[56:]), 4, nibbles)
	b0, b2 = swapBits(b0, b2, 2, pairs)
	b1, b3 = swapBits(b1, b3, 2, pairs)
	b4, b6 = swapBits(b4, b6, 2, pairs)
	b5, b7 = swapBits(b5, b7, 2, pairs)
	b0, b1 = swapBits(b0, b1, 1, singles)
	b2, b3 = swapBits(b2, b3, 1, singles)
	b4, b5 = swapBits(b4, b5, 1, singles)
	b6, b7 = swapBits(b6, b7, 1, singles)
	return b0, b1, b2, b3, b4, b5, b6, b7
}

// swapBits exchanges the bits of b under mask with those of a that lie shift higher.
func swapBits(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
	differ := (a>>shift ^ b) & mask
	return a ^ differ<<shift, b ^ differ
}
