package deploy

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// prune keeps the versions that a rollback would go to, and then the newest of the others. No failure undoes the deployment.
func (s *site) prune(ctx context.Context, keep int, result *Result) {
	ranked := slices.Clone(s.history)
	for _, v := range s.versions {
		if !slices.Contains(ranked, v.name) {
			ranked = append(ranked, v.name)
		}
	}
	for _, name := range ranked[min(keep, len(ranked)):] {
		switch err := s.remove(ctx, s.find(name)); {
		case errors.Is(err, safefile.ErrLocked):
			s.report.Infof("%s is in use, so it stays", s.path(releasesDir, name))
		case err != nil:
			s.report.Warnf("%s is not removed: %v", s.path(releasesDir, name), err)
		default:
			result.Removed = append(result.Removed, name)
			s.versions = slices.DeleteFunc(s.versions, func(v *version) bool { return v.name == name })
		}
	}
	if err := s.sweep(); err != nil {
		s.report.Warnf("cannot clean up: %v", err)
	}
}

// remove takes a version away in one step, so that a killed run leaves no half of one.
func (s *site) remove(ctx context.Context, v *version) error {
	if s.isInUse(v) {
		return safefile.ErrLocked
	}
	// A file that another version shares is not lost, whatever it holds.
	found, err := s.survey(ctx, v, func(path string) bool {
		return slices.ContainsFunc(s.versions, func(other *version) bool {
			return other != v && s.isShared(s.path(releasesDir, v.name, path), other.name, path)
		})
	})
	if err != nil {
		return err
	}
	if foreign := slices.Concat(found.changed, slices.DeleteFunc(found.added, content.IsLitter)); len(foreign) > 0 {
		return fault.Inputf("it holds files that fopack did not write, such as %s; remove it yourself if none is needed", foreign[0])
	}
	lock, err := safefile.LockDir(s.path(releasesDir, v.name))
	if err != nil {
		return err
	}
	defer lock.Unlock()
	if err := safefile.Rename(s.path(releasesDir, v.name), s.path(outgoingDir)); err != nil {
		return err
	}
	return safefile.RemoveAll(s.path(outgoingDir))
}

// sweep removes what a removal has left, and the records of earlier versions that are not there.
func (s *site) sweep() error {
	entries, err := os.ReadDir(s.path(recordsDir))
	for _, entry := range entries {
		if found := recordName.FindStringSubmatch(entry.Name()); found != nil && found[1] != s.current && !exists(s.path(releasesDir, found[1])) {
			err = errors.Join(err, os.Remove(s.path(recordsDir, entry.Name())))
		}
	}
	return errors.Join(err, safefile.RemoveAll(s.path(outgoingDir)))
}

// isInUse looks in three ways. The lock of run shows across users and containers, and the other two find a server that was started by hand.
func (s *site) isInUse(v *version) bool {
	dir := s.path(releasesDir, v.name)
	lock, err := safefile.LockDir(dir)
	if err != nil {
		return errors.Is(err, safefile.ErrLocked)
	}
	lock.Unlock()
	return isOpenInProcess(dir) || slices.ContainsFunc(v.Files, func(file manifests.File) bool {
		return file.Mode == manifests.ModeExecutable && isRunning(filepath.Join(dir, file.Path))
	})
}

// isRunning asks Linux, which lets nobody open a running program for writing. Nothing is written.
func isRunning(program string) bool {
	file, err := os.OpenFile(program, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, syscall.ETXTBSY)
}

// isOpenInProcess sees the processes of this user, or all of them for root.
func isOpenInProcess(dir string) bool {
	dir, err := content.RealPath(dir)
	if err != nil {
		return false
	}
	for _, pattern := range []string{"/proc/[0-9]*/exe", "/proc/[0-9]*/cwd", "/proc/[0-9]*/fd/*"} {
		links, _ := filepath.Glob(pattern)
		for _, link := range links {
			if target, err := os.Readlink(link); err == nil && strings.HasPrefix(target+"/", dir+"/") {
				return true
			}
		}
	}
	return false
}
