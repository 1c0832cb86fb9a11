package safefile

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

// RemoveAll removes path and everything under it. It follows no link.
// os.RemoveAll needs a system call that Wine 8 lacks.
func RemoveAll(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.IsDir() {
		entries, err := os.ReadDir(path)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := RemoveAll(filepath.Join(path, entry.Name())); err != nil {
				return err
			}
		}
	}
	return outlastScanners(func() error { return os.Remove(path) })
}

// SyncDir makes the names in dir durable. Windows has no such call; Rename
// writes through instead.
func SyncDir(string) error { return nil }

func syncFile(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func rename(from, to string) error {
	from16, errFrom := windows.UTF16PtrFromString(from)
	to16, errTo := windows.UTF16PtrFromString(to)
	err := errors.Join(errFrom, errTo)
	if err == nil {
		err = outlastScanners(func() error {
			return windows.MoveFileEx(from16, to16, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
		})
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

func isBusy(err error) bool {
	return errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

// outlastScanners retries for half a second while a virus scanner or the search
// indexer holds a file that was just written.
func outlastScanners(change func() error) error {
	for delay := time.Millisecond; ; delay *= 2 {
		err := change()
		if !isBusy(err) || delay > 500*time.Millisecond {
			return err
		}
		time.Sleep(delay)
	}
}

// isWritable cannot tell without writing; Stage finds out.
func checkWritable(string) error { return nil }

func inheritOwner(string, os.FileInfo) {}

func exchange(string, string) error { return errors.ErrUnsupported }

func isMountPoint(dir string) bool { return filepath.Dir(dir) == dir }

func freeSpace(path string) (int64, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	path16, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	var available uint64
	err = windows.GetDiskFreeSpaceEx(path16, &available, nil, nil)
	return int64(available), err
}

func mutexName(canonicalDir string) string {
	h := fnv.New64a()
	h.Write([]byte(strings.ToLower(filepath.ToSlash(canonicalDir))))
	return fmt.Sprintf(`Global\FOnlineResourceWrite_%016x`, h.Sum64())
}

func lockDir(dir string) (release func(), err error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, errors.Unwrap(err)
	}
	if dir, err = resolve(dir); err != nil {
		return nil, err
	}
	acquired, unlock, unlocked := make(chan error), make(chan struct{}), make(chan struct{})
	go func() {
		// A mutex belongs to the thread that took it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(unlocked)
		mutex, err := takeMutex(mutexName(dir))
		acquired <- err
		if err == nil {
			<-unlock
			_ = windows.ReleaseMutex(mutex)
			_ = windows.CloseHandle(mutex)
		}
	}()
	if err := <-acquired; err != nil {
		return nil, err
	}
	return func() { close(unlock); <-unlocked }, nil
}

func takeMutex(name string) (windows.Handle, error) {
	mutex, err := windows.CreateMutex(nil, false, windows.StringToUTF16Ptr(name))
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return 0, ErrLocked // another user's process has it
	}
	if mutex == 0 {
		return 0, err
	}
	event, err := windows.WaitForSingleObject(mutex, 0)
	if err == nil && (event == windows.WAIT_OBJECT_0 || event == windows.WAIT_ABANDONED) {
		return mutex, nil
	}
	_ = windows.CloseHandle(mutex)
	if err == nil {
		err = ErrLocked
	}
	return 0, err
}

// claim has nothing to do: Windows does not let an open file be removed.
func claim(*os.File) bool { return true }

func removeAbandoned(path string) { _ = os.Remove(path) }

// closeAround runs a rename or removal of f, which Windows allows only once f is closed.
func closeAround(f *os.File, change func() error) error {
	err := f.Close()
	return errors.Join(err, change())
}
