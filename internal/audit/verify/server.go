package verify

import (
	"context"

	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// Server checks the contents of one server package that was copied out of r, and reads nothing else of r.
// The caller has authenticated r, and compared the copy with what r lists.
func Server(ctx context.Context, r *release.Release, copied release.Tree, options Options) (*Report, error) {
	v := newVerifier(ctx, options)
	files := v.openBare(nil, []release.Tree{copied})
	if r.Manifest != nil {
		v.release, v.subset.Partial = r, true
		declared, _ := r.Manifest.Package(copied.Name)
		v.subset.Packages = []manifests.Package{declared}
		for _, view := range v.views {
			view.declared = declared
		}
	}
	report := v.newReport()
	report.add(files)
	report.add(v.checkContents()...)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	report.explain(false)
	report.decide()
	return report, nil
}
