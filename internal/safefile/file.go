// Package safefile writes files and directories whole or not at all.
//
// A result is made beside its destination, synced, and renamed into place. What
// a killed process leaves behind is removed by the next one that writes to the
// same destination. Modes are exact, whatever the umask.
package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/fault"
)

// File is a temporary file that replaces its destination on Commit.
type File struct {
	*os.File
	dest      string
	writeback *writeback
	finished  bool
}

// Create stages a replacement for path, making its directory if needed. If path
// is a symbolic link, the file that it points to is replaced. Defer Discard.
func Create(path string, mode fs.FileMode) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fault.Inputf("%s: cannot be replaced, because it is not a regular file", path)
	}
	dest, err := resolve(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(dest), dirMode); err != nil {
		return nil, err
	}
	f, err := createBeside(dest, mode)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return &File{File: f, dest: dest, writeback: startWriteback(f)}, nil
}

// createBeside takes the first temporary name that no live process is writing.
// The names are predictable so that a later run finds an abandoned one.
func createBeside(dest string, mode fs.FileMode) (*os.File, error) {
	for slot := 0; ; slot++ {
		name := sibling(dest, fmt.Sprintf("%d.tmp", slot))
		removeAbandoned(name)
		f, err := createExact(name, mode)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if claim(f) {
			return f, nil
		}
		_ = f.Close()
	}
}

// Commit syncs the file, moves it into place and closes it.
func (f *File) Commit() error {
	f.writeback.stop()
	if err := f.Sync(); err != nil {
		f.Discard()
		return fmt.Errorf("cannot write %s: %w", f.dest, err)
	}
	f.finished = true
	err := closeAround(f.File, func() error { return Rename(f.Name(), f.dest) })
	if err != nil {
		removeAbandoned(f.Name())
	}
	return err
}

// Discard drops the file. It does nothing after Commit.
func (f *File) Discard() {
	if f.finished {
		return
	}
	f.finished = true
	f.writeback.stop()
	_ = closeAround(f.File, func() error { return os.Remove(f.Name()) })
}

// WriteFile replaces path with data.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	f, err := Create(path, mode)
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := f.Write(data); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return f.Commit()
}

// WriteInPlace is for a file in a staging directory, which becomes safe with that directory.
func WriteInPlace(path string, write func(*os.File) error) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(out), out.Close())
}

// WriteNew writes a file that must never be overwritten, such as a key. The error
// matches fs.ErrExist if anything has that name.
func WriteNew(path string, data []byte, mode fs.FileMode) error {
	f, err := createWithParents(path, mode)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path)
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// Rename moves from over to, and returns once the move would survive a power cut.
func Rename(from, to string) error {
	if err := rename(from, to); err != nil {
		return err
	}
	if dir := filepath.Dir(from); dir != filepath.Dir(to) {
		if err := SyncDir(dir); err != nil {
			return err
		}
	}
	return SyncDir(filepath.Dir(to))
}

const dirMode = 0o755

func createWithParents(path string, mode fs.FileMode) (*os.File, error) {
	f, err := createExact(path, mode)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return nil, err
	}
	return createExact(path, mode)
}

func createExact(path string, mode fs.FileMode) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	// Only a file system without modes, such as FAT or a share, refuses this to the owner.
	_ = f.Chmod(mode)
	return f, nil
}
