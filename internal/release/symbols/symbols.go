// Package symbols files a release's binaries and PDBs where debuggers ask for them:
//
//	<name>/<ID>/<name>                      Microsoft's symbol store, for PE files and PDBs
//	buildid/<ID>/executable and debuginfo   debuginfod's paths, for ELF files
package symbols

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Entry is a file of the store.
type Entry struct {
	Path string `json:"path"` // from the store's root
	Name string `json:"name"` // in the release
	// Added is false if an earlier release had put a file of that ID there.
	Added bool `json:"added"`

	file content.File
	// blank are the arrays of a binary that players do not get, which may hold secrets. No debugger reads them from the file.
	blank []binpatch.Range
}

// Export adds the symbols of a part of a verified release to the store in dir.
func Export(ctx context.Context, r *release.Release, subset manifests.Subset, dir string, reporter progress.Reporter) ([]Entry, error) {
	entries, err := list(ctx, r, subset, reporter)
	if err != nil {
		return nil, err
	}
	out, err := safefile.AddTo(dir)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	task := reporter.Start("writing symbols", 0)
	defer task.Done()
	for i := range entries {
		entry := &entries[i]
		// One ID stands for one link. Copies differ only in what was patched or signed later, so the first serves all.
		if _, err := os.Stat(out.Path(entry.Path)); err == nil {
			warnOfOtherLink(*entry, out.Path(entry.Path), reporter)
			continue
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		entry.Added = true
		err := out.Add(entry.Path, 0o644, func(file *os.File) error {
			return release.CopyListed(ctx, &blanker{out: file, blank: entry.blank}, entry.file, task.Add)
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, out.Commit()
}

func list(ctx context.Context, r *release.Release, subset manifests.Subset, reporter progress.Reporter) ([]Entry, error) {
	// Included files, such as separate debug information, belong to no package.
	trees := []release.Tree{r.Filter(func(file content.File) bool {
		listed, _ := r.Manifest.File(file.Path)
		return subset.Has(file.Path) && len(listed.Packages) == 0 && !artifact.IsContainer(file.Path)
	})}
	public := map[content.Digest]bool{}
	for _, p := range subset.Packages {
		tree, err := r.Package(ctx, p.Name)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
		for _, file := range tree.Files {
			public[file.SHA256] = public[file.SHA256] || p.Target == string(postfix.Client)
		}
	}
	entries, seen := []Entry{}, map[string]bool{}
	for _, tree := range trees {
		for _, file := range tree.Files {
			key := path.Base(file.Path) + "/" + file.SHA256.String()
			if postfix.IsPack(file.Path) || seen[key] {
				continue
			}
			seen[key] = !file.SHA256.IsZero()
			found, err := entriesOf(file, public[file.SHA256], r.Manifest, reporter)
			if err != nil {
				return nil, err
			}
			entries = append(entries, found...)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Path == b.Path }), ctx.Err()
}

// entriesOf returns the places of a file. One that is public is in the hands of players anyway.
func entriesOf(file content.File, public bool, manifest *manifests.Release, reporter progress.Reporter) (entries []Entry, err error) {
	id, err := contents.Identify(file)
	if err != nil {
		return nil, err
	}
	name := path.Base(file.Path)
	inStore := path.Join(name, id.ID, name)
	if id.Kind == manifests.PDB {
		return []Entry{{Path: inStore, Name: name, file: file}}, nil
	}
	err = file.Examine(func(r *io.SectionReader) error {
		program := contents.ReadProgram(name, r, contents.KnownOf(file, manifest))
		paths := []string{inStore}
		switch {
		case program.Image == nil:
			return nil
		case id.ID == "":
			if program.Image.Format == binpatch.ELF && program.Patched != nil {
				reporter.Warnf("%s has no build ID, so no debugger could find it: link it with -Wl,--build-id", file.Where)
			}
			return nil
		case id.Kind == manifests.ELF:
			paths = elfPaths(program.Image, id.ID)
		}
		var blank []binpatch.Range
		if program.Patched != nil && !public {
			blank = []binpatch.Range{program.Patched.ConfigArea, program.Patched.EmbeddedArea}
		}
		for _, each := range paths {
			entries = append(entries, Entry{Path: each, Name: name, file: file, blank: blank})
		}
		return nil
	})
	return entries, err
}

func elfPaths(image *binpatch.Image, id string) (paths []string) {
	has := func(names ...string) bool {
		return slices.ContainsFunc(image.Slices[0].Sections, func(s binpatch.Section) bool { return slices.Contains(names, s.Name) })
	}
	debug := has(".debug_info", ".zdebug_info", ".symtab")
	if debug {
		paths = append(paths, path.Join("buildid", id, "debuginfo"))
	}
	// What objcopy --only-keep-debug writes has no code.
	if has(".text") || !debug {
		paths = append(paths, path.Join("buildid", id, "executable"))
	}
	return paths
}

// warnOfOtherLink notices two PE files that share an ID, as they can when the linker writes no time.
func warnOfOtherLink(entry Entry, stored string, reporter progress.Reporter) {
	linkOf := func(file content.File) (id binpatch.DebugID) {
		_ = file.Examine(func(r *io.SectionReader) error {
			if image, err := binpatch.Open(r, r.Size()); err == nil && image.CodeView != nil {
				id = image.CodeView.ID
			}
			return nil
		})
		return id
	}
	if old, err := content.Stat(entry.Name, stored); err == nil && linkOf(old) != linkOf(entry.file) {
		reporter.Warnf("%s is from another link that has the same time and size, and stays; the PDB of %s is found all the same", stored, entry.file.Where)
	}
}

// blanker writes zeros in place of some ranges of a stream.
type blanker struct {
	out   io.Writer
	blank []binpatch.Range
	at    int64
}

func (b *blanker) Write(p []byte) (int, error) {
	for _, area := range b.blank {
		if start, end := max(area.Offset-b.at, 0), min(area.End()-b.at, int64(len(p))); start < end {
			p = slices.Clone(p)
			clear(p[start:end])
		}
	}
	b.at += int64(len(p))
	return b.out.Write(p)
}
