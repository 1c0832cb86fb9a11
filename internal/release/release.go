// Package release is one read-only view of a release or a bare package, whether it is a directory,
// an archive, an installer or a registry's artifact.
//
// All that it reads is untrusted. Links and special files are listed and never followed, and nothing is unpacked to disk.
// It does not judge a release: that is the work of package verify.
package release

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/macapp"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Release is an opened release, or a bare package. Its files can be read until it is closed.
type Release struct {
	Tree // every file; Name is what the user typed
	// Dir is the directory that holds the files, or "" if they are not loose on disk.
	Dir string
	// These are zero for a bare package, which has no Manifest.
	ManifestBytes []byte
	Identity      content.Digest

	archive *io.SectionReader // that holds the files, if one does
	mu      sync.Mutex
	closers []io.Closer
}

// LedgerFile says which call of "fopack package" wrote which file of its output. It is no part of a package.
const LedgerFile = ".fopack-parts.json"

// Open opens a directory, the release.json in one, an archive or an installer. Without a release.json it is a bare package.
// Litter that the release does not list is left out.
func Open(ctx context.Context, path string) (*Release, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Inputf("%s: %w", path, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case info.IsDir():
		return openDir(path)
	case filepath.Base(path) == manifests.ReleaseFile:
		return openDir(filepath.Dir(path))
	case info.Mode().IsRegular() && artifact.IsContainer(path):
		return openContainer(ctx, path, info.Size())
	}
	return nil, fault.Inputf("%s: is not a directory, a ZIP, a tar or an MSI", path)
}

func openDir(dir string) (*Release, error) {
	listed, err := listDirectory(dir)
	if err != nil {
		return nil, err
	}
	r, err := newRelease(NewTree(dir, filepath.ToSlash(dir)+"/", listed.files, listed.dirs), listed.root)
	if err != nil {
		return nil, err
	}
	if below := r.onlyRelease(); below != "" {
		_ = r.Close() // nothing was read
		return openDir(filepath.Join(dir, filepath.FromSlash(below)))
	}
	r.Dir = dir
	return r, nil
}

// onlyRelease returns the directory of a release that the tree holds and nothing else, as an extractor leaves it, or "".
func (t Tree) onlyRelease() (dir string) {
	for top := t.topDirectory(); top != ""; top = t.topDirectory() {
		dir, t = path.Join(dir, top), t.Sub(top)
	}
	if _, found := t.Find(manifests.ReleaseFile); !found {
		return ""
	}
	return dir
}

func openContainer(ctx context.Context, path string, size int64) (*Release, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	source := io.NewSectionReader(file, 0, size)
	tree, err := Members(ctx, filepath.ToSlash(path), source, nil)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	tree.Name = path
	r, err := newRelease(tree.Sub(cmp.Or(tree.onlyRelease(), tree.topDirectory())), file)
	if err == nil {
		r.archive = source
	}
	return r, err
}

// FromFiles opens a release that is not on this disk. It takes over closing their store, also on an error.
func FromFiles(name string, files []content.File, store io.Closer) (*Release, error) {
	return newRelease(NewTree(name, filepath.ToSlash(name)+"/", files, nil), store)
}

func newRelease(tree Tree, source io.Closer) (*Release, error) {
	r := &Release{Tree: tree, closers: []io.Closer{source}}
	if err := r.readManifest(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.Tree = r.Filter(func(file content.File) bool {
		return !file.SHA256.IsZero() || file.Special || !content.IsLitter(file.Path) && file.Path != LedgerFile
	})
	if len(r.Files) == 1 && artifact.IsContainer(r.Files[0].Path) {
		inner := r.Files[0]
		return nil, errors.Join(fault.Inputf("%s: holds nothing but %s", r.Name, inner.Path).
			Hintf("name that file; if it is inside an archive, as CI downloads are, unpack the outer one first"), r.Close())
	}
	return r, nil
}

func (r *Release) readManifest() (err error) {
	file, found := r.Find(manifests.ReleaseFile)
	if !found {
		return nil
	}
	if r.ManifestBytes, err = file.ReadAtMost(manifests.MaxSize); err != nil {
		return err
	}
	if r.Manifest, err = manifests.Decode(r.ManifestBytes); err == nil {
		err = fault.In(manifests.ReleaseFile, artifact.CheckNames(r.Manifest))
	}
	if err != nil {
		return fault.In(r.Name, err)
	}
	r.Identity = manifests.Identity(r.ManifestBytes)
	// A release's files are named as release.json names them.
	r.prefix = ""
	for i := range r.Files {
		r.Files[i].Where = r.Files[i].Path
	}
	r.takeDigests(r.Manifest.Files)
	return nil
}

func (t Tree) takeDigests(listed []manifests.File) {
	for _, file := range listed {
		if i, found := search(t.Files, file.Path); found {
			t.Files[i].SHA256, t.Files[i].Runs = file.SHA256, file.Mode == manifests.ModeExecutable
		}
	}
}

// Close ends the reading of every file.
func (r *Release) Close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, closer := range slices.Backward(r.closers) {
		err = errors.Join(err, closer.Close())
	}
	r.closers = nil
	return err
}

