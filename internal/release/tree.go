package release

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

// File is one file of a tree.
type File struct {
	Entry
	// Where names the file in messages, from the release's root: "Game-Client.zip/Game.dll".
	Where string
	// SHA256 is what release.json says, or zero. Only CopyTo checks it.
	SHA256 content.Digest

	// Manifest is that of the release which holds the file, or nil.
	Manifest *manifests.Release

	store  Store
	stored string // the path in the store
	runs   bool   // release.json lists it as executable, which a copy may have lost on the way
}

// Open gives random access to the file, whatever holds it. The caller closes it.
func (f File) Open() (Reader, error) {
	if f.Special {
		return nil, errors.New("is a link, a special file or set-user-ID, which a release may not hold")
	}
	return f.store.Open(f.stored)
}

// Read opens the file, hands it to use, and closes it. Errors name the file.
func (f File) Read(use func(*io.SectionReader) error) error {
	reader, err := f.Open()
	if err == nil {
		err = errors.Join(use(io.NewSectionReader(reader, 0, f.Size)), reader.Close())
	}
	return fault.In(f.Where, err)
}

// ReadAll returns the bytes of a file, and refuses one that is larger than limit.
func (f File) ReadAll(limit int64) (data []byte, err error) {
	if f.Size > limit {
		return nil, fault.Inputf("%s: is %d bytes, the limit is %d", f.Where, f.Size, limit)
	}
	err = f.Read(func(r *io.SectionReader) error {
		data = make([]byte, f.Size)
		_, err := io.ReadFull(r, data)
		return err
	})
	return data, err
}

// Tree is a set of files: a whole release, one package, or the members of an archive.
type Tree struct {
	Name  string
	Files []File // sorted by path
	// Dirs are the directories that the store lists, "." among them. An archive need not list any.
	Dirs []Entry

	prefix string
}

// TreeOf lists a store. Messages name its files as prefix and path.
func TreeOf(name, prefix string, store Store) (Tree, error) {
	entries, err := store.List()
	tree := Tree{Name: name, Files: make([]File, 0, len(entries)), prefix: prefix}
	for _, entry := range entries {
		if entry.Dir {
			tree.Dirs = append(tree.Dirs, entry)
		} else {
			tree.Files = append(tree.Files, File{Entry: entry, Where: prefix + entry.Path, store: store, stored: entry.Path})
		}
	}
	slices.SortFunc(tree.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return tree, err
}

// Paths returns the path of each file.
func (t Tree) Paths() []string {
	paths := make([]string, len(t.Files))
	for i := range t.Files {
		paths[i] = t.Files[i].Path
	}
	return paths
}

// Where names a path in messages, whether or not a file has it.
func (t Tree) Where(path string) string { return t.prefix + path }

func (t Tree) search(path string) (int, bool) {
	return slices.BinarySearchFunc(t.Files, path, func(file File, path string) int { return strings.Compare(file.Path, path) })
}

// Find returns the file that has a path.
func (t Tree) Find(path string) (File, bool) {
	if i, found := t.search(path); found {
		return t.Files[i], true
	}
	return File{}, false
}

// Sub returns the files below a directory, with paths that start there.
func (t Tree) Sub(dir string) Tree {
	if dir == "" || dir == "." {
		return t
	}
	sub := Tree{Name: t.Name, prefix: t.prefix + dir + "/"}
	first, _ := t.search(dir + "/")
	for _, file := range t.Files[first:] {
		var inside bool
		if file.Path, inside = strings.CutPrefix(file.Path, dir+"/"); !inside {
			break
		}
		sub.Files = append(sub.Files, file)
	}
	for _, entry := range t.Dirs {
		var inside bool
		if entry.Path, inside = strings.CutPrefix(entry.Path, dir+"/"); inside {
			sub.Dirs = append(sub.Dirs, entry)
		}
	}
	return sub
}

// Filter returns the files that keep accepts.
func (t Tree) Filter(keep func(File) bool) Tree {
	kept := Tree{Name: t.Name, Dirs: t.Dirs, prefix: t.prefix}
	for _, file := range t.Files {
		if keep(file) {
			kept.Files = append(kept.Files, file)
		}
	}
	return kept
}

// WithoutTopDirectory steps into the one directory that holds every file, if there is one.
func (t Tree) WithoutTopDirectory() Tree { return t.Sub(t.topDirectory()) }

// topDirectory returns the one directory that holds every file but litter, or "".
func (t Tree) topDirectory() (top string) {
	for _, file := range t.Files {
		dir, _, nested := strings.Cut(file.Path, "/")
		switch {
		case content.IsLitter(file.Path):
		case !nested || top != "" && dir != top:
			return ""
		default:
			top = dir
		}
	}
	return top
}

// CopyTo writes the files into a scratch directory, which it creates. Nothing is synced or overwritten.
// A file that differs from what release.json lists is an error.
func (t Tree) CopyTo(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	buffer := make([]byte, readSize)
	for _, file := range t.Files {
		if err := file.Read(func(r *io.SectionReader) error { return file.copyTo(root, interruptible{ctx, r}, buffer) }); err != nil {
			return err
		}
	}
	return nil
}

const readSize = 256 << 10

func (f File) copyTo(root *os.Root, source io.Reader, buffer []byte) error {
	path, mode := filepath.FromSlash(f.Path), fs.FileMode(0o644)
	if f.Executable || f.runs {
		mode = 0o755
	}
	if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.CopyBuffer(io.MultiWriter(out, hash), source, buffer)
	if found := content.Digest(hash.Sum(nil)); err == nil && !f.SHA256.IsZero() && found != f.SHA256 {
		err = fault.Inputf("has SHA-256 %s, release.json lists %s", found, f.SHA256)
	}
	return errors.Join(err, out.Close())
}

type interruptible struct {
	ctx    context.Context
	source io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.Read(p)
}
