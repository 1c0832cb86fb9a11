package safefile

import "errors"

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
