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
	// dwarf marks a debuginfo that has more than a symbol table.
	dwarf bool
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
		switch stored, err := content.Stat(entry.Name, out.Path(entry.Path)); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case !supersedes(*entry, stored, reporter):
			continue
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
	entries, seen, places := []Entry{}, map[string]bool{}, map[string]int{}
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
			for _, entry := range found {
				if at, taken := places[entry.Path]; !taken {
					places[entry.Path], entries = len(entries), append(entries, entry)
				} else if entry.dwarf && !entries[at].dwarf {
					entries[at] = entry
				}
			}
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, ctx.Err()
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
			dwarf := path.Base(each) == debugInfo && hasDWARF(program.Image)
			entries = append(entries, Entry{Path: each, Name: name, file: file, blank: blank, dwarf: dwarf})
		}
		return nil
	})
	return entries, err
}

const debugInfo = "debuginfo"

func hasSection(image *binpatch.Image, names ...string) bool {
	return image != nil && slices.ContainsFunc(image.Slices[0].Sections, func(s binpatch.Section) bool { return slices.Contains(names, s.Name) })
}

func hasDWARF(image *binpatch.Image) bool { return hasSection(image, ".debug_info", ".zdebug_info") }

func elfPaths(image *binpatch.Image, id string) (paths []string) {
	debug := hasDWARF(image) || hasSection(image, ".symtab")
	if debug {
		paths = append(paths, path.Join("buildid", id, debugInfo))
	}
	// What objcopy --only-keep-debug writes has no code.
	if hasSection(image, ".text") || !debug {
		paths = append(paths, path.Join("buildid", id, "executable"))
	}
	return paths
}

// supersedes reports whether an entry is better than the stored file of its ID. One ID stands for one link, whose
// copies differ only in what was patched, signed or stripped later, so the first serves all unless it lacks the DWARF.
func supersedes(entry Entry, stored content.File, reporter progress.Reporter) bool {
	old, next := imageOf(stored), imageOf(entry.file)
	// Two PE files can share an ID when the linker writes no time.
	if old != nil && next != nil && old.CodeView != nil && next.CodeView != nil && old.CodeView.ID != next.CodeView.ID {
		reporter.Warnf("%s is from another link that has the same time and size, and stays; the PDB of %s is found all the same", stored.Disk(), entry.file.Where)
	}
	return entry.dwarf && !hasDWARF(old)
}

// imageOf returns nil for what is no binary.
func imageOf(file content.File) (image *binpatch.Image) {
	_ = file.Examine(func(r *io.SectionReader) (err error) {
		image, err = binpatch.Open(r, r.Size())
		return err
	})
	return image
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
