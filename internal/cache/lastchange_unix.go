//go:build unix

package cache

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// lastChange differs after any write to a file, since no program can set the time of its inode's last change.
// It is empty on a file system that keeps only whole seconds.
func lastChange(diskPath string) string {
	var stat unix.Stat_t
	if unix.Lstat(diskPath, &stat) != nil || stat.Ctim.Nsec == 0 {
		return ""
	}
	return fmt.Sprint(stat.Dev, stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
}
