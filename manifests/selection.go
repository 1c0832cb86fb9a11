package manifests

import (
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

// Selection narrows a release to some of its packages. The zero value is the whole release.
type Selection struct {
	// WithoutServer keeps client packages, less any root or archive that they share with another package.
	WithoutServer bool
	Packages      []string // if any, only these
}

// Subset is what a Selection leaves of a release.
type Subset struct {
	Packages []Package // each with the artifacts that are left
	Files    []File    // sorted; Release.Derived belongs to every subset too
	Partial  bool      // something is left out
}

// Select returns a subset of a decoded release. Included files belong to no package, so only the whole has them.
func (r *Release) Select(selection Selection) (Subset, error) {
	for _, name := range selection.Packages {
		if _, found := r.Package(name); !found {
			return Subset{}, fault.Usagef("the release has no package %q", name).Hintf("it has: %s", strings.Join(r.PackageNames(), ", "))
		}
	}
	private := func(p Package) bool { return selection.WithoutServer && p.Target != string(postfix.Client) }
	var subset Subset
	for _, p := range r.Packages {
		artifacts := slices.DeleteFunc(slices.Clone(p.Artifacts), func(artifact Artifact) bool {
			return len(selection.Packages) > 0 && !slices.Contains(selection.Packages, p.Name) ||
				slices.ContainsFunc(r.Packages, func(other Package) bool { return private(other) && slices.Contains(other.Artifacts, artifact) })
		})
		subset.Partial = subset.Partial || len(artifacts) < len(p.Artifacts)
		if p.Artifacts = artifacts; len(artifacts) > 0 {
			subset.Packages = append(subset.Packages, p)
		}
	}
	if len(subset.Packages) == 0 {
		return Subset{}, fault.Usagef("without its servers and tools, nothing of the release is left").
			Hintf("a root or a single ZIP that holds a server counts as that server's")
	}
	if subset.Files = r.Files; !subset.Partial {
		return subset, nil
	}
	subset.Files = slices.DeleteFunc(slices.Clone(r.Files), func(file File) bool {
		return file.Path != SBOMFile && !slices.ContainsFunc(subset.Packages, func(p Package) bool {
			return slices.ContainsFunc(p.Artifacts, func(artifact Artifact) bool { return p.Holds(artifact, file) })
		})
	})
	return subset, nil
}

// Has reports whether a file is in the subset.
func (p Subset) Has(path string) bool {
	_, found := find(p.Files, path)
	return found
}

// PackageNames returns the name of each package, in order.
func (r *Release) PackageNames() []string {
	names := make([]string, len(r.Packages))
	for i, p := range r.Packages {
		names[i] = p.Name
	}
	return names
}

// Holds reports whether a listed file is one of the package's artifacts, or lies in it.
func (p Package) Holds(artifact Artifact, file File) bool {
	switch artifact.Kind {
	case Directory:
		return strings.HasPrefix(file.Path, artifact.Path+"/")
	case Root:
		return slices.Contains(file.Packages, p.Name) &&
			!slices.ContainsFunc(p.Artifacts, func(other Artifact) bool { return other.Kind != Root && p.Holds(other, file) })
	}
	return file.Path == artifact.Path
}

// CheckOnlyPackages refuses a part of a release whose single ZIP would bring along the included files that the part leaves out.
func (r *Release) CheckOnlyPackages(subset Subset) error {
	var included []string
	for _, file := range r.Files {
		if len(file.Packages) == 0 && !subset.Has(file.Path) {
			included = append(included, file.Path)
		}
	}
	for _, p := range subset.Packages {
		for _, artifact := range p.Artifacts {
			if artifact.Kind == SingleZip && len(included) > 0 {
				return fault.Inputf("%s: holds included files that belong to no client, and may be the server's: %s",
					artifact.Path, strings.Join(included[:min(len(included), 5)], ", ")).
					Hintf("aim each include at the directory of its package, the client's or the server's, and build again")
			}
		}
	}
	return nil
}
