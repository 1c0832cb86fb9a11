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
	if parent := nearestExisting(filepath.Dir(dir)); !isWritable(parent) {
		return fmt.Errorf("cannot write beside %s: %s: %w", dest, parent, fs.ErrPermission)
	}
	return checkContents(dest, dir, recorded)
}

// checkMovable makes sure that dir, which the user calls name, can be renamed away.
func checkMovable(name, dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.IsDir():
		return fault.Inputf("%s: found a file, expected a directory", name)
	case isMountPoint(dir):
		return fault.Inputf("%s: a mount point cannot be replaced whole", name).
			Hintf("name a directory inside it")
	}
	if cwd, err := resolve("."); err == nil && content.Inside(cwd, dir) {
		return fault.Inputf("%s: holds the current directory, so it cannot be replaced whole", name).
			Hintf("name a new directory, or run the command from outside this one")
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
	others, err := otherFiles(dir, ours, shown+1)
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
func otherFiles(dir string, ours []string, limit int) ([]string, error) {
	isOurs := make(map[string]bool, len(ours))
	for _, name := range ours {
		isOurs[name] = true
	}
	var others []string
	err := walk(dir, func(name string, entry fs.DirEntry) error {
		if entry.IsDir() || entry.Type().IsRegular() && isOurs[name] {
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
