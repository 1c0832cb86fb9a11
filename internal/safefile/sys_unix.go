//go:build unix

package safefile

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// RemoveAll removes path and everything under it. It follows no link.
func RemoveAll(path string) error { return os.RemoveAll(path) }

// SyncDir makes the names in dir durable.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = f.Sync()
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // some network file systems cannot sync a directory
	}
	return errors.Join(err, f.Close())
}

// syncFile avoids os.File.Sync, which on macOS also empties the drive's cache;
// the SyncDir that follows does that once for all files.
func syncFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(wrapPath(path, onDescriptor(f, unix.Fsync)), f.Close())
}

func checkWritable(dir string) error { return unix.Access(dir, unix.W_OK|unix.X_OK) }

// inheritOwner gives dir the group and the owner of another, as far as this user may.
func inheritOwner(dir string, from os.FileInfo) {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok && os.Chown(dir, int(stat.Uid), int(stat.Gid)) != nil {
		_ = os.Chown(dir, -1, int(stat.Gid))
	}
}

func rename(from, to string) error { return os.Rename(from, to) }

func freeSpace(path string) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return 0, err
	}
	return int64(stat.Bavail * uint64(stat.Bsize)), nil
}

func lockDir(dir string) (release func(), err error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if err := flock(f); err != nil {
		_ = f.Close()
		return nil, err
	}
	return func() {
		// Closing is not enough while a child between fork and exec shares the descriptor.
		_ = onDescriptor(f, func(fd int) error { return unix.Flock(fd, unix.LOCK_UN) })
		_ = f.Close()
	}, nil
}

// flock locks f and makes sure that it still has its name: the previous holder
// may have removed it after it was opened.
func flock(f *os.File) error {
	err := onDescriptor(f, func(fd int) error { return unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) })
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrLocked
	}
	if err != nil {
		return noLocks(err)
	}
	opened, err := f.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(f.Name()); err != nil || !os.SameFile(opened, named) {
		return ErrLocked
	}
	return nil
}

// claim marks a new temporary file as in use. It fails if another process took
// it for abandoned first.
func claim(f *os.File) bool { return !errors.Is(flock(f), ErrLocked) }

func removeAbandoned(path string) {
	f, err := os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	if claim(f) {
		_ = os.Remove(path)
	}
	_ = f.Close()
}

// closeAround runs a rename or removal of f and closes it, in the order that
// keeps the claim on its name the longest.
func closeAround(f *os.File, change func() error) error {
	err := change()
	return errors.Join(err, f.Close())
}

func onDescriptor(f *os.File, call func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var callErr error
	if err := conn.Control(func(fd uintptr) { callErr = call(int(fd)) }); err != nil {
		return err
	}
	return callErr
}

func isBusy(err error) bool { return errors.Is(err, syscall.EBUSY) }
