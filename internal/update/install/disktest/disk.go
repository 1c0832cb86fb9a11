// Package disktest is a disk that fails on cue, for tests of code that writes
// to a player's install.
package disktest

import (
	"errors"
	"io/fs"
	"sync"
	"syscall"

	"github.com/fopack/fopack/internal/update/install"
)

// Op is a kind of change.
type Op string

// The changes that a Disk makes.
const (
	Open     Op = "open"
	Write    Op = "write"
	Truncate Op = "truncate"
	Sync     Op = "sync"
	Rename   Op = "rename"
	Remove   Op = "remove"
	Mkdir    Op = "mkdir"
)

// Change is one step. The Path of a rename is its source.
type Change struct {
	Op   Op
	Path string
}

// ErrKilled is what a killed process gets for whatever it still tries.
var ErrKilled = errors.New("killed")

// Disk is the real disk, less the changes that Fail refuses. A refused write is
// torn: its first half lands. Syncs are recorded and skipped, since a test
// does not cut the power.
type Disk struct {
	// Fail is asked before each change, which it is given with its number from 0. It may be nil.
	Fail func(n int, change Change) error
	// Free, unless zero, is the free space to report.
	Free int64

	mu      sync.Mutex
	changes []Change
}

// KilledAt returns a disk on which change n and all that follow do not happen.
func KilledAt(n int) *Disk {
	return &Disk{Fail: func(at int, _ Change) error {
		if at >= n {
			return ErrKilled
		}
		return nil
	}}
}

// FullAt returns a disk that has no room from change n on. Files can still be removed and cut.
func FullAt(n int) *Disk {
	return &Disk{Fail: func(at int, change Change) error {
		if at >= n && change.Op != Remove && change.Op != Truncate {
			return &fs.PathError{Op: string(change.Op), Path: change.Path, Err: syscall.ENOSPC}
		}
		return nil
	}}
}

// Changes returns every change that was tried.
func (d *Disk) Changes() []Change {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.changes
}

func (d *Disk) do(op Op, path string, change func() error) error {
	d.mu.Lock()
	n := len(d.changes)
	d.changes = append(d.changes, Change{op, path})
	d.mu.Unlock()
	if d.Fail != nil {
		if err := d.Fail(n, Change{op, path}); err != nil {
			return err
		}
	}
	return change()
}

// Open implements install.Disk.
func (d *Disk) Open(path string) (opened install.File, err error) {
	err = d.do(Open, path, func() error {
		inner, err := install.Scratch{}.Open(path)
		opened = &file{inner, d, path}
		return err
	})
	return opened, err
}

// Rename implements install.Disk.
func (d *Disk) Rename(from, to string) error {
	return d.do(Rename, from, func() error { return install.Scratch{}.Rename(from, to) })
}

// Remove implements install.Disk.
func (d *Disk) Remove(path string) error {
	return d.do(Remove, path, func() error { return install.Scratch{}.Remove(path) })
}

// MkdirAll implements install.Disk.
func (d *Disk) MkdirAll(dir string) error {
	return d.do(Mkdir, dir, func() error { return install.Scratch{}.MkdirAll(dir) })
}

// SyncDir implements install.Disk.
func (d *Disk) SyncDir(dir string) error { return d.do(Sync, dir, func() error { return nil }) }

// FreeSpace implements install.Disk.
func (d *Disk) FreeSpace(dir string) (int64, error) {
	if d.Free != 0 {
		return d.Free, nil
	}
	return install.Scratch{}.FreeSpace(dir)
}

type file struct {
	install.File
	disk *Disk
	path string
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.disk.do(Write, f.path, func() error { return nil }); err != nil {
		n, _ := f.File.WriteAt(p[:len(p)/2], offset)
		return n, err
	}
	return f.File.WriteAt(p, offset)
}

func (f *file) Truncate(size int64) error {
	return f.disk.do(Truncate, f.path, func() error { return f.File.Truncate(size) })
}

func (f *file) Sync() error { return f.disk.do(Sync, f.path, f.File.Sync) }
