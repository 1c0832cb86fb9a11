package deflate

// The header of a dynamic block lists the lengths of its codes, with runs folded: RFC 1951, 3.2.7.

// The symbols of a header that are no lengths, and the shortest and longest runs that they stand for.
const (
	repeatLast, fewZeros, manyZeros = 16, 17, 18
	headerSymbols                   = 19

	shortestRun, longestRepeat, longestFew, longestMany = 3, 6, 10, 138
)

var (
	// codeLengthOrder is the order in which a header lists its own code.
	codeLengthOrder = [headerSymbols]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	headerExtraBits = [32]uint8{repeatLast: 2, fewZeros: 3, manyZeros: 7}
)

// run is a header's symbol as a step, whose distance has no word and holds only the extra bits.
func run(symbol, extra int) step { return stepOf(symbol, symbol, extra) }

// zeroRuns has the first run of so many zeros. Only two zeros need a second.
var zeroRuns = func() (runs [longestMany + 1]step) {
	for zeros := shortestRun; zeros <= longestMany; zeros++ {
		if runs[zeros] = run(fewZeros, zeros-shortestRun); zeros > longestFew {
			runs[zeros] = run(manyZeros, zeros-longestFew-1)
		}
	}
	return runs
}()

type header struct {
	literals, distances, listed int // how many lengths it gives of each code
	runs                        [512]step
	runCount                    int
	own                         code
	ownLengths                  uint64 // three bits each, as they are listed
	words                       words
}

// plan sets all of the header, and returns its bits.
func (h *header) plan(c codes, fitter *codeFitter) (bits int) {
	h.runCount = 0
	h.literals, h.distances = h.fold(c.literals), h.fold(c.distances)
	var counts, lengths [32]uint32
	for _, r := range h.runs[:h.runCount] {
		counts[r.distanceSymbol()]++
	}
	h.own = fitter.fit(h.own[:0], counts[:headerSymbols], maxHeaderCodeBits)
	for _, s := range h.own {
		lengths[s.symbol()] = uint32(s.length())
		bits += int(counts[s.symbol()]) * (s.length() + int(headerExtraBits[s.symbol()]))
	}
	h.listed, h.ownLengths = 4, 0
	for i, symbol := range codeLengthOrder {
		h.ownLengths |= uint64(lengths[symbol]) << (3 * i)
		h.listed = max(h.listed, (i+1)*oneIf(lengths[symbol] != 0))
	}
	return 14 + 3*h.listed + bits
}

// fold adds the runs of a code, and returns how many lengths they stand for.
func (h *header) fold(c code) (next int) {
	const nextSymbol = 1 << 4
	n := h.runCount
	for i := 0; i < len(c); i++ {
		s := c[i]
		zeros := s.symbol() - next
		for ; zeros > longestMany; zeros -= longestMany {
			h.runs[n], n = zeroRuns[longestMany], n+1
		}
		h.runs[n&511], h.runs[(n+1)&511] = zeroRuns[zeros], run(0, 0)
		n += oneIf(zeros > 0) + oneIf(zeros == 2)
		h.runs[n&511], n = run(s.length(), 0), n+1
		for i+shortestRun < len(c) && (c[i+1]-s-nextSymbol)|(c[i+2]-s-2*nextSymbol)|(c[i+3]-s-3*nextSymbol) == 0 {
			equal := shortestRun
			for equal < longestRepeat && i+equal+1 < len(c) && c[i+equal+1] == c[i+equal]+nextSymbol {
				equal++
			}
			h.runs[n], n, i = run(repeatLast, equal-shortestRun), n+1, i+equal
			s = c[i]
		}
		next = s.symbol() + 1
	}
	h.runCount = n
	return next
}

func (h *header) write(out *bitWriter) {
	out.write(uint64(h.literals-endOfBlock-1|(h.distances-1)<<5|(h.listed-4)<<10), 14)
	out.write(h.ownLengths, 3*h.listed)
	h.own.assignWords(h.words.heads[:])
	for symbol := repeatLast; symbol <= manyZeros; symbol++ {
		h.words.distances[symbol].total = headerExtraBits[symbol]
	}
	out.steps(h.runs[:h.runCount], &h.words)
}
