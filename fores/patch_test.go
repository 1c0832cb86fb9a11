package fores

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/dev/testtool"
)

type patchTree map[string]string

var patchTrees = []patchTree{
	{"a.txt": strings.Repeat("first ", 40), "b.txt": "stays", "gone.txt": "deleted, then back"},
	{"a.txt": strings.Repeat("second ", 40), "c.txt": "stays", "copy1": "twin", "copy2": "twin", "empty": ""},
	{"a.txt": strings.Repeat("first ", 40), "back.txt": "deleted, then back", "copy1": "twin", "x": "new", "y": strings.Repeat("y", 300)},
}

func (tree patchTree) pack(t testing.TB) *Pack {
	var files []content.File
	for path, text := range tree {
		files = append(files, content.Bytes(path, []byte(text)))
	}
	var out memoryFile
	header, err := Write(t.Context(), &out, files, Options{Level: 6, MinGain: DefaultMinGain})
	require.NoError(t, err)
	pack, err := Open(&out, header.Size())
	require.NoError(t, err)
	return pack
}

func patchTreeOf(t testing.TB, pack *Pack) patchTree {
	tree := patchTree{}
	for _, e := range pack.Entries {
		data, err := io.ReadAll(pack.Open(e))
		require.NoError(t, err)
		tree[e.Path] = string(data)
	}
	return tree
}

var errPowerCut = errors.New("power cut")

// A patchDisk takes only so many more bytes, if room is not negative.
type patchDisk struct {
	memoryFile
	room   int
	events []string
}

func diskWith(patch []byte) *patchDisk {
	return &patchDisk{memoryFile: memoryFile{slices.Clone(patch)}, room: -1}
}

func (d *patchDisk) Sync() error {
	d.events = append(d.events, "sync")
	return nil
}

func (d *patchDisk) WriteAt(p []byte, offset int64) (int, error) {
	d.events = append(d.events, "write")
	if d.room >= 0 && len(p) > d.room {
		n, _ := d.memoryFile.WriteAt(p[:d.room], offset)
		return n, errPowerCut
	}
	d.room -= len(p)
	return d.memoryFile.WriteAt(p, offset)
}

func (d *patchDisk) mount(t testing.TB, base *Pack) *Pair {
	pair, err := Mount(base, d, int64(len(d.data)))
	require.NoError(t, err)
	return pair
}

func (d *patchDisk) resume(t testing.TB, base, target *Pack, options PlanOptions) (*Plan, *Appender) {
	plan, err := d.mount(t, base).Plan(t.Context(), target.Entries, options)
	require.NoError(t, err)
	appender, err := plan.Resume(t.Context(), d, int64(len(d.data)))
	require.NoError(t, err)
	return plan, appender
}

func payloadsOf(pack *Pack, entries []Entry) io.Reader {
	var readers []io.Reader
	for _, e := range entries {
		readers = append(readers, pack.Payload(e))
	}
	return io.MultiReader(readers...)
}

// update commits target, and returns the paths of the payloads that it fetched.
func (d *patchDisk) update(t testing.TB, base, target *Pack) []string {
	plan, appender := d.resume(t, base, target, PlanOptions{})
	fetched := entryPaths(appender.Remaining)
	require.NoError(t, appender.Append(t.Context(), payloadsOf(target, appender.Remaining)))
	require.EqualValues(t, plan.Commit.CommittedSize, len(d.data))
	return fetched
}

func entryPaths(entries []Entry) (paths []string) {
	for _, e := range entries {
		paths = append(paths, e.Path)
	}
	return paths
}

// twoCommits returns a base, and its patch after each of two commits.
func twoCommits(t testing.TB) (base *Pack, one, two []byte) {
	base, disk := patchTrees[0].pack(t), diskWith(nil)
	require.Equal(t, []string{"a.txt", "copy1", "empty"}, disk.update(t, base, patchTrees[1].pack(t)))
	one = slices.Clone(disk.data)
	require.Equal(t, []string{"x", "y"}, disk.update(t, base, patchTrees[2].pack(t)))
	return base, one, disk.data
}

func TestPatchCommitsReadAsTheirTargets(t *testing.T) {
	base, one, two := twoCommits(t)
	require.Equal(t, one, two[:len(one)], "committed bytes never change")
	for i, patch := range [][]byte{nil, one, two} {
		pair := diskWith(patch).mount(t, base)
		require.Equal(t, patchTrees[i], patchTreeOf(t, pair.Pack))
		require.Equal(t, patchTrees[i].pack(t).Header.ContentHash, pair.Header.ContentHash)
		require.NoError(t, errors.Join(pair.Verify(t.Context(), ReadOptions{}), pair.VerifyPatch(t.Context(), ReadOptions{})))
	}
	alone, err := ReadPatch(bytes.NewReader(two), int64(len(two)))
	require.NoError(t, err)
	require.Equal(t, diskWith(two).mount(t, base).Entries, alone.Entries)
}

func TestPatchCutAtEveryByteReadsAndResumes(t *testing.T) {
	base, one, two := twoCommits(t)
	for step, want := range [][]byte{one, two} {
		target, from := patchTrees[step+1].pack(t), step*len(one)
		for size := from; size < len(want); size++ {
			disk := diskWith(want[:size])
			require.Equal(t, patchTrees[step], patchTreeOf(t, disk.mount(t, base).Pack))
			for _, path := range disk.update(t, base, target) {
				e, _ := disk.mount(t, base).Lookup(path)
				require.Greater(t, e.Offset+e.StoredSize, int64(size), "%s was there already", path)
			}
			require.Equal(t, want, disk.data, "cut at %d", size)
		}
	}
}

