package oci

import (
	"context"
	"errors"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// Open fetches the OCI manifest and the release.json of ref. A tag that moves afterwards changes nothing.
func (r Registry) Open(ctx context.Context, ref Reference) (*release.Release, error) {
	_, published, err := r.openRelease(ctx, ref, transport.PullScope)
	return published, err
}

func (r Registry) openRelease(ctx context.Context, ref Reference, access string) (*store, *release.Release, error) {
	s, err := r.openStore(ctx, ref, access)
	if err != nil {
		return nil, nil, fault.In(ref.String(), err)
	}
	published, err := release.FromFiles(ref.String(), s.files(), s)
	return s, published, err
}

// plan authenticates a published release, and requires a layer for each selected file.
func (s *store) plan(ctx context.Context, r *release.Release, judge Judge, selection manifests.Selection) (*plan, error) {
	if err := authenticate(ctx, r, judge); err != nil {
		return nil, err
	}
	subset, err := r.Manifest.Select(selection)
	if err != nil {
		return nil, err
	}
	p, err := newPlan(r, subset)
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, l := range p.layers {
		switch found := s.byPath[l.path]; {
		case found == nil:
			missing := fault.Inputf("%s is not in the registry's copy", l.path)
			if !selection.WithoutServer {
				missing.Hint = "a release that was published without --with-server needs --without-server"
			}
			return nil, fault.In(r.Name, missing)
		case found.blob != l.blob && len(problems) < 20:
			problems = append(problems, fault.Inputf("%s: the registry's copy has SHA-256 %s, expected %s", l.path, found.digest, l.digest))
		}
	}
	return p, fault.In(r.Name, errors.Join(problems...))
}
