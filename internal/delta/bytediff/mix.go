package bytediff

import "math"

const (
	mixFraction = 16      // bits after the point in a weight
	maxWeight   = 1 << 30 // keeps every sum far within 64 bits
	mixTerms    = laneCount + 1
)

// A mixer predicts each channel of a pixel from all channels of the old one, as
// a hue rotation, a desaturation or a sepia filter computes it. A row holds a
// weight for each channel and then a constant.
type mixer [laneCount][mixTerms]int64

func (m *mixer) predict(pixel []byte, lane int) byte {
	row := &m[lane]
	sum := row[0]*int64(pixel[0]) + row[1]*int64(pixel[1]) + row[2]*int64(pixel[2]) + row[3]*int64(pixel[3]) + row[4]
	return byte(min(max(int64(pixel[lane])+sum>>mixFraction, 0), math.MaxUint8))
}

// subtract and add take whole pixels.
func (m *mixer) subtract(residue, target, old []byte) {
	for i, want := range target {
		residue[i] = want - m.predict(old[i&^3:][:laneCount], i%laneCount)
	}
}

func (m *mixer) add(residue, old []byte) {
	for i := range residue {
		residue[i] += m.predict(old[i&^3:][:laneCount], i%laneCount)
	}
}

// chooseMixer finds where the pixels start, after a header of any length, and the mixer for them.
func chooseMixer(target, old []byte) (best mixer, phase int) {
	fewest := math.MaxInt
	for start := range min(laneCount, len(target)) {
		target, old := target[start:], old[start:]
		pixels := changedPixels(target, old)
		m, misses := fitMixer(target, old, pixels), 0
		for _, at := range pixels {
			for lane := range laneCount {
				if m.predict(old[at:], lane) != target[at+lane] {
					misses++
				}
			}
		}
		if misses < fewest {
			best, phase, fewest = m, start, misses
		}
	}
	return best, phase
}

// changedPixels returns the offsets of an even sample of the pixels that differ.
func changedPixels(target, old []byte) (offsets []int) {
	const sample = 16 << 10
	step := laneCount * (len(target)/laneCount/sample | 1)
	for at := 0; at+laneCount <= len(target); at += step {
		if [laneCount]byte(target[at:]) != [laneCount]byte(old[at:]) {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

// fitMixer is a least-squares fit, less the values that may have been clamped.
func fitMixer(target, old []byte, pixels []int) (m mixer) {
	for lane := range m {
		var equations [mixTerms][mixTerms + 1]float64
		for _, at := range pixels {
			want := target[at+lane]
			if want == 0 || want == math.MaxUint8 {
				continue
			}
			p := old[at:][:laneCount]
			terms := [...]float64{float64(p[0]), float64(p[1]), float64(p[2]), float64(p[3]), 1, float64(want) - float64(p[lane])}
			for i := range equations {
				for j, term := range terms {
					equations[i][j] += terms[i] * term
				}
			}
		}
		for i, weight := range solve(&equations) {
			m[lane][i] = int64(min(max(math.Round(weight*(1<<mixFraction)), -maxWeight/2), maxWeight/2))
		}
		m[lane][laneCount] += 1 << (mixFraction - 1) // predict rounds down
	}
	return m
}

// solve eliminates without pivoting, which normal equations allow. A term that
// the others determine, such as an alpha that never varies, gets no weight.
func solve(equations *[mixTerms][mixTerms + 1]float64) (weights [mixTerms]float64) {
	const negligible = 1e-3
	for i := mixTerms - 1; i >= 0; i-- {
		pivot := equations[i]
		for row := range equations {
			if factor := equations[row][i] / pivot[i]; row != i && pivot[i] > negligible {
				for j, value := range pivot {
					equations[row][j] -= factor * value
				}
			}
		}
	}
	for i, row := range equations {
		if row[i] > negligible {
			weights[i] = row[mixTerms] / row[i]
		}
	}
	return weights
}
