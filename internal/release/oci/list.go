package oci

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// Listing is the tags of a repository. Nothing in it has been verified.
type Listing struct {
	Repository string   `json:"repository"`
	Channels   []Tagged `json:"channels"` // by name
	Versions   []Tagged `json:"versions"` // the newest first
	// Others are the tags that hold no release, or one that cannot be read.
	Others []string `json:"others"`
}

// Tagged is a tag, and what its release says of itself.
type Tagged struct {
	Tag        string         `json:"tag"`
	Digest     string         `json:"digest"` // of the OCI manifest
	Game       string         `json:"game"`
	Version    string         `json:"version"`
	Profile    string         `json:"profile"`
	Identity   content.Digest `json:"identity"`
	Partial    bool           `json:"partial"`
	WholeFiles bool           `json:"whole_files"`
}

// List reads every tag of a repository.
func (r Registry) List(ctx context.Context, repository Repository) (*Listing, error) {
	c, err := r.connect(ctx, repository.ref, transport.PullScope)
	if err != nil {
		return nil, fault.In(repository.String(), err)
	}
	defer c.close()
	tags, err := c.tags(ctx)
	tags = slices.DeleteFunc(tags, func(tag string) bool { return tag == probeTag })
	if err == nil && len(tags) == 0 {
		err = fault.Inputf("the registry has no such repository, or it has no releases")
	}
	found := make([]*Tagged, len(tags))
	err = cmp.Or(err, eachAtOnce(ctx, tags, func(ctx context.Context, i int, tag string) (err error) {
		found[i], err = c.describe(ctx, tag)
		return fault.In(tag, err)
	}))
	if err != nil {
		return nil, fault.In(repository.String(), err)
	}
	listing := &Listing{repository.String(), []Tagged{}, []Tagged{}, []string{}}
	for i, t := range found {
		switch {
		case t == nil:
			listing.Others = append(listing.Others, tags[i])
		case isVersionTag(t.Tag, t.Version):
			listing.Versions = append(listing.Versions, *t)
		default:
			listing.Channels = append(listing.Channels, *t)
		}
	}
	slices.SortStableFunc(listing.Versions, func(a, b Tagged) int { return newestFirst(a.Version, b.Version) })
	return listing, nil
}

// describe returns nil for a tag that holds no release. One damaged release does not hide the others.
func (c *client) describe(ctx context.Context, tag string) (*Tagged, error) {
	manifest, err := c.getTag(ctx, tag)
	if err != nil || manifest == nil {
		return nil, err
	}
	switch l, err := c.labelOf(ctx, manifest); {
	case err == nil:
		return &Tagged{tag, manifestDigest(manifest), l.Game, l.Version, l.Profile, l.Identity, l.Partial, l.Layout == wholeFilesLayout}, nil
	case fault.KindOf(err) != fault.Input:
		return nil, err
	case !errors.Is(err, errNotARelease):
		c.reporter.Warnf("%s: %v", tag, err)
	}
	return nil, nil
}
