package bytediff

import "encoding/binary"

var zeros [4 << 10]byte

func leadingZeros(data []byte) int {
	for n := 0; ; n += len(zeros) {
		if run := commonPrefix(data[n:], zeros[:]); run < len(zeros) {
			return n + run
		}
	}
}

// splitRuns takes the runs of at least minGap zeros out of a residue. It
// returns pairs of counts (zeros, then values) and the values.
func splitRuns(residue []byte, minGap int) (runs, values []byte) {
	values = make([]byte, 0, len(residue)-leadingZeros(residue))
	for len(residue) > 0 {
		gap := leadingZeros(residue)
		residue = residue[gap:]
		end := 0
		for at := 0; at < len(residue) && at-end < minGap; at++ {
			if residue[at] != 0 {
				end = at + 1
			}
		}
		runs = binary.AppendUvarint(binary.AppendUvarint(runs, uint64(gap)), uint64(end))
		values = append(values, residue[:end]...)
		residue = residue[end:]
	}
	return runs, values
}

// joinRuns is the inverse of splitRuns. It reuses the memory of residue.
func joinRuns(residue, runs, values []byte) ([]byte, error) {
	residue = residue[:0]
	for len(runs) > 0 {
		gap, n := binary.Uvarint(runs)
		if n <= 0 {
			return nil, ErrCorrupt
		}
		count, m := binary.Uvarint(runs[n:])
		room := uint64(blockSize - len(residue))
		if m <= 0 || gap > room || count > min(room-gap, uint64(len(values))) {
			return nil, ErrCorrupt
		}
		runs = runs[n+m:]
		residue = append(append(residue, make([]byte, gap)...), values[:count]...)
		values = values[count:]
	}
	if len(values) > 0 {
		return nil, ErrCorrupt
	}
	return residue, nil
}
