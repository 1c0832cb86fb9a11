package safefile

import (
	"errors"

	"github.com/fopack/fopack/internal/fault"
)

// ErrLocked reports a lock that someone else holds.
var ErrLocked = errors.New("in use by another process")

// Lock is an exclusive lock on a directory. It ends with its process at the latest.
type Lock struct {
	release func()
}

// LockDir locks an existing directory as the engine does, so that the two exclude
// each other: with flock on the directory itself, or a named mutex on Windows. It
// does not wait; the error matches ErrLocked if the lock is held.
func LockDir(dir string) (*Lock, error) {
	release, err := lockDir(dir)
	if err != nil {
		return nil, wrapPath(dir, err)
	}
	return &Lock{release: release}, nil
}

// Unlock releases the lock. Further calls do nothing.
func (l *Lock) Unlock() {
	if l.release != nil {
		l.release()
		l.release = nil
	}
}

var errNoLocks = errors.New("its file system has no locks")

func noLocks(cause error) error {
	return fault.Unavailablef("%w (%w), and without them two runs could mix their files", errNoLocks, cause).
		Hintf("use a directory on a local disk, or mount the share with locks")
}

// checkLocks finds out, without writing, whether a directory can be locked at all.
func checkLocks(dir string) error {
	lock, err := LockDir(dir)
	if err == nil {
		lock.Unlock()
	}
	if errors.Is(err, errNoLocks) {
		return err
	}
	return nil
}
