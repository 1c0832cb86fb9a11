package oci

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
)

func openArt(t *testing.T, s *server) (client, server *io.SectionReader) {
	r, err := s.Open(t.Context(), s.ref("1"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	open := func(path string) *io.SectionReader {
		file, _ := r.Find(path)
		source, err := r.Source(file)
		require.NoError(t, err)
		return source
	}
	return open("Client/Art.fores"), open("Server/Art.fores")
}

func TestOnlyWhatIsReadIsFetchedAndOnlyOnce(t *testing.T) {
	s := newServer(t)
	s.published(newGame("1"))
	var sent atomic.Int64
	s.use(when("GET "+artDigest(), always, rewriting(func(data []byte) []byte { sent.Add(int64(len(data))); return data })))
	client, server := openArt(t, s)
	assert.Zero(t, sent.Load())

	_, err := client.ReadAt(make([]byte, 80), artSize-80)
	require.NoError(t, err)
	assert.EqualValues(t, blockSize, sent.Load())
	for _, copied := range []io.Reader{client, server} {
		data, err := io.ReadAll(copied)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(sample.Noise("art", artSize), data))
	}
	assert.EqualValues(t, artSize, sent.Load())
	assert.Less(t, count(s.use(nil), "GET /v2/team/game/blobs/"), 7, "reads in order share requests")
}

func TestRandomReadsAtOnce(t *testing.T) {
	s, want := newServer(t), sample.Noise("art", artSize)
	s.published(newGame("1"))
	for _, intercept := range []interceptor{nil, ignoringRanges} {
		s.use(intercept)
		art, _ := openArt(t, s)
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 30 {
					offset := random.IntN(artSize)
					got := make([]byte, min(random.IntN(3*blockSize), artSize-offset))
					_, err := art.ReadAt(got, int64(offset))
					assert.NoError(t, err)
					assert.True(t, bytes.HasPrefix(want[offset:], got))
				}
			})
		}
		readers.Wait()
	}
}

func TestWholeReadChecksTheDigest(t *testing.T) {
	s := newServer(t)
	s.published(newGame("1"))
	for want, spoil := range map[string]interceptor{"wrong bytes": rewriting(flipLast), "lost the blob": status(http.StatusNotFound)} {
		s.use(when("GET "+artDigest(), 1, spoil))
		art, _ := openArt(t, s)
		_, err := io.ReadAll(art)
		assert.ErrorContains(t, err, want)
	}
}
