// Package content describes the files that go into a pack, an archive, an installer or a directory.
//
// A File is a snapshot: it remembers the size and time that its source had when it was listed,
// and reading it fails if they differ, so a release never mixes two states of its inputs.
package content

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/fopack/fopack/internal/fault"
)

// File is a named sequence of bytes: on disk, in memory, or in a Store.
type File struct {
	Path string // slash-separated name inside its container
	// Where names the file in messages: its path on disk, or "Game-Client.zip/Game.dll".
	Where string
	Size  int64
	// SHA256 is zero until someone has computed it. For a file of a release it is what release.json claims.
	SHA256     Digest
	Executable bool
	// Runs says that release.json lists it as executable, even if a download has lost the mode.
	Runs   bool
	Packed bool // already compressed, so containers store it

	// The rest is what a store has seen.
	HasMode       bool // it keeps modes, so Executable means something
	WorldWritable bool
	Special       bool // a link, FIFO, device or set-user-ID file, which is never opened
	Deflated      bool // a compressed member of a ZIP

	store   Store  // nil for a snapshot of a file on disk
	key     string // the path in the store, or on disk
	modTime int64
}

// Store is a place that holds files: a directory, an archive, an installer or a registry.
type Store interface {
	// Open is safe for concurrent use, and so is the result. That is closed if it is an io.Closer.
	Open(path string) (io.ReaderAt, error)
}

// Stored returns a file that is read from a store, under the path that it has there.
func Stored(store Store, path string, size int64) File {
	return File{Path: path, Size: size, store: store, key: path}
}

type memory []byte

func (m memory) Open(string) (io.ReaderAt, error) { return bytes.NewReader(m), nil }

// Bytes returns a file that is held in memory.
func Bytes(name string, data []byte) File {
	return File{Path: name, Where: name, Size: int64(len(data)), SHA256: sha256.Sum256(data), store: memory(data)}
}

// Stat takes a snapshot of a regular file, following links.
func Stat(name, diskPath string) (File, error) {
	info, err := os.Stat(diskPath)
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() {
		return File{}, notRegular(diskPath, info.Mode())
	}
	return snapshot(name, diskPath, info.Size(), info.ModTime().UnixNano()), nil
}

func snapshot(name, diskPath string, size, modTime int64) File {
	return File{Path: name, Where: diskPath, Size: size, key: diskPath, modTime: modTime}
}

// StatHashed is Stat, with the file's digest.
func StatHashed(name, diskPath string) (File, error) {
	file, err := Stat(name, diskPath)
	if err != nil {
		return file, err
	}
	return file.Hashed()
}

func notRegular(diskPath string, mode fs.FileMode) error {
	kind := "special file"
	switch {
	case mode.IsDir():
		kind = "directory"
	case mode&fs.ModeNamedPipe != 0:
		kind = "FIFO"
	case mode&fs.ModeSocket != 0:
		kind = "socket"
	}
	return fault.Inputf("%s: is a %s, not a regular file", diskPath, kind)
}

// Named returns the same bytes under another name.
func (f File) Named(name string) File {
	f.Path = name
	return f
}

// Disk returns the path that Stat took a snapshot of, or "" for any other file.
func (f File) Disk() string {
	if f.store != nil {
		return ""
	}
	return f.key
}

// Mode returns the permissions that the file gets on every host.
func (f File) Mode() fs.FileMode {
	if f.Executable || f.Runs {
		return 0o755
	}
	return 0o644
}

// Open starts reading the file. The bytes are good only if Close succeeds.
func (f File) Open() (*Reader, error) {
	switch {
	case f.Special:
		return nil, errors.New("is a link, a special file or set-user-ID, which a release may not hold")
	case f.store != nil:
		source, err := f.store.Open(f.key)
		if err != nil {
			return nil, err
		}
		return &Reader{SectionReader: io.NewSectionReader(source, 0, f.Size)}, nil
	case f.key == "":
		return Bytes("", nil).Open() // the zero File is empty
	}
	// O_NONBLOCK saves four system calls, and cannot hang on a FIFO that took the file's place.
	handle, err := os.OpenFile(f.key, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return &Reader{SectionReader: io.NewSectionReader(handle, 0, f.Size), handle: handle, modTime: f.modTime}, nil
}

// Read opens the file, hands it to use, and closes it. A change of the file outranks any error that it caused.
func (f File) Read(use func(*Reader) error) error {
	reader, err := f.Open()
	if err != nil {
		return err
	}
	err = use(reader)
	if closeErr := reader.Close(); closeErr != nil {
		return closeErr
	}
	return err
}

// Examine is Read for a use whose errors are about this file, and are to start with its name.
func (f File) Examine(use func(*io.SectionReader) error) error {
	return fault.In(f.Where, f.Read(func(r *Reader) error { return use(r.SectionReader) }))
}

// ReadAtMost returns the bytes of a file, and refuses one that is larger than limit. Errors name the file.
func (f File) ReadAtMost(limit int64) ([]byte, error) {
	if f.Size > limit {
		return nil, fault.Inputf("%s: is %d bytes, the limit is %d", f.Where, f.Size, limit)
	}
	data, err := f.ReadAll()
	return data, fault.In(f.Where, err)
}

// ReadAll returns the bytes of a file that is known to be small.
func (f File) ReadAll() ([]byte, error) {
	data := make([]byte, f.Size)
	return data, f.Read(func(r *Reader) error {
		_, err := io.ReadFull(r, data)
		return err
	})
}

// Hashed returns the file with its SHA256 filled in.
func (f File) Hashed() (File, error) {
	if !f.SHA256.IsZero() {
		return f, nil
	}
	err := f.Read(func(r *Reader) (err error) {
		f.SHA256, err = DigestOf(r)
		return err
	})
	return f, err
}

// Reader reads exactly the bytes of a File.
type Reader struct {
	*io.SectionReader
	handle  *os.File
	modTime int64
}

// Handle returns the open file, for copies made by the kernel. It is nil unless the file is from Stat.
func (r *Reader) Handle() *os.File { return r.handle }

// Close reports an error if the file is no longer the one that was listed.
func (r *Reader) Close() error {
	if r.handle == nil {
		source, _, _ := r.Outer()
		if closer, needsClosing := source.(io.Closer); needsClosing {
			return closer.Close()
		}
		return nil
	}
	info, err := r.handle.Stat()
	if err == nil && (info.Size() != r.Size() || info.ModTime().UnixNano() != r.modTime) {
		err = fault.Inputf("%s: changed while fopack was working", r.handle.Name()).
			Hintf("let whatever writes it finish, then run fopack again")
	}
	return errors.Join(err, r.handle.Close())
}

// Sort orders files by the bytes of their paths.
func Sort(files []File) {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// TotalSize adds up the sizes of files.
func TotalSize(files []File) (total int64) {
	for i := range files {
		total += files[i].Size
	}
	return total
}
