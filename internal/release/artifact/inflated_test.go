package artifact

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestInflatedReadsAnywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var (
		plain  []byte
		stream bytes.Buffer
	)
	writer, _ := flate.NewWriter(&stream, 1)
	for block := range 3 * maxCheckpoints {
		start := len(plain)
		for range 1 + random.IntN(4000) {
			plain = append(plain, byte(random.IntN(4+block%2*252)))
		}
		_, _ = writer.Write(plain[start:])
		require.NoError(t, writer.Flush())
	}
	require.NoError(t, writer.Close())

	x := newInflated(io.NewSectionReader(bytes.NewReader(stream.Bytes()), 0, int64(stream.Len())))
	x.spacing = 1000
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 100 {
				offset := random.IntN(len(plain))
				piece := make([]byte, min(random.IntN(9000), len(plain)-offset))
				_, err := x.ReadAt(piece, int64(offset))
				assert.NoError(t, err)
				assert.True(t, bytes.Equal(plain[offset:offset+len(piece)], piece), "at %d", offset)
			}
		})
	}
	group.Wait()
	assert.LessOrEqual(t, len(x.checkpoints), maxCheckpoints)
	assert.Greater(t, x.spacing, int64(1000), "checkpoints were thinned")
	_, err := x.ReadAt(make([]byte, 2), int64(len(plain))-1)
	assert.Error(t, err)
}

func TestEveryMemberOfAGzipIsReadAtRandom(t *testing.T) {
	data := testtool.Prose(5 << 20)
	for _, memberSize := range []int{60_000, 2<<20 + 1} {
		var file bytes.Buffer
		for part := range slices.Chunk(data, memberSize) {
			for _, member := range [][]byte{part, nil} {
				w, _ := gzip.NewWriterLevel(&file, gzip.BestSpeed)
				_, err := w.Write(member)
				require.NoError(t, errors.Join(err, w.Close()))
			}
		}
		x, err := gunzip(io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len())))
		require.NoError(t, err)
		got := make([]byte, 300_000)
		for offset := len(data) - len(got); offset >= 0; offset -= len(got) {
			_, err := x.ReadAt(got, int64(offset))
			require.NoError(t, err)
			require.True(t, bytes.Equal(data[offset:][:len(got)], got), offset)
		}
		require.Greater(t, len(x.checkpoints), 3)
	}
}
