// Package shareddir keeps a directory as the engine's package.py does, which is called once for each part:
// one package, or one include. A part is laid out aside and then moved in, and leaves the others alone.
package shareddir

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

const startOver = "empty the output directory, and make every part again"

// Part is what one call adds to the directory.
type Part struct {
	ID        PartID
	Output    string
	Archives  []string // its own archives and installers, by name
	WritesDir bool     // it ships the directory ID.Dir
	Report    progress.Reporter
}

// Dir is the directory that parts share, held by one of them.
type Dir struct {
	Part
	Aside *safefile.Staging // where the part is laid out; never committed

	ledger   *ledger
	modes    *modeManifest
	outdated []string // the files of earlier runs that this one replaces or removes, sorted

	mu      sync.Mutex
	pending []*safefile.File
}

// Open waits for the directory, and refuses a part that would replace a different one.
func Open(ctx context.Context, p Part) (_ *Dir, err error) {
	s := &Dir{Part: p}
	if s.Aside, err = stageInTurn(ctx, s.path("fopack-part")); err != nil {
		return nil, err
	}
	if s.ledger, err = readLedger(p.Output); err == nil {
		s.outdated = s.ledger.withdraw(p.ID)
		// Records of files that are about to go are not checked: someone may have deleted them already.
		s.modes, err = readModes(p.Output, func(name string) bool {
			return s.isOutdated(name) || p.ID.owns(name) && s.ledger.writers[name] == nil
		})
		err = errors.Join(err, s.checkOtherParts())
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// stageInTurn waits for other parts, because a parallel make runs several at once.
func stageInTurn(ctx context.Context, dest string) (*safefile.Staging, error) {
	for {
		staging, err := safefile.Stage(dest, safefile.StageOptions{})
		if !errors.Is(err, safefile.ErrLocked) {
			return staging, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *Dir) path(name string) string {
	return filepath.Join(s.Output, filepath.FromSlash(name))
}

func (s *Dir) exists(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}

func (s *Dir) isOutdated(name string) bool {
	_, found := slices.BinarySearch(s.outdated, name)
	return found
}

// checkOtherParts refuses to replace the directory or an archive of a different part.
func (s *Dir) checkOtherParts() error {
	for _, name := range slices.Sorted(maps.Keys(s.ledger.writers)) {
		earlier := s.ledger.writers[name][0]
		replaced := slices.Contains(s.Archives, name) || s.WritesDir && s.ID.owns(name)
		if !replaced || earlier.isKinOf(s.ID) {
			continue
		}
		if s.ID.isInclude() {
			return fault.Inputf("outputs clash: an include replaces %s whole, and another part wrote %s", s.path(s.ID.Dir), s.path(name)).
				Hintf("give the include a -target of its own")
		}
		return fault.Inputf("outputs clash: %s was written for %s, and this part is for %s", s.path(name), earlier.Machine, s.ID.Machine).
			Hintf("give each arch and postfix its own -output, or delete the earlier part")
	}
	return nil
}

// replace returns a file that takes the place of diskPath when the part is committed.
func (s *Dir) replace(diskPath string) (*safefile.File, error) {
	file, err := safefile.Create(diskPath, 0o644)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pending = append(s.pending, file)
	}
	return file, err
}

// Close drops what was not committed.
func (s *Dir) Close() error {
	for _, file := range s.pending {
		file.Discard()
	}
	return s.Aside.Close()
}

// Commit checks that nothing of anyone else's is in the way, and only then moves the part's files in.
func (s *Dir) Commit(ctx context.Context, written []manifests.File) error {
	var inOwnDir, beside []string
	problems := []error{ctx.Err()}
	for _, file := range written {
		if s.ID.owns(file.Path) {
			inOwnDir = append(inOwnDir, file.Path)
		} else {
			beside, problems = append(beside, file.Path), append(problems, s.checkReplaceable(file))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if err := s.moveAllIn(inOwnDir, beside); err != nil {
		return err
	}
	s.removeOutdated(slices.Concat(inOwnDir, beside))
	return s.record(written)
}

func (s *Dir) moveAllIn(inOwnDir, beside []string) error {
	if len(inOwnDir) > 0 {
		if err := s.replaceOwnDir(slices.Concat(inOwnDir, s.outdated)); err != nil {
			return err
		}
	}
	for _, name := range beside {
		if err := s.moveIn(name); err != nil {
			return err
		}
	}
	for _, file := range s.pending {
		if err := file.Commit(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Dir) record(written []manifests.File) error {
	for _, file := range written {
		s.ledger.record(s.ID, file.Path)
		s.modes.record(file)
	}
	return errors.Join(s.ledger.write(), s.modes.write())
}

// checkReplaceable lets an archive replace its predecessor, and a file of the root only an equal one or this part's own.
func (s *Dir) checkReplaceable(file manifests.File) error {
	if !s.exists(file.Path) || s.isOutdated(file.Path) || slices.Contains(s.Archives, file.Path) {
		return nil
	}
	present, err := content.StatHashed(file.Path, s.path(file.Path))
	if err == nil && present.SHA256 != file.SHA256 {
		err = fault.Inputf("outputs clash: %s is already there with other content", s.path(file.Path)).
			Hintf("if it is left from an earlier release, empty the output directory first")
	}
	return err
}

// replaceOwnDir swaps the part's directory whole, unless the old one holds files other than the replaceable ones.
func (s *Dir) replaceOwnDir(replaceable []string) (err error) {
	recorded := func(string) (names []string, _ error) {
		for _, name := range replaceable {
			if relative, inside := strings.CutPrefix(name, s.ID.Dir+"/"); inside {
				names = append(names, relative)
			}
		}
		return names, nil
	}
	own, err := safefile.Stage(s.path(s.ID.Dir), safefile.StageOptions{Recorded: recorded})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, own.Close()) }()
	if err := errors.Join(os.Remove(own.Dir), os.Rename(filepath.Join(s.Aside.Dir, filepath.FromSlash(s.ID.Dir)), own.Dir)); err != nil {
		return err
	}
	return own.Commit()
}

func (s *Dir) moveIn(name string) error {
	from := filepath.Join(s.Aside.Dir, filepath.FromSlash(name))
	file, err := os.OpenFile(from, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close(), os.MkdirAll(filepath.Dir(s.path(name)), 0o755)); err != nil {
		return err
	}
	return safefile.Rename(from, s.path(name))
}

// removeOutdated deletes what this part supersedes and has not written anew.
func (s *Dir) removeOutdated(written []string) {
	slices.Sort(written)
	for _, name := range s.outdated {
		if _, renewed := slices.BinarySearch(written, name); renewed {
			continue
		}
		// Each directory goes with its last file.
		for ; name != "." && os.Remove(s.path(name)) == nil; name = path.Dir(name) {
			s.Report.Debugf("removed %s", name)
		}
	}
}
