package release

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

const maxFiles = 1_000_000

// directory is a store on disk. Nothing outside its root can be reached, even if a link appears after the listing.
type directory struct {
	root        *os.Root
	files, dirs []content.File
}

// listDirectory leaves the root open, unless it fails.
func listDirectory(path string) (*directory, error) {
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	d := &directory{root: root}
	info, err := root.Stat(".")
	if err == nil {
		d.add(".", info)
		err = d.list(root, "", 0)
	}
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return d, nil
}

func (d *directory) list(dir *os.Root, prefix string, depth int) error {
	children, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return fault.In(dir.Name(), err)
	}
	if len(d.files)+len(d.dirs)+len(children) > maxFiles || depth > manifests.MaxDepth {
		return fault.Inputf("%s: has more than %d files or %d levels of directories", dir.Name(), maxFiles, manifests.MaxDepth)
	}
	for _, child := range children {
		if err := d.listChild(dir, prefix+child.Name(), depth, child); err != nil {
			return err
		}
	}
	return nil
}

func (d *directory) listChild(dir *os.Root, path string, depth int, child fs.DirEntry) error {
	info, err := child.Info()
	if err != nil {
		return err
	}
	if d.add(path, info); !child.IsDir() {
		return nil
	}
	below, err := dir.OpenRoot(child.Name())
	if err != nil && content.IsLitter(path) {
		return nil // a desktop keeps its trash to itself
	} else if err != nil {
		return fault.In(dir.Name(), err)
	}
	defer below.Close()
	return d.list(below, path+"/", depth+1)
}

func (d *directory) add(path string, info fs.FileInfo) {
	file, mode := content.Stored(d, path, info.Size()), info.Mode()
	file.HasMode, file.Executable = runtime.GOOS != "windows", mode&0o100 != 0
	file.WorldWritable = file.HasMode && mode&0o002 != 0 && mode&fs.ModeSymlink == 0
	file.Special = !mode.IsRegular() || mode&(fs.ModeSetuid|fs.ModeSetgid) != 0
	if mode.IsDir() {
		d.dirs = append(d.dirs, file)
	} else {
		d.files = append(d.files, file)
	}
}

func (d *directory) Open(path string) (io.ReaderAt, error) {
	// O_NONBLOCK keeps a FIFO that took the file's place from hanging the open.
	return d.root.OpenFile(filepath.FromSlash(path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
