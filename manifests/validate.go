package manifests

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"
)

const (
	maxPathLength = 4096
	maxPackages   = 256
	maxFileSize   = 1 << 40
)

// MaxDepth is the most directories that a file of a release may lie below.
const MaxDepth = 128

// CheckPath refuses a path that a release cannot list: one that could leave its directory on some system, or break a line.
func CheckPath(path string) error {
	switch {
	case len(path) > maxPathLength:
		return fmt.Errorf("the path %.80q... is longer than %d bytes", path, maxPathLength)
	case !fs.ValidPath(path) || path == "." || strings.Contains(path, `\`) || len(path) > 1 && path[1] == ':':
		return fmt.Errorf("%q is not a plain relative path", path)
	case strings.Count(path, "/") > MaxDepth:
		return fmt.Errorf("the path %.80q... lies more than %d directories deep", path, MaxDepth)
	case strings.ContainsFunc(path, unicode.IsControl):
		return fmt.Errorf("the path %q holds a control character", path)
	}
	return nil
}

func (r *Release) validate() error {
	if len(r.Packages) == 0 || len(r.Packages) > maxPackages {
		return fmt.Errorf("lists %d packages, expected 1 to %d", len(r.Packages), maxPackages)
	}
	names := map[string]bool{}
	for _, p := range r.Packages {
		if names[p.Name] {
			return fmt.Errorf("lists the package %q twice", p.Name)
		}
		names[p.Name] = true
	}
	if err := validateFiles(r.Files, names); err != nil {
		return err
	}
	for _, derived := range []string{ReleaseFile, BundleFile, ProvenanceFile, ChecksumsFile} {
		if _, listed := r.File(derived); listed {
			return fmt.Errorf("lists %s, which is made from it", derived)
		}
	}
	if err := r.validateBinaries(); err != nil {
		return err
	}
	kinds := map[string]ArtifactKind{} // by path
	for _, p := range r.Packages {
		if err := r.validatePackage(p, kinds); err != nil {
			return fmt.Errorf("package %.80q: %w", p.Name, err)
		}
	}
	for _, file := range r.Files {
		if len(file.Members) > 0 && (kinds[file.Path] == "" || !kinds[file.Path].IsFile()) {
			return fmt.Errorf("%s: has members, and is no package's artifact", file.Path)
		}
	}
	return nil
}

func (r *Release) validatePackage(p Package, kinds map[string]ArtifactKind) error {
	if CheckPath(p.Name) != nil || strings.Contains(p.Name, "/") {
		return errors.New("the name is not a plain file name")
	}
	if len(p.Artifacts) == 0 {
		return errors.New("has no artifact")
	}
	for i, artifact := range p.Artifacts {
		_, listed := r.File(artifact.Path)
		switch {
		case artifact.Kind == "" || strings.Trim(string(artifact.Kind), "abcdefghijklmnopqrstuvwxyz0123456789.-") != "":
			return fmt.Errorf("%.80q is no artifact kind", artifact.Kind)
		case !artifact.Kind.IsPerProgram() && slices.ContainsFunc(p.Artifacts[:i], func(other Artifact) bool { return other.Kind == artifact.Kind }):
			return fmt.Errorf("has two %s artifacts", artifact.Kind)
		case artifact.Kind == Root && artifact.Path != ".":
			return fmt.Errorf(`the root artifact has the path %.80q, expected "."`, artifact.Path)
		case artifact.Kind != Root && (CheckPath(artifact.Path) != nil || strings.Contains(artifact.Path, "/")):
			return fmt.Errorf("the artifact %.80q is not a plain file name", artifact.Path)
		case kinds[artifact.Path] != "" && (kinds[artifact.Path] != artifact.Kind || !artifact.Kind.IsShared()):
			return fmt.Errorf("the artifact %.80q is listed twice", artifact.Path)
		case artifact.Kind.IsFile() && !listed:
			return fmt.Errorf("the artifact %.80q is not among the files", artifact.Path)
		}
		kinds[artifact.Path] = artifact.Kind
	}
	return nil
}

// validateFiles takes sorted files.
func validateFiles(files []File, packages map[string]bool) error {
	for i, file := range files {
		if err := CheckPath(file.Path); err != nil {
			return err
		}
		if i > 0 && files[i-1].Path == file.Path {
			return fmt.Errorf("lists %s twice", file.Path)
		}
		below, _ := slices.BinarySearchFunc(files, file.Path+"/", comparePath)
		if below < len(files) && strings.HasPrefix(files[below].Path, file.Path+"/") {
			return fmt.Errorf("lists %s both as a file and as a directory", file.Path)
		}
		if err := file.validate(packages); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return nil
}

func (f File) validate(packages map[string]bool) error {
	switch {
	case f.Mode != ModePlain && f.Mode != ModeExecutable:
		return fmt.Errorf("the mode is %.20q, expected %s or %s", f.Mode, ModePlain, ModeExecutable)
	case f.Size < 0 || f.Size > maxFileSize:
		return fmt.Errorf("the size is %d, expected 0 to %d", f.Size, int64(maxFileSize))
	case f.SHA256.IsZero():
		return errors.New("has no SHA-256")
	case slices.ContainsFunc(f.Members, func(member File) bool { return len(member.Members) > 0 }):
		return errors.New("a member has members of its own")
	}
	for _, name := range f.Packages {
		if !packages[name] {
			return fmt.Errorf("belongs to the unknown package %.80q", name)
		}
	}
	return validateFiles(f.Members, packages)
}
