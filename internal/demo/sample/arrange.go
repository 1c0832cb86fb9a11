package sample

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/format/binpatch"
)

// The parts that stand for the three arrays in a call of Arrange.
const (
	EmbeddedArray = "<embedded>"
	ConfigArray   = "<config>"
	NameArray     = "<name>"
)

// The capacities of arranged arrays. The config's is a real engine's.
const (
	ArrangedEmbeddedCapacity = 20000
	ArrangedConfigCapacity   = 10000
)

// Arrange lays out a stand-in's arrays anew, as another compiler might, among other bytes. The parts follow each
// other from an offset that 16 divides, with zeros around them. The result can be packaged and read, but not run.
func Arrange(standIn []byte, parts ...string) ([]byte, error) {
	data := slices.Clone(standIn)
	image, err := binpatch.Scan(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	for arrays := range slices.Chunk(image.Unpatched(), 3) {
		of := func(i int) string { return string(standIn[arrays[i].Offset:arrays[i].End()]) }
		const half = ArrangedConfigCapacity / 2
		text := strings.NewReplacer(
			EmbeddedArray, of(0)[:ArrangedEmbeddedCapacity], ConfigArray, of(1)[:half]+of(1)[ConfigCapacity-half:], NameArray, of(2),
		).Replace(strings.Join(parts, ""))
		for _, array := range arrays {
			clear(data[array.Offset:array.End()])
		}
		room := data[arrays[0].Offset+32-arrays[0].Offset%16 : arrays[0].End()]
		if copy(room, text) < len(text) {
			return nil, fmt.Errorf("the parts have %d bytes, and there is room for %d", len(text), len(room))
		}
	}
	var sealed bytes.Buffer
	err = image.Reseal(&sealed, bytes.NewReader(data))
	return sealed.Bytes(), err
}
