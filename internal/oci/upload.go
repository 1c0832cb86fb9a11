package oci

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
)

// uploader sends the blobs of a plan that the registry lacks.
type uploader struct {
	client   *client
	source   *release.Release
	plan     *plan
	verified chan struct{} // closed once the release has passed; a failure cancels the context
	task     progress.Task
}

func (u *uploader) uploadMissing(ctx context.Context) (total int64, err error) {
	config := layer{path: "the OCI config", blob: blobOf([]byte(emptyConfig))}
	u.plan.derived[config.digest] = []byte(emptyConfig)
	groups := sameBytes(append(slices.Clone(u.plan.layers), config))

	var mu sync.Mutex
	present := map[blob]bool{}
	err = eachBlob(ctx, groups, func(ctx context.Context, group []layer) error {
		has, err := u.client.hasBlob(ctx, group[0].blob)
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
	u.task = u.client.reporter.Start("upload", total)
	defer u.task.Done()
	return total, eachBlob(ctx, groups, func(ctx context.Context, group []layer) error { return u.upload(ctx, group[0]) })
}

func (u *uploader) awaitVerdict(ctx context.Context) error {
	select {
	case <-u.verified:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (u *uploader) upload(ctx context.Context, l layer) error {
	body := &uploadBody{size: l.size, task: u.task, beforeEnd: func() error { return u.awaitVerdict(ctx) }}
	if data, ok := u.plan.derived[l.digest]; ok {
		body.file = bytes.NewReader(data)
	} else {
		reader, err := u.open(l)
		if err != nil {
			// Verification will have more to say about this file.
			return cmp.Or(u.awaitVerdict(ctx), err)
		}
		defer func() { _ = reader.Close() }()
		body.file = reader
	}
	// One head start is enough: a registry may hang up on a request that waits.
	const worthAHeadStart = 1 << 20
	headStart := l.size >= worthAHeadStart
	return u.client.retry(ctx, func() error {
		if !headStart {
			if err := u.awaitVerdict(ctx); err != nil {
				return err
			}
		}
		headStart = false
		return u.client.upload(ctx, l.blob, func() io.Reader { return io.NewSectionReader(body, 0, l.size) })
	})
}

func (u *uploader) open(l layer) (release.Reader, error) {
	file, found := u.source.Find(l.path)
	if !found || file.Size != l.size {
		return nil, fault.Inputf("is missing, or does not have the %d bytes that are listed", l.size)
	}
	return file.Open()
}

// uploadBody counts each byte once, however often it is sent, and makes the file's own errors final.
type uploadBody struct {
	file      io.ReaderAt
	size      int64
	beforeEnd func() error
	task      progress.Task
	reached   atomic.Int64
}

func (b *uploadBody) ReadAt(p []byte, offset int64) (int, error) {
	end := offset + int64(len(p))
	if end == b.size {
		if err := b.beforeEnd(); err != nil {
			return 0, err
		}
	}
	if n, err := b.file.ReadAt(p, offset); n < len(p) {
		return n, fault.Inputf("cannot read all of its %d bytes: %w", b.size, err)
	}
	if reached := b.reached.Load(); end > reached && b.reached.CompareAndSwap(reached, end) {
		b.task.Add(end - reached)
	}
	return len(p), nil
}
