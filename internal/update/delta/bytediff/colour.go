package bytediff

const (
	laneCount     = 4 // the channels of an RGBA pixel
	maxLaneOffset = laneCount - 1
)

// lanes says, for each byte position modulo 4, which nearby old byte predicts
// the new one. Offsets other than zero describe exchanged channels.
type lanes [laneCount]int

// key returns the old byte that predicts position i.
func (l *lanes) key(old []byte, i int) byte {
	if at := i + l[i%laneCount]; uint(at) < uint(len(old)) {
		return old[at]
	}
	return 0
}

// A colourTable remembers what was last added to each value of each channel.
// Both sides learn it as they go, so a tint, a gamma curve or a fade is paid
// for once for each value and not once for each pixel.
type colourTable [laneCount][256]byte

func (t *colourTable) subtract(residue, target, old []byte, l lanes) {
	for i, want := range target {
		key := l.key(old, i)
		added := &t[i%laneCount][key]
		residue[i] = want - key - *added
		*added += residue[i]
	}
}

// add turns a residue into the target, in place.
func (t *colourTable) add(residue, old []byte, l lanes) {
	for i := range residue {
		key := l.key(old, i)
		added := &t[i%laneCount][key]
		*added += residue[i]
		residue[i] = key + *added
	}
}

// chooseLanes picks the offsets that mispredict least on a sample from the middle of the data.
func chooseLanes(target, old []byte) lanes {
	const sample = 32 << 10
	start := max(0, len(target)-sample) / 2 / laneCount * laneCount
	end := min(len(target), start+sample)
	var best lanes
	for lane := range best {
		fewest := len(target)
		for _, offset := range []int{0, -1, 1, -2, 2, -3, 3} {
			trial := lanes{offset, offset, offset, offset}
			var steps [256]byte
			misses := 0
			for i := start + lane; i < end; i += laneCount {
				key := trial.key(old, i)
				if added := target[i] - key; added != steps[key] {
					steps[key] = added
					misses++
				}
			}
			if misses < fewest {
				fewest, best[lane] = misses, offset
			}
		}
	}
	return best
}
