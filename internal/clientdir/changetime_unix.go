//go:build unix

package clientdir

import (
	"os"

	"golang.org/x/sys/unix"
)

// changeTime returns when the file or its attributes last changed, in Unix nanoseconds, or zero.
func changeTime(file *os.File) int64 {
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil {
		return 0
	}
	return stat.Ctim.Nano()
}
