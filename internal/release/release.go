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

	"github.com/fopack/fopack/internal/archive"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
)

// Release is an opened release, or a bare package. Its files can be read until it is closed.
type Release struct {
	Tree // every file; Name is what the user typed
	// Dir is the directory that holds the files, or "" if they are not loose on disk.
	Dir string
	// Manifest is nil for a bare package, and the next two are then zero.
	Manifest      *manifests.Release
	ManifestBytes []byte
	Identity      content.Digest

	archive *io.SectionReader // that holds the files, if one does
	mu      sync.Mutex
	closers []io.Closer
}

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
	case info.Mode().IsRegular() && IsContainer(path):
		return openContainer(ctx, path, info.Size())
	}
	return nil, fault.Inputf("%s: is not a directory, a ZIP, a tar or an MSI", path)
}

func openDir(dir string) (*Release, error) {
	store, err := openDirectory(dir)
	if err != nil {
		return nil, err
	}
	r, err := FromStore(dir, store)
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

// FromStore opens what a store holds, and takes over closing it, also on an error.
func FromStore(name string, store Store) (*Release, error) {
	tree, err := TreeOf(name, filepath.ToSlash(name)+"/", store)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return newRelease(tree, store)
}

func newRelease(tree Tree, source io.Closer) (*Release, error) {
	r := &Release{Tree: tree, closers: []io.Closer{source}}
	if err := r.readManifest(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.Tree = r.Filter(func(file File) bool { return !file.SHA256.IsZero() || !content.IsLitter(file.Path) })
	if len(r.Files) == 1 && IsContainer(r.Files[0].Path) {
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
	if r.ManifestBytes, err = file.ReadAll(manifests.MaxSize); err != nil {
		return err
	}
	if r.Manifest, err = manifests.Decode(r.ManifestBytes); err != nil {
		return fault.In(r.Name, err)
	}
	r.Identity = manifests.Identity(r.ManifestBytes)
	// A release's files are named as release.json names them.
	r.prefix = ""
	for i := range r.Files {
		r.Files[i].Where = r.Files[i].Path
	}
	r.takeDigests(r.Manifest, r.Manifest.Files)
	return nil
}

func (t Tree) takeDigests(manifest *manifests.Release, listed []manifests.File) {
	for i := range t.Files {
		t.Files[i].Manifest = manifest
	}
	for _, file := range listed {
		if i, found := t.search(file.Path); found {
			t.Files[i].SHA256 = file.SHA256
			t.Files[i].runs = file.Mode == manifests.ModeExecutable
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

// CheckArchive reads the ZIP that holds a bare package against its own checksums, for which reading in place has no use.
// The other formats' are checked on the way.
func (r *Release) CheckArchive(ctx context.Context) error {
	if format, _ := archive.FormatOf(r.Name); r.archive == nil || format != archive.Zip && format != archive.Apk {
		return nil
	}
	_, err := Members(ctx, filepath.ToSlash(r.Name), r.archive, func(Entry, io.Reader) error { return nil })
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
		} else if IsContainer(file.Path) {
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
func (r *Release) Source(file File) (*io.SectionReader, error) {
	reader, err := file.Open()
	if err != nil {
		return nil, fault.In(file.Where, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closers = append(r.closers, reader)
	return io.NewSectionReader(reader, 0, file.Size), nil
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
		return withoutMarker(r.Tree, IsInstaller(r.Name)), nil
	}
	p, _ := r.Manifest.Package(name)
	for _, artifact := range ByPreference(p.Artifacts) {
		holder := r.Tree
		if artifact.Kind.IsFile() {
			file, found := r.Find(artifact.Path)
			if !found {
				continue
			}
			var err error
			if holder, err = r.members(ctx, file); err != nil {
				return Tree{}, err
			}
		}
		if tree := r.Extract(p, artifact, holder); len(tree.Files) > 0 {
			return tree, nil
		}
	}
	return Tree{}, fault.Inputf("%s: package %s: %w", r.Name, name, fs.ErrNotExist)
}

func (r *Release) members(ctx context.Context, file File) (Tree, error) {
	source, err := r.Source(file)
	if err != nil {
		return Tree{}, err
	}
	members, err := Members(ctx, file.Where, source, nil)
	listed, _ := r.Manifest.File(file.Path)
	members.takeDigests(r.Manifest, listed.Members)
	return members, err
}

// ByPreference orders artifacts from the cheapest to read.
func ByPreference(artifacts []manifests.Artifact) []manifests.Artifact {
	order := []manifests.ArtifactKind{
		manifests.Directory, manifests.Root, manifests.Zip, manifests.Tar, manifests.SingleZip, manifests.MSI, manifests.TarGz, manifests.APK,
	}
	return slices.SortedFunc(slices.Values(artifacts), func(a, b manifests.Artifact) int {
		return cmp.Compare(slices.Index(order, a.Kind), slices.Index(order, b.Kind))
	})
}

// Extract picks a package's files out of what holds an artifact: the release's own tree, or an archive's members.
func (r *Release) Extract(p manifests.Package, artifact manifests.Artifact, holder Tree) Tree {
	tree := holder
	switch artifact.Kind {
	case manifests.Directory:
		tree = holder.Sub(artifact.Path)
	case manifests.Root:
		tree = holder.Filter(func(file File) bool {
			listed, _ := r.Manifest.File(file.Path)
			return p.Holds(artifact, listed)
		})
	case manifests.SingleZip:
		shared, _ := r.Manifest.File(artifact.Path)
		tree = holder.Filter(func(file File) bool {
			listed, _ := shared.Member(file.Path)
			return slices.Contains(listed.Packages, p.Name)
		})
	case manifests.Tar, manifests.TarGz:
		tree = holder.WithoutTopDirectory()
	}
	tree.Name = p.Name
	return withoutMarker(tree, artifact.Kind == manifests.MSI)
}

func withoutMarker(tree Tree, isInstaller bool) Tree {
	if !isInstaller {
		return tree
	}
	return tree.Filter(func(file File) bool { return file.Path != msi.MarkerName })
}

// Recorded returns the files that the release in dir records having written. It fits safefile.Recorded.
func Recorded(dir string) ([]string, error) {
	manifest, err := manifestIn(dir)
	if err != nil {
		return nil, err
	}
	return manifest.Written(), nil
}

// ManifestAbove returns the nearest release.json in a directory above a path, or nil. Nobody has vouched for it.
func ManifestAbove(diskPath string) *manifests.Release {
	const levels = 6 // a Gradle project keeps its library the deepest
	dir, _ := filepath.Abs(diskPath)
	for range levels {
		dir = filepath.Dir(dir)
		if manifest, err := manifestIn(dir); !errors.Is(err, fs.ErrNotExist) {
			return manifest
		}
	}
	return nil
}

func manifestIn(dir string) (*manifests.Release, error) {
	file, err := content.Stat(manifests.ReleaseFile, filepath.Join(dir, manifests.ReleaseFile))
	if err != nil {
		return nil, err
	}
	if file.Size > manifests.MaxSize {
		return nil, fault.Inputf("%s: is %d bytes, the limit is %d", file.Disk(), file.Size, manifests.MaxSize)
	}
	data, err := file.ReadAll()
	if err != nil {
		return nil, err
	}
	manifest, err := manifests.Decode(data)
	return manifest, fault.In(dir, err)
}
