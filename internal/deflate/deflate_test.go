package deflate

import (
	"bytes"
	"compress/flate"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
)

var noise, prose = testtool.Noise, testtool.Prose

// pixels has short runs of a few colours.
func pixels(size int) []byte {
	var data []byte
	for _, b := range noise(9, size/4+1) {
		data = append(data, bytes.Repeat([]byte{b & 0x3c, b & 0xf0, 0, 0xff}, 1+int(b%4))...)
	}
	return data[:size]
}

// decode uses the standard library as the judge, and refuses bytes after the stream.
func decode(t testing.TB, stream []byte) []byte {
	input := bytes.NewReader(stream)
	data, err := io.ReadAll(flate.NewReader(input))
	require.NoError(t, err)
	require.Zero(t, input.Len())
	return data
}

func streamOf(t *testing.T, options Options, produce func(*Writer) error) []byte {
	var out bytes.Buffer
	require.NoError(t, Stream(t.Context(), &out, options, produce))
	return out.Bytes()
}

func writing(data []byte) func(*Writer) error {
	return func(w *Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func TestStreamDependsOnInputAlone(t *testing.T) {
	for _, size := range []int{0, 1, ChunkSize, 2*ChunkSize + 5} {
		data := slices.Concat(prose(size/2), noise(1, size-size/2))
		want := streamOf(t, Options{Level: 6, Jobs: 1}, writing(data))
		assert.True(t, bytes.Equal(data, decode(t, want)))
		assert.True(t, bytes.Equal(want, streamOf(t, Options{Level: 6, Jobs: 5}, func(w *Writer) error {
			_, err := io.Copy(w, iotest.HalfReader(bytes.NewReader(data)))
			return err
		})))
	}
}

func TestStreamStoresWhatItIsToldTo(t *testing.T) {
	packed := bytes.Repeat([]byte("packed "), 5000)
	stream := streamOf(t, Options{Level: 6}, func(w *Writer) error {
		for i, part := range [][]byte{prose(ChunkSize / 2), packed, prose(ChunkSize)} {
			w.SetStored(i == 1)
			require.NoError(t, writing(part)(w))
		}
		return nil
	})
	assert.True(t, bytes.Equal(slices.Concat(prose(ChunkSize/2), packed, prose(ChunkSize)), decode(t, stream)))
	assert.True(t, bytes.Contains(stream, packed))
	assert.Less(t, len(stream), ChunkSize/2)
}

func TestStreamRefusesABadLevel(t *testing.T) {
	assert.ErrorContains(t, Stream(t.Context(), io.Discard, Options{Level: -1}, writing(nil)), "level is -1")
}

func TestBlocksStandAloneWithCompleteCodes(t *testing.T) {
	kinds := [][]byte{make([]byte, BlockSize), bytes.Repeat([]byte("host "), BlockSize), prose(BlockSize), noise(1, BlockSize), noise(2, BlockSize)}
	for i := range kinds[4] {
		kinds[4][i] &= 0x3f // skewed, with no matches
	}
	var data []byte
	for i := range 40 {
		data = append(data, kinds[i%len(kinds)][:BlockSize]...)
	}
	data = append(data, prose(100)...)
	for _, level := range []int{0, 1, 6, 9} {
		var decoded []byte
		var total int
		require.NoError(t, Blocks(t.Context(), Options{Level: level}, func(size int, block []byte) error {
			piece := decode(t, block)
			require.Len(t, piece, size)
			require.LessOrEqual(t, len(block), size+storedBlockHeader)
			decoded, total = append(decoded, piece...), total+len(block)
			return nil
		}, writing(data)))
		assert.True(t, bytes.Equal(data, decoded))
		assert.Equal(t, level > 0, total < len(data)/2, "level %d", level)
	}
}

func TestFilesComeInOrderAsOneStreamEach(t *testing.T) {
	files := []content.File{content.Bytes("", nil), content.Bytes("", prose(2*ChunkSize+1)), content.Bytes("", noise(1, ChunkSize))}
	for size := range 2 * maxPieces {
		files = append(files, content.Bytes("", prose(size)))
	}
	var stream []byte
	done := 0
	require.NoError(t, Files(t.Context(), files, 3, func(batch *Batch) (func() error, error) {
		for i := range batch.Pieces {
			batch.Deflate(&batch.Pieces[i], 1)
			assert.NoError(t, batch.Pieces[i].Check())
		}
		return func() error {
			for _, piece := range batch.Pieces {
				require.Equal(t, done, piece.File)
				if stream = append(stream, piece.Deflated...); piece.Last {
					require.Equal(t, files[done].SHA256, content.Bytes("", decode(t, stream)).SHA256)
					stream, done = nil, done+1
				}
			}
			return nil
		}, nil
	}))
	assert.Len(t, files, done)
}

func TestCheckCatchesAWrongStream(t *testing.T) {
	// A piece that ends inside a block would give another meaning to the piece that follows it.
	data, end := prose(1000), AppendStored(nil, nil, true)
	for name, piece := range map[string]Piece{
		"other bytes":    {Data: data, Last: true, Deflated: Append(nil, pixels(1000), 6, true)},
		"shorter":        {Data: data, Last: true, Deflated: Append(nil, data[:999], 6, true)},
		"longer":         {Data: data[:999], Last: true, Deflated: Append(nil, data, 6, true)},
		"no final block": {Data: data, Last: true, Deflated: Append(nil, data, 6, false)},
		"ends too early": {Data: data, Deflated: Append(nil, data, 6, true)},
		"inside a block": {Data: end, Deflated: AppendStored(nil, end, true)[:storedBlockHeader]},
		"inside a byte":  {Deflated: []byte{fixedBlock << 1, 0}},
	} {
		assert.Error(t, piece.Check(), name)
	}
}

func TestIncompressible(t *testing.T) {
	for _, size := range []int{600, 10_000, ChunkSize} {
		assert.True(t, Incompressible(noise(1, size)), size)
		assert.False(t, Incompressible(prose(size)), size)
		assert.False(t, Incompressible(slices.Concat(noise(1, size-size/8), make([]byte, size/8))), size)
	}
	archive := noise(1, ChunkSize)
	for at := 5000; at < len(archive); at += 40_000 {
		clear(archive[at:][:600])
	}
	assert.False(t, Incompressible(archive))
	for _, period := range []int{256, 4096, 30_000} {
		assert.False(t, Incompressible(bytes.Repeat(noise(1, period), 200_000/period)), period)
	}
}

func FuzzAppend(f *testing.F) {
	f.Add(prose(300), uint8(6))
	f.Add(make([]byte, 5000), uint8(1))
	f.Add(pixels(2000), uint8(9))
	f.Fuzz(func(t *testing.T, data []byte, level uint8) {
		data = data[:min(len(data), BlockSize)]
		require.True(t, bytes.Equal(data, decode(t, appendBlock(nil, data, int(level%10), false))))
	})
}

func TestTightOutputDecodesAndIsSmallerThanZlibs(t *testing.T) {
	var table []byte // matches of three bytes
	random := rand.New(rand.NewPCG(1, 1))
	for range 30_000 {
		word := random.Uint32N(300) * 2654435761
		table = append(table, byte(word>>8), byte(word>>16), byte(word>>24), byte(random.Uint32()))
	}
	inputs := [][]byte{nil, {7}, table, testtool.Prose(200_000), testtool.Noise(1, 70_000), make([]byte, 300_000), slices.Concat(testtool.Noise(2, 9000), table[:9000])}
	sizes := make([]int, len(inputs))
	for i, data := range inputs {
		half := len(data) / 2
		for _, stream := range [][]byte{AppendTight(AppendTight(nil, nil, data[:half], false), data[:half], data[half:], true), AppendTight(nil, nil, data, true)} {
			decoded, err := io.ReadAll(flate.NewReader(bytes.NewReader(stream)))
			require.NoError(t, err)
			require.True(t, bytes.Equal(data, decoded), "input %d", i)
			sizes[i] = len(stream)
		}
	}
	for i, data := range inputs {
		const zlibSize = "import sys, zlib; print(len(zlib.compress(open(sys.argv[1], 'rb').read())) - 6)"
		theirs, err := strconv.Atoi(strings.TrimSpace(testtool.Run(t, "python3", "-c", zlibSize, testtool.WriteFile(t, t.TempDir(), "data", string(data)))))
		require.NoError(t, err)
		assert.LessOrEqual(t, sizes[i], theirs, "input %d", i)
	}
}

// Cabinet readers refuse an incomplete code, and every reader an oversubscribed one.
func TestEveryCodeIsCompleteAndWithinItsLimit(t *testing.T) {
	fibonacci := []uint32{1, 1}
	for len(fibonacci) < 28 {
		fibonacci = append(fibonacci, fibonacci[len(fibonacci)-1]+fibonacci[len(fibonacci)-2])
	}
	for _, counts := range [][]uint32{{0, 0, 0}, {0, 0, 7}, {5, 0, 0}, {1, 2, 3}, fibonacci, slices.Repeat([]uint32{3}, 100)} {
		for _, limit := range []int{maxHeaderCodeBits, maxCodeBits} {
			unlisted, kraft := slices.Clone(counts), 0
			for _, s := range new(codeFitter).fit(nil, counts, limit) {
				require.True(t, s.length() > 0 && s.length() <= limit)
				unlisted[s.symbol()], kraft = 0, kraft+1<<(limit-s.length())
			}
			assert.Zero(t, slices.Max(unlisted))
			assert.Equal(t, 1<<limit, kraft, counts)
		}
	}
}

func FuzzEncoder(f *testing.F) {
	f.Add(uint8(4), uint16(1), []byte{})
	f.Add(uint8(5), uint16(9000), []byte("abcabcabd\x00\x00\x00\x00\x00"))
	f.Add(uint8(8), uint16(5), noise(1, 32<<10))
	f.Fuzz(func(t *testing.T, level uint8, repeats uint16, unit []byte) {
		data := bytes.Repeat(unit, min(int(repeats), 200_000/(len(unit)+1)+1))
		data = append(data, unit[len(unit)/2:]...)
		how := efforts[1+level%BestLevel]
		first := appendEncoded(nil, data, how, true)
		require.True(t, bytes.Equal(data, decode(t, first)))
		appendEncoded(nil, pixels(70_000), how, true)
		require.True(t, bytes.Equal(first, appendEncoded(nil, data, how, true)), "the input before leaves no trace")
	})
}
