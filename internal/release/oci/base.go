package oci

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/release/pieces"
)

const (
	// maxBaseTags bounds the manifests that one publication reads.
	maxBaseTags = 64
	// maxBases is two, so that a release which is taken back costs its successor nothing.
	maxBases = 2
)

// base is what a new release can build on. A false index would spoil that release, and its readers would refuse it;
// whoever can plant one could as well delete the release.
type base struct {
	generation int
	indexes    []*pieces.Index // the latest first
	lost       []parcel        // their blobs that the registry no longer has
}

func (b base) has(stored pieces.Blob) bool {
	return !slices.ContainsFunc(b.lost, func(lost parcel) bool { return lost.blob == blobOfPieces(stored) })
}

// findBase looks for the latest releases of the same game and profile. One that cannot be read is passed over.
func (c *client) findBase(ctx context.Context, next label) (base, error) {
	tags, err := c.tags(ctx)
	if err != nil {
		c.reporter.Warnf("cannot list the earlier releases, so all pieces are uploaded: %v", err)
		return base{}, ctx.Err()
	}
	// Channels first, since one usually names a late release even where the other tags give no order.
	sortTags(tags)
	slices.SortStableFunc(tags, func(a, b string) int { return cmp.Compare(digitRank(a), digitRank(b)) })
	found := make([]*artifact, min(len(tags), maxBaseTags))
	err = eachAtOnce(ctx, tags[:len(found)], func(ctx context.Context, i int, tag string) error {
		if manifest, err := c.getTag(ctx, tag); err == nil && manifest != nil {
			found[i], _ = decodeArtifact(manifest)
		}
		return ctx.Err()
	})
	found = slices.DeleteFunc(found, func(a *artifact) bool { return a == nil || a.label.Layout != piecesLayout || !a.label.sameLine(next) })
	if err != nil || len(found) == 0 {
		return base{}, err
	}
	slices.SortFunc(found, func(a, b *artifact) int {
		return cmp.Or(cmp.Compare(b.label.Generation, a.label.Generation), slices.Compare(a.manifest, b.manifest))
	})
	found = slices.CompactFunc(found, func(a, b *artifact) bool { return slices.Equal(a.manifest, b.manifest) })
	return c.readBase(ctx, found[:min(len(found), maxBases)])
}

func digitRank(tag string) int {
	if strings.ContainsAny(tag, "0123456789") {
		return 1
	}
	return 0
}

func (c *client) readBase(ctx context.Context, artifacts []*artifact) (b base, err error) {
	b.generation = artifacts[0].label.Generation
	parcels := map[blob]parcel{}
	for _, a := range artifacts {
		index, err := c.fetchIndex(ctx, a)
		if err != nil {
			c.reporter.Infof("version %q is not reused: %v", a.label.Version, err)
			continue
		}
		c.reporter.Debugf("reusing the pieces of version %q", a.label.Version)
		b.indexes = append(b.indexes, index)
		for _, each := range index.Blobs {
			stored := blobOfPieces(each)
			parcels[stored] = parcel{what: stored.name(), blob: stored}
		}
	}
	b.lost, err = c.lacking(ctx, slices.Collect(maps.Values(parcels)))
	return b, cmp.Or(ctx.Err(), err)
}
