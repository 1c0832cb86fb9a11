package cache

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// packName is the name of a cached pack, packs/KEY-LINE-DIGEST.fores. KEY hashes the compressor, the settings and
// the sources. LINE has the request's line in place of the sources. DIGEST is the pack's own SHA-256.
type packName struct{ key, line, digest string }

func (r Request) name(digest content.Digest) packName {
	withSettings := func(text string) string {
		return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%d %d\x00%s", fores.Identity, r.Options.Level, r.Options.MinGain, text)))
	}
	return packName{withSettings(r.Sources.String()), withSettings(r.Line)[:16], digest.String()}
}

func (n packName) String() string {
	return n.key + "-" + n.line + "-" + n.digest + postfix.PackExtension
}

// claim says that the pack holds its sources.
func (n packName) claim() string { return "pack " + n.key + n.digest }

func parsePackName(path string) (name packName, valid bool) {
	stem, isPack := strings.CutSuffix(filepath.Base(path), postfix.PackExtension)
	if fields := strings.Split(stem, "-"); isPack && len(fields) == 3 {
		return packName{fields[0], fields[1], fields[2]}, true
	}
	return packName{}, false
}

// lastUsed returns the cached pack with this key or line that was used last.
func (c *Cache) lastUsed(keyOrLine string) (last entry, found bool) {
	if c.dir == "" {
		return entry{}, false
	}
	x := c.locked()
	defer x.Unlock()
	for _, path := range x.packs[keyOrLine] {
		if e, present := x.entries[path]; present && (!found || e.lastUsed.After(last.lastUsed)) {
			last, found = e, true
		}
	}
	return last, found
}

// fetch copies a cached pack to Dest, so that the bytes checked are the bytes shipped, and hashes it during check.
func (c *Cache) fetch(ctx context.Context, r Request, cached entry, check func() error) (content.File, error) {
	if err := copyTo(ctx, r.Dest, cached.path); err != nil {
		return content.File{}, err
	}
	pack, err := r.hashDuring(check)
	if name, _ := parsePackName(cached.path); !pack.SHA256.IsZero() && name.digest != pack.SHA256.String() {
		err = errors.New("it is damaged")
	}
	if err != nil && ctx.Err() == nil {
		c.reporter.Debugf("%s: not using a cached pack: %v", filepath.Base(r.Dest), err)
		c.remove(cached.path)
	}
	return pack, err
}

// restore takes any failure for a miss: writing the pack meets real problems again.
func (c *Cache) restore(ctx context.Context, r Request) (content.File, bool) {
	key := r.name(content.Digest{}).key
	cached, found := c.lastUsed(key)
	name, _ := parsePackName(cached.path)
	if !found || name.key != key { // a proof is about the name's key, which anyone may have chosen
		return content.File{}, false
	}
	check := func() error { return r.check(ctx) }
	if c.isProven(name.claim()) {
		check = ctx.Err
	}
	pack, err := c.fetch(ctx, r, cached, check)
	if err != nil {
		return content.File{}, false
	}
	c.prove(name.claim())
	c.used(cached.path, cached.size)
	c.reporter.Debugf("%s: taken from the cache", filepath.Base(r.Dest))
	r.reportRestored()
	return pack, true
}

// rewrite compresses only the files that differ from the last version of the pack, if there is a sound one.
// Unless it has tried, out is untouched and the error is about that version alone.
func (c *Cache) rewrite(ctx context.Context, r Request, out fores.Output) (tried bool, _ error) {
	cached, found := c.lastUsed(r.name(content.Digest{}).line)
	if !found {
		return false, nil
	}
	scratch, err := os.MkdirTemp(filepath.Dir(r.Dest), "")
	if err != nil {
		return false, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	older := Request{Dest: filepath.Join(scratch, filepath.Base(r.Dest))}
	if _, err := c.fetch(ctx, older, cached, ctx.Err); err != nil {
		return false, err
	}
	err = older.mount(func(pack *fores.Pack) error {
		lender, err := pack.Lender(ctx, r.Files, r.Options.Jobs)
		if err != nil || lender.Unchanged() == 0 {
			return err
		}
		spare, err := createPrivate(older.Dest + ".changed")
		if err != nil {
			return err
		}
		tried = true
		c.reporter.Debugf("%s: %d of %d files are as in a cached pack", filepath.Base(r.Dest), lender.Unchanged(), len(r.Files))
		_, err = lender.Write(ctx, out, spare, r.Options)
		return errors.Join(err, spare.Close())
	})
	return tried, err
}

func copyTo(ctx context.Context, dest, source string) error {
	file, err := content.Stat("", source)
	if err != nil {
		return err
	}
	out, err := createPrivate(dest)
	if err != nil {
		return err
	}
	return errors.Join(safefile.Copy(ctx, out, file), out.Close())
}

// hashAndStore finishes a new pack. Its entry is not synced: one that a power
// cut tears fails its check and is made again.
func (c *Cache) hashAndStore(ctx context.Context, r Request) (content.File, error) {
	dir := c.privateDir(packsDir)
	if dir == "" || !c.hasRoomFor(r) {
		return r.hashDuring(ctx.Err)
	}
	temporary := filepath.Join(dir, r.Sources.String()+"."+rand.Text()+temporarySuffix)
	defer func() { _ = os.Remove(temporary) }()
	var storeErr error
	pack, err := r.hashDuring(func() error {
		storeErr = copyTo(ctx, temporary, r.Dest)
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
	name := r.name(pack.SHA256)
	if path := filepath.Join(dir, name.String()); os.Rename(temporary, path) == nil {
		c.used(path, pack.Size)
		c.prove(name.claim())
	}
	return pack, nil
}

// hasRoomFor leaves the disk to the release, which holds each pack several times.
func (c *Cache) hasRoomFor(r Request) bool {
	const copiesInARelease, reserve = 8, 1 << 30
	pack, err := r.result()
	free, freeErr := safefile.FreeSpace(c.dir)
	if err != nil || pack.Size > c.maxSize || freeErr == nil && free < reserve+copiesInARelease*pack.Size {
		c.reporter.Debugf("%s: not cached, for lack of room", filepath.Base(r.Dest))
		return false
	}
	return true
}
