package icon

import (
	"bytes"
	"encoding/binary"
	"image/color"
	"image/png"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ico holds a small picture that cannot be read, and then the given one.
func ico(picture string) []byte {
	data, _ := binary.Append([]byte(icoMagic+"\x02\x00"), binary.LittleEndian, []icoEntry{{Width: 1}, {Width: 2, Size: uint32(len(picture)), Offset: 38}})
	return append(data, picture...)
}

// bitmap is two pixels wide and one high.
func bitmap(depth, rest string) string {
	return "\x28\x00\x00\x00\x02\x00\x00\x00\x02\x00\x00\x00\x01\x00" + depth + strings.Repeat("\x00", 25) + rest
}

func TestEachKindOfPictureKeepsItsColoursAndShape(t *testing.T) {
	t.Parallel()
	const maskSecond = "\x40\x00\x00\x00"
	deep := ico(bitmap("\x20", "\x00\x00\xff\xff\x09\x09\x09\x00"))
	first, err := Decode(deep)
	require.NoError(t, err)
	for name, data := range map[string][]byte{
		"32 bits":    deep,
		"24 bits":    ico(bitmap("\x18", "\x00\x00\xff\x09\x09\x09\x00\x00"+maskSecond)),
		"1 bit":      ico(bitmap("\x01", "\x09\x09\x09\x00\x00\x00\xff\x00"+"\x80\x00\x00\x00"+maskSecond)),
		"PNG":        PNG(first, 2),
		"PNG in ICO": ico(string(PNG(first, 2))),
	} {
		picture, err := Decode(data)
		require.NoError(t, err, name)
		drawn, err := png.Decode(bytes.NewReader(PNG(picture, 256)))
		require.NoError(t, err, name)
		assert.Equal(t, color.NRGBA{R: 0xff, A: 0xff}, drawn.At(10, 10), name)
		assert.Equal(t, color.NRGBA{}, drawn.At(200, 10), name)
		for size := range len(data) {
			if _, err := Decode(data[:size]); err == nil {
				t.Errorf("%s: read from %d bytes", name, size)
			}
		}
	}
}

func TestAnICNSHoldsPNGsOfTheSizesThatItsTypesName(t *testing.T) {
	t.Parallel()
	data, sides := ICNS(Generic()), map[string]int{}
	require.Equal(t, "icns", string(data[:4]))
	require.Len(t, data, int(binary.BigEndian.Uint32(data[4:])))
	for data = data[8:]; len(data) > 0; data = data[binary.BigEndian.Uint32(data[4:]):] {
		picture, err := png.Decode(bytes.NewReader(data[8:]))
		require.NoError(t, err)
		sides[string(data[:4])] = picture.Bounds().Dx()
	}
	assert.Equal(t, map[string]int{"ic07": 128, "ic08": 256, "ic09": 512}, sides)
}
