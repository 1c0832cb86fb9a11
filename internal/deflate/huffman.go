package deflate

import (
	"math"
	"math/bits"
)

// A small file has few symbols, and its time goes into the branches that the processor fails to foresee.
// So codes are lists of the used symbols alone, and the loops over them choose by arithmetic.

// A code lists the symbols of a Huffman code in their order.
type code []coded

// A coded is a symbol with the length of its code word.
type coded uint16

func codedAs(symbol, length int) coded { return coded(symbol<<4 | length) }

func (c coded) symbol() int { return int(c >> 4) }
func (c coded) length() int { return int(c & maxCodeBits) }

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// A codeFitter is the room that fit works in. Its arrays are as long as nine bits can index.
type codeFitter struct {
	symbols        [512]coded
	buckets        [512]uint16
	unsorted, keys [512]uint32 // a count, above the place of its symbol
	weights        [512]uint32
	parents        [512]uint16
}

const placeBits, placeMask = 9, 511

// fit appends the Huffman code for counts, with words of at most limit bits.
// The code is complete, as Windows' decoder demands.
func (f *codeFitter) fit(dst code, counts []uint32, limit int) code {
	n := 0
	for symbol := 0; symbol < len(counts); {
		const group = 32 // text leaves whole ranges of bytes unused
		some := counts[symbol:min(symbol+group, len(counts))]
		if len(some) == group && *(*[group]uint32)(some) == [group]uint32{} {
			symbol += group
			continue
		}
		for _, count := range some {
			f.symbols[n&placeMask] = codedAs(symbol, 0)
			symbol, n = symbol+1, n+oneIf(count != 0)
		}
	}
	if n < 2 {
		return append(dst, codedAs(0, 1), codedAs(max(1, n*f.symbols[0].symbol()), 1))
	}
	f.sort(counts, n)
	ofLength := f.countLengths(n, limit)
	var shorter [maxSymbols + 1]uint8 // by how much than the word before
	for length, at := limit, 0; length > 0; length-- {
		at += ofLength[length]
		shorter[at]++
	}
	for i, key := range f.keys[:n] {
		limit -= int(shorter[i])
		f.symbols[key&placeMask] |= coded(limit)
	}
	return append(dst, f.symbols[:n]...)
}

// sort fills keys, the rarest symbol first. Buckets do nearly all of it.
func (f *codeFitter) sort(counts []uint32, n int) {
	bucketOf := func(key uint32) int {
		bucket, _ := ranged(int(key>>placeBits), 4)
		return bucket & placeMask
	}
	var highest uint32
	for i, c := range f.symbols[:n] {
		key := counts[c.symbol()]<<placeBits | uint32(i)
		f.unsorted[i], highest = key, max(highest, key)
		f.buckets[bucketOf(key)]++
	}
	buckets := f.buckets[:bucketOf(highest)+1]
	var start uint16
	for i, size := range buckets {
		buckets[i], start = start, start+size
	}
	for _, key := range f.unsorted[:n] {
		next := &f.buckets[bucketOf(key)]
		f.keys[*next&placeMask] = key
		*next++
	}
	clear(buckets)
	for keys, i := f.keys[:n], 1; i < len(keys); i++ {
		for at := i; at > 0 && keys[at-1] > keys[at]; at-- {
			keys[at-1], keys[at] = keys[at], keys[at-1]
		}
	}
}

// countLengths builds the tree over the sorted keys, and returns how many words there are of each length.
func (f *codeFitter) countLengths(n, limit int) (ofLength [maxCodeBits + 1]int) {
	// Inner nodes are made in the order of their weights, so the lightest two are always at the front of two queues.
	const none = math.MaxUint32 >> placeBits
	f.keys[n], f.keys[n+1] = math.MaxUint32, math.MaxUint32
	for made, inner := 0, 0; made < n-1; made++ {
		f.weights[made&placeMask], f.weights[(made+1)&placeMask] = none, none
		leaf := 2*made - inner
		a, b := f.keys[leaf&placeMask]>>placeBits, f.keys[(leaf+1)&placeMask]>>placeBits
		c, d := f.weights[inner&placeMask], f.weights[(inner+1)&placeMask]
		f.weights[made&placeMask] = min(a+b, a+c, c+d)
		f.parents[inner&placeMask], f.parents[(inner+1)&placeMask] = uint16(made), uint16(made) // set again if they stay
		inner += oneIf(c < b) + oneIf(d < a)
	}
	var innerAt [maxCodeBits + 1]uint16 // by depth
	depths := &f.weights
	depths[n-2], innerAt[0] = 0, 1
	for node := n - 3; node >= 0; node-- {
		depth := depths[f.parents[node&placeMask]&placeMask] + 1
		depths[node&placeMask] = depth
		innerAt[min(depth, uint32(limit))&maxCodeBits]++
	}
	// Each inner node turns one word into two longer ones. One that lies too deep splits the longest word that it may.
	tooDeep := innerAt[limit]
	innerAt[limit] = 0
	for length := 1; length <= limit; length++ {
		ofLength[length] = 2*int(innerAt[length-1]) - int(innerAt[length])
	}
	for range tooDeep {
		length := limit - 1
		for ofLength[length] == 0 {
			length--
		}
		ofLength[length]--
		ofLength[length+1] += 2
	}
	return ofLength
}

// A codeWord holds a symbol's bits, ready to be written.
type codeWord struct {
	bits          uint32
	length, total uint8 // without and with any extra bits that the step brings
}

// reversed turns a canonical word into the order in which it is written.
func reversed(word uint16, length int) uint16 { return bits.Reverse16(word) >> ((16 - length) & 15) }

// assignWords makes the canonical words of RFC 1951, 3.2.2. It leaves those of other symbols as they are.
func (c code) assignWords(words []codeWord) {
	var next [maxCodeBits + 2]uint16
	for _, s := range c {
		next[s.length()+1]++
	}
	for length := 2; length <= maxCodeBits; length++ {
		next[length] = (next[length-1] + next[length]) << 1
	}
	for _, s := range c {
		words[s.symbol()] = codeWord{bits: uint32(reversed(next[s.length()], s.length())), length: uint8(s.length())}
		next[s.length()]++
	}
}

// codedBits estimates the bits that counts take under their own code, with its part of the header.
// It uses integers only, since it decides output bytes.
func codedBits(counts []uint32) int {
	var total uint32
	var used int
	var sum int64 // overflows 32 bits
	for _, count := range counts {
		total, used = total+count, used+oneIf(count != 0)
		if int(count) < len(timesLogs) {
			sum += int64(timesLogs[count])
		} else {
			sum += timesLog(count)
		}
	}
	return int((timesLog(total)-sum)>>logScale) + 2*used
}

const logScale = 12

var timesLogs = func() (table [2048]int32) {
	for n := range table {
		table[n] = int32(timesLog(uint32(n)))
	}
	return table
}()

// timesLog is n·log2(n), scaled. A parabola stands for the logarithm between two powers of two.
func timesLog(n uint32) int64 {
	const one, bulge = 1 << logScale, 1420
	whole := bits.Len32(n|1) - 1
	fraction := int(uint64(n)<<logScale>>whole) & (one - 1)
	return int64(n) * int64(whole<<logScale+fraction+fraction*(one-fraction)>>logScale*bulge>>logScale)
}
