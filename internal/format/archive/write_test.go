package archive

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
)

var writers = map[string]func(context.Context, io.Writer, []content.File, Options) error{
	"a.zip": WriteZip, "a.tar": WriteTar, "a.tar.gz": WriteTarGz,
}

func prose(n int) []byte { return bytes.Repeat([]byte("war never changes\n"), n/18+1)[:n] }

// variety has a file for each path through the writers, sorted.
func variety() []content.File {
	files := []content.File{
		content.Bytes("Game", prose(5000)),
		content.Bytes("Resources/Large.fores", prose(2*deflate.ChunkSize+7)),
		content.Bytes("Resources/Small.fores", prose(3000)),
		content.Bytes("Resources/deep/chunk", prose(deflate.ChunkSize)),
		content.Bytes("empty", nil),
		content.Bytes("long/"+strings.Repeat("name", 50), prose(1)),
		content.Bytes("mixed.bin", append(sample.Noise("archive", deflate.ChunkSize), prose(deflate.ChunkSize)...)),
		content.Bytes("noise.png", sample.Noise("archive", 4000)),
		content.Bytes("Документы/読んで #1.txt", prose(100)),
	}
	files[0].Executable, files[1].Packed, files[2].Packed = true, true, true
	return files
}

func written(t testing.TB, name string, files []content.File, options Options) []byte {
	var out bytes.Buffer
	require.NoError(t, writers[name](t.Context(), &out, files, options))
	return out.Bytes()
}

// summary is one line a file, so that a failure names the file that differs.
func summary(t *testing.T, files []content.File, prefix string) (lines []string) {
	for _, file := range files {
		file, err := file.Hashed()
		require.NoError(t, err)
		lines = append(lines, fmt.Sprintf("%s%s %o %s", prefix, file.Path, file.Mode(), file.SHA256))
	}
	return lines
}

func walkSummary(ctx context.Context, r io.ReaderAt, size int64, format Format) (lines []string, err error) {
	err = Walk(ctx, r, size, format, func(m Member, data io.Reader) error {
		if m.IsDir() {
			return nil
		}
		digest, err := content.DigestOf(data)
		lines = append(lines, fmt.Sprintf("%s %o %s", m.Path, m.Mode, digest))
		return err
	})
	return lines, err
}

func readBack(t testing.TB, name string, data []byte) ([]string, error) {
	format, ok := formatOf(name)
	require.True(t, ok)
	return walkSummary(t.Context(), bytes.NewReader(data), int64(len(data)), format)
}

func TestRoundTrip(t *testing.T) {
	for name := range writers {
		for _, level := range []int{0, 1, 6} {
			var taken int64
			options := Options{Level: level, TopDir: "Top", Progress: func(n int64) { taken += n }}
			got, err := readBack(t, name, written(t, name, variety(), options))
			require.NoError(t, err)
			assert.Equal(t, summary(t, variety(), "Top/"), got)
			assert.Equal(t, content.TotalSize(variety()), taken)
		}
		got, err := readBack(t, name, written(t, name, nil, Options{}))
		require.NoError(t, err)
		assert.Empty(t, got)
	}
}

func TestBytesIgnoreOrderAndJobs(t *testing.T) {
	reversed := variety()
	slices.Reverse(reversed)
	for name := range writers {
		one, many := written(t, name, variety(), Options{Level: 6, Jobs: 1}), written(t, name, reversed, Options{Level: 6, Jobs: 5})
		assert.True(t, bytes.Equal(one, many), name)
	}
}

// The tar headers come from the standard library; a toolchain that changes them would change releases.
func TestUncompressedBytesArePinned(t *testing.T) {
	for name, want := range map[string]string{
		"a.zip": "39300e26866fbe0bff40024b60b9a16f44300bc25be0d3eb8a1cb6d1122864ae",
		"a.tar": "b3fe19fcdbe2a4917448250c8add79b002c98ff054820716ff21e5653abfe538",
	} {
		assert.Equal(t, want, content.Digest(sha256.Sum256(written(t, name, variety(), Options{TopDir: "Top"}))).String(), name)
	}
}

