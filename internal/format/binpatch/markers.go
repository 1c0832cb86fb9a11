package binpatch

import "bytes"

// The arrays as the compiler leaves them.
const (
	configStartMarker = "###InternalConfig###1234"
	configEndMarker   = "###InternalConfigEnd###"
	buildNameMarker   = "###NotPackaged###"
	buildNameSize     = 128
	embeddedBlock     = 5000 // the embedded array is a whole number of these, two at least
	padding           = '#'
)

// Names of the arrays, for messages.
const (
	embeddedArray  = "embedded resources"
	configArray    = "internal config"
	buildNameArray = "build name"
)

// markers lists the unpatched arrays of a slice. A sound binary has one of
// each. An array that is cut off has the size 0.
type markers struct{ embedded, config, buildName []Range }

// embeddedPattern gives the first size bytes of an unpatched embedded array.
func embeddedPattern(size int) []byte {
	pattern := make([]byte, size)
	for i := range pattern {
		pattern[i] = byte((i + 42) % 200)
	}
	return pattern
}

func findMarkers(r *reader) (found markers, err error) {
	// record notes an array and skips it. A second copy is already one too many.
	record := func(list *[]Range, measure func(*reader, int64) int64) func(int64) int64 {
		return func(at int64) int64 {
			array := Range{at, measure(r, at)}
			if *list = append(*list, array); len(*list) > 1 {
				return r.End()
			}
			return array.End()
		}
	}
	r.search(r.Range,
		needle{embeddedPattern(2 * embeddedBlock), record(&found.embedded, measureEmbedded)},
		needle{[]byte(configStartMarker), record(&found.config, measureConfig)},
		needle{[]byte(buildNameMarker), record(&found.buildName, measureBuildName)})
	return found, r.err
}

func measureEmbedded(r *reader, at int64) (size int64) {
	pattern := embeddedPattern(embeddedBlock)
	r.chunks(Range{at, r.End() - at}, embeddedBlock, func(block []byte) bool {
		if !bytes.Equal(block, pattern) {
			return false
		}
		size += embeddedBlock
		return true
	})
	return size
}

func measureConfig(r *reader, at int64) int64 {
	array := r.upTo(at, maxConfigSize)
	end := bytes.Index(array, []byte(configEndMarker))
	// A start marker that is a stray copy would reach over other data to the real end.
	if end < 0 || bytes.Contains(array[1:end], []byte(configStartMarker)) {
		return 0
	}
	return int64(end + len(configEndMarker))
}

func measureBuildName(r *reader, at int64) int64 {
	array := r.upTo(at, buildNameSize)
	if len(array) < buildNameSize || len(bytes.Trim(array[len(buildNameMarker):], "#\x00")) > 0 {
		return 0
	}
	return buildNameSize
}

// Array is one of the three patch areas.
type Array struct {
	Name string
	Range
}

// Unpatched lists the arrays whose markers Scan found, in every slice.
func (image *Image) Unpatched() []Array {
	var arrays []Array
	for _, slice := range image.Slices {
		for _, kind := range slice.markers.byKind() {
			for _, found := range kind.found {
				arrays = append(arrays, Array{kind.name, found})
			}
		}
	}
	return arrays
}

type markersOfKind struct {
	name  string
	found []Range
}

func (m markers) byKind() []markersOfKind {
	return []markersOfKind{{embeddedArray, m.embedded}, {configArray, m.config}, {buildNameArray, m.buildName}}
}
