package fores

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestALenderChangesNoByte(t *testing.T) {
	// So few contents that files become equal to others, and stop being so.
	contents := [][]byte{
		nil, []byte("one"), []byte("two"), testtool.Prose(3000), bytes.ToUpper(testtool.Prose(3000)),
		testtool.Noise(1, 3000), testtool.Prose(deflate.ChunkSize + 1), bytes.ToUpper(testtool.Prose(deflate.ChunkSize + 1)),
	}
	random, options := rand.New(rand.NewPCG(1, 2)), Options{Level: 1, MinGain: DefaultMinGain}
	var older *Pack
	tree, lent := map[string][]byte{}, 0
	for range 20 {
		for range 3 {
			tree[fmt.Sprint("file", random.IntN(8))] = contents[random.IntN(len(contents))]
		}
		delete(tree, fmt.Sprint("file", random.IntN(16)))
		var files []File
		for path, data := range tree {
			files = append(files, FileOf(path, data))
		}
		want, got := newOutput(t), newOutput(t)
		header, err := Write(t.Context(), want, files, options)
		require.NoError(t, err)
		if older != nil {
			lender, err := older.Lender(t.Context(), files, 0)
			require.NoError(t, err)
			_, err = lender.Write(t.Context(), got, newOutput(t), options)
			require.NoError(t, err)
			require.True(t, bytes.Equal(testtool.ReadFile(t, want.Name()), testtool.ReadFile(t, got.Name())))
			lent += lender.Unchanged()
		}
		older, err = Open(want, header.Size())
		require.NoError(t, err)
	}
	assert.Greater(t, lent, 40)
}