func TestPackedFilesAreNotDeflated(t *testing.T) {
	for _, name := range []string{"a.zip", "a.tar"} {
		data := written(t, name, variety(), Options{Level: 6})
		format, _ := formatOf(name)
		members, err := List(t.Context(), bytes.NewReader(data), int64(len(data)), format)
		require.NoError(t, err)
		for _, m := range slices.DeleteFunc(members, Member.IsDir)[1:3] {
			assert.True(t, !m.Deflated && bytes.Equal(prose(int(m.Size)), data[m.Offset:][:m.Size]), m.Path)
		}
	}
	stored := 2*deflate.ChunkSize + deflate.ChunkSize // the packs, and the noise
	assert.InEpsilon(t, stored, len(written(t, "a.tar.gz", variety(), Options{Level: 6})), 0.02)
}

func TestWritersRefuseBadInput(t *testing.T) {
	path := testtool.WriteFile(t, t.TempDir(), "input", "before")
	changed, err := content.Stat("input", path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte("and after"), 0o644))
	for name, write := range writers {
		for want, files := range map[string][]content.File{
			"repeated": {content.Bytes("a", nil), content.Bytes("a", nil)},
			`".."`:     {content.Bytes("../a", nil)},
			"changed":  {changed},
		} {
			assert.ErrorContains(t, write(t.Context(), io.Discard, files, Options{TopDir: "a/b"}), want, name)
		}
	}
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestWriteErrorsAreReturned(t *testing.T) {
	for name, write := range writers {
		size := len(written(t, name, variety(), Options{Level: 1}))
		for _, room := range []int{0, size / 2, size - 1} {
			assert.ErrorIs(t, write(t.Context(), &fullDisk{room}, variety(), Options{Level: 1}), io.ErrShortWrite, name)
		}
	}
}

func TestEmbeddedZipLayout(t *testing.T) {
	program := content.Bytes("я", nil)
	program.Executable, program.Packed = true, true
	data, err := EmbeddedZip(t.Context(), []content.File{program}, 0)
	require.NoError(t, err)
	const fields = "1400 0008 0800 0000 2100 00000000 02000000 00000000 0200 0000"
	want := "504b0304" + fields + "d18f" + "0300" +
		"504b0102 1403" + fields + "0000 0000 0000 0000a401 00000000 d18f" +
		"504b0506 0000 0000 0100 0100 30000000 22000000 0000"
	assert.Equal(t, strings.ReplaceAll(want, " ", ""), hex.EncodeToString(data))
}

func TestEmbeddedZipHasNoDescriptors(t *testing.T) {
	files := variety()[1:]
	data, err := EmbeddedZip(t.Context(), files, 0)
	require.NoError(t, err)
	got, err := readBack(t, "a.zip", data)
	require.NoError(t, err)
	assert.Equal(t, summary(t, files, ""), got)

	members, err := List(t.Context(), bytes.NewReader(data), int64(len(data)), Zip)
	require.NoError(t, err)
	for _, m := range members {
		header, err := readRecord[localHeader](bytes.NewReader(data), m.Offset-localSize-int64(len(m.Path)))
		require.NoError(t, err)
		assert.True(t, m.Deflated && header.Entry.Flags&^flagUTF8 == 0, m.Path)
	}
}

func formatOf(name string) (Format, bool) {
	format, known := map[string]Format{".zip": Zip, ".apk": Apk, ".tar": Tar, ".gz": TarGz}[filepath.Ext(name)]
	return format, known
}

func TestTightEmbeddedZipMatchesAcrossChunks(t *testing.T) {
	block := testtool.Noise(1, 16<<10)
	file := content.Bytes("tiles", bytes.Repeat(block, deflate.ChunkSize/len(block)+2))
	data, err := TightEmbeddedZip(t.Context(), []content.File{file}, 0)
	require.NoError(t, err)
	assert.Less(t, len(data), 2*len(block), "the block is stored once")
	opened, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	read, err := fs.ReadFile(opened, file.Path)
	require.NoError(t, err)
	assert.Equal(t, file.SHA256, content.Bytes("", read).SHA256)
}
