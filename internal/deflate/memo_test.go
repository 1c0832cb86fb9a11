package deflate

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
)

type mapStore struct {
	chunks  sync.Map
	saves   atomic.Int32
	vouches bool
}

func (s *mapStore) Load(dst []byte, key content.Digest) (_ []byte, found, proven bool) {
	chunk, found := s.chunks.Load(key)
	data, _ := chunk.([]byte)
	return append(dst, data...), found, found && s.vouches
}

func (s *mapStore) Save(key content.Digest, chunk []byte) {
	s.saves.Add(1)
	s.chunks.Store(key, bytes.Clone(chunk))
}

func TestEqualChunksAreCompressedOnceAndUnprovenOnesAreChecked(t *testing.T) {
	chunk, store := prose(ChunkSize), &mapStore{vouches: true}
	both := func(ctx context.Context) (out []byte) {
		out = AppendOnce(ctx, AppendOnce(ctx, nil, chunk, 5, false), chunk, 5, false)
		require.NoError(t, Blocks(ctx, Options{Level: 5}, func(_ int, block []byte) error {
			out = append(out, block...)
			return nil
		}, writing(slices.Concat(chunk, chunk))))
		return out
	}
	want := both(t.Context())
	for range 2 {
		assert.True(t, bytes.Equal(want, both(Remembering(t.Context(), store))))
		assert.EqualValues(t, 2, store.saves.Load())
	}
	store.vouches = false
	for key := range store.chunks.Range {
		store.chunks.Store(key, Append(nil, pixels(ChunkSize)[:ChunkSize], 5, false))
	}
	assert.True(t, bytes.Equal(want, both(Remembering(t.Context(), store))))
}