func TestPatchSyncsTheCatalogBeforeTheFooter(t *testing.T) {
	disk := diskWith(nil)
	disk.update(t, patchTree{}.pack(t), patchTree{"a": "one payload"}.pack(t))
	require.Equal(t, "write sync write write sync write sync", strings.Join(disk.events, " "))
}

func TestPatchFallsBack(t *testing.T) {
	base, one, two := twoCommits(t)
	flipped := func(at int) []byte {
		patch := slices.Clone(two)
		patch[at] ^= 1
		return patch
	}
	for name, c := range map[string]struct {
		patch []byte
		tree  int
	}{
		"header":                       {flipped(16), 0},
		"last catalog":                 {flipped(len(two) - footerSize - 9), 1},
		"last footer":                  {flipped(len(two) - 20), 1},
		"a footer across two windows":  {slices.Concat(one, bytes.Repeat([]byte(footerMagic), (64<<10-40)/4)), 1},
		"an old footer in a new place": {slices.Concat(two, one[patchHeaderSize:]), 2},
	} {
		require.Equal(t, patchTrees[c.tree], patchTreeOf(t, diskWith(c.patch).mount(t, base).Pack), name)
	}
	other, disk := patchTrees[1].pack(t), diskWith(two)
	require.False(t, disk.mount(t, other).Bound)
	disk.update(t, other, base)
	require.Equal(t, patchTrees[0], patchTreeOf(t, disk.mount(t, other).Pack))
}

func TestPatchReplacesADamagedPayload(t *testing.T) {
	base, one, _ := twoCommits(t)
	disk := diskWith(one)
	disk.data[patchHeaderSize+5] ^= 1
	require.ErrorContains(t, disk.mount(t, base).VerifyPatch(t.Context(), ReadOptions{}), "a.txt")
	require.Equal(t, []string{"a.txt"}, disk.update(t, base, patchTrees[1].pack(t)))
	require.Equal(t, patchTrees[1], patchTreeOf(t, disk.mount(t, base).Pack))
}

func TestPatchAppendFailuresCommitNothing(t *testing.T) {
	noise := testtool.Noise(0, deflate.ChunkSize+1)
	base, broken := patchTrees[0].pack(t), errors.New("connection lost")
	for _, text := range []string{"small", string(noise), strings.Repeat("large text ", deflate.ChunkSize/8)} {
		target := patchTree{"file": text}.pack(t)
		payload, err := io.ReadAll(target.Payload(target.Entries[0]))
		require.NoError(t, err)
		half, disk := payload[:len(payload)/2], diskWith(nil)
		try := func(source ...io.Reader) error {
			_, appender := disk.resume(t, base, target, PlanOptions{})
			return appender.Append(t.Context(), io.MultiReader(source...))
		}
		require.Error(t, try(bytes.NewReader(half)))
		require.ErrorContains(t, try(bytes.NewReader(half), bytes.NewReader(payload)), `"file"`)
		require.ErrorIs(t, try(bytes.NewReader(half), iotest.ErrReader(broken)), broken)
		disk.room = len(half)
		require.ErrorIs(t, try(bytes.NewReader(payload)), errPowerCut)
		require.Nil(t, disk.mount(t, base).Commit)
		disk.room = -1
		require.NoError(t, try(bytes.NewReader(payload)))
		require.True(t, patchTreeOf(t, disk.mount(t, base).Pack)["file"] == text)
	}
}

func TestPatchThatChangedSinceThePlanIsLeftAlone(t *testing.T) {
	base, one, two := twoCommits(t)
	plan, err := diskWith(one).mount(t, base).Plan(t.Context(), base.Entries, PlanOptions{})
	require.NoError(t, err)
	for _, patch := range [][]byte{two, nil, slices.Concat(one[:len(one)-1], []byte("?"))} {
		disk := diskWith(patch)
		_, err = plan.Resume(t.Context(), disk, int64(len(patch)))
		require.ErrorIs(t, err, errPatchChanged)
		require.Equal(t, patch, disk.data)
	}
}

func TestPatchOfEndlessFalseCommitsIsRefused(t *testing.T) {
	base := patchTrees[0].pack(t)
	patch := patchHeaderFor(base)
	for range 100 {
		at := uint64(len(patch))
		patch = append(patch, seal(footerMagic, Commit{
			BasePackHash: base.Header.PackHash, IndexOffset: patchHeaderSize, IndexStoredSize: at - patchHeaderSize,
			IndexDecodedSize: MaxCatalogSize, CommittedSize: at + footerSize,
		})...)
	}
	_, err := Mount(base, bytes.NewReader(patch), int64(len(patch)))
	require.ErrorContains(t, err, "too many damaged commits")
}

func FuzzPatch(f *testing.F) {
	base, one, two := twoCommits(f)
	target := patchTrees[2].pack(f)
	f.Add(one)
	f.Add(two[:len(two)-1])
	f.Fuzz(func(t *testing.T, patch []byte) {
		// A fuzzer cannot guess a checksum, so a footer at the end gets the right one.
		disk := diskWith(patch)
		if end := len(patch); end >= patchHeaderSize+footerSize {
			var c Commit
			if _, err := binary.Decode(patch[end-footerSize+8:], binary.LittleEndian, &c); err == nil {
				c.IndexHash = hashOf(patch[min(c.IndexOffset, uint64(end-footerSize)) : end-footerSize])
				copy(disk.data[end-footerSize:], seal(footerMagic, c))
			}
		}
		if _, err := Mount(base, disk, int64(len(patch))); err != nil {
			return
		}
		disk.update(t, base, target)
		require.Equal(t, patchTrees[2], patchTreeOf(t, disk.mount(t, base).Pack))
	})
}
