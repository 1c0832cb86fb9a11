//go:build !windows

package fault

import (
	"errors"
	"syscall"
)

func isDeviceFailure(err error) bool {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return false
	}
	switch errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EROFS, syscall.EIO, syscall.EMFILE:
		return true
	}
	return false
}
