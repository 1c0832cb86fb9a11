package oci

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
)

// uploader sends the blobs of a plan that the registry lacks.
type uploader struct {
	client *client
	source *release.Release
	plan   *plan
	task   progress.Task
}

func (u *uploader) uploadMissing(ctx context.Context) (total int64, err error) {
	config := layer{path: "the OCI config", blob: blobOf([]byte(emptyConfig))}
	u.plan.derived[config.digest] = []byte(emptyConfig)
	groups := groupByBlob(append(slices.Clone(u.plan.layers), config))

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

func (u *uploader) upload(ctx context.Context, l layer) error {
	body := &uploadBody{size: l.size, task: u.task}
	if data, ok := u.plan.derived[l.digest]; ok {
		body.file = bytes.NewReader(data)
	} else {
		reader, err := u.open(l)
		if err != nil {
			return err
		}
		defer func() { _ = reader.Close() }()
		body.file = reader
	}
	return u.client.retry(ctx, func() error {
		return u.client.upload(ctx, l.blob, func() io.Reader { return io.NewSectionReader(body, 0, l.size) })
	})
}

func (u *uploader) open(l layer) (*content.Reader, error) {
	file, found := u.source.Find(l.path)
	if !found || file.Size != l.size {
		return nil, fault.Inputf("is missing, or does not have the %d bytes that are listed", l.size)
	}
	return file.Open()
}

// uploadBody counts each byte once, however often it is sent, and makes the file's own errors final.
type uploadBody struct {
	file    io.ReaderAt
	size    int64
	task    progress.Task
	reached atomic.Int64
}

func (b *uploadBody) ReadAt(p []byte, offset int64) (int, error) {
	end := offset + int64(len(p))
	if n, err := b.file.ReadAt(p, offset); n < len(p) {
		return n, fault.Inputf("cannot read all of its %d bytes: %w", b.size, err)
	}
	if reached := b.reached.Load(); end > reached && b.reached.CompareAndSwap(reached, end) {
		b.task.Add(end - reached)
	}
	return len(p), nil
}
