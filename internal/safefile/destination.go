package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// CheckDestination reports, without writing anything, why Stage would refuse dest.
func CheckDestination(dest string, options StageOptions) error {
	dir, err := resolve(dest)
	if err != nil {
		return err
	}
	if err := checkMovable(dest, dir); err != nil {
		return err
	}
	_, err = options.survey(dest, dir)
	return err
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

// walk visits everything under dir by its slash-separated relative name, parents first.
func walk(dir string, visit func(name string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		return visit(filepath.ToSlash(path[len(dir)+1:]), entry)
	})
}
