package oci

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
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
func (r Registry) Publish(ctx context.Context, source *release.Release, tag Reference, options PublishOptions) (*Result, error) {
	if tag.isDigest() {
		return nil, fault.Usagef("%s: found a digest, expected a tag to publish under", tag)
	}
	if err := authenticate(ctx, source, options.Judge); err != nil {
		return nil, err
	}
	part, err := source.Manifest.Select(manifests.Selection{WithoutServer: !options.WithServer})
	if err != nil {
		return nil, fault.Usagef("%w", err).Hintf("pass --with-server, and publish to a private repository")
	}
	p, err := newPlan(source, part)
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
	result := newResult(tag, manifest, source, p.part)
	if result.TransferredBytes, err = c.uploadMissing(ctx, source, p); err == nil {
		result.Unchanged, err = c.holds(ctx, tag, manifest)
	}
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

func (c *client) uploadMissing(ctx context.Context, source *release.Release, p *plan) (total int64, err error) {
	config := layer{path: "the OCI config", blob: blobOf([]byte(emptyConfig))}
	p.derived[config.digest] = []byte(emptyConfig)
	groups := sameBytes(append(slices.Clone(p.layers), config))

	var mu sync.Mutex
	present := map[blob]bool{}
	err = eachBlob(ctx, groups, func(ctx context.Context, group []layer) error {
		has, err := c.hasBlob(ctx, group[0].blob)
		mu.Lock()
		defer mu.Unlock()
		present[group[0].blob] = has
		return err
	})
	groups = slices.DeleteFunc(groups, func(group []layer) bool { return present[group[0].blob] })
	if err != nil || len(groups) == 0 {
		return 0, err
	}
	for _, group := range groups {
		total += group[0].size
	}
	task := c.reporter.Start("upload", total)
	defer task.Done()
	return total, eachBlob(ctx, groups, func(ctx context.Context, group []layer) error {
		return c.uploadLayer(ctx, source, group[0], p.derived, task)
	})
}

func (c *client) uploadLayer(ctx context.Context, source *release.Release, l layer, derived map[content.Digest][]byte, task progress.Task) error {
	body := &uploadSource{size: l.size, task: task}
	if data, ok := derived[l.digest]; ok {
		body.file = bytes.NewReader(data)
	} else {
		file, _ := source.Find(l.path) // verified to be there
		reader, err := file.Open()
		if err != nil {
			return err
		}
		defer func() { _ = reader.Close() }()
		body.file = reader
	}
	return c.upload(ctx, l.blob, func() io.Reader { return io.NewSectionReader(body, 0, l.size) })
}

// uploadSource counts each byte once, however often it is sent, and makes the
// file's own errors final.
type uploadSource struct {
	file    io.ReaderAt
	size    int64
	task    progress.Task
	reached atomic.Int64
}

func (u *uploadSource) ReadAt(p []byte, offset int64) (int, error) {
	n, err := u.file.ReadAt(p, offset)
	if n < len(p) {
		return n, fault.Inputf("cannot read all of its %d bytes: %w", u.size, err)
	}
	end := offset + int64(n)
	if reached := u.reached.Load(); end > reached && u.reached.CompareAndSwap(reached, end) {
		u.task.Add(end - reached)
	}
	return n, nil
}
