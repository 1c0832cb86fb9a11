package cache

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// A cached pack is packs/SHAPE-DIGEST.fores. SHAPE hashes what is known without
// reading a source: the compressor, the settings, the paths and the sizes.
// DIGEST is the pack's own SHA-256. Content decides among the packs of one shape,
// by the comparison that has to be made anyway, so a miss reads no source twice.

// packsPerShape keeps a build fast when it switches between two branches, and
// bounds the comparisons that a build can lose.
const packsPerShape = 2

func (r request) shape() string {
	hash := sha256.New()
	fields := fmt.Appendf(nil, "%s\x00%d %d\x00", fores.Identity, r.options.Level, r.options.MinGain)
	for i := range r.files {
		fields = binary.LittleEndian.AppendUint64(fields, uint64(r.files[i].Size))
		hash.Write(append(append(fields, r.files[i].Path...), 0))
		fields = fields[:0]
	}
	hash.Write(fields)
	return content.Digest(hash.Sum(nil)).String()
}

func packName(shape string, digest content.Digest) string {
	return fmt.Sprint(shape, "-", digest, postfix.PackExtension)
}

// packsOf lists the cached packs of a shape, the last used first.
func (c *Cache) packsOf(shape string) (packs []entry) {
	x := c.locked()
	defer x.Unlock()
	for _, path := range x.shapes[shape] {
		if e, present := x.entries[path]; present && !slices.Contains(packs, e) {
			packs = append(packs, e)
		}
	}
	slices.SortFunc(packs, lastUsedFirst)
	return packs
}

// restore copies a candidate before it checks it, so that the bytes checked are
// the bytes shipped. Any failure is a miss: writing the pack meets real problems again.
func (c *Cache) restore(ctx context.Context, r request) (content.File, bool) {
	if c.dir == "" {
		return content.File{}, false
	}
	shape := r.shape()
	for _, candidate := range c.packsOf(shape) {
		if err := copyTo(ctx, r.dest, candidate.path); err != nil {
			continue
		}
		pack, err := r.hashDuring(func() error { return r.check(ctx) })
		if !pack.SHA256.IsZero() && filepath.Base(candidate.path) != packName(shape, pack.SHA256) {
			err = errors.New("it is damaged")
			c.remove(candidate.path)
		}
		if err != nil {
			c.reporter.Debugf("%s: not using a cached pack: %v", filepath.Base(r.dest), err)
			continue
		}
		c.used(candidate.path, candidate.size)
		c.reporter.Debugf("%s: taken from the cache", filepath.Base(r.dest))
		r.reportRestored()
		return pack, true
	}
	return content.File{}, false
}

func copyTo(ctx context.Context, dest, source string) error {
	file, err := content.Stat("", source)
	if err != nil {
		return err
	}
	out, err := os.OpenFile(dest, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(safefile.Copy(ctx, out, file), out.Close())
}

// hashAndStore finishes a new pack. Its entry is not synced: one that a power
// cut tears fails its check and is made again.
func (c *Cache) hashAndStore(ctx context.Context, r request) (content.File, error) {
	dir := c.privateDir(packsDir)
	if dir == "" || !c.hasRoomFor(r) {
		return r.hashDuring(ctx.Err)
	}
	shape := r.shape()
	temporary := filepath.Join(dir, shape+"."+rand.Text()+temporarySuffix)
	defer func() { _ = os.Remove(temporary) }()
	var storeErr error
	pack, err := r.hashDuring(func() error {
		storeErr = copyTo(ctx, temporary, r.dest)
		return ctx.Err()
	})
	if err != nil {
		return content.File{}, err
	}
	if storeErr != nil {
		c.warn(storeErr)
		return pack, nil
	}
	// This fails only if another build has just stored the same pack, or cleaned the cache.
	if path := filepath.Join(dir, packName(shape, pack.SHA256)); os.Rename(temporary, path) == nil {
		c.used(path, pack.Size)
	}
	for i, old := range c.packsOf(shape) {
		if i >= packsPerShape {
			c.remove(old.path)
		}
	}
	return pack, nil
}

// hasRoomFor leaves the disk to the release, which holds each pack several times.
func (c *Cache) hasRoomFor(r request) bool {
	const copiesInARelease, reserve = 8, 1 << 30
	pack, err := r.result()
	free, freeErr := safefile.FreeSpace(c.dir)
	if err != nil || pack.Size > c.maxSize || freeErr == nil && free < reserve+copiesInARelease*pack.Size {
		c.reporter.Debugf("%s: not cached, for lack of room", filepath.Base(r.dest))
		return false
	}
	return true
}