// CheckArchive reads the archive that holds a bare package against its own checksums, for which reading in place has no use.
func (r *Release) CheckArchive(ctx context.Context) error {
	if kind, _ := artifact.ByFileName(r.Name); r.archive == nil || !kind.HasMemberChecksums {
		return nil
	}
	_, err := Members(ctx, filepath.ToSlash(r.Name), r.archive, func(content.File, io.Reader) error { return nil })
	return err
}

// NeedManifest refuses a bare package.
func (r *Release) NeedManifest() error {
	if r.Manifest != nil {
		return nil
	}
	problem := fault.Inputf("%s: has no %s, so it is not a release", r.Name, manifests.ReleaseFile)
	var below, archives []string
	for _, file := range r.Files {
		if path.Base(file.Path) == manifests.ReleaseFile {
			below = append(below, path.Dir(file.Where))
		} else if artifact.IsContainer(file.Path) {
			archives = append(archives, file.Where)
		}
	}
	switch {
	case len(below) > 0:
		return problem.Hintf("there is one in %s", strings.Join(below[:min(len(below), 5)], " and in "))
	case len(archives) == 1:
		return problem.Hintf("the release may be inside %s", archives[0])
	}
	return problem
}

// Source opens a file for as long as the release is open.
func (r *Release) Source(file content.File) (*io.SectionReader, error) {
	reader, err := file.Open()
	if err != nil {
		return nil, fault.In(file.Where, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closers = append(r.closers, reader)
	return reader.SectionReader, nil
}

// PackageNames returns the packages that release.json lists. A bare package is one, named as the user typed it.
func (r *Release) PackageNames() []string {
	if r.Manifest == nil {
		return []string{r.Name}
	}
	return r.Manifest.PackageNames()
}

// Package returns a package's files from the best of its artifacts that is there. The marker of an installer is left out.
// A package of which nothing is there gives an error that matches fs.ErrNotExist.
func (r *Release) Package(ctx context.Context, name string) (Tree, error) {
	if r.Manifest == nil {
		return withoutMarker(r.Tree, artifact.IsInstaller(r.Name)), nil
	}
	p, _ := r.Manifest.Package(name)
	for _, form := range artifact.Readable(p.Artifacts) {
		holder := r.Tree
		if form.Kind.IsFile() {
			file, found := r.Find(form.Path)
			if !found {
				continue
			}
			var err error
			if holder, err = r.held(ctx, p, form, file); err != nil {
				return Tree{}, err
			}
		}
		if tree := r.Extract(p, form, holder); len(tree.Files) > 0 {
			return tree, nil
		}
	}
	return Tree{}, fault.Inputf("%s: package %s: %w", r.Name, name, fs.ErrNotExist)
}

// Included returns the listed files that belong to no package.
func (r *Release) Included() Tree {
	return r.Filter(func(file content.File) bool {
		listed, isListed := r.Manifest.File(file.Path)
		return isListed && len(listed.Packages) == 0 && file.Path != manifests.SBOMFile
	})
}

func (r *Release) members(ctx context.Context, file content.File) (Tree, error) {
	source, err := r.Source(file)
	if err != nil {
		return Tree{}, err
	}
	members, err := Members(ctx, file.Where, source, nil)
	listed, _ := r.Manifest.File(file.Path)
	members.takeDigests(listed.Members)
	members.Manifest = r.Manifest
	return members, err
}

// Extract picks a package's files out of what holds one of its artifacts: the release's own tree, or an archive's members.
func (r *Release) Extract(p manifests.Package, form manifests.Artifact, holder Tree) Tree {
	tree := holder
	kind, _ := artifact.Of(form)
	switch {
	case form.Kind == manifests.Directory:
		tree = holder.Sub(form.Path)
	case form.Kind == manifests.Root:
		tree = holder.Filter(func(file content.File) bool {
			listed, _ := r.Manifest.File(file.Path)
			return p.Holds(form, listed)
		})
	case form.Kind.IsShared():
		shared, _ := r.Manifest.File(form.Path)
		tree = holder.Filter(func(file content.File) bool {
			listed, _ := shared.Member(file.Path)
			return slices.Contains(listed.Packages, p.Name)
		})
	case kind.Sealed:
		tree.Files, _ = macapp.Unwrap(holder.Files)
	case kind.HasTopDir:
		tree = holder.WithoutTopDirectory()
	}
	tree.Name = p.Name
	return withoutMarker(tree, kind.Installer)
}

func withoutMarker(tree Tree, isInstaller bool) Tree {
	if !isInstaller {
		return tree
	}
	return tree.Filter(func(file content.File) bool { return file.Path != postfix.InstalledMarker })
}
