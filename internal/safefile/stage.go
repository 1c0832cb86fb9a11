package safefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// StageOptions says what Stage may replace and keep.
type StageOptions struct {
	// Force replaces a destination that holds changed files, or files that are not recorded.
	Force    bool
	Recorded Recorded
	// Resume keeps the files in Dir when a run ends without Commit, and hands them
	// to the next run with Resume. They may be incomplete: check them.
	Resume bool
}

// Staging is the next content of a destination directory.
type Staging struct {
	// Dir becomes the destination on Commit.
	Dir string
	// Scratch is on the same file system, and is removed by Commit and Close.
	Scratch string

	name     string // the destination as the user gave it
	dest     string
	work     string // the locked neighbour of dest that holds all of these
	ready    string // Dir once it is synced; after an exchange, the old destination
	previous string // the old destination between two renames
	existing string // the nearest parent that was there before
	options  StageOptions
	lock     *Lock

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
		options: options, exchange: exchange, rename: Rename,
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
	if err := checkContents(s.name, s.dest, s.options.Recorded); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(s.Dir, dirMode), os.MkdirAll(s.Scratch, dirMode))
}

// clean undoes a swap that stopped halfway, and removes all that cannot be resumed.
func (s *Staging) clean() error {
	if exists(s.previous) && exists(s.ready) {
		_ = os.Remove(s.dest) // a script may have made it again, empty
		if !exists(s.dest) {
			if err := Rename(s.previous, s.dest); err != nil {
				return fmt.Errorf("cannot put back the previous %s: %w", s.name, err)
			}
		}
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

// Commit syncs Dir and puts it in the place of the destination. All files in Dir
// and Scratch must be closed.
func (s *Staging) Commit() error {
	// Scratch goes first, or the sync might write it to disk too.
	if err := RemoveAll(s.Scratch); err != nil {
		return err
	}
	if err := s.settle(); err != nil {
		return fmt.Errorf("cannot write %s: %w", s.name, err)
	}
	// Someone may have saved a file there since Stage looked.
	if err := checkContents(s.name, s.dest, s.options.Recorded); err != nil {
		return err
	}
	if err := s.swap(); err != nil {
		return errors.Join(fmt.Errorf("cannot replace %s: %w", s.name, err), s.clean())
	}
	return nil
}

func (s *Staging) swap() error {
	if !exists(s.dest) {
		return s.rename(s.Dir, s.dest)
	}
	if err := s.rename(s.Dir, s.ready); err != nil {
		return err
	}
	if s.exchange(s.ready, s.dest) == nil {
		return SyncDir(filepath.Dir(s.dest))
	}
	if err := s.rename(s.dest, s.previous); err != nil {
		return err
	}
	return s.rename(s.ready, s.dest)
}

// settle gives the directories of Dir their modes and makes all of it durable.
func (s *Staging) settle() error {
	// A destination that its owner closed to others stays closed, and stays that owner's.
	rootMode := fs.FileMode(dirMode)
	if info, err := os.Stat(s.dest); err == nil {
		rootMode = info.Mode().Perm()
		inheritOwner(s.Dir, info)
	}
	setDirMode(s.Dir, rootMode)
	files, dirs := []string{}, []string{s.Dir}
	err := walk(s.Dir, func(name string, entry fs.DirEntry) error {
		path := filepath.Join(s.Dir, name)
		if entry.IsDir() {
			setDirMode(path, dirMode)
			dirs = append(dirs, path)
		} else {
			files = append(files, path)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// One sync of the file system also waits for other programs' data, so it pays
	// only in place of very many small ones.
	const manyFiles = 500
	if len(files) > manyFiles {
		if err := syncFileSystem(s.Dir); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return errors.Join(syncEach(files, syncFile), syncEach(dirs, SyncDir))
}

func setDirMode(dir string, mode fs.FileMode) {
	if info, err := os.Stat(dir); err == nil && info.Mode().Perm() != mode {
		_ = os.Chmod(dir, mode|info.Mode()&fs.ModeSetgid) // see createExact
	}
}

func syncEach(paths []string, sync func(string) error) error {
	var group errgroup.Group
	group.SetLimit(32) // concurrent syncs share one journal commit
	for _, path := range paths {
		group.Go(func() error { return sync(path) })
	}
	return group.Wait()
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
