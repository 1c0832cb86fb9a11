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
	if err := judge.Verify(ctx, published, selection); err != nil {
		return nil, err
	}
	result := newResult(channel, store.manifest, published, p.subset)
	result.TransferredBytes = store.spoolEnd.Load()
	previous, err := store.client.getManifest(ctx, channel)
	if result.Unchanged = bytes.Equal(previous, store.manifest); err != nil || result.Unchanged {
		return result, fault.In(channel.String(), err)
	}
	if previous != nil {
		result.Replaced = ref.withDigest(manifestDigest(previous)).String()
		// Said before the change: should the answer get lost, the way back is still in the log.
		r.Reporter.Infof("%s points at %s", channel, manifestDigest(previous))
	}
	return result, fault.In(channel.String(), store.client.putManifest(ctx, channel, store.manifest))
}
