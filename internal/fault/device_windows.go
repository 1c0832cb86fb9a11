package fault

import (
	"errors"
	"syscall"

	"golang.org/x/sys/windows"
)

func isDeviceFailure(err error) bool {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return false
	}
	switch errno {
	case windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_WRITE_PROTECT, windows.ERROR_SHARING_VIOLATION:
		return true
	}
	return false
}
