package release

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

// Store is a place that holds files: a directory, an archive, an installer or a registry.
type Store interface {
	// List returns every file, and any directories that it knows, in any order.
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
	Dir        bool // a directory, which is no file of a tree
	// WorldWritable says that any user of the machine may change it.
	WorldWritable bool
}

// Reader gives random access to one file. ReadAt is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	io.Closer
}

const maxFiles = 1_000_000

// directory is a store on disk. Nothing outside its root can be reached, even if a link appears after the listing.
type directory struct{ root *os.Root }

func openDirectory(path string) (Store, error) {
	root, err := os.OpenRoot(path)
	return directory{root}, err
}

func (d directory) List() ([]Entry, error) {
	info, err := d.root.Stat(".")
	if err != nil {
		return nil, err
	}
	return list(d.root, "", 0, []Entry{entryOf(".", info)})
}

func list(dir *os.Root, prefix string, depth int, entries []Entry) ([]Entry, error) {
	children, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return nil, fault.In(dir.Name(), err)
	}
	if len(entries)+len(children) > maxFiles || depth > manifests.MaxDepth {
		return nil, fault.Inputf("%s: has more than %d files or %d levels of directories", dir.Name(), maxFiles, manifests.MaxDepth)
	}
	for _, child := range children {
		if entries, err = listChild(dir, prefix, depth, child, entries); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func listChild(dir *os.Root, prefix string, depth int, child fs.DirEntry, entries []Entry) ([]Entry, error) {
	info, err := child.Info()
	if err != nil {
		return nil, err
	}
	path := prefix + child.Name()
	if entries = append(entries, entryOf(path, info)); !child.IsDir() {
		return entries, nil
	}
	below, err := dir.OpenRoot(child.Name())
	if err != nil && content.IsLitter(path) {
		return entries, nil // a desktop keeps its trash to itself
	} else if err != nil {
		return nil, fault.In(dir.Name(), err)
	}
	defer below.Close()
	return list(below, path+"/", depth+1, entries)
}

func entryOf(path string, info fs.FileInfo) Entry {
	mode, hasMode := info.Mode(), runtime.GOOS != "windows"
	return Entry{
		Path:          path,
		Size:          info.Size(),
		Executable:    mode&0o100 != 0,
		HasMode:       hasMode,
		Special:       !mode.IsRegular() || mode&(fs.ModeSetuid|fs.ModeSetgid) != 0,
		Dir:           mode.IsDir(),
		WorldWritable: hasMode && mode&0o002 != 0 && mode&fs.ModeSymlink == 0,
	}
}

// planned is the store of files that are yet to be laid out.
type planned []content.File

// TreeOfFiles gives files as the tree that they would make. Messages name them as prefix and path.
func TreeOfFiles(prefix string, files []content.File) Tree {
	tree, _ := TreeOf(strings.TrimSuffix(prefix, "/"), prefix, planned(content.Sorted(files)))
	return tree
}

func (p planned) List() ([]Entry, error) {
	entries := make([]Entry, len(p))
	for i, file := range p {
		entries[i] = Entry{Path: file.Path, Size: file.Size, Executable: file.Executable, HasMode: true}
	}
	return entries, nil
}

func (p planned) Open(path string) (Reader, error) {
	file, _ := content.Find(p, path)
	return file.Open()
}

func (planned) Close() error { return nil }

func (d directory) Open(path string) (Reader, error) {
	// O_NONBLOCK keeps a FIFO that took the file's place from hanging the open.
	return d.root.OpenFile(filepath.FromSlash(path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (d directory) Close() error { return d.root.Close() }
