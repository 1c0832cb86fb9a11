package verify

import (
	"slices"

	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
)

// firstForms keeps of each package the artifact that its files are read from. The others stay among the files, for their digests.
func firstForms(subset manifests.Subset) manifests.Subset {
	subset.Packages = slices.Clone(subset.Packages)
	for i, pkg := range subset.Packages {
		if readable := artifact.Readable(pkg.Artifacts); len(readable) > 0 {
			first := readable[0].Kind // a package has an AppImage for each program
			subset.Packages[i].Artifacts = slices.DeleteFunc(readable, func(form manifests.Artifact) bool { return form.Kind != first })
		}
	}
	return subset
}
