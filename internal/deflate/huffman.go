package deflate

import (
	"math/bits"
	"slices"
)

// A codeWord holds a symbol's bits, ready to be written, above their count in the low byte.
type codeWord uint32

func (w codeWord) length() uint8 { return uint8(w) }

// fitLengths gives each symbol the length of its Huffman code, of at most limit bits, or 0 if it is not used.
// The code is complete, as Windows' decoder demands.
func fitLengths(lengths []uint8, counts []uint32, limit int) {
	const symbolBits = 9
	var room [2 * maxSymbols]uint32
	leaves := room[:0]
	for symbol, count := range counts {
		if lengths[symbol] = 0; count > 0 {
			leaves = append(leaves, count<<symbolBits|uint32(symbol))
		}
	}
	for symbol := 0; len(leaves) < 2; symbol++ {
		if counts[symbol] == 0 {
			leaves = append(leaves, uint32(symbol))
		}
	}
	slices.Sort(leaves)

	// Inner nodes are made in the order of their weights, so the lightest two are always at the front of two queues.
	var weight [maxSymbols]uint32
	var parent, depth [2 * maxSymbols]uint16
	n, leaf, inner := len(leaves), 0, 0
	for made := range n - 1 {
		for range 2 {
			if leaf < n && (inner == made || leaves[leaf]>>symbolBits <= weight[inner]) {
				weight[made], parent[leaf] = weight[made]+leaves[leaf]>>symbolBits, uint16(n+made)
				leaf++
			} else {
				weight[made], parent[n+inner] = weight[made]+weight[inner], uint16(n+made)
				inner++
			}
		}
	}
	var ofLength [maxCodeBits + 1]int
	excess := -1 << limit // of Kraft's sum
	for node := 2*n - 3; node >= 0; node-- {
		if depth[node] = depth[parent[node]] + 1; node < n {
			length := min(int(depth[node]), limit)
			ofLength[length]++
			excess += 1 << (limit - length)
		}
	}
	for ; excess > 0; excess-- { // one of the longest codes becomes the sibling of a shorter one
		length := limit - 1
		for ofLength[length] == 0 {
			length--
		}
		ofLength[limit]--
		ofLength[length]--
		ofLength[length+1] += 2
	}
	for length := limit; length > 0; length-- {
		for _, rarest := range leaves[:ofLength[length]] {
			lengths[rarest&(1<<symbolBits-1)] = uint8(length)
		}
		leaves = leaves[ofLength[length]:]
	}
}

// assignWords makes the canonical code of RFC 1951, 3.2.2.
func assignWords(words []codeWord, lengths []uint8) {
	var next [maxCodeBits + 2]uint16
	for _, length := range lengths {
		next[length+1]++
	}
	next[1] = 0
	for length := 2; length <= maxCodeBits; length++ {
		next[length] = (next[length-1] + next[length]) << 1
	}
	for symbol, length := range lengths {
		words[symbol] = codeWord(bits.Reverse16(next[length])>>(16-length))<<8 | codeWord(length)
		next[length]++
	}
}

func bitsUnder(lengths []uint8, counts []uint32) (total int) {
	for symbol, count := range counts {
		total += int(count) * int(lengths[symbol])
	}
	return total
}

// entropy estimates the bits that counts take under their own code. It uses integers only, since it decides output bytes.
func entropy(counts []uint32) int {
	var total uint32
	var sum int
	for _, count := range counts {
		if count != 0 {
			total, sum = total+count, sum+timesLog(count)
		}
	}
	return (timesLog(total) - sum) >> logScale
}

const logScale = 12

// timesLog is n·log2(n), scaled. A parabola stands for the logarithm between two powers of two.
func timesLog(n uint32) int {
	const one, bulge = 1 << logScale, 1420
	whole := bits.Len32(n|1) - 1
	fraction := int(uint64(n)<<logScale>>whole) & (one - 1)
	return int(n) * (whole<<logScale + fraction + fraction*(one-fraction)>>logScale*bulge>>logScale)
}
