//go:build unix

package content

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func pathsOf(files []File) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}

func TestListSortsByBytesAndFollowsLinksThatStayInside(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a/b.txt", "a.txt", "a-b.txt", "B.txt"} {
		testtool.WriteFile(t, dir, name, name)
	}
	require.NoError(t, os.Symlink("a", filepath.Join(dir, "dir")))
	require.NoError(t, os.Symlink("a.txt", filepath.Join(dir, "file")))
	files, err := List(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"B.txt", "a-b.txt", "a.txt", "a/b.txt", "dir/b.txt", "file"}, pathsOf(files))
	data, err := files[5].ReadAll()
	require.NoError(t, err)
	assert.Equal(t, "a.txt", string(data))
}

func TestListNamesEveryEntryThatCannotShip(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Dir(filepath.Dir(testtool.WriteFile(t, root, "pack/sub/good", "")))
	private := testtool.WriteFile(t, root, "private", "")
	for link, target := range map[string]string{"out": private, "dangling": "none", "sub/loop": "..", "self": "self"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
	files, err := List(dir)
	assert.Equal(t, []string{"sub/good"}, pathsOf(files))
	for _, want := range []string{"out: links to", "dangling: the link leads nowhere", "loop: the link makes a loop", "self: the link leads nowhere", "pipe: is a FIFO"} {
		assert.ErrorContains(t, err, want)
	}
}

func TestAFileThatChangedAfterListingCannotBeRead(t *testing.T) {
	for _, after := range []string{"same", "longer", "sh"} {
		path := testtool.WriteFile(t, t.TempDir(), "f", "four")
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		file, err := Stat("f", path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(after), 0o644))
		_, err = file.ReadAll()
		assert.ErrorContains(t, err, "changed while fopack was working")
		var neighbours Neighbours
		assert.ErrorContains(t, neighbours.ReadAt(&file, make([]byte, 2), 0), "changed while fopack was working")
		neighbours.Close()
	}
}

func TestNeighboursReadFilesOfAnyPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	files := []File{Bytes("memory", []byte("memory"))}
	for _, name := range []string{"a/same", "a/other", "b/same", "same"} {
		testtool.WriteFile(t, ".", name, name)
		file, err := Stat(name, name)
		require.NoError(t, err)
		files = append(files, file)
	}
	var neighbours Neighbours
	defer neighbours.Close()
	for _, file := range files {
		rest := make([]byte, file.Size-1)
		require.NoError(t, neighbours.ReadAt(&file, rest, 1))
		assert.Equal(t, file.Path[1:], string(rest))
	}
	require.NoError(t, os.Remove("same"))
	assert.ErrorIs(t, neighbours.ReadAt(&files[4], nil, 0), os.ErrNotExist)
	require.NoError(t, syscall.Mkfifo("same", 0o644))
	assert.ErrorContains(t, neighbours.ReadAt(&files[4], nil, 0), "changed while fopack was working")
}

func TestADigestingWriterSeesSmallAndLargePiecesInOrder(t *testing.T) {
	var out bytes.Buffer
	w := Digesting(&out)
	for i, size := range []int{1, 1 << 20, 0, 3, 1 << 20} {
		_, err := w.Write(bytes.Repeat([]byte{byte(i)}, size))
		require.NoError(t, err)
	}
	assert.Equal(t, 2<<20+4, out.Len())
	assert.Equal(t, Bytes("", out.Bytes()).SHA256, w.Digest())
}
