package rehearse

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
)

const (
	scratchPrefix = "fopack-rehearse-"
	// lockedMarker is written once a run holds the lock of its scratch. With the marker and no lock, the run is dead.
	lockedMarker = ".fopack-scratch"
)

// makeScratch makes a directory below parent, and removes those that killed runs have left there.
func makeScratch(parent string) (dir string, remove func(), err error) {
	parent = cmp.Or(parent, os.TempDir())
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), scratchPrefix) {
			removeIfDead(filepath.Join(parent, entry.Name()))
		}
	}
	if dir, err = os.MkdirTemp(parent, scratchPrefix); err != nil {
		return "", nil, fault.Unavailablef("cannot make a scratch directory: %w", err)
	}
	lock, lockErr := safefile.LockDir(dir)
	// Where there are no locks, no other run can tell that this one lives, and none may remove its files.
	if lockErr == nil {
		_ = os.WriteFile(filepath.Join(dir, lockedMarker), nil, 0o600)
	}
	return dir, func() {
		removeMarkerLast(dir)
		if lockErr == nil {
			lock.Unlock()
		}
	}, nil
}

func removeIfDead(dir string) {
	if _, err := os.Lstat(filepath.Join(dir, lockedMarker)); err != nil {
		return
	}
	if lock, err := safefile.LockDir(dir); err == nil {
		removeMarkerLast(dir)
		lock.Unlock()
	}
}

// removeMarkerLast lets the next run finish a removal that is cut short.
func removeMarkerLast(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != lockedMarker && safefile.RemoveAll(filepath.Join(dir, entry.Name())) != nil {
			return
		}
	}
	_ = safefile.RemoveAll(dir)
}
