// Package deploy keeps the versions of a server on its host, and switches between them.
//
//	current     a link to the version in use; replacing it is the one step that changes anything
//	releases/   a directory for each version, which holds the package and nothing else
//	state/      the server's own; it is created, and never looked into
//	run         starts the current version
//	.fopack/    a record and a start script for each version, and the order in which they were used
package deploy

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

const (
	currentLink = "current"
	releasesDir = "releases"
	stateDir    = "state"
	runScript   = "run"
	recordsDir  = ".fopack"

	historyFile = recordsDir + "/history"
	nextLink    = recordsDir + "/next"
	// These two lie among the versions, which may have a file system of their own.
	incomingDir = releasesDir + "/.incoming"
	outgoingDir = releasesDir + "/.outgoing"
)

// site is a locked deployment directory.
type site struct {
	dir    string
	report progress.Reporter
	lock   *safefile.Lock

	current  string     // the name that the link gives, or ""
	versions []*version // the newest record first
	// history starts with the current version, and goes on with those that were in use before it.
	history []string
	// deleted is the current version, if someone has removed its directory. The state is still that version's.
	deleted *version
}

func (s *site) path(parts ...string) string {
	return filepath.Join(s.dir, filepath.Join(parts...))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func checkHost() error {
	if runtime.GOOS == "windows" {
		return fault.Usagef("deploy is for Linux servers, and runs on their host").Hintf("on Windows, use 'fopack pull'")
	}
	return nil
}

// createSite opens dir, and makes it a deployment if nothing in it is in the way.
func createSite(dir string, report progress.Reporter) (*site, error) {
	if !exists(filepath.Join(dir, recordsDir)) {
		for _, name := range []string{currentLink, runScript, releasesDir, manifests.ReleaseFile} {
			if inside, err := os.ReadDir(filepath.Join(dir, name)); exists(filepath.Join(dir, name)) && (name != releasesDir || err != nil || len(inside) > 0) {
				return nil, fault.Inputf("%s: holds %s, which fopack deploy did not write", dir, name).
					Hintf("deploy into a new directory, and move the server's data into its %s", stateDir)
			}
		}
		// A server's config may hold secrets. From now on, these modes are their owner's business.
		for _, name := range []string{releasesDir, recordsDir} {
			if err := cmp.Or(makeDirs(filepath.Join(dir, name)), os.Chmod(filepath.Join(dir, name), 0o750)); err != nil {
				return nil, err
			}
		}
	}
	if err := makeDirs(filepath.Join(dir, releasesDir)); err != nil {
		return nil, err
	}
	return openSite(dir, report)
}

// makeDirs gives the directories that it makes a mode that lets the server's user in, whatever the umask.
func makeDirs(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	} else if err == nil {
		return fault.Inputf("%s: is not a directory", dir)
	}
	if parent := filepath.Dir(dir); parent != dir {
		if err := makeDirs(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(os.Chmod(dir, 0o755), safefile.SyncDir(filepath.Dir(dir)))
}

// openSite locks a deployment and reads its records. It writes nothing.
func openSite(dir string, report progress.Reporter) (*site, error) {
	s := &site{dir: dir, report: report}
	if !exists(s.path(recordsDir)) {
		return nil, fault.Inputf("%s: nothing has been deployed here", dir).Hintf("name the directory that holds %s and %s", currentLink, releasesDir)
	}
	var err error
	if s.lock, err = safefile.LockDir(s.path(recordsDir)); errors.Is(err, safefile.ErrLocked) {
		return nil, fault.Unavailablef("%s: another fopack deploy is at work here", dir).Hintf("wait for it to end")
	} else if err != nil {
		return nil, err
	}
	if err := errors.Join(s.readCurrent(), s.readVersions()); err != nil {
		s.lock.Unlock()
		return nil, err
	}
	s.readHistory()
	return s, nil
}

func (s *site) readCurrent() error {
	link := s.path(currentLink)
	if !exists(link) {
		return nil
	}
	target, err := os.Readlink(link)
	if target = filepath.Clean(target); err != nil || filepath.Base(filepath.Dir(target)) != releasesDir {
		return fault.Inputf("%s: is not a link to a directory in %s", link, releasesDir).
			Hintf("move it away, and deploy again; copy a deployment with a tool that keeps links")
	}
	s.current = filepath.Base(target)
	return nil
}

// CurrentFiles lists the files of the version in use in dir, as far as they can be read. Nothing is checked.
func CurrentFiles(dir string) (files []content.File) {
	current, err := content.RealPath(filepath.Join(dir, currentLink))
	if err != nil {
		return nil
	}
	_ = filepath.WalkDir(current, func(path string, _ fs.DirEntry, _ error) error {
		if file, err := content.Stat(filepath.ToSlash(path), path); err == nil {
			files = append(files, file)
		}
		return nil
	})
	return files
}

func (s *site) find(name string) *version {
	if i := slices.IndexFunc(s.versions, func(v *version) bool { return v.name == name }); i >= 0 {
		return s.versions[i]
	}
	return nil
}

// readHistory drops what precedes the current version: that was rolled back, or its run was killed before the switch.
func (s *site) readHistory() {
	text, err := os.ReadFile(s.path(historyFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.report.Warnf("%v", err)
	}
	names := strings.Fields(string(text))
	s.setHistory(names[slices.Index(names, s.current)+1:])
}

func (s *site) setHistory(earlier []string) {
	s.history = nil
	for _, name := range slices.Concat([]string{s.current}, earlier) {
		if s.find(name) != nil && !slices.Contains(s.history, name) {
			s.history = append(s.history, name)
		}
	}
}

func (s *site) writeHistory(names []string) error {
	return safefile.WriteFile(s.path(historyFile), []byte(strings.Join(names, "\n")+"\n"), 0o644)
}

// switchTo makes a version the current one. It takes no block of the disk, so that a full one allows a rollback.
func (s *site) switchTo(v *version, earlier []string) error {
	next := s.path(nextLink)
	if err := os.Remove(next); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Symlink(releasesDir+"/"+v.name, next); err != nil {
		return err
	}
	if err := safefile.Rename(next, s.path(currentLink)); err != nil {
		return err
	}
	s.current = v.name
	s.setHistory(earlier)
	// The history on disk already reads the same; this only tidies it.
	if err := s.writeHistory(s.history); err != nil {
		s.report.Debugf("%v", err)
	}
	return nil
}
