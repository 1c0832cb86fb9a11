package oci

import (
	"bytes"
	"context"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

// Promote verifies the release at ref, and points another tag of its repository
// at the very bytes that it verified.
func (r Registry) Promote(ctx context.Context, ref Reference, tag string, judge Judge, selection manifests.Selection) (*Result, error) {
	channel, err := ref.withTag(tag)
	if err != nil {
		return nil, err
	}
	store, published, err := r.openRelease(ctx, ref, transport.PushScope)
	if err != nil {
		return nil, err
	}
	defer func() { _ = published.Close() }()
	p, err := store.plan(ctx, published, judge, selection)
	if err != nil {
		return nil, err
	}
	c, next := store.client, labelOf(published, false)
	check := func(current []byte) (keep bool, err error) { return false, c.checkChannel(ctx, tag, current, next) }
	// A refusal is worth knowing of before the long part.
	current, err := c.getManifest(ctx, channel)
	if err == nil && current != nil && !bytes.Equal(current, store.manifest) {
		_, err = check(current)
	}
	if err != nil {
		return nil, fault.In(channel.String(), err)
	}
	if err := judge.Verify(ctx, published, selection); err != nil {
		return nil, err
	}
	previous, err := c.setTag(ctx, channel, store.manifest, func(current []byte) (bool, error) {
		// Said before the change: should the answer get lost, the way back is still in the log.
		r.Reporter.Infof("%s points at %s", channel, manifestDigest(current))
		return check(current)
	})
	if err != nil {
		return nil, fault.In(channel.String(), err)
	}
	result := newResult(channel, store.manifest, published, p.subset)
	result.TransferredBytes = store.fetched()
	if result.Unchanged = bytes.Equal(previous, store.manifest); previous != nil && !result.Unchanged {
		result.Replaced = ref.withDigest(manifestDigest(previous)).String()
	}
	return result, nil
}

// checkChannel refuses to move a tag that is not a channel of the next release's game and profile.
func (c *client) checkChannel(ctx context.Context, tag string, manifest []byte, next label) error {
	switch current, err := c.labelOf(ctx, manifest); {
	case err != nil:
		return fault.In("cannot tell what the tag holds", err)
	case isVersionTag(tag, current.Version):
		return fault.Inputf("is the tag of version %s, and a version's tag never moves", current.Version).
			Hintf("promote to a channel, such as stable or beta")
	case !current.sameLine(next):
		return fault.Inputf("holds %s, and this release is %s", current.line(), next.line()).
			Hintf("give each profile channels of its own")
	}
	return nil
}
