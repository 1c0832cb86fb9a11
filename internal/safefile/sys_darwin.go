package safefile

import "golang.org/x/sys/unix"

// exchange swaps two directories in one step, if the file system can.
func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func isMountPoint(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && unix.ByteSliceToString(stat.Mntonname[:]) == dir
}
