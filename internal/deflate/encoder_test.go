package deflate

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// patchwork joins literals of several alphabets, runs, and copies from inside and outside the window.
func patchwork(random *rand.Rand, size int) []byte {
	upTo := func(log int) int { return 1 + random.IntN(1<<random.IntN(log+1)) }
	data, lowest := make([]byte, 0, size), random.IntN(2)
	for kinds, longest := upTo(8), 3+random.IntN(9); len(data) < size; {
		if random.IntN(500) == 0 {
			kinds = upTo(8)
		}
		distance, isCopy := upTo(17), random.IntN(3) > 0
		for range upTo(longest) {
			if isCopy && distance <= len(data) {
				data = append(data, data[len(data)-distance])
			} else {
				data = append(data, byte(lowest+random.IntN(kinds)))
			}
		}
	}
	return data[:size]
}

func FuzzPatchwork(f *testing.F) {
	for level := range uint8(BestLevel) {
		for _, size := range []uint32{2, 5, 11, 300, 5000, 70_000, ChunkSize - uint32(level)/2} {
			f.Add(level, size, uint64(size)*uint64(level))
		}
	}
	f.Fuzz(func(t *testing.T, level uint8, size uint32, seed uint64) {
		random, how := rand.New(rand.NewPCG(seed, 1)), efforts[1+level%BestLevel]
		data := patchwork(random, int(size%(ChunkSize+1)))
		stream := appendEncoded(nil, data, how, true)
		require.True(t, bytes.Equal(data, decode(t, stream)))
		require.NoError(t, (&Piece{Data: data, Deflated: stream, Last: true}).Check())
		appendEncoded(nil, patchwork(random, min(ChunkSize, 2*len(data)+1000)), efforts[4], true)
		require.True(t, bytes.Equal(stream, appendEncoded(nil, data, how, true)), "the input before leaves no trace")
	})
}

func TestZlibReadsEveryLevelAndWeReadZlibs(t *testing.T) {
	const script = `import sys, zlib
data = zlib.decompress(open(sys.argv[1], 'rb').read(), -15)
out = zlib.compressobj(6, 8, -15)
open(sys.argv[1], 'wb').write(out.compress(data) + out.flush())`
	random := rand.New(rand.NewPCG(1, 1))
	var data, stream []byte
	for i := range 40 * BestLevel {
		piece := patchwork(random, random.IntN(2<<(i%17)))
		data, stream = append(data, piece...), Append(stream, piece, 1+i%BestLevel, false)
	}
	path := testtool.WriteFile(t, t.TempDir(), "stream", string(AppendStored(stream, nil, true)))
	testtool.Run(t, "python3", "-c", script, path)
	decoded := make([]byte, len(data))
	_, err := Inflate(decoded, testtool.ReadFile(t, path))
	require.NoError(t, err)
	require.True(t, bytes.Equal(data, decoded))
}
