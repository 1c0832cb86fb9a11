// Package cache keeps finished packs, compressed chunks and signatures between builds.
//
// Nothing in it is trusted. An entry is compared with its sources before it is used:
// by SHA-256 if it has a proof, and else by decoding it. So a build ships the same files with the
// cache and without it; only an entry that was forged could compress them otherwise. A cache that cannot be read or written costs time and nothing else.
package cache

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
)

const (
	dirVariable  = "FOPACK_CACHE_DIR"
	sizeVariable = "FOPACK_CACHE_SIZE"
	defaultSize  = 10_000_000_000

	packsDir      = "packs"
	signaturesDir = "signatures"
	outputsDir    = "outputs"
	chunksDir     = "chunks"
	proofsDir     = "proofs"
	// ClientsDir holds what updates have found out about players' installs.
	ClientsDir = "clients"
	// partsDir was written by 0.1.0.
	partsDir = "parts"
)

// Options are the settings that do not come from the environment.
type Options struct {
	// Disabled turns off the cache and the external helper. Bake still works.
	Disabled bool
	Reporter progress.Reporter // nil for none
}

// A Cache is safe for concurrent use, also by several processes.
type Cache struct {
	dir      string // "" when there is no cache
	maxSize  int64
	helper   *helper // nil when there is none
	reporter progress.Reporter
	warnOnce sync.Once
	index    index
	secret   func() []byte // see proofs.go
}

// Open reads the cache's settings from the environment. It writes nothing.
func Open(options Options) (*Cache, error) {
	c := &Cache{maxSize: defaultSize, reporter: options.Reporter, secret: sync.OnceValue(passingSecret)}
	if c.reporter == nil {
		c.reporter = progress.Silent{}
	}
	if options.Disabled {
		return c, nil
	}
	var err error
	if c.dir, err = Dir(); err != nil {
		c.reporter.Debugf("building without a cache: %v", err)
	}
	if text := os.Getenv(sizeVariable); text != "" {
		size, err := humanize.ParseBytes(text)
		if c.maxSize = int64(size); err != nil || c.maxSize < 0 {
			return nil, fault.Usagef("%s is %q, expected a size such as 20GB", sizeVariable, text)
		}
	}
	if c.dir != "" {
		if c.secret, err = lastingSecret(); err != nil {
			return nil, err
		}
	}
	if c.helper, err = findHelper(c.reporter); err != nil {
		return nil, err
	}
	return c, nil
}

// Dir returns where the cache is, whether or not it exists.
func Dir() (string, error) {
	if dir := os.Getenv(dirVariable); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fault.Unavailablef("no cache directory: %w", err).Hintf("set %s", dirVariable)
	}
	return filepath.Join(dir, "fopack"), nil
}

// SignaturesDir makes the private directory for finished signatures, and returns
// "" if there is none to use. Eviction and Clean cover the files in it whose
// names start with a SHA-256 in hex.
func (c *Cache) SignaturesDir() string { return c.privateDir(signaturesDir) }

// privateDir makes a directory of the cache that only the user can enter, since
// server packs hold what players must not see.
func (c *Cache) privateDir(name string) string {
	if c.dir == "" {
		return ""
	}
	dir := filepath.Join(c.dir, name)
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = os.Chmod(dir, 0o700)
	}
	if err != nil {
		c.warn(err)
		return ""
	}
	c.locked().Unlock() // which lists the entries, and so drops the links among them
	return dir
}

// writeEntry always makes a new file, since what has the name now may be a link to one of the user's.
func writeEntry(path string, parts ...[]byte) error {
	_ = os.Remove(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for _, part := range parts {
		_, failure := file.Write(part)
		err = errors.Join(err, failure)
	}
	return errors.Join(err, file.Close())
}

func (c *Cache) warn(err error) {
	c.warnOnce.Do(func() { c.reporter.Warnf("the cache cannot be used, so later builds are no faster: %v", err) })
}
