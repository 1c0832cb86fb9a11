package deflate

import "math/bits"

// The alphabets of RFC 1951, 3.2.5.
const (
	minMatch, maxMatch             = 3, 258
	endOfBlock                     = 256
	literalSymbols                 = 286
	maxSymbols                     = 288
	distanceSymbols                = 30
	maxCodeBits, maxHeaderCodeBits = 15, 7
)

// A step is a literal byte, or a match with the symbol of its distance. The low nine bits index a table of
// literals and lengths, and a literal has the distance symbol that takes no bits, so that writing one needs no branch.
type step uint32

const noDistance = 31

func stepOf(head, distanceSymbol, extra int) step { return step(extra<<14 | distanceSymbol<<9 | head) }

func literal(b byte) step { return noDistance<<9 | step(b) }

func match(length, distance int) step {
	symbol, extraBits := ranged(distance-1, 1)
	return stepOf(256+length-minMatch, symbol, (distance-1)&(1<<(extraBits&31)-1))
}

func (s step) head() int           { return int(s & 511) }
func (s step) distanceSymbol() int { return int(s >> 9 & 31) }

func (s step) length() int {
	if s.head() < 256 {
		return 1
	}
	return s.head() - 256 + minMatch
}

// ranged maps a value to an alphabet in which the span of a symbol doubles after every few.
func ranged(value, fewLog int) (symbol, extraBits int) {
	extraBits = bits.Len(uint(value|1<<fewLog)) - 1 - fewLog
	return extraBits<<fewLog + value>>(extraBits&31), extraBits
}

func lengthSymbol(length int) (symbol, extraBits int) {
	if length == maxMatch {
		return literalSymbols - 1, 0
	}
	symbol, extraBits = ranged(length-minMatch, 2)
	return symbol + endOfBlock + 1, extraBits
}

// headSymbols has the symbol of each head of a step, and headExtraBits the count of the bits that follow each symbol.
var headSymbols, headExtraBits = func() (symbols [512]uint16, extra [512]uint8) {
	for b := range 256 {
		symbol, extraBits := lengthSymbol(b + minMatch)
		symbols[b], symbols[256+b], extra[symbol] = uint16(b), uint16(symbol), uint8(extraBits)
	}
	return symbols, extra
}()

func distanceExtraBits(symbol int) int { return max(symbol/2-1, 0) }

// counts says how often each symbol occurs in some steps.
type counts struct {
	literals  [literalSymbols]uint32
	distances [32]uint32
}

func (c *counts) count(steps []step) {
	for _, s := range steps {
		c.literals[headSymbols[s.head()]]++
		c.distances[s.distanceSymbol()]++
	}
}

func (c *counts) add(other *counts) {
	for symbol, count := range &other.literals {
		c.literals[symbol] += count
	}
	for symbol, count := range &other.distances {
		c.distances[symbol] += count
	}
}

// bits estimates the size of a block, but for the extra bits, which are the same however steps are divided.
func (c *counts) bits() int {
	const headerBits = 250 // and more for each symbol
	return headerBits + codedBits(c.literals[:]) + codedBits(c.distances[:distanceSymbols])
}
