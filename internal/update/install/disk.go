package install

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
)

// Disk makes every change to an install. Reads do not go through it.
type Disk interface {
	// Open opens a file for reading and writing, and creates it if needed.
	Open(path string) (File, error)
	// Rename replaces to, durably.
	Rename(from, to string) error
	Remove(path string) error
	MkdirAll(dir string) error
	SyncDir(dir string) error
	FreeSpace(dir string) (int64, error)
}

// File is a file that a Disk has opened.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Sync() error
}

// System is the real Disk.
type System struct{}

// Open implements Disk.
func (System) Open(path string) (File, error) { return safefile.OpenToResume(path) }

// Rename implements Disk.
func (System) Rename(from, to string) error { return safefile.Rename(from, to) }

// Remove implements Disk.
func (System) Remove(path string) error { return os.Remove(path) }

// MkdirAll implements Disk.
func (System) MkdirAll(dir string) error { return os.MkdirAll(dir, 0o755) }

// SyncDir implements Disk.
func (System) SyncDir(dir string) error { return safefile.SyncDir(dir) }

// FreeSpace implements Disk.
func (System) FreeSpace(dir string) (int64, error) { return safefile.FreeSpace(dir) }

// Scratch is the real Disk without syncs, for copies that need not outlive a power cut.
type Scratch struct{ System }

// Open implements Disk.
func (Scratch) Open(path string) (File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	return unsynced{file}, err
}

// Rename implements Disk.
func (Scratch) Rename(from, to string) error { return os.Rename(from, to) }

// SyncDir implements Disk.
func (Scratch) SyncDir(string) error { return nil }

type unsynced struct{ File }

func (unsynced) Sync() error { return nil }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (in *Install) removeIfPresent(path string) error {
	if !exists(path) {
		return nil
	}
	return in.disk.Remove(path)
}

func (in *Install) needSpace(path string, size int64) error {
	free, err := in.disk.FreeSpace(path)
	if err == nil && free < size {
		return fault.Unavailablef("%s: needs %s more, and the disk has %s free", path, humanize.Bytes(uint64(size)), humanize.Bytes(uint64(free))).
			Hintf("make room and run again; what has been downloaded is kept")
	}
	return err
}
