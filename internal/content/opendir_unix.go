//go:build unix

package content

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// An openDir is a short cut for the usual case. Where it fails, package os is asked again, and tells why.
type openDir struct {
	path string // "" if none is open
	fd   int
}

// enter opens the directory of a file, and returns the file's name in it.
func (d *openDir) enter(diskPath string) (name string, entered bool) {
	dir, name := filepath.Split(diskPath)
	if dir == "" {
		dir = "."
	}
	if dir != d.path {
		d.close()
		fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return "", false
		}
		d.path, d.fd = dir, fd
	}
	return name, true
}

func (d *openDir) close() {
	if d.path != "" {
		_ = unix.Close(d.fd)
		d.path = ""
	}
}

func (d *openDir) stat(diskPath string) (size, modTime int64, regular bool) {
	var info unix.Stat_t
	name, entered := d.enter(diskPath)
	regular = entered && unix.Fstatat(d.fd, name, &info, 0) == nil && info.Mode&unix.S_IFMT == unix.S_IFREG
	return info.Size, info.Mtim.Nano(), regular
}

func (d *openDir) readAt(file *File, p []byte, offset int64) (filled bool) {
	name, entered := d.enter(file.key)
	if !entered {
		return false
	}
	fd, err := unix.Openat(d.fd, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	var info unix.Stat_t
	size, _ := unix.Pread(fd, p, offset)
	filled = size == len(p) && unix.Fstat(fd, &info) == nil && info.Size == file.Size && info.Mtim.Nano() == file.modTime
	return unix.Close(fd) == nil && filled
}
