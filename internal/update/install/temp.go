package install

import (
	"cmp"
	"path/filepath"

	"github.com/fopack/fopack/postfix"
)

// Temp is a whole file on its way in. It outlives an interrupted run, and its
// length says where the next one resumes.
type Temp struct {
	File
	Path string

	in      *Install
	install func() error
}

func tempPath(target string) string {
	return filepath.Join(filepath.Dir(target), postfix.TempPrefix+filepath.Base(target))
}

func (in *Install) openTemp(target string, install func(finished string) error) (*Temp, error) {
	path := tempPath(target)
	if dir := filepath.Dir(path); !exists(dir) {
		if err := in.disk.MkdirAll(dir); err != nil {
			return nil, err
		}
	}
	file, err := in.disk.Open(path)
	if err != nil {
		return nil, err
	}
	return &Temp{File: file, Path: path, in: in, install: func() error { return install(path) }}, nil
}

// Size is the number of bytes that the file holds.
func (t *Temp) Size() (int64, error) {
	info, err := t.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// NeedSpace fails unless the disk has room for size more bytes.
func (t *Temp) NeedSpace(size int64) error { return t.in.needSpace(t.Path, size) }

// Commit syncs the file while check runs. If both succeed it closes the file
// and puts it in place; otherwise the file stays open.
func (t *Temp) Commit(check func() error) error {
	synced := make(chan error)
	go func() { synced <- t.Sync() }()
	if err := cmp.Or(check(), <-synced); err != nil {
		return err
	}
	if err := t.Close(); err != nil {
		return err
	}
	return t.install()
}
