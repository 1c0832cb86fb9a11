package safefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fopack/fopack/internal/fault"
)

// Commit syncs Dir and puts it in the place of the destination. All files in Dir
// and Scratch must be closed.
func (s *Staging) Commit() error {
	// Scratch goes first, or the sync might write it to disk too.
	if err := RemoveAll(s.Scratch); err != nil {
		return err
	}
	// Someone may have saved a file there since Stage looked.
	kept, err := s.options.survey(s.name, s.dest)
	if err != nil {
		return err
	}
	if err := carryOver(s.dest, s.Dir, kept); err != nil {
		return err
	}
	if err := s.settle(); err != nil {
		return fmt.Errorf("cannot write %s: %w", s.name, err)
	}
	if s.Settled != nil {
		s.Settled()
	}
	if err := s.swap(); err != nil {
		return s.undoSwap(err)
	}
	return s.rescue(kept)
}

// undoSwap leaves a finished directory where the user can take it, if only another program's grip kept it out.
func (s *Staging) undoSwap(cause error) error {
	if !isBusy(cause) {
		return errors.Join(fmt.Errorf("cannot replace %s: %w", s.name, cause), s.clean())
	}
	err := s.putBack()
	if s.finished = s.Dir; exists(s.ready) {
		s.finished = s.ready
	}
	return errors.Join(err, fault.Unavailablef("cannot replace %s, since another program holds a file open: %w", s.name, cause).
		Hintf("the finished result lies in %s until the next run; close that program and move it into place", s.finished))
}

// rescue looks at the replaced directory once more, since a file may have been saved there just before the swap.
func (s *Staging) rescue(carried []string) error {
	old := s.ready
	if exists(s.previous) {
		old = s.previous
	}
	kept, err := s.options.survey(s.name, old)
	if err == nil {
		slices.Sort(carried)
		err = carryOver(old, s.dest, slices.DeleteFunc(kept, func(name string) bool {
			_, found := slices.BinarySearch(carried, name)
			return found
		}))
	}
	if err == nil {
		return nil
	}
	aside := s.dest + time.Now().Format(".replaced-20060102-150405.000")
	if Rename(old, aside) != nil {
		aside, s.finished = old, old
	}
	return fault.Unavailablef("%s: was written to while it was replaced, so what it held is kept in %s", s.name, aside).
		Hintf("the new content is in place; take your files out of that directory, and delete it")
}

// renameWhenFree outlasts a virus scanner that reads each new file, and a user who closes a window.
func renameWhenFree(from, to string) error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(250 * time.Millisecond) {
		if err := Rename(from, to); !isBusy(err) || time.Now().After(deadline) {
			return err
		}
	}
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
	files, dirs, err := s.setModes()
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

func syncEach(paths []string, sync func(string) error) error {
	var group errgroup.Group
	group.SetLimit(32) // concurrent syncs share one journal commit
	for _, path := range paths {
		group.Go(func() error { return sync(path) })
	}
	return group.Wait()
}

// putBack undoes a swap that stopped halfway.
func (s *Staging) putBack() error {
	if exists(s.previous) && exists(s.ready) {
		_ = os.Remove(s.dest) // a script may have made it again, empty
		if !exists(s.dest) {
			if err := Rename(s.previous, s.dest); err != nil {
				return fmt.Errorf("cannot put back the previous %s: %w", s.name, err)
			}
		}
	}
	return nil
}
