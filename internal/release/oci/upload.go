package oci

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
)

// parcel is a blob that a release needs in the registry.
type parcel struct {
	what string // for messages
	blob
	open func() (readerAtCloser, error)
}

type readerAtCloser interface {
	io.ReaderAt
	io.Closer
}

func parcelOf(what string, data []byte) parcel {
	return parcel{what, blobOf(data), func() (readerAtCloser, error) { return content.Bytes(what, data).Open() }}
}

func configParcel() parcel { return parcelOf("the OCI config", []byte(emptyConfig)) }

// wholeFileParcels has one parcel for each distinct file.
func wholeFileParcels(source *release.Release, p *plan) (parcels []parcel) {
	for _, group := range groupByBlob(p.layers) {
		parcels = append(parcels, parcel{group[0].path, group[0].blob, func() (readerAtCloser, error) {
			file, err := p.file(source, group[0])
			if err != nil {
				return nil, err
			}
			return file.Open()
		}})
	}
	return parcels
}

// lacking returns the parcels that the registry does not have, each blob once.
func (c *client) lacking(ctx context.Context, parcels []parcel) (lacking []parcel, err error) {
	present := make([]bool, len(parcels))
	err = eachAtOnce(ctx, parcels, func(ctx context.Context, i int, p parcel) (err error) {
		present[i], err = c.hasBlob(ctx, p.blob)
		return fault.In(p.what, err)
	})
	seen := map[blob]bool{}
	for i, p := range parcels {
		if !present[i] && !seen[p.blob] {
			lacking, seen[p.blob] = append(lacking, p), true
		}
	}
	return lacking, err
}

// uploadMissing sends the parcels that the registry lacks, and returns their size.
func (c *client) uploadMissing(ctx context.Context, parcels []parcel) (total int64, err error) {
	if parcels, err = c.lacking(ctx, parcels); err != nil || len(parcels) == 0 {
		return 0, err
	}
	for _, p := range parcels {
		total += p.size
	}
	task := c.reporter.Start("uploading", total)
	defer task.Done()
	return total, eachAtOnce(ctx, parcels, func(ctx context.Context, _ int, p parcel) error {
		return fault.In(p.what, c.uploadParcel(ctx, p, task))
	})
}

func (c *client) uploadParcel(ctx context.Context, p parcel, task progress.Task) error {
	file, err := p.open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // the registry checks the digest
	body := &uploadBody{file: file, size: p.size, task: task}
	return c.retry(ctx, func() error {
		return c.upload(ctx, p.blob, func() io.Reader { return io.NewSectionReader(body, 0, p.size) })
	})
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
