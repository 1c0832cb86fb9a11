package manifests

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// The modes that a file can have.
const (
	ModePlain      = "644"
	ModeExecutable = "755"
)

// ModeOf returns the mode that release.json records for a file.
func ModeOf(executable bool) string {
	if executable {
		return ModeExecutable
	}
	return ModePlain
}

// Encode returns the bytes of release.json. They do not depend on the order of files or members.
// It refuses a release that Decode would refuse.
func (r *Release) Encode() ([]byte, error) {
	sorted := *r
	sorted.Files, sorted.Binaries = cloneFiles(r.Files), slices.Clone(r.Binaries)
	sorted.Sort()
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(&sorted); err != nil {
		return nil, err
	}
	if _, err := Decode(out.Bytes()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func cloneFiles(files []File) []File {
	files = slices.Clone(files)
	for i := range files {
		files[i].Members = slices.Clone(files[i].Members)
	}
	return files
}

// Sort puts files and binaries into the order in which they are written and looked up. A repeated binary counts once.
func (r *Release) Sort() {
	SortFiles(r.Files)
	slices.SortFunc(r.Binaries, compareBinaries)
	r.Binaries = slices.CompactFunc(r.Binaries, func(a, b Binary) bool { return reflect.DeepEqual(a, b) })
}

// SortFiles orders files, and the members of each, by path.
func SortFiles(files []File) {
	for _, file := range files {
		SortFiles(file.Members)
	}
	slices.SortFunc(files, func(a, b File) int { return comparePath(a, b.Path) })
}

// Identity names a release by the bytes of its release.json.
func Identity(encoded []byte) Digest { return sha256.Sum256(encoded) }

// Checksums returns SHA256SUMS, in the format of sha256sum: every listed file, and release.json itself.
func (r *Release) Checksums(identity Digest) []byte {
	files := []*File{{Path: ReleaseFile, SHA256: identity}}
	for i := range r.Files {
		files = append(files, &r.Files[i])
	}
	slices.SortFunc(files, func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
	var out []byte
	for _, file := range files {
		out = fmt.Appendf(out, "%s  %s\n", file.SHA256, file.Path)
	}
	return out
}

// Derived returns the files of the release that Files cannot list, because they are made from release.json.
func (r *Release) Derived() []string {
	paths := []string{ReleaseFile, ChecksumsFile}
	if r.Signers.Release != nil {
		paths = append(paths, BundleFile)
	}
	if r.Provenance {
		paths = append(paths, ProvenanceFile)
	}
	return paths
}

// Written returns the sorted path of every file that the release's build wrote.
func (r *Release) Written() []string {
	paths := r.Derived()
	for _, file := range r.Files {
		paths = append(paths, file.Path)
	}
	slices.Sort(paths)
	return paths
}

// File finds a listed file in a decoded release.
func (r *Release) File(path string) (File, bool) { return find(r.Files, path) }

// Member finds a listed member of a decoded archive or installer.
func (f File) Member(path string) (File, bool) { return find(f.Members, path) }

func find(sorted []File, path string) (File, bool) {
	if i, found := slices.BinarySearchFunc(sorted, path, comparePath); found {
		return sorted[i], true
	}
	return File{}, false
}

func comparePath(file File, path string) int { return strings.Compare(file.Path, path) }

// Package finds a package by its name.
func (r *Release) Package(name string) (Package, bool) {
	i := slices.IndexFunc(r.Packages, func(p Package) bool { return p.Name == name })
	if i < 0 {
		return Package{}, false
	}
	return r.Packages[i], true
}

// IsFile reports whether the artifact is one file, and not a tree of loose ones.
func (k ArtifactKind) IsFile() bool { return k != Directory && k != Root }

// IsShared reports whether several packages, and included files, may lie in the artifact.
func (k ArtifactKind) IsShared() bool { return k == Root || k == SingleZip }
