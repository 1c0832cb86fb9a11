package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// Recorded lists the files in dir that an earlier run recorded writing, as
// slash-separated paths relative to dir. Only these may be replaced. A nil
// Recorded, or an error that matches fs.ErrNotExist, means none.
type Recorded func(dir string) ([]string, error)

// CheckDestination reports, without writing anything, why Stage would refuse dest.
func CheckDestination(dest string, recorded Recorded) error {
	dir, err := resolve(dest)
	if err != nil {
		return err
	}
	if err := checkMovable(dest, dir); err != nil {
		return err
	}
	return checkContents(dest, dir, recorded)
}

// checkMovable makes sure that another directory can take the place of dir, which the user calls name.
func checkMovable(name, dir string) error {
	info, err := os.Stat(dir)
	cwd, cwdErr := resolve(".")
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return wrapPath(name, errors.Unwrap(err))
	case !info.IsDir():
		return fault.Inputf("%s: found a file, expected a directory", name)
	case isMountPoint(dir):
		return fault.Inputf("%s: is a mount point, such as a volume, so it cannot be replaced whole", name).
			Hintf("name a directory inside it, such as %s", filepath.Join(name, "new"))
	case cwdErr == nil && content.Inside(cwd, dir):
		return fault.Inputf("%s: holds the current directory, so it cannot be replaced whole", name).
			Hintf("name a new directory, or run the command from outside this one")
	default:
		if err := checkRemovable(name, dir); err != nil {
			return err
		}
	}
	parent := nearestExisting(filepath.Dir(dir))
	if err := checkWritable(parent); err != nil {
		return fault.Unavailablef("cannot write beside %s: %s: %w", name, parent, err).
			Hintf("the result is made next to its destination and then moved; name a directory inside one that you can write")
	}
	return checkLocks(parent)
}

// checkRemovable looks at one directory of the destination that the user calls name.
func checkRemovable(name, dir string) error {
	err := checkWritable(dir)
	if isMountPoint(dir) {
		err = errors.New("is a mount point")
	}
	if err != nil {
		return fault.Unavailablef("cannot replace %s: %s: %w", name, dir, err).Hintf("name another directory; nothing was changed")
	}
	return nil
}

func checkContents(name, dir string, recorded Recorded) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	var ours []string
	if recorded != nil {
		if ours, err = recorded(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	const shown = 5
	others, err := otherFiles(name, dir, ours, shown+1)
	if err != nil || len(others) == 0 {
		return err
	}
	if len(others) > shown {
		others[shown] = "and more"
	}
	return fault.Inputf("%s: holds files that fopack did not write: %s", name, strings.Join(others, ", ")).
		Hintf("move them away or name another directory; nothing was changed")
}

// otherFiles returns the quoted names of up to limit files in dir that are not ours.
// It fails at a directory that could not be removed after the swap.
func otherFiles(userName, dir string, ours []string, limit int) ([]string, error) {
	isOurs := make(map[string]bool, len(ours))
	for _, name := range ours {
		isOurs[name] = true
	}
	var others []string
	err := walk(dir, func(name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			return checkRemovable(userName, filepath.Join(dir, name))
		}
		if entry.Type().IsRegular() && (isOurs[name] || content.IsDisposable(name)) {
			return nil
		}
		if others = append(others, fmt.Sprintf("%q", name)); len(others) == limit {
			return fs.SkipAll
		}
		return nil
	})
	return others, err
}

// walk visits everything under dir by its slash-separated relative name, parents first.
func walk(dir string, visit func(name string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		return visit(filepath.ToSlash(path[len(dir)+1:]), entry)
	})
}
