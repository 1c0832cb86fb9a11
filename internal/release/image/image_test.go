package image

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/archive"
)

func written(t *testing.T, recipe *Recipe, files []content.File) (*Image, []byte) {
	path, err := recipe.Write(t.Context(), t.TempDir(), files, archive.Options{Level: 6, TopDir: "Game"})
	require.NoError(t, err)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	opened, err := Open(t.Context(), io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	require.NoError(t, err)
	require.NoError(t, opened.Check(t.Context()))
	return opened, data
}

func newRecipe(t *testing.T) *Recipe {
	recipe, err := New(Server{Package: "Game", Arch: "x64", Command: []string{"/Game/server"}, System: []content.File{content.Bytes("lib/libc.so.6", []byte("c"))}})
	require.NoError(t, err)
	return recipe
}

func TestAChangedPackChangesOneLayer(t *testing.T) {
	for _, packs := range []int{3, 300} {
		var files []content.File
		for i := range packs {
			files = append(files, content.Bytes(fmt.Sprintf("Resources/%d.fores", i), []byte("old")))
		}
		before, _ := written(t, newRecipe(t), files)
		files[1] = content.Bytes(files[1].Path, []byte("new"))
		after, _ := written(t, newRecipe(t), files)
		require.Len(t, after.Manifest.Layers, len(before.Manifest.Layers))
		assert.LessOrEqual(t, len(after.Manifest.Layers), maxLayers)
		changed := 0
		for i, layer := range after.Manifest.Layers {
			if layer.Digest != before.Manifest.Layers[i].Digest {
				changed++
			}
		}
		assert.Equal(t, 1, changed)
	}
}

func TestAnImageIsItsOwnRecipe(t *testing.T) {
	signed := []content.File{content.Bytes("server", []byte("signed"))}
	unsigned, _ := written(t, newRecipe(t), []content.File{content.Bytes("server", []byte("unsigned"))})
	_, again := written(t, unsigned.Recipe(), signed)
	_, direct := written(t, newRecipe(t), signed)
	assert.True(t, bytes.Equal(direct, again))
}

func TestABaseInEachCompression(t *testing.T) {
	var plain, zipped bytes.Buffer
	files := []content.File{content.Bytes("lib/libc.so.6", []byte("c"))}
	require.NoError(t, archive.WriteTar(t.Context(), &plain, files, archive.Options{}))
	require.NoError(t, archive.WriteTarGz(t.Context(), &zipped, files, archive.Options{Level: 6}))
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	// A zstd:chunked layer ends in frames that a decoder skips.
	framed := append(encoder.EncodeAll(plain.Bytes(), nil), "\x50\x2a\x4d\x18\x03\x00\x00\x00toc"...)
	for mediaType, data := range map[types.MediaType][]byte{
		types.OCIUncompressedLayer: plain.Bytes(), types.OCILayer: zipped.Bytes(), types.OCILayerZStd: framed,
	} {
		base := &Base{Layers: []Layer{blobOf(mediaType, data)}}
		on := func(diffOf []byte, need string) *Recipe {
			base.Config.RootFS.DiffIDs = []v1.Hash{blobOf("", diffOf).Digest}
			recipe, err := New(Server{Package: "Game", Arch: "x64", Command: []string{"/Game/server"}, Base: base, Needs: []string{need}})
			require.NoError(t, err)
			return recipe
		}
		server := []content.File{content.Bytes("server", nil)}
		opened, _ := written(t, on(plain.Bytes(), "libc.so.6"), server)
		assert.Equal(t, base.Layers[0].Descriptor, opened.Manifest.Layers[0])
		for says, recipe := range map[string]*Recipe{"lacks libm.so.6": on(plain.Bytes(), "libm.so.6"), "does not have the digests": on(nil, "libc.so.6")} {
			_, err := recipe.Write(t.Context(), t.TempDir(), server, archive.Options{TopDir: "Game"})
			assert.ErrorContains(t, err, says, mediaType)
		}
	}
}

func TestParseBase(t *testing.T) {
	digest := fmt.Sprintf("@sha256:%064d", 1)
	for _, text := range []string{"debian:12" + digest, "docker://docker.io/library/debian" + digest} {
		parsed, err := ParseBase(text)
		require.NoError(t, err)
		assert.Equal(t, "index.docker.io/library/debian", parsed.Context().Name())
	}
	for _, text := range []string{"debian", "debian@sha256:12", "me:hunter2@host/debian" + digest} {
		_, err := ParseBase(text)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
