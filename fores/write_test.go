package fores

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/dev/testtool"
)

var defaults = Options{Level: DefaultLevel, MinGain: DefaultMinGain}

func newOutput(t testing.TB) *os.File {
	out, err := os.Create(filepath.Join(t.TempDir(), "test.fores"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, out.Close()) })
	return out
}

func mustWrite(t testing.TB, files []content.File, options Options) []byte {
	out := newOutput(t)
	header, err := Write(t.Context(), out, files, options)
	require.NoError(t, err)
	data := testtool.ReadFile(t, out.Name())
	require.Equal(t, header, mustOpen(t, data).Header)
	return data
}

func mustOpen(t testing.TB, data []byte) *Pack {
	pack, err := Open(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return pack
}

var noise, prose = testtool.Noise, testtool.Prose

// awkwardFiles has a file for each path through the writer. Each name starts
// with the codec that the gain rule gives the file.
func awkwardFiles() []content.File {
	const chunk = deflate.ChunkSize
	return []content.File{
		content.Bytes("stored/empty", nil),
		content.Bytes("stored/63 zeros", make([]byte, 63)),
		content.Bytes("deflate/zeros", make([]byte, 200)),
		content.Bytes("stored/noise", noise(1, 5000)),
		content.Bytes("stored/noise again", noise(1, 5000)),
		content.Bytes("deflate/tiled noise", bytes.Repeat(noise(2, 20000), 5)),
		content.Bytes("deflate/Ёж.txt", prose(3000)),
		content.Bytes("deflate/one chunk", prose(chunk)),
		content.Bytes("deflate/one chunk and a byte", prose(chunk+1)),
		content.Bytes("deflate/two chunks", prose(2*chunk)),
		content.Bytes("deflate/two chunks again", prose(2*chunk)),
		content.Bytes("stored/large noise", noise(3, chunk+chunk/2)),
		content.Bytes("deflate/noise first", slices.Concat(noise(4, chunk), prose(chunk))),
		content.Bytes("stored/prose first", slices.Concat(prose(chunk/10), noise(5, 3*chunk))),
	}
}

func TestWriteRoundTrip(t *testing.T) {
	files := awkwardFiles()
	var written, read atomic.Int64
	options := defaults
	options.Progress = func(n int64) { written.Add(n) }
	pack := mustOpen(t, mustWrite(t, files, options))

	require.NoError(t, pack.Compare(t.Context(), files, ReadOptions{}))
	require.NoError(t, pack.Verify(t.Context(), ReadOptions{Progress: func(n int64) { read.Add(n) }}))
	assert.Equal(t, content.TotalSize(files), written.Load())
	assert.Equal(t, pack.DecodedSize(), read.Load())
	for _, e := range pack.Entries {
		assert.True(t, strings.HasPrefix(e.Path, e.Codec.String()), "%s is %s", e.Path, e.Codec)
		if original, isCopy := strings.CutSuffix(e.Path, " again"); isCopy {
			owner, _ := pack.Lookup(original)
			assert.Equal(t, owner.payload(), e.payload())
		}
	}
}

func TestOutputIgnoresJobsAndOrder(t *testing.T) {
	files := awkwardFiles()
	want := mustWrite(t, files, Options{Level: 6, MinGain: 5, Jobs: 1})
	slices.Reverse(files)
	assert.True(t, bytes.Equal(want, mustWrite(t, files, Options{Level: 6, MinGain: 5, Jobs: 7})))
}

func TestLevelZeroAndFullGainStoreEverything(t *testing.T) {
	files := awkwardFiles()
	stored := mustWrite(t, files, Options{Level: 0})
	assert.True(t, bytes.Equal(stored, mustWrite(t, files, Options{Level: 9, MinGain: 100})))
	pack := mustOpen(t, stored)
	assert.False(t, slices.ContainsFunc(pack.Entries, func(e Entry) bool { return e.Codec != Stored }))
	assert.NoError(t, pack.Compare(t.Context(), files, ReadOptions{}))
}

func TestGainRule(t *testing.T) {
	for _, c := range []struct{ size, gain, largest int64 }{{64, 5, 60}, {100, 5, 94}, {2000, 5, 1899}, {2000, 0, 1999}} {
		options, deflated := Options{MinGain: int(c.gain)}, c.largest-int64(zlibFraming)
		assert.Equal(t, Deflate, options.codecFor(c.size, deflated), c)
		assert.Equal(t, Stored, options.codecFor(c.size, deflated+1), c)
	}
}

func TestFilesWithEqualHashesKeepTheirOwnBytes(t *testing.T) {
	w := newWriter(newOutput(t), HeaderSize, defaults)
	w.owners = map[contentKey]*Entry{}
	var offsets []int64
	for _, text := range []string{"one", "two", "one"} {
		e := &Entry{Hash: 42, Size: 3, StoredSize: 3, Offset: w.body.offset}
		w.body.mark()
		w.body.append([]byte(text))
		require.NoError(t, w.share(e))
		offsets = append(offsets, e.Offset)
	}
	assert.Equal(t, []int64{80, 83, 80}, offsets)
}

const pythonReader = `
import hashlib, struct, sys, zlib
pack = open(sys.argv[1], "rb").read()
def decode(offset, size, codec):
    if codec == 0:
        return pack[offset:offset + size]
    stream = zlib.decompressobj()
    data = stream.decompress(pack[offset:offset + size])
    assert stream.eof and not stream.unused_data
    return data
offset, size, _, codec, count = struct.unpack_from("<QQQII", pack, 16)
catalog = decode(offset, size, codec)
for i in range(count):
    offset, size, _, codec = struct.unpack_from("<QQQI", catalog, 48 * i + 8)
    print(hashlib.sha256(decode(offset, size, codec)).hexdigest())
`

func TestZlibDecodesEveryLevel(t *testing.T) {
	testtool.Need(t, "python3")
	files := awkwardFiles()
	content.Sort(files)
	var want []string
	for _, f := range files {
		want = append(want, f.SHA256.String())
	}
	for _, level := range []int{1, 3, 6, 9} {
		path := testtool.WriteFile(t, t.TempDir(), "p.fores", string(mustWrite(t, files, Options{Level: level, MinGain: 5})))
		assert.Equal(t, want, strings.Fields(testtool.Run(t, "python3", "-c", pythonReader, path)), "level %d", level)
	}
}

func TestWriteNamesEveryProblem(t *testing.T) {
	files := []content.File{content.Bytes("a:b", nil), content.Bytes("x", nil), content.Bytes("x", nil), {Path: "huge", Size: MaxFileSize + 1}}
	_, err := Write(t.Context(), newOutput(t), files, Options{Level: 10})
	for _, problem := range []string{"level is 10", `"a:b": the path contains ':'`, `"x": two files`, `"huge": its size`} {
		assert.ErrorContains(t, err, problem)
	}
}

func TestWriteRefusesAFileThatChanged(t *testing.T) {
	dir := t.TempDir()
	testtool.WriteFile(t, dir, "a.txt", "before")
	files, err := content.List(dir)
	require.NoError(t, err)
	testtool.WriteFile(t, dir, "a.txt", "after")
	_, err = Write(t.Context(), newOutput(t), files, defaults)
	assert.ErrorContains(t, err, "a.txt: changed")
}

type fullDisk struct{ Output }

func (fullDisk) WriteAt([]byte, int64) (int, error) { return 0, syscall.ENOSPC }

func TestWriteStops(t *testing.T) {
	_, err := Write(t.Context(), fullDisk{newOutput(t)}, awkwardFiles(), defaults)
	assert.ErrorIs(t, err, syscall.ENOSPC)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = Write(ctx, newOutput(t), awkwardFiles(), Options{Level: 1, Jobs: 1, Progress: func(int64) { cancel() }})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestFileOver4GiB(t *testing.T) {
	testtool.Large(t)
	path := testtool.WriteFile(t, t.TempDir(), "huge", "start")
	require.NoError(t, os.Truncate(path, 5<<30))
	huge, err := content.Stat("huge", path)
	require.NoError(t, err)
	files, out := []content.File{huge, content.Bytes("last", prose(100))}, newOutput(t)
	for level := range 2 {
		header, err := Write(t.Context(), out, files, Options{Level: level})
		require.NoError(t, err)
		size, err := out.Seek(0, io.SeekEnd)
		require.NoError(t, err)
		pack, err := Open(out, size)
		require.NoError(t, err)
		assert.Equal(t, header, pack.Header)
		assert.NoError(t, pack.Compare(t.Context(), files, ReadOptions{}))
	}
}
