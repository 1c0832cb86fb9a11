package bytediff

import "math"

// findPixels returns the stretches of whole pixels in a recoloured file, or none
// if it does not look like one. Headers between frames move the pixels off their
// grid, which shows as a change in what was alpha.
func findPixels(target, old []byte) (spans []span) {
	const shortest = 16 * laneCount
	unlike := 0
	for at := 0; ; {
		start, likely := firstPixel(target, old, at)
		end := start
		for end+laneCount <= len(target) && (end < start+shortest || target[end+colourSize] == old[end+colourSize]) {
			end += laneCount
		}
		if !likely {
			unlike += shortest
		}
		switch {
		case unlike > len(target)/8+shortest:
			return nil
		case end == start:
			return spans
		case start == at && len(spans) > 0:
			spans[len(spans)-1].length += end - start
		default:
			spans = append(spans, span{start: start, length: end - start})
		}
		at = end
	}
}

// firstPixel finds the grid from the next bytes that differ: alpha is the
// channel that changed least, and of equals the one that is most often opaque.
func firstPixel(target, old []byte, from int) (start int, likely bool) {
	const sample = 64 * laneCount
	var changed, opaque [laneCount]int
	first := from + commonPrefix(target[from:], old[from:])
	for at := first; at < min(first+sample, len(target)); at++ {
		if lane := (at - from) % laneCount; target[at] != old[at] {
			changed[lane]++
		} else if old[at] == math.MaxUint8 {
			opaque[lane]++
		}
	}
	alpha, total := colourSize, 0
	for lane, count := range changed {
		if total += count; count < changed[alpha] || count == changed[alpha] && opaque[lane] > opaque[alpha] {
			alpha = lane
		}
	}
	return min(from+(alpha+1)%laneCount, len(target)), 8*changed[alpha] <= total
}
