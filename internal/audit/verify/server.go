package verify

import (
	"context"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// Server checks the contents of one server package that was copied out of r, and reads nothing else of r.
// The caller has authenticated r, and computed the digest of each copied file. The packs in decoded have passed before.
func Server(ctx context.Context, r *release.Release, copied release.Tree, decoded map[content.Digest]bool, options Options) error {
	v := newVerifier(ctx, options)
	declared := manifests.Package{Name: copied.Name, Target: serverTarget}
	if r.Manifest != nil {
		v.release = r
		declared, _ = r.Manifest.Package(copied.Name)
	}
	v.subset = manifests.Subset{Packages: []manifests.Package{declared}, Partial: r.Manifest != nil}
	v.scanned, v.views = &scan{decoded: decoded}, []*view{{declared: declared}}
	v.forms = []form{{v.views[0], copied}}
	v.readViews([]release.Tree{v.withoutOthers(copied, serverTarget)})

	report := v.newReport()
	report.add(judged("files", "", v.checkNoPointers()))
	report.add(v.checkContents()...)
	if _, err := v.finish(report); err != nil {
		return err
	}
	return report.Err()
}
