package release

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
)

// Tree is a set of files: a whole release, one package, or the members of an archive.
type Tree struct {
	Name  string
	Files []content.File // sorted by path
	// Dirs are the directories that are known, "." among them, sorted too. An archive need not list any.
	Dirs []content.File
	// Manifest is that of the release which holds the files, or nil.
	Manifest *manifests.Release

	prefix string
}

// NewTree takes over files in any order. Messages name those that have no Where yet as prefix and path.
func NewTree(name, prefix string, files, dirs []content.File) Tree {
	for i := range files {
		files[i].Where = cmp.Or(files[i].Where, prefix+files[i].Path)
	}
	content.Sort(files)
	content.Sort(dirs)
	return Tree{Name: name, Files: files, Dirs: dirs, prefix: prefix}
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

func search(sorted []content.File, path string) (int, bool) {
	return slices.BinarySearchFunc(sorted, path, func(file content.File, path string) int { return strings.Compare(file.Path, path) })
}

// Find returns the file that has a path.
func (t Tree) Find(path string) (content.File, bool) { return content.Find(t.Files, path) }

// Sub returns the files below a directory, with paths that start there.
func (t Tree) Sub(dir string) Tree {
	if dir == "" || dir == "." {
		return t
	}
	return Tree{Name: t.Name, Files: below(t.Files, dir), Dirs: below(t.Dirs, dir), Manifest: t.Manifest, prefix: t.prefix + dir + "/"}
}

func below(sorted []content.File, dir string) (files []content.File) {
	first, _ := search(sorted, dir+"/")
	for _, file := range sorted[first:] {
		var inside bool
		if file.Path, inside = strings.CutPrefix(file.Path, dir+"/"); !inside {
			break
		}
		files = append(files, file)
	}
	return files
}

// Filter returns the files that keep accepts.
func (t Tree) Filter(keep func(content.File) bool) Tree {
	kept := Tree{Name: t.Name, Dirs: t.Dirs, Manifest: t.Manifest, prefix: t.prefix}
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
	for _, file := range t.Files {
		path := filepath.FromSlash(file.Path)
		if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return fault.In(file.Where, err)
		}
		out, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Mode())
		if err != nil {
			return fault.In(file.Where, err)
		}
		if err := errors.Join(CopyListed(ctx, out, file, nil), out.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Members lists the archive or installer that source holds; where names it, and tells its kind. See artifact.Read.
func Members(ctx context.Context, where string, source *io.SectionReader, visit artifact.Visitor) (Tree, error) {
	members, err := artifact.Read(ctx, where, source, visit)
	if err != nil {
		return Tree{}, fault.In(where, err)
	}
	return NewTree(path.Base(where), where+"/", members.Files, members.Dirs), nil
}
