package content

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
)

// Tree is a directory to be listed. Litter is left out.
type Tree struct {
	Dir string
	// Boundary is the directory that links may not leave, so that nothing private gets packed. It defaults to Dir.
	Boundary string
	// Skip leaves out a file or a whole directory, by its slash path below Dir. It may be nil.
	Skip func(path string) bool
}

// List returns every file below dir, sorted by path. Links are followed as long as they stay inside dir.
func List(dir string) ([]File, error) { return Tree{Dir: dir}.List() }

// List returns the tree's files, sorted by path. On an error it also returns the files that were fine.
func (t Tree) List() ([]File, error) {
	realDir, err := RealPath(t.Dir)
	if err != nil {
		return nil, err
	}
	w := walker{boundary: realDir, skip: t.Skip, visits: map[string]int{}}
	if t.Boundary != "" {
		if w.boundary, err = RealPath(t.Boundary); err != nil {
			return nil, err
		}
	}
	base := strings.TrimSuffix(filepath.Clean(t.Dir), separator) + separator
	w.walk(&directory{disk: base, ancestors: []string{realDir}})
	slices.Sort(w.paths)
	files, err := statAll(base, w.paths)
	return files, errors.Join(append(w.problems, err)...)
}

const separator = string(filepath.Separator)

// RealPath returns the absolute path with every link resolved.
func RealPath(path string) (string, error) {
	resolved, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(resolved)
}

// Inside reports whether path is dir or lies below it. Both must be real paths.
func Inside(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// Resolve follows a link, and refuses one that dangles or leaves the real directory boundary.
func Resolve(link, boundary string) (string, error) {
	target, err := RealPath(link)
	if err != nil {
		return "", fault.Inputf("%s: the link leads nowhere: %w", link, err)
	}
	if !Inside(target, boundary) {
		return "", fault.Inputf("%s: links to %s, outside %s", link, target, boundary).
			Hintf("replace the link with a copy if the file is meant to ship")
	}
	return target, nil
}

type walker struct {
	boundary string
	skip     func(string) bool
	paths    []string
	problems []error
	visits   map[string]int // by a directory's real path
}

// maxVisits stops links that double the tree at each level.
const maxVisits = 32

// A directory is one that the walk has reached.
type directory struct {
	disk, prefix string   // each ends in a separator, unless it is empty
	ancestors    []string // the real path of it and of each directory above it
	entries      []fs.DirEntry
	err          error
}

// walk lists directories and all below them. It reads several at a time, and takes them in order.
func (w *walker) walk(dirs ...*directory) {
	const together = 64
	for some := range slices.Chunk(dirs, together) {
		_ = parallel.Each(context.Background(), 0, len(some), func(i int) error {
			some[i].entries, some[i].err = os.ReadDir(some[i].disk)
			return nil
		})
		for _, dir := range some {
			w.walk(w.take(dir)...)
		}
	}
}

// take notes the files of a directory that has been read, and returns the directories in it.
func (w *walker) take(dir *directory) (below []*directory) {
	if dir.err != nil {
		w.problems = append(w.problems, dir.err)
	}
	for _, entry := range dir.entries {
		path := dir.prefix + entry.Name()
		if isLitterName(entry.Name()) || w.skip != nil && w.skip(path) {
			continue
		}
		if entry.Type().IsRegular() {
			w.paths = append(w.paths, path)
			continue
		}
		disk := dir.disk + entry.Name()
		realDir, err := w.directoryAt(disk, entry, dir.ancestors)
		switch {
		case err != nil:
			w.problems = append(w.problems, err)
		case realDir == "":
			w.paths = append(w.paths, path)
		case w.visits[realDir] == maxVisits:
			w.visits[realDir]++
			w.problems = append(w.problems, fault.Inputf("%s: links lead to this directory in more than %d ways", realDir, maxVisits))
		case w.visits[realDir] < maxVisits:
			w.visits[realDir]++
			below = append(below, &directory{disk: disk + separator, prefix: path + "/", ancestors: append(slices.Clip(dir.ancestors), realDir)})
		}
	}
	dir.entries = nil
	return below
}

// directoryAt returns the real path of the directory that an entry is or links to, or "" for anything else.
func (w *walker) directoryAt(disk string, entry fs.DirEntry, ancestors []string) (string, error) {
	if entry.Type() == fs.ModeDir {
		return filepath.Join(ancestors[len(ancestors)-1], entry.Name()), nil
	}
	target, err := Resolve(disk, w.boundary)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(target); err != nil || !info.IsDir() {
		return "", err
	}
	if slices.Contains(ancestors, target) {
		return "", fault.Inputf("%s: the link makes a loop back to %s", disk, target)
	}
	return target, nil
}

// statAll takes the snapshots on every core, because they cost more than reading the directories.
func statAll(base string, paths []string) ([]File, error) {
	files := make([]File, len(paths))
	err := eachNeighbour(context.Background(), len(paths), func(n *Neighbours, i int) (err error) {
		files[i], err = n.stat(paths[i], base+filepath.FromSlash(paths[i]))
		return err
	})
	if err != nil {
		files = slices.DeleteFunc(files, func(f File) bool { return f.key == "" })
	}
	return files, err
}
