package cache

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
)

// A Request is one pack to be made.
type Request struct {
	Dest string
	// Line is the same for every version of one pack of one game. An earlier version lends its unchanged files.
	Line    string
	Files   []content.File
	Sources content.Digest // from CheckOnce on the same files, or zero
	Options fores.Options
}

// Bake makes a pack at r.Dest, from the cache if it can. It returns the
// pack with its SHA256 and Packed set, for the caller to name. The file
// is private, is not synced, and is no link to the cache.
func (c *Cache) Bake(ctx context.Context, r Request) (_ content.File, err error) {
	r.Files = content.Sorted(r.Files)
	defer c.trim()
	if c.dir != "" && r.Sources.IsZero() {
		if r.Sources, err = digestOfSources(ctx, r.Files, r.Options.Jobs); err != nil {
			return content.File{}, err
		}
	}
	if pack, ok := c.restore(ctx, r); ok {
		return pack, nil
	}
	write := func() error { return c.write(ctx, r) }
	if c.helper != nil {
		err = c.helper.restoreOrWrite(ctx, r, write)
	} else {
		err = write()
	}
	if err != nil {
		return content.File{}, err
	}
	return c.hashAndStore(ctx, r)
}

func (c *Cache) write(ctx context.Context, r Request) error {
	out, err := createPrivate(r.Dest)
	if err != nil {
		return err
	}
	rewritten, err := c.rewrite(ctx, r, out)
	if !rewritten {
		_, err = fores.Write(ctx, out, r.Files, r.Options)
	}
	return errors.Join(err, out.Close())
}

func createPrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
}

// result lists the file at Dest, whatever it holds.
func (r Request) result() (content.File, error) {
	pack, err := content.Stat("", r.Dest)
	pack.Packed = true
	return pack, err
}

// mount opens the pack at Dest for the time of a call.
func (r Request) mount(use func(*fores.Pack) error) error {
	file, err := r.result()
	if err != nil {
		return err
	}
	return file.Read(func(reader *content.Reader) error {
		pack, err := fores.Open(reader, file.Size)
		if err != nil {
			return err
		}
		return use(pack)
	})
}

// check proves that a pack from elsewhere, now at Dest, holds the request's files.
func (r Request) check(ctx context.Context) error {
	return r.mount(func(pack *fores.Pack) error {
		return pack.Compare(ctx, r.Files, fores.ReadOptions{Jobs: r.Options.Jobs})
	})
}

func (r Request) reportRestored() {
	if r.Options.Progress != nil {
		r.Options.Progress(content.TotalSize(r.Files))
	}
}

// hashDuring hashes the pack at Dest while another task reads it too.
func (r Request) hashDuring(task func() error) (content.File, error) {
	pack, err := r.result()
	if err != nil {
		return content.File{}, err
	}
	var group errgroup.Group
	group.Go(task)
	pack, err = pack.Hashed()
	return pack, errors.Join(err, group.Wait())
}
