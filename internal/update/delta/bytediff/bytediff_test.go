package bytediff

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

type pair struct{ old, new []byte }

func inMemory(data []byte) File {
	return File{int64(len(data)), func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

func newEncoder(t testing.TB, jobs int) *Encoder {
	scratch, err := os.Create(filepath.Join(t.TempDir(), "scratch"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, scratch.Close()) })
	encoder, err := NewEncoder(jobs, scratch, func(int64) {})
	require.NoError(t, err)
	return encoder
}

// roundTrip returns the encoded form, having checked that it decodes.
func roundTrip(t testing.TB, encoder *Encoder, pairs ...pair) []byte {
	var changes []Change
	for _, p := range pairs {
		changes = append(changes, Change{inMemory(p.old), inMemory(p.new)})
	}
	var encoded bytes.Buffer
	require.NoError(t, encoder.Encode(t.Context(), &encoded, changes))
	decoder := NewDecoder(bufio.NewReader(bytes.NewReader(encoded.Bytes())))
	for i, p := range pairs {
		got, err := io.ReadAll(decoder.File(section(p.old), int64(len(p.new))))
		require.NoError(t, err)
		require.True(t, bytes.Equal(p.new, got), "file %d differs", i)
	}
	return encoded.Bytes()
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func eachPixel(image []byte, change func(pixel []byte)) []byte {
	image = slices.Clone(image)
	for pixel := range slices.Chunk(image, 4) {
		change(pixel)
	}
	return image
}

func turnHue(p []byte) {
	r, g, b := float64(p[0]), float64(p[1]), float64(p[2])
	for i, value := range []float64{.9107*r - .244*g + .3333*b, .3333*r + .9107*g - .244*b, -.244*r + .3333*g + .9107*b} {
		p[i] = byte(min(max(value+.5, 0), 255))
	}
}

func TestSizes(t *testing.T) {
	old := testtool.Noise(1, 256<<10)
	relinked := slices.Insert(slices.Clone(old), 1000, testtool.Noise(2, 100)...)
	for at := 2000; at+4 < len(relinked); at += 40 {
		binary.LittleEndian.PutUint16(relinked[at:], binary.LittleEndian.Uint16(relinked[at:])+256)
	}
	encoder := newEncoder(t, 1)
	for name, c := range map[string]struct {
		new   []byte
		limit int
	}{
		"equal":            {old, 16},
		"empty":            {nil, 0},
		"insertion":        {slices.Insert(slices.Clone(old), 5000, []byte("a new line\n")...), 40},
		"deletion":         {slices.Delete(slices.Clone(old), 5000, 9000), 24},
		"halves exchanged": {slices.Concat(old[100_001:], old[:100_001]), 32},
		"shifted pointers": {relinked, 300},
		"brightened":       {eachPixel(old, func(p []byte) { p[0] += 9; p[1] += 9; p[2] += 9 }), 100},
		"tinted":           {eachPixel(old, func(p []byte) { p[0] /= 2; p[1] = max(p[1], 99); p[2] ^= 0x55 }), 2000},
		"channels swapped": {eachPixel(old, func(p []byte) { p[0], p[2] = p[2], p[0] }), 32},
		"unrelated":        {testtool.Noise(3, len(old)), len(old) + 32},
	} {
		t.Run(name, func(t *testing.T) {
			require.LessOrEqual(t, len(roundTrip(t, encoder, pair{old, c.new})), c.limit)
		})
	}
}

// sprite has count pixels, drawn from 500 similar colours.
func sprite(seed uint64, count int) (pixels []byte) {
	random, colours := rand.New(rand.NewPCG(seed, 0)), testtool.Noise(9, 1500)
	for range count {
		c := colours[3*random.IntN(500):]
		pixels = append(pixels, 90+c[0]/4, 60+c[1]/4, 30+c[2]/4, byte(random.IntN(2)*255))
	}
	return pixels
}

func TestAnyFilterIsPaidForOnceForEachColour(t *testing.T) {
	encoder := newEncoder(t, 1)
	for name, filter := range map[string]func([]byte){
		"hue":         turnHue,
		"grey":        func(p []byte) { p[0] = p[0]/4 + p[1]/2 + p[2]/4; p[1], p[2] = p[0], p[0] },
		"team colour": func(p []byte) { p[2] += p[0] / 128 * p[1] },
	} {
		var frames []pair
		for i := range 8 {
			header, pixels := testtool.Noise(1, i), sprite(uint64(i), 10_000)
			frames = append(frames, pair{slices.Concat(header, pixels, header), slices.Concat(header, eachPixel(pixels, filter), header)})
		}
		frames[3].new[5000]++ // one pixel is painted by hand
		require.Less(t, len(roundTrip(t, encoder, frames...)), 2000, name)
	}
}

func TestFramesOffTheGrid(t *testing.T) {
	var sheet pair
	for i := range 40 {
		header, pixels := testtool.Noise(byte(i), 9), slices.Concat(make([]byte, 400), sprite(uint64(i), 2000))
		sheet = pair{slices.Concat(sheet.old, header, pixels), slices.Concat(sheet.new, header, eachPixel(pixels, turnHue))}
	}
	require.Less(t, len(roundTrip(t, newEncoder(t, 1), sheet)), 3000)
}

func TestContentMovedFurtherThanAWindow(t *testing.T) {
	old := testtool.Noise(1, windowSize+5<<20+123)
	cut := len(old) - 1<<20
	moved := slices.Concat(old[cut:], []byte("between"), old[:3<<20], old[9<<20:11<<20])
	serial := roundTrip(t, newEncoder(t, 1), pair{old, moved})
	require.Less(t, len(serial), 200)
	require.Equal(t, serial, roundTrip(t, newEncoder(t, MaxJobs), pair{old, moved}))
}

func TestRepetitiveContent(t *testing.T) {
	encoder := newEncoder(t, 1)
	for _, period := range []int{1, 7, 1000, 50_000} {
		old := bytes.Repeat(testtool.Noise(1, period), 2<<20/period)
		edited := slices.Concat([]byte("first"), old[:1<<20], []byte("middle"), old[1<<20+3:])
		require.Less(t, len(roundTrip(t, encoder, pair{old, edited})), 100, "period %d", period)
	}
}

func TestRandomEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var pairs []pair
	for i := range 400 {
		old := testtool.Noise(byte(i), random.IntN(1<<random.IntN(16)))
		for j := range old {
			old[j] &= byte(i) // few distinct values make many false matches
		}
		edited := slices.Clone(old)
		for range random.IntN(6) {
			at, from := random.IntN(len(edited)+1), random.IntN(len(old)+1)
			edited = slices.Replace(edited, at, min(len(edited), at+random.IntN(50)), old[from:min(len(old), from+random.IntN(200))]...)
		}
		pairs = append(pairs, pair{old, edited})
	}
	roundTrip(t, newEncoder(t, 2), pairs...)
}

func TestReadErrorStopsEncoding(t *testing.T) {
	broken := errors.New("unreadable")
	bad := File{10, func() (io.ReadCloser, error) { return nil, broken }}
	good := inMemory(make([]byte, 3*blockSize))
	for _, change := range []Change{{Old: bad, New: good}, {Old: good, New: bad}} {
		require.ErrorIs(t, newEncoder(t, 2).Encode(t.Context(), io.Discard, []Change{change}), broken)
	}
}

func FuzzDecode(f *testing.F) {
	old := testtool.Noise(1, 400)
	encoder := newEncoder(f, 1)
	f.Add(roundTrip(f, encoder, pair{old, slices.Concat(old[200:], make([]byte, 50), old[:150])}))
	f.Add(roundTrip(f, encoder, pair{old, eachPixel(old, func(p []byte) { p[0], p[1] = p[1], p[0] })}))
	f.Add([]byte{8, 0xc3, 0x0c, 0, 2, 6, 0x90, 3, 0, 0, 6, 1, 2, 3}) // 400 bytes through the palette, which runs out of literals
	f.Fuzz(func(t *testing.T, encoded []byte) {
		got, err := io.ReadAll(NewDecoder(bufio.NewReader(bytes.NewReader(encoded))).File(section(old), 400))
		if err == nil {
			require.Len(t, got, 400)
		} else {
			require.ErrorIs(t, err, ErrCorrupt)
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte("the quick brown fox jumps over the lazy dog"), []byte("over the lazy dog the quick brown cat jumps"))
	f.Add(bytes.Repeat(sprite(1, 60), 4), eachPixel(bytes.Repeat(sprite(1, 60), 4), turnHue))
	encoder := newEncoder(f, 1)
	f.Fuzz(func(t *testing.T, old, edited []byte) { roundTrip(t, encoder, pair{old, edited}) })
}
