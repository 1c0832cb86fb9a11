package deflate

import (
	"bytes"
	"encoding/binary"
)

// The estimates here decide output bytes, so they use integers only: floating
// point results differ between CPUs.

const (
	window = 32 << 10

	// Below minEstimate bytes a sample says little, and deflate costs little.
	minEstimate = 512
	// The sample is up to sampleRuns runs of sampleRun bytes, evenly spread.
	sampleRuns = 64
	sampleRun  = 48
	// Two bytes of random data are equal once in 256 times. Data in which that
	// happens up to a fifth more often shrinks by about 2% at best.
	skewPercent = 20
	// Data with more than one repeat in repeatShare anchors is worth deflating.
	repeatShare = 32
)

// Incompressible reports whether deflate would gain next to nothing on data,
// as with PNG, Ogg or encrypted files. It costs a small fraction of trying.
func Incompressible(data []byte) bool {
	return len(data) >= minEstimate && !looksLikeText(data) && evenlyDistributed(data) && !padded(data) && !repeats(data)
}

// looksLikeText spares the usual small file a count of its bytes.
func looksLikeText(data []byte) bool {
	var seen uint64
	for part := range 8 {
		seen |= binary.LittleEndian.Uint64(data[len(data)/8*part:])
	}
	return seen&0x8080808080808080 == 0
}

// evenlyDistributed reports whether Huffman coding has nothing to work with.
func evenlyDistributed(data []byte) bool {
	var counts [256]uint32
	var n, pairs uint64
	stride := max(sampleRun, len(data)/sampleRuns|1) // odd, to fall out of step with rows
	for at := 0; at+sampleRun <= len(data); at += stride {
		for _, b := range (*[sampleRun]byte)(data[at:]) {
			counts[b]++
		}
		n += sampleRun
	}
	for _, count := range counts {
		pairs += uint64(count) * uint64(count)
	}
	return (pairs-n)*256/n*100 <= (n-1)*(100+skewPercent)
}

// padded reports whether a large piece has zeros between its compressed parts, as an archive does. The sample misses them.
func padded(data []byte) bool {
	const stride, share = 256, 400
	if len(data) < ChunkSize/2 {
		return false
	}
	zeros := 0
	for at := stride / 2; at+8 <= len(data); at += stride {
		zeros += oneIf(binary.LittleEndian.Uint64(data[at:]) == 0)
	}
	return zeros*share > len(data)/stride
}

// repeats reports whether random-looking data recurs within deflate's window,
// like a tiled noise texture. It looks only where one chosen byte value stands:
// those places recur with the data, and are found at memory speed.
func repeats(data []byte) bool {
	var seen [512]uint32
	anchor := data[len(data)/2]
	var anchors, hits int
	for at := 0; ; at += 8 {
		skip := bytes.IndexByte(data[at:], anchor)
		if at += skip; skip < 0 || at+8 > len(data) {
			return hits*repeatShare > anchors
		}
		word := binary.LittleEndian.Uint64(data[at:])
		slot := &seen[word*0x9e3779b97f4a7c15>>55]
		earlier := int(*slot)
		if earlier < at && at-earlier <= window && binary.LittleEndian.Uint64(data[earlier:]) == word {
			hits++
		}
		*slot = uint32(at)
		anchors++
	}
}
