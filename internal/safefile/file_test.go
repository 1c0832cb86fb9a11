package safefile

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestFileAppearsOnlyOnCommit(t *testing.T) {
	dir := tempDir(t)
	testtool.WriteTree(t, dir, tree{"out": "old"})
	for _, commit := range []bool{false, true} {
		f, err := Create(filepath.Join(dir, "out"), 0o644)
		require.NoError(t, err)
		_, err = f.WriteString("new")
		require.NoError(t, err)
		want := tree{"out": "old"}
		if commit {
			require.NoError(t, f.Commit())
			want = tree{"out": "new"}
		}
		f.Discard()
		assert.Equal(t, want, testtool.ReadTree(t, dir))
	}
}

func TestTwoWritersOfOneFileDoNotMix(t *testing.T) {
	dir := tempDir(t)
	first, err := Create(filepath.Join(dir, "out"), 0o644)
	require.NoError(t, err)
	defer first.Discard()
	_, err = first.WriteString("first")
	require.NoError(t, err)
	require.NoError(t, WriteFile(filepath.Join(dir, "out"), []byte("the second"), 0o644))
	require.NoError(t, first.Commit())
	assert.Equal(t, tree{"out": "first"}, testtool.ReadTree(t, dir))
}

func TestNextWriteRemovesAbandonedFile(t *testing.T) {
	dir := tempDir(t)
	f, err := Create(filepath.Join(dir, "out"), 0o644)
	require.NoError(t, err)
	require.NoError(t, f.Close()) // all that the end of a process does
	require.Len(t, namesIn(t, dir), 1)
	require.NoError(t, WriteFile(filepath.Join(dir, "out"), []byte("new"), 0o644))
	assert.Equal(t, tree{"out": "new"}, testtool.ReadTree(t, dir))
}

func TestCreateRefusesDirectory(t *testing.T) {
	_, err := Create(tempDir(t), 0o644)
	assert.ErrorContains(t, err, "not a regular file")
}

func TestWriteNewKeepsExistingFile(t *testing.T) {
	dir := tempDir(t)
	key := filepath.Join(dir, "keys", "a.key")
	require.NoError(t, WriteNew(key, []byte("first"), 0o600))
	require.ErrorIs(t, WriteNew(key, []byte("second"), 0o600), fs.ErrExist)
	assert.Equal(t, tree{"keys/a.key": "first"}, testtool.ReadTree(t, dir))
}

func TestCopyIsIndependentOfSource(t *testing.T) {
	dir := tempDir(t)
	data := strings.Repeat("0123456789", 300_000)
	testtool.WriteTree(t, dir, tree{"source": data})
	f, err := Create(filepath.Join(dir, "copy"), 0o644)
	require.NoError(t, err)
	defer f.Discard()

	source, err := content.Stat("source", filepath.Join(dir, "source"))
	require.NoError(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, Copy(cancelled, f.File, source), context.Canceled)

	require.NoError(t, Copy(t.Context(), f.File, source))
	require.NoError(t, f.Commit())
	require.NoError(t, os.Truncate(filepath.Join(dir, "source"), 0))
	require.ErrorContains(t, Copy(t.Context(), f.File, source), "changed")
	assert.Equal(t, tree{"source": "", "copy": data}, testtool.ReadTree(t, dir))
}

func TestLockDirExcludesUntilUnlocked(t *testing.T) {
	dir := tempDir(t)
	lock, err := LockDir(dir)
	require.NoError(t, err)
	_, err = LockDir(dir + "/.")
	require.ErrorIs(t, err, ErrLocked)
	assert.Empty(t, namesIn(t, dir))
	lock.Unlock()
	lock.Unlock()

	lock, err = LockDir(dir)
	require.NoError(t, err)
	lock.Unlock()
	_, err = LockDir(filepath.Join(dir, "missing"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestFreeSpaceOfPathThatDoesNotExistYet(t *testing.T) {
	free, err := FreeSpace(filepath.Join(tempDir(t), "a", "b"))
	require.NoError(t, err)
	assert.Greater(t, free, int64(1<<20))
}
