package pack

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

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// sharedOutput is the directory that parts share, held by one of them.
type sharedOutput struct {
	part
	aside    *safefile.Staging // where the part is laid out; never committed
	ledger   *ledger
	modes    *modeManifest
	outdated []string // the files of earlier runs that this one replaces or removes, sorted

	mu      sync.Mutex
	pending []*safefile.File
}

func openSharedOutput(ctx context.Context, p part) (_ *sharedOutput, err error) {
	s := &sharedOutput{part: p}
	if s.aside, err = stageInTurn(ctx, s.path("fopack-part")); err != nil {
		return nil, err
	}
	s.ledger = readLedger(p.Profile.Output)
	s.outdated = s.ledger.withdraw(p.id)
	// Records of files that are about to go are not checked: someone may have deleted them already.
	s.modes, err = readModes(p.Profile.Output, func(name string) bool {
		return s.isOutdated(name) || p.id.owns(name) && s.ledger.writers[name] == nil
	})
	if err = errors.Join(err, s.checkOtherParts()); err != nil {
		return nil, errors.Join(err, s.close())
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

func (s *sharedOutput) path(name string) string {
	return filepath.Join(s.Profile.Output, filepath.FromSlash(name))
}

func (s *sharedOutput) exists(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}

func (s *sharedOutput) isOutdated(name string) bool {
	_, found := slices.BinarySearch(s.outdated, name)
	return found
}

// checkOtherParts refuses to replace the directory or an archive of a different part.
func (s *sharedOutput) checkOtherParts() error {
	archives, writesDir := s.archivePaths(), s.id.isInclude() || s.anyToken(project.Raw)
	for _, name := range slices.Sorted(maps.Keys(s.ledger.writers)) {
		earlier := s.ledger.writers[name][0]
		replaced := slices.Contains(archives, name) || writesDir && s.id.owns(name)
		if !replaced || earlier.isKinOf(s.id) {
			continue
		}
		if s.id.isInclude() {
			return fault.Inputf("outputs clash: an include replaces %s whole, and another part wrote %s", s.path(s.id.Dir), s.path(name)).
				Hintf("give the include a -target of its own")
		}
		return fault.Inputf("outputs clash: %s was written for %s, and this part is for %s", s.path(name), earlier.Machine, s.id.Machine).
			Hintf("give each arch and postfix its own -output, or delete the earlier part")
	}
	return nil
}

// replace returns a file that takes the place of diskPath when the part is committed.
func (s *sharedOutput) replace(diskPath string) (*safefile.File, error) {
	file, err := safefile.Create(diskPath, 0o644)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pending = append(s.pending, file)
	}
	return file, err
}

func (s *sharedOutput) close() error {
	for _, file := range s.pending {
		file.Discard()
	}
	return s.aside.Close()
}

// commit checks that nothing of anyone else's is in the way, and only then moves the part's files in.
func (s *sharedOutput) commit(ctx context.Context, written []manifests.File) error {
	var inOwnDir, beside []string
	problems := []error{ctx.Err()}
	for _, file := range written {
		if s.id.owns(file.Path) {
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

func (s *sharedOutput) moveAllIn(inOwnDir, beside []string) error {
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

func (s *sharedOutput) record(written []manifests.File) error {
	for _, file := range written {
		s.ledger.record(s.id, file.Path)
		s.modes.record(file)
	}
	if err := s.ledger.write(); err != nil {
		s.Report.Debugf("the part's files are not recorded: %v", err)
	}
	return s.modes.write()
}

// checkReplaceable lets an archive replace its predecessor, and a file of the root only an equal one or this part's own.
func (s *sharedOutput) checkReplaceable(file manifests.File) error {
	if !s.exists(file.Path) || s.isOutdated(file.Path) || slices.Contains(s.archivePaths(), file.Path) {
		return nil
	}
	present, err := hashedFile(file.Path, s.path(file.Path))
	if err == nil && present.SHA256 != file.SHA256 {
		err = fault.Inputf("outputs clash: %s is already there with other content", s.path(file.Path)).
			Hintf("if it is left from an earlier release, empty the output directory first")
	}
	return err
}

// replaceOwnDir swaps the part's directory whole, unless the old one holds files other than the replaceable ones.
func (s *sharedOutput) replaceOwnDir(replaceable []string) (err error) {
	recorded := func(string) (names []string, _ error) {
		for _, name := range replaceable {
			if relative, inside := strings.CutPrefix(name, s.id.Dir+"/"); inside {
				names = append(names, relative)
			}
		}
		return names, nil
	}
	own, err := safefile.Stage(s.path(s.id.Dir), safefile.StageOptions{Recorded: recorded})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, own.Close()) }()
	if err := errors.Join(os.Remove(own.Dir), os.Rename(filepath.Join(s.aside.Dir, filepath.FromSlash(s.id.Dir)), own.Dir)); err != nil {
		return err
	}
	return own.Commit()
}

func (s *sharedOutput) moveIn(name string) error {
	from := filepath.Join(s.aside.Dir, filepath.FromSlash(name))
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
func (s *sharedOutput) removeOutdated(written []string) {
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
