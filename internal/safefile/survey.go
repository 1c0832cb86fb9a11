package safefile

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// StageOptions says what Stage may replace and keep. With the zero value it replaces only an empty directory.
type StageOptions struct {
	Recorded Recorded
	// Changed, if set, lists the recorded files in dir that are no longer as they were written.
	Changed func(dir string) ([]string, error)
	// Fates, if set, decides about the files in dir that are changed or not recorded. Without it each is refused.
	Fates func(dir string) map[string]Fate
	// Force replaces whatever the destination holds, short of a Git repository. An error of Recorded still counts.
	Force bool
	// Installed is for a destination that its owner looks after. It keeps its empty directories, and its files keep
	// their permissions. New ones follow the umask, have their directory's owner, and are no more open than it.
	Installed bool
	// Resume keeps the files in Dir when a run ends without Commit, and hands them
	// to the next run with Resume. They may be incomplete: check them.
	Resume bool
}

// Recorded lists the files in dir that an earlier run recorded writing, as
// slash-separated paths relative to dir. Only these may be replaced. A nil
// Recorded, or an error that matches fs.ErrNotExist, means none.
type Recorded func(dir string) ([]string, error)

// Fate is what becomes of a file that fopack did not write.
type Fate int

// The fates.
const (
	Refuse Fate = iota // nothing is replaced
	Keep               // it is in the new directory too
	Drop
)

// survey refuses to replace dir, which the user calls name, if that would lose something.
// Otherwise it returns the files and the empty directories to carry over.
func (o StageOptions) survey(name, dir string) (kept []string, err error) {
	if entries, err := os.ReadDir(dir); len(entries) == 0 {
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return nil, err
	}
	if filepath.Base(dir) == ".git" || exists(filepath.Join(dir, ".git")) {
		return nil, fault.Inputf("%s: is a Git repository, which is never replaced", name).Hintf("name another directory, such as one inside the work tree")
	}
	intact, err := o.recordedIn(dir)
	if err != nil {
		return nil, err
	}
	var changed, foreign []string
	fates := sync.OnceValue(func() map[string]Fate { return o.Fates(dir) })
	isEmpty := map[string]bool{}
	err = walk(dir, func(file string, entry fs.DirEntry) error {
		delete(isEmpty, path.Dir(file))
		if entry.IsDir() {
			isEmpty[file] = true
			return checkRemovable(name, filepath.Join(dir, file))
		}
		isIntact, isRecorded := intact[file]
		fate := Refuse
		switch regular := entry.Type().IsRegular(); {
		case o.Force || regular && (isIntact || !isRecorded && content.IsDisposable(file)):
			fate = Drop
		case regular && o.Fates != nil:
			fate = fates()[file]
		}
		switch {
		case fate == Drop:
		case fate == Keep && !isRecorded:
			kept = append(kept, file)
		case isRecorded:
			changed = append(changed, file)
		default:
			foreign = append(foreign, file)
		}
		return nil
	})
	if o.Installed && !o.Force {
		kept = append(kept, slices.Sorted(maps.Keys(isEmpty))...)
	}
	return kept, errors.Join(err, o.refusal(name, "files that were changed since fopack wrote them", changed), o.refusal(name, "files that fopack did not write", foreign))
}

// recordedIn says of each recorded file whether it is as it was written.
func (o StageOptions) recordedIn(dir string) (intact map[string]bool, err error) {
	var recorded, changed []string
	if o.Recorded != nil {
		if recorded, err = o.Recorded(dir); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	if err == nil && o.Changed != nil && !o.Force && recorded != nil {
		changed, err = o.Changed(dir)
	}
	intact = make(map[string]bool, len(recorded))
	for _, name := range recorded {
		intact[name] = true
	}
	for _, name := range changed {
		intact[name] = false
	}
	return intact, err
}

func (o StageOptions) refusal(name, what string, files []string) error {
	const shown = 5
	if len(files) == 0 {
		return nil
	}
	var quoted []string
	for _, file := range files[:min(len(files), shown)] {
		quoted = append(quoted, strconv.Quote(file))
	}
	if len(files) > shown {
		quoted = append(quoted, "and more")
	}
	problem := fault.Inputf("%s: holds %s: %s", name, what, strings.Join(quoted, ", "))
	if o.Changed != nil { // the commands that look for changes have the flag
		return problem.Hintf("move them away or name another directory, or pass --force to remove them; nothing was changed")
	}
	return problem.Hintf("move them away or name another directory; nothing was changed")
}

// carryOver gives the directory to the kept files and directories of from. A hard link lets a program go on writing to its file.
func carryOver(from, to string, kept []string) error {
	for _, name := range kept {
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		info, err := os.Stat(source)
		switch present, presentErr := os.Lstat(target); {
		case err != nil: // it is gone
		case info.IsDir():
			_ = os.MkdirAll(target, dirMode) // fails if a file of the release has taken its name
		case presentErr == nil && !os.SameFile(info, present):
			return fault.Inputf("%s: would be replaced by a file of the release", source).Hintf("move it away, or pass --force")
		case presentErr == nil:
		case os.MkdirAll(filepath.Dir(target), dirMode) != nil || os.Link(source, target) != nil:
			if err := copyKept(source, target); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyKept(source, target string) error {
	file, err := content.Stat("", source)
	if err != nil {
		return err
	}
	return WriteInPlace(target, func(out *os.File) error { return Copy(context.Background(), out, file) })
}
