package oci

import (
	"bytes"
	"context"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// PublishOptions say what of a release is checked and what is sent.
type PublishOptions struct {
	Judge      Judge
	Check      manifests.Selection // what must pass; the servers too, by default, though they are not sent
	WithServer bool
}

// Publish verifies a release, uploads the blobs that the registry lacks, and only
// then sets the tag. It never moves a tag.
//
// No byte is sent before the verdict: what fails a release may be a secret in it.
func (r Registry) Publish(ctx context.Context, source *release.Release, tag Reference, options PublishOptions) (*Result, error) {
	if tag.isDigest() {
		return nil, fault.Usagef("%s: found a digest, expected a tag to publish under", tag)
	}
	if err := authenticate(ctx, source, options.Judge); err != nil {
		return nil, err
	}
	subset, err := source.Manifest.Select(manifests.Selection{WithoutServer: !options.WithServer})
	if err != nil {
		return nil, fault.Usagef("%w", err).Hintf("pass --with-server, and publish to a private repository")
	}
	p, err := newPlan(source, subset)
	if err != nil {
		return nil, err
	}
	manifest, err := encodeArtifact(p.layers)
	if err != nil {
		return nil, err
	}
	c, err := r.connect(ctx, tag, transport.PushScope)
	if err != nil {
		return nil, fault.In(tag.String(), err)
	}
	defer c.close()
	// A taken tag is worth knowing of before the long part.
	if _, err := c.holds(ctx, tag, manifest); err != nil {
		return nil, fault.In(tag.String(), err)
	}
	if err := options.Judge.Verify(ctx, source, options.Check); err != nil {
		return nil, err
	}
	result := newResult(tag, manifest, source, p.subset)
	u := &uploader{client: c, source: source, plan: p}
	if result.TransferredBytes, err = u.uploadMissing(ctx); err != nil {
		return nil, fault.In(tag.String(), err)
	}
	result.Unchanged, err = c.holds(ctx, tag, manifest)
	if err == nil && !result.Unchanged {
		err = c.putManifest(ctx, tag, manifest)
	}
	return result, fault.In(tag.String(), err)
}

// holds reports whether the tag points at manifest, and refuses one that points elsewhere.
func (c *client) holds(ctx context.Context, tag Reference, manifest []byte) (bool, error) {
	current, err := c.getManifest(ctx, tag)
	if err != nil || current == nil || bytes.Equal(current, manifest) {
		return current != nil, err
	}
	return false, fault.Inputf("the tag points at %s, and this release is %s", manifestDigest(current), manifestDigest(manifest)).
		Hintf("publish under a new tag; fopack promote moves a channel's tag")
}
