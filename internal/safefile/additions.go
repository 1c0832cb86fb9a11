package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
)

const additionsDir = ".fopack-adding"

// Additions are files that join a directory which keeps what it has. None is seen there before Commit.
type Additions struct {
	// Scratch is on the same file system, and is removed by Close.
	Scratch string

	dest, staged string
	existing     string // the nearest of dest and its parents that was there before
	names        []string
	lock         *Lock
}

// AddTo prepares additions to dest, which may be missing. It excludes other runs and cleans up after one that was killed. Defer Close.
func AddTo(dest string) (*Additions, error) {
	if info, err := os.Stat(dest); err == nil && !info.IsDir() {
		return nil, fault.Inputf("%s: found a file, expected a directory", dest)
	}
	resolved, err := resolve(dest)
	if err != nil {
		return nil, err
	}
	work := filepath.Join(resolved, additionsDir)
	a := &Additions{dest: resolved, existing: nearestExisting(resolved), staged: filepath.Join(work, "new"), Scratch: filepath.Join(work, "scratch")}
	if err := os.MkdirAll(resolved, dirMode); err != nil {
		return nil, err
	}
	if a.lock, err = LockDir(resolved); errors.Is(err, ErrLocked) {
		return nil, fault.Unavailablef("%s: %w", dest, err).Hintf("wait for the other fopack that is writing it")
	} else if err != nil {
		return nil, err
	}
	if err := errors.Join(RemoveAll(work), os.MkdirAll(a.Scratch, dirMode)); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Path returns where a slash-separated name lies in the destination.
func (a *Additions) Path(name string) string { return filepath.Join(a.dest, filepath.FromSlash(name)) }

// Has reports whether a name was added in this run.
func (a *Additions) Has(name string) bool {
	return exists(filepath.Join(a.staged, filepath.FromSlash(name)))
}

// Add makes one file. Commit replaces a file of that name, so the caller must know that it is fopack's own.
func (a *Additions) Add(name string, mode fs.FileMode, write func(*os.File) error) error {
	if err := CheckName(name, Host); err != nil {
		return fault.In(name, err)
	}
	if info, err := os.Lstat(a.Path(name)); err == nil && !info.Mode().IsRegular() {
		return fault.Inputf("%s: is in the way, and is no plain file", a.Path(name))
	}
	path := filepath.Join(a.staged, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	a.names = append(a.names, name)
	if err = write(file); err == nil {
		err = errors.Join(file.Chmod(mode), file.Sync())
	}
	return errors.Join(err, file.Close())
}

// AddBytes is Add for a plain file in memory.
func (a *Additions) AddBytes(name string, data []byte) error {
	return a.Add(name, 0o644, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

// Commit moves the files in, in the order in which they were added. A directory that is new arrives whole, with its first file.
// So a file that names others is added after them, and a run that is killed leaves none that points at nothing.
func (a *Additions) Commit() error {
	if len(a.names) == 0 {
		return nil
	}
	err := walk(a.staged, func(name string, entry fs.DirEntry) error {
		if !entry.IsDir() {
			return nil
		}
		dir := filepath.Join(a.staged, filepath.FromSlash(name))
		return errors.Join(os.Chmod(dir, dirMode), SyncDir(dir))
	})
	if err != nil {
		return err
	}
	var created []string
	for _, name := range a.names {
		if !a.Has(name) {
			continue // it came with its directory
		}
		moved, isNew := a.firstMissing(name)
		if err := Rename(filepath.Join(a.staged, filepath.FromSlash(moved)), a.Path(moved)); err != nil {
			for _, path := range slices.Backward(created) {
				_ = RemoveAll(path)
			}
			return err
		}
		if created = append(created, a.Path(moved)); !isNew {
			created = nil // the file that was replaced may name them
		}
	}
	return nil
}

// firstMissing returns the outermost part of a name that the destination lacks, or else the name.
func (a *Additions) firstMissing(name string) (string, bool) {
	parts := strings.Split(name, "/")
	for i := range parts {
		if start := strings.Join(parts[:i+1], "/"); !exists(a.Path(start)) {
			return start, true
		}
	}
	return name, false
}

// Close drops what was not committed, with the directories that were made for it.
func (a *Additions) Close() {
	_ = RemoveAll(filepath.Dir(a.staged))
	a.lock.Unlock()
	for dir := a.dest; dir != a.existing && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
}
