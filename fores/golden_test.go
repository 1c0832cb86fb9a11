package fores

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
)

type goldenPack struct {
	File, Tree string
	Level      int
	MinGain    int               `json:"min_gain"`
	Exact      bool              `json:"byte_comparable"`
	Inline     map[string]string `json:"inline_files"`
	Header     struct {
		PackHash    string `json:"pack_hash"`
		ContentHash string `json:"content_hash"`
	}
	Entries []struct {
		Path       string
		Offset     int64 `json:"data_offset"`
		StoredSize int64 `json:"stored_size"`
		Size       int64 `json:"decoded_size"`
		Codec      Codec
		Hash       string `json:"file_hash"`
		SHA256     content.Digest
	}
}

func readGolden(t *testing.T, name string) []byte {
	return testtool.ReadFile(t, testtool.Golden(t, "fores/"+name))
}

func (g goldenPack) files(t *testing.T) (files []content.File) {
	for path, text := range g.Inline {
		files = append(files, content.Bytes(path, []byte(text)))
	}
	if g.Tree == "" {
		return files
	}
	files, err := content.List(testtool.Golden(t, "fores/"+g.Tree))
	require.NoError(t, err)
	return files
}

func TestGoldenPacks(t *testing.T) {
	var expected struct{ Packs []goldenPack }
	require.NoError(t, json.Unmarshal(readGolden(t, "expected.json"), &expected))
	require.NotEmpty(t, expected.Packs)
	for _, golden := range expected.Packs {
		t.Run(golden.File, func(t *testing.T) {
			engine, files := readGolden(t, golden.File), golden.files(t)
			pack := mustOpen(t, engine)
			assert.Equal(t, golden.Header.PackHash, pack.Header.PackHash.String())
			assert.Equal(t, golden.Header.ContentHash, pack.Header.ContentHash.String())
			require.Len(t, pack.Entries, len(golden.Entries))
			for i, want := range golden.Entries {
				e := pack.Entries[i]
				assert.Equal(t, Entry{want.Path, want.Size, e.Hash, want.Codec, FromBase, want.Offset, want.StoredSize}, e)
				assert.Equal(t, want.Hash, e.Hash.String())
				digest, err := content.DigestOf(pack.Open(e))
				require.NoError(t, err)
				assert.Equal(t, want.SHA256, digest)
			}
			require.NoError(t, pack.Compare(t.Context(), files, ReadOptions{}))

			ours := mustWrite(t, files, Options{Level: golden.Level, MinGain: golden.MinGain})
			assert.Equal(t, pack.Header.ContentHash, mustOpen(t, ours).Header.ContentHash)
			if golden.Exact && !sharesExtents(mustOpen(t, ours)) {
				assert.Equal(t, engine, ours)
			}
		})
	}
}

func sharesExtents(pack *Pack) bool {
	var stored int64
	for _, e := range pack.Entries {
		stored += e.StoredSize
	}
	return stored > int64(pack.Header.DataSize)
}

func TestHandmadePacksGetTheEnginesVerdict(t *testing.T) {
	var cases []struct {
		Name        string
		FailsAt     string `json:"fails_at"`
		ContentHash string `json:"content_hash"`
		Pack        []byte `json:"pack_base64"`
	}
	require.NoError(t, json.Unmarshal(readGolden(t, "handmade.json"), &cases))
	require.Len(t, cases, 67)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			require.Equal(t, c.FailsAt, failsAt(t, c.Pack))
			if c.FailsAt == "" {
				assert.Equal(t, c.ContentHash, mustOpen(t, c.Pack).Header.ContentHash.String())
			}
		})
	}
}

// failsAt returns the first of the engine's steps that refuses a pack, or "".
// It also requires that streaming and decoding in memory agree.
func failsAt(t *testing.T, data []byte) string {
	pack, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "mount"
	}
	inMemory := pack.Each(t.Context(), ReadOptions{}, func(Entry, io.Reader) error { return nil })
	for _, e := range pack.Entries {
		if _, err := io.Copy(io.Discard, pack.Open(e)); err != nil {
			require.Error(t, inMemory)
			require.Error(t, pack.Verify(t.Context(), ReadOptions{}))
			return "read"
		}
	}
	require.NoError(t, inMemory)
	if pack.Verify(t.Context(), ReadOptions{}) != nil {
		return "pack_hash"
	}
	return ""
}
