package oci

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// plan is the files that travel for a part of an authenticated release.
type plan struct {
	subset manifests.Subset
	layers []layer // sorted by path
	// derived holds the files that release.json cannot list, by digest.
	derived map[content.Digest][]byte
}

func authenticate(ctx context.Context, r *release.Release, judge Judge) error {
	if err := r.NeedManifest(); err != nil {
		return err
	}
	return judge.Authenticate(ctx, r)
}

func newPlan(r *release.Release, subset manifests.Subset) (*plan, error) {
	p := &plan{subset: subset, derived: map[content.Digest][]byte{}}
	for _, file := range subset.Files {
		p.layers = append(p.layers, layer{file.Path, file.Mode == manifests.ModeExecutable, blob{file.SHA256, file.Size}})
	}
	for _, path := range r.Manifest.Derived() {
		data, err := readDerived(r, path)
		if err != nil {
			return nil, err
		}
		l := layer{path: path, blob: blobOf(data)}
		p.layers, p.derived[l.digest] = append(p.layers, l), data
	}
	slices.SortFunc(p.layers, func(a, b layer) int { return strings.Compare(a.path, b.path) })
	return p, nil
}

func readDerived(r *release.Release, path string) ([]byte, error) {
	switch path {
	case manifests.ReleaseFile:
		return r.ManifestBytes, nil
	case manifests.ChecksumsFile:
		return r.Manifest.Checksums(r.Identity), nil
	}
	file, found := r.Find(path)
	if !found {
		return nil, fault.Inputf("%s: %s is missing", r.Name, path)
	}
	return file.ReadAtMost(manifests.MaxSize)
}

// file returns the bytes of one of the plan's files, as the source of a publication has them.
func (p *plan) file(source *release.Release, l layer) (content.File, error) {
	if data, ok := p.derived[l.digest]; ok {
		return content.Bytes(l.path, data), nil
	}
	file, found := source.Find(l.path)
	if !found || file.Size != l.size {
		return file, fault.Inputf("is missing, or does not have the %d bytes that are listed", l.size)
	}
	return file, nil
}

// groupByBlob groups the layers by blob. The largest come first, so that no long transfer starts last.
func groupByBlob(layers []layer) [][]layer {
	var groups [][]layer
	index := map[blob]int{}
	for _, l := range layers {
		if _, known := index[l.blob]; !known {
			index[l.blob], groups = len(groups), append(groups, nil)
		}
		groups[index[l.blob]] = append(groups[index[l.blob]], l)
	}
	slices.SortStableFunc(groups, func(a, b []layer) int { return cmp.Compare(b[0].size, a[0].size) })
	return groups
}

// eachAtOnce works on several items at once. The first failure stops the others,
// which might otherwise go on for as long as a gigabyte takes.
func eachAtOnce[T any](ctx context.Context, items []T, work func(ctx context.Context, i int, item T) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(connections)
	for i, item := range items {
		workers.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return work(ctx, i, item)
		})
	}
	return workers.Wait()
}
