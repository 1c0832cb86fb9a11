package cache

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
)

// A request is one pack to be made.
type request struct {
	dest    string
	files   []content.File // sorted
	options fores.Options
}

// Bake makes the pack of files at dest, from the cache if it can. It returns the
// pack with its SHA256 and Packed set, for the caller to name. The file at dest
// is private, is not synced, and is no link to the cache.
func (c *Cache) Bake(ctx context.Context, dest string, files []content.File, options fores.Options) (content.File, error) {
	r := request{dest, content.Sorted(files), options}
	defer c.trim()
	if pack, ok := c.restore(ctx, r); ok {
		return pack, nil
	}
	var err error
	if c.helper != nil {
		err = c.helper.restoreOrWrite(ctx, r)
	} else {
		err = r.write(ctx)
	}
	if err != nil {
		return content.File{}, err
	}
	return c.hashAndStore(ctx, r)
}

func (r request) write(ctx context.Context) error {
	out, err := os.OpenFile(r.dest, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fores.Write(ctx, out, r.files, r.options)
	return errors.Join(err, out.Close())
}

// result lists the file at dest, whatever it holds.
func (r request) result() (content.File, error) {
	pack, err := content.Stat("", r.dest)
	pack.Packed = true
	return pack, err
}

// check proves that a pack from elsewhere, now at dest, holds the request's files.
func (r request) check(ctx context.Context) error {
	file, err := r.result()
	if err != nil {
		return err
	}
	return file.Read(func(reader *content.Reader) error {
		pack, err := fores.Open(reader, file.Size)
		if err != nil {
			return err
		}
		return pack.Compare(ctx, r.files, fores.ReadOptions{Jobs: r.options.Jobs})
	})
}

func (r request) reportRestored() {
	if r.options.Progress != nil {
		r.options.Progress(content.TotalSize(r.files))
	}
}

// hashDuring hashes the pack at dest while another task reads it too.
func (r request) hashDuring(task func() error) (content.File, error) {
	pack, err := r.result()
	if err != nil {
		return content.File{}, err
	}
	var group errgroup.Group
	group.Go(task)
	pack, err = pack.Hashed()
	return pack, errors.Join(err, group.Wait())
}
