//go:build unix

package content

import "syscall"

// Peek fills the buffer with the first bytes of a file on disk, in half the system calls of Read. It does not
// notice a change of the file, so it is for a look ahead of the real reading. If it fails, Read tells why.
func (f File) Peek(buffer []byte) (filled bool) {
	fd, err := syscall.Open(f.Disk(), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	size, _ := syscall.Read(fd, buffer)
	return syscall.Close(fd) == nil && size == len(buffer)
}
