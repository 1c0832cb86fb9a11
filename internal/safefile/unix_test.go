//go:build unix

package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
)

func modeOf(t *testing.T, path ...string) fs.FileMode {
	info, err := os.Stat(filepath.Join(path...))
	require.NoError(t, err)
	return info.Mode().Perm()
}

func TestModesIgnoreUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dir := t.TempDir()
	dest := filepath.Join(dir, "out")
	s := stageTree(t, dest, newTree)
	program := content.Bytes("sub/a", nil)
	program.Executable = true
	require.NoError(t, s.Add(t.Context(), program))
	require.NoError(t, s.Commit())
	require.NoError(t, s.Close())
	require.NoError(t, WriteFile(filepath.Join(dir, "single"), nil, 0o644))
	for name, want := range map[string]fs.FileMode{"out": 0o755, "out/sub": 0o755, "out/sub/a": 0o755, "out/list": 0o644, "single": 0o644} {
		assert.Equal(t, want, modeOf(t, dir, name), name)
	}

	require.NoError(t, os.Chmod(dest, 0o700))
	commitTree(t, dest, oldTree)
	assert.Equal(t, fs.FileMode(0o700), modeOf(t, dest), "a private destination stays private")
}

func TestDestinationLinkIsFollowed(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	require.NoError(t, os.Symlink("disk/real", link))
	for _, files := range []tree{oldTree, newTree} { // dangling at first
		commitTree(t, link, files)
		assert.Equal(t, files, testtool.ReadTree(t, filepath.Join(dir, "disk", "real")))
	}
	target, err := os.Readlink(link)
	require.NoError(t, err)
	assert.Equal(t, "disk/real", target)

	require.NoError(t, os.Symlink("missing/../loop", filepath.Join(dir, "loop")))
	assert.ErrorContains(t, CheckDestination(filepath.Join(dir, "loop"), StageOptions{}), "too many links")
}

func TestLinkUnderRecordedNameIsNotOurs(t *testing.T) {
	dest := t.TempDir()
	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(dest, "list")))
	assert.ErrorContains(t, CheckDestination(dest, StageOptions{Recorded: bothTrees}), `"list"`)
}

func TestSpecialFileIsNotReplaced(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, syscall.Mkfifo(fifo, 0o644))
	assert.ErrorContains(t, WriteFile(fifo, nil, 0o644), "not a regular file")
}

func TestReadOnlyParentIsRefused(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can write anywhere")
	}
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o555))
	assert.ErrorIs(t, CheckDestination(filepath.Join(dir, "dist", "release"), StageOptions{}), fs.ErrPermission)
}

func TestReadOnlyDestinationIsRefusedBeforeAnyWork(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can write anywhere")
	}
	dest := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dest, "sub"), 0o755))
	for _, dir := range []string{dest, filepath.Join(dest, "sub")} {
		require.NoError(t, os.Chmod(dir, 0o555))
		require.ErrorIs(t, CheckDestination(dest, StageOptions{}), fs.ErrPermission)
		_, err := Stage(dest, StageOptions{})
		require.ErrorIs(t, err, fs.ErrPermission)
		require.NoError(t, os.Chmod(dir, 0o755))
	}
}

func TestDestinationKeepsItsOwner(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can give a directory away")
	}
	dest := t.TempDir()
	require.NoError(t, os.Chown(dest, 1234, 5678))
	commitTree(t, dest, newTree)
	var stat syscall.Stat_t
	require.NoError(t, syscall.Stat(dest, &stat))
	assert.Equal(t, []uint32{1234, 5678}, []uint32{stat.Uid, stat.Gid})
}

func TestMountPointIsRefused(t *testing.T) {
	err := CheckDestination("/", StageOptions{})
	require.ErrorContains(t, err, "mount point")
	assert.Contains(t, fault.HintOf(err), "such as /new")
}

func TestLockDirExcludesPlainFlock(t *testing.T) {
	dir := t.TempDir()
	f, err := os.Open(dir)
	require.NoError(t, err)
	require.NoError(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
	_, err = LockDir(dir)
	require.ErrorIs(t, err, ErrLocked)
	require.NoError(t, f.Close())
}

func TestAnInstalledDirectoryKeepsItsPermissionsAndEmptyDirectories(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	dest := filepath.Join(t.TempDir(), "out")
	install := func(names ...string) {
		s, err := Stage(dest, StageOptions{Installed: true, Recorded: func(string) ([]string, error) { return names, nil }})
		require.NoError(t, err)
		for _, name := range names {
			require.NoError(t, s.Add(t.Context(), content.Bytes(name, nil)))
		}
		require.NoError(t, errors.Join(s.Commit(), s.Close()))
	}
	install("server/a", "client/a")
	require.NoError(t, errors.Join(os.Chmod(dest+"/server", 0o700), os.Chmod(dest+"/server/a", 0o600), os.MkdirAll(dest+"/server/Save/old", 0o700)))
	install("server/a", "client/a", "server/new/b")
	for name, want := range map[string]fs.FileMode{
		".": 0o750, "client/a": 0o640, "server": 0o700, "server/a": 0o600, "server/new": 0o700, "server/new/b": 0o600, "server/Save/old": 0o700,
	} {
		assert.Equal(t, want, modeOf(t, dest, name), name)
	}
}

func TestNewFilesOfAnInstalledDirectoryAreItsOwners(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	dest := filepath.Join(t.TempDir(), "out")
	server := filepath.Join(dest, "server")
	require.NoError(t, errors.Join(os.MkdirAll(server, 0o755), os.Chown(server, 1234, 5678), os.Chmod(server, 0o750|fs.ModeSetgid)))
	s, err := Stage(dest, StageOptions{Installed: true})
	require.NoError(t, err)
	require.NoError(t, s.Add(t.Context(), content.Bytes("server/new/pack", nil)))
	require.NoError(t, errors.Join(s.Commit(), s.Close()))
	for _, name := range []string{".", "new", "new/pack"} {
		info, err := os.Stat(filepath.Join(server, name))
		require.NoError(t, err)
		stat := info.Sys().(*syscall.Stat_t)
		assert.Equal(t, [2]uint32{1234, 5678}, [2]uint32{stat.Uid, stat.Gid}, name)
		assert.Equal(t, info.IsDir(), info.Mode()&fs.ModeSetgid != 0, name)
	}
}

func TestAFinishedDirectoryOutlivesABusyDestination(t *testing.T) {
	dest := filepath.Join(t.TempDir(), "out")
	commitTree(t, dest, oldTree)
	s := stageTree(t, dest, newTree)
	s.rename = func(string, string) error { return syscall.EBUSY }
	assert.Contains(t, fault.HintOf(s.Commit()), s.Dir)
	require.NoError(t, s.Close())
	assert.Equal(t, newTree, testtool.ReadTree(t, s.Dir))
	assert.Equal(t, oldTree, testtool.ReadTree(t, dest))
}
