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
	c, err := r.connect(ctx, ref, access)
	if err != nil {
		return nil, nil, fault.In(ref.String(), err)
	}
	manifest, err := c.getManifest(ctx, ref)
	if err == nil && manifest == nil {
		err = fault.Inputf("the registry has no such release")
	}
	var s *store
	if err == nil {
		s, err = c.openStore(ctx, manifest)
	}
	if err != nil {
		c.close()
		return nil, nil, fault.In(ref.String(), err)
	}
	published, err := release.FromFiles(ref.String(), s.files(), connection{s})
	if err == nil {
		s.distrustUnlisted(published.Manifest)
	}
	return s, published, err
}

// connection closes a store together with its client.
type connection struct{ *store }

func (c connection) Close() error {
	c.client.close()
	return c.store.Close()
}

// plan authenticates a published release, and requires each selected file of the registry.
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
		switch found, has := s.byPath[l.path]; {
		case !has:
			missing := fault.Inputf("%s is not in the registry's copy", l.path)
			if !selection.WithoutServer {
				missing.Hint = "a release that was published without --with-server needs --without-server"
			}
			return nil, fault.In(r.Name, missing)
		case found != l.blob && len(problems) < 20:
			problems = append(problems, fault.Inputf("%s: the registry's copy has SHA-256 %s, expected %s", l.path, found.digest, l.digest))
		}
	}
	return p, fault.In(r.Name, errors.Join(problems...))
}
