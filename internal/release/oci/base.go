package oci

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/pieces"
	"github.com/fopack/fopack/manifests"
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
	usable     map[blob]bool
}

// findBase looks for the latest releases of the same game and profile. One that cannot be read is passed over.
func (p *publisher) findBase(ctx context.Context, next label, stock pieces.Stock) (base, error) {
	c := p.client
	tags, err := c.tags(ctx)
	// A release that is to cut the line must know where the line ends.
	if err != nil && next.Fresh {
		return base{}, fmt.Errorf("cannot list the earlier releases: %w", err)
	} else if err != nil {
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
		} else if err != nil && next.Fresh {
			return fmt.Errorf("cannot read the earlier release %s: %w", tag, err)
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
	b := base{generation: found[0].label.Generation}
	if next.Fresh {
		return b, nil
	}
	if fresh := slices.IndexFunc(found, func(a *artifact) bool { return a.label.Fresh }); fresh >= 0 {
		found = found[:fresh+1]
	}
	err = p.readBase(ctx, &b, stock, found[:min(len(found), maxBases)])
	return b, err
}

func digitRank(tag string) int {
	if strings.ContainsAny(tag, "0123456789") {
		return 1
	}
	return 0
}

// readBase finds the blobs that may be named again. Whoever can read a release can read all of its blobs, so
// after a file is taken out, or kept from players, only those are left that hold nothing but this release's bytes.
func (p *publisher) readBase(ctx context.Context, b *base, stock pieces.Stock, artifacts []*artifact) error {
	var parcels []parcel
	b.usable = map[blob]bool{}
	for _, a := range artifacts {
		index, dropped, err := p.compareWith(ctx, a)
		if err != nil {
			p.client.reporter.Infof("version %q is not reused: %v", a.label.Version, err)
			continue
		}
		if dropped != "" {
			p.client.reporter.Infof("version %q had %q, so its blobs are reused only where all of their bytes are still needed", a.label.Version, dropped)
		}
		p.client.reporter.Debugf("reusing the pieces of version %q", a.label.Version)
		b.indexes = append(b.indexes, index)
		for i, filled := range index.Filled(stock.Has) {
			if stored := blobOfPieces(index.Blobs[i]); !b.usable[stored] && (filled || dropped == "") {
				parcels, b.usable[stored] = append(parcels, parcel{what: stored.name(), blob: stored}), true
			}
		}
	}
	lost, err := p.client.lacking(ctx, parcels)
	for _, l := range lost {
		delete(b.usable, l.blob)
	}
	return cmp.Or(ctx.Err(), err)
}

// compareWith returns the index of an earlier release, and one of its files or their members that this one is without, if any.
func (p *publisher) compareWith(ctx context.Context, a *artifact) (index *pieces.Index, dropped string, err error) {
	s, err := p.client.openStore(ctx, a.manifest)
	if err != nil {
		return nil, "", err
	}
	earlier, err := release.FromFiles(manifestDigest(a.manifest), s.files(), s)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = earlier.Close() }()
	kept := namesOf(p.source.Manifest, p.plan.subset.Has)
	for name, path := range namesOf(earlier.Manifest, func(path string) bool { _, has := s.byPath[path]; return has }) {
		if kept[name] == "" {
			dropped = max(dropped, path)
		}
	}
	return s.index, dropped, nil
}

// namesOf gives the paths of the stored files and their members, by names that last from one release to the next.
// An archive goes by its package and kind, since its file may be named after the version.
func namesOf(m *manifests.Release, stored func(path string) bool) map[string]string {
	lasting, paths := map[string]string{}, map[string]string{}
	for _, p := range m.Packages {
		for _, a := range p.Artifacts {
			lasting[a.Path] = p.Name + ":" + string(a.Kind)
		}
	}
	for _, file := range m.Files {
		if name := cmp.Or(lasting[file.Path], file.Path); stored(file.Path) {
			paths[name] = file.Path
			for _, member := range file.Members {
				paths[name+"/"+member.Path] = file.Path + "/" + member.Path
			}
		}
	}
	return paths
}
