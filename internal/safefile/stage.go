package safefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// Staging is the next content of a destination directory.
type Staging struct {
	// Dir becomes the destination on Commit.
	Dir string
	// Scratch is on the same file system, and is removed by Commit and Close.
	Scratch string
	// Settled, if set, is called by Commit when Dir is in its last state, and nobody else can see it yet.
	Settled func()

	name     string // the destination as the user gave it
	dest     string
	work     string // the locked neighbour of dest that holds all of these
	ready    string // Dir once it is synced; after an exchange, the old destination
	previous string // the old destination between two renames
	existing string // the nearest parent that was there before
	options  StageOptions
	lock     *Lock
	finished string // a directory in work that Close leaves to the user

	exchange func(a, b string) error
	rename   func(from, to string) error
}

// Stage prepares to replace the directory dest, which may be missing or a link.
// It excludes other runs and cleans up after one that was killed. Defer Close.
func Stage(dest string, options StageOptions) (*Staging, error) {
	resolved, err := resolve(dest)
	if err != nil {
		return nil, err
	}
	if err := checkMovable(dest, resolved); err != nil {
		return nil, err
	}
	work := sibling(resolved, "work")
	s := &Staging{
		Dir: filepath.Join(work, "new"), Scratch: filepath.Join(work, "scratch"),
		ready: filepath.Join(work, "ready"), previous: filepath.Join(work, "previous"),
		name: dest, dest: resolved, work: work, existing: nearestExisting(filepath.Dir(resolved)),
		options: options, exchange: exchange, rename: renameWhenFree,
	}
	if err := s.lockWork(); err != nil {
		return nil, err
	}
	if err := s.prepare(); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Staging) lockWork() error {
	err := os.MkdirAll(filepath.Dir(s.work), dirMode)
	if err == nil {
		err = os.Mkdir(s.work, 0o700)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot write beside %s: %w", s.name, err)
	}
	if info, err := os.Lstat(s.work); err == nil && !info.IsDir() {
		return fault.Inputf("%s: found a file or link, expected fopack's staging directory", s.work)
	}
	s.lock, err = LockDir(s.work)
	// The directory is gone if its holder finished just now.
	if errors.Is(err, ErrLocked) || errors.Is(err, fs.ErrNotExist) {
		return fault.Unavailablef("%s: %w", s.name, ErrLocked).
			Hintf("wait for the other fopack that is writing it, or name another directory")
	}
	return err
}

func (s *Staging) prepare() error {
	if err := s.clean(); err != nil {
		return err
	}
	if _, err := s.options.survey(s.name, s.dest); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(s.Dir, dirMode), os.MkdirAll(s.Scratch, dirMode))
}

// clean removes all that cannot be resumed.
func (s *Staging) clean() error {
	if err := s.putBack(); err != nil || s.finished != "" {
		return err
	}
	err := errors.Join(RemoveAll(s.previous), RemoveAll(s.ready), RemoveAll(s.Scratch))
	if !s.options.Resume {
		err = errors.Join(err, RemoveAll(s.Dir))
	}
	return err
}

// Path returns where the slash-separated name lies in Dir, or why it cannot.
func (s *Staging) Path(name string) (string, error) {
	if err := CheckName(name, Host); err != nil {
		return "", err
	}
	return filepath.Join(s.Dir, filepath.FromSlash(name)), nil
}

// Create makes a new file in Dir, with its parents. It is safe for concurrent use.
func (s *Staging) Create(name string, mode fs.FileMode) (*Writer, error) {
	path, err := s.Path(name)
	if err != nil {
		return nil, err
	}
	f, err := createWithParents(path, mode)
	if err != nil {
		return nil, err
	}
	return &Writer{File: f, writeback: startWriteback(f)}, nil
}

// Continue is Create for a file that an earlier run may have begun. It leaves the
// bytes that are there, and the offset at 0.
func (s *Staging) Continue(name string, mode fs.FileMode) (*Writer, error) {
	w, err := s.Create(name, mode)
	if !errors.Is(err, fs.ErrExist) {
		return w, err
	}
	f, err := os.OpenFile(filepath.Join(s.Dir, name), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	_ = f.Chmod(mode) // see createExact
	return &Writer{File: f, writeback: startWriteback(f)}, nil
}

// Add copies file into Dir, under its path and with its mode. It is safe for concurrent use.
func (s *Staging) Add(ctx context.Context, file content.File) error {
	w, err := s.Create(file.Path, file.Mode())
	if err != nil {
		return err
	}
	return errors.Join(Copy(ctx, w.File, file), w.Close())
}

// Prune removes from Dir every file that keep rejects, and directories left empty.
// A resumed run uses it to drop what the earlier one no longer needs.
func (s *Staging) Prune(keep func(name string) bool) error {
	var dirs []string
	err := walk(s.Dir, func(name string, entry fs.DirEntry) error {
		path := filepath.Join(s.Dir, name)
		if entry.IsDir() {
			dirs = append(dirs, path)
		} else if !entry.Type().IsRegular() || !keep(name) {
			return os.Remove(path)
		}
		return nil
	})
	for i := len(dirs) - 1; i >= 0; i-- {
		_ = os.Remove(dirs[i]) // fails unless empty
	}
	return err
}

// Close removes what is left of the staging, including the replaced directory,
// and releases the lock. Further calls do nothing.
func (s *Staging) Close() error {
	if s.lock == nil {
		return nil
	}
	err := s.clean()
	// These go only if they are empty.
	_ = os.Remove(s.Dir)
	for dir := s.work; dir != s.existing && os.Remove(dir) == nil; {
		dir = filepath.Dir(dir)
	}
	s.lock.Unlock()
	s.lock = nil
	return err
}
