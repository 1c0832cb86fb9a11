//go:build !linux

package safefile

import (
	"errors"
	"os"
)

func beginFlush(*os.File) bool { return false }

func syncFileSystem(string) error { return errors.ErrUnsupported }

// ReleasePages does nothing on this system.
func ReleasePages(string) {}
