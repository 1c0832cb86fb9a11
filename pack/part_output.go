package pack

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// sharedOutput is the directory that parts share, held by one of them.
type sharedOutput struct {
	part
	aside  *safefile.Staging // where the part is laid out; never committed
	ledger *ledger
	modes  *modeManifest

	mu      sync.Mutex
	pending []*safefile.File
}

func openSharedOutput(ctx context.Context, p part) (_ *sharedOutput, err error) {
	s := &sharedOutput{part: p}
	if s.aside, err = stageInTurn(ctx, s.path("fopack-part")); err != nil {
		return nil, err
	}
	s.ledger = readLedger(p.Profile.Output)
	if s.modes, err = readModes(p.Profile.Output, p.owns); err == nil {
		err = s.checkIdentity()
	}
	if err != nil {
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

func (s *sharedOutput) checkIdentity() error {
	earlier := s.ledger.Parts[s.dir]
	if earlier.Identity != s.identity && slices.ContainsFunc(earlier.Files, s.exists) {
		return fault.Inputf("outputs clash: %s was written for %s, and this part is for %s", s.path(s.dir), earlier.Identity, s.identity).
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
func (s *sharedOutput) commit(ctx context.Context, written []manifests.File) (err error) {
	var names, inOwnDir, beside []string
	var problems []error
	for _, file := range written {
		names = append(names, file.Path)
		s.modes.record(file)
		if !s.owns(file.Path) {
			beside = append(beside, file.Path)
			problems = append(problems, s.checkReplaceable(file))
		}
	}
	if err := errors.Join(append(problems, ctx.Err())...); err != nil {
		return err
	}
	for _, name := range slices.Concat(names, s.ledger.Parts[s.dir].Files) {
		if relative, inside := strings.CutPrefix(name, s.dir+"/"); inside {
			inOwnDir = append(inOwnDir, relative)
		}
	}
	if len(names) > len(beside) {
		if err := s.replaceOwnDir(inOwnDir); err != nil {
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
	s.removeOutdated(names)
	s.ledger.Parts[s.dir] = ledgerPart{s.identity, names}
	s.ledger.write(s.Report)
	return s.modes.write()
}

// checkReplaceable lets an archive replace its predecessor, and a file of the root only an equal one or this part's own.
func (s *sharedOutput) checkReplaceable(file manifests.File) error {
	if !s.exists(file.Path) || s.writes(file.Path) || slices.Equal(s.ledger.owners(file.Path), []string{s.dir}) {
		return nil
	}
	present, err := hashedFile(file.Path, s.path(file.Path))
	if err == nil && present.SHA256 != file.SHA256 {
		err = fault.Inputf("outputs clash: %s is already there with other content", s.path(file.Path)).
			Hintf("if it is left from an earlier release, empty the output directory first")
	}
	return err
}

func (s *sharedOutput) replaceOwnDir(replaceable []string) (err error) {
	own, err := safefile.Stage(s.path(s.dir), safefile.StageOptions{Recorded: func(string) ([]string, error) { return replaceable, nil }})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, own.Close()) }()
	if err := errors.Join(os.Remove(own.Dir), os.Rename(filepath.Join(s.aside.Dir, filepath.FromSlash(s.dir)), own.Dir)); err != nil {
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

// removeOutdated deletes what only this part wrote last time, and has not written now.
func (s *sharedOutput) removeOutdated(current []string) {
	for _, name := range s.ledger.Parts[s.dir].Files {
		if _, kept := slices.BinarySearch(current, name); kept || len(s.ledger.owners(name)) > 1 {
			continue
		}
		delete(s.modes.Files, name)
		// Each directory goes with its last file.
		for ; name != "." && os.Remove(s.path(name)) == nil; name = filepath.Dir(name) {
			s.Report.Debugf("removed %s", name)
		}
	}
}
