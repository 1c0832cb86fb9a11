package safefile

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/fault"
)

// FreeSpace returns how many bytes can be written at path, which need not exist yet.
func FreeSpace(path string) (int64, error) {
	resolved, err := resolve(path)
	if err != nil {
		return 0, err
	}
	free, err := freeSpace(nearestExisting(resolved))
	return free, wrapPath(path, err)
}

// resolve returns the absolute path that writing to path would reach. It follows
// links, also those whose target does not exist yet.
func resolve(path string) (string, error) {
	next, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	const maxLinks = 40
	for range maxLinks {
		existing := nearestExisting(next)
		missing := next[len(existing):]
		resolved, err := filepath.EvalSymlinks(existing)
		if err == nil {
			return filepath.Join(resolved, missing), nil
		}
		target, linkErr := os.Readlink(existing)
		if linkErr != nil || !errors.Is(err, fs.ErrNotExist) {
			return "", wrapPath(path, err)
		}
		if !filepath.IsAbs(target) {
			parent, err := filepath.EvalSymlinks(filepath.Dir(existing))
			if err != nil {
				return "", wrapPath(path, err)
			}
			target = filepath.Join(parent, target)
		}
		next = filepath.Join(target, missing)
	}
	return "", fault.Inputf("%s: too many links", path)
}

// nearestExisting returns path, or the first of its parents that exists.
func nearestExisting(path string) string {
	for !exists(path) && filepath.Dir(path) != path {
		path = filepath.Dir(path)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// sibling names a hidden neighbour of dest. Its length does not depend on dest,
// whose own name may be as long as the file system allows.
func sibling(dest, suffix string) string {
	h := fnv.New64a()
	h.Write([]byte(foldName(filepath.Base(dest), Host)))
	return filepath.Join(filepath.Dir(dest), fmt.Sprintf(".fopack-%016x-%s", h.Sum64(), suffix))
}

func wrapPath(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}
