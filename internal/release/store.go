package release

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/fopack/fopack/internal/fault"
)

// Store is a place that holds files: a directory, an archive, an installer or a registry.
type Store interface {
	// List returns every file, in any order.
	List() ([]Entry, error)
	// Open starts reading a listed file. It is safe for concurrent use.
	Open(path string) (Reader, error)
	Close() error
}

// Entry describes one file of a store.
type Entry struct {
	Path       string // slash-separated
	Size       int64
	Executable bool
	HasMode    bool // the store keeps modes, so Executable means something
	Special    bool // a link, FIFO, device or set-user-ID file, which is never opened
	Deflated   bool // a compressed member of a ZIP
}

// Reader gives random access to one file. ReadAt is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	io.Closer
}

const (
	maxFiles = 1_000_000
	maxDepth = 128
)

// directory is a store on disk. Nothing outside its root can be reached, even if a link appears after the listing.
type directory struct{ root *os.Root }

func openDirectory(path string) (Store, error) {
	root, err := os.OpenRoot(path)
	return directory{root}, err
}

func (d directory) List() ([]Entry, error) { return list(d.root, "", 0, nil) }

func list(dir *os.Root, prefix string, depth int, entries []Entry) ([]Entry, error) {
	children, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return nil, fault.In(dir.Name(), err)
	}
	if len(entries)+len(children) > maxFiles || depth > maxDepth {
		return nil, fault.Inputf("%s: has more than %d files or %d levels of directories", dir.Name(), maxFiles, maxDepth)
	}
	for _, child := range children {
		if entries, err = listChild(dir, prefix, depth, child, entries); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func listChild(dir *os.Root, prefix string, depth int, child fs.DirEntry, entries []Entry) ([]Entry, error) {
	path := prefix + child.Name()
	if child.IsDir() {
		below, err := dir.OpenRoot(child.Name())
		if err != nil {
			return nil, fault.In(dir.Name(), err)
		}
		defer below.Close()
		return list(below, path+"/", depth+1, entries)
	}
	info, err := child.Info()
	if err != nil {
		return nil, err
	}
	return append(entries, Entry{
		Path:       path,
		Size:       info.Size(),
		Executable: info.Mode()&0o100 != 0,
		HasMode:    runtime.GOOS != "windows",
		Special:    !info.Mode().IsRegular() || info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0,
	}), nil
}

func (d directory) Open(path string) (Reader, error) {
	// O_NONBLOCK keeps a FIFO that took the file's place from hanging the open.
	return d.root.OpenFile(filepath.FromSlash(path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (d directory) Close() error { return d.root.Close() }
