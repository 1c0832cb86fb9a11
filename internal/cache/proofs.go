package cache

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
)

// A proof notes that fopack has checked something about bytes with certain SHA-256s, so that the next build need only
// hash them. It is an HMAC of that claim, under a secret that lies outside the cache: whoever can write only the
// cache, as another branch's CI job can, cannot make one.

const (
	secretVariable = "FOPACK_CACHE_SECRET"
	minSecretSize  = 16
)

// passingSecret makes proofs that hold for one build.
func passingSecret() []byte { return []byte(rand.Text()) }

// lastingSecret takes the secret from the environment, or from a file of the user's, which is made when it is first needed.
func lastingSecret() (func() []byte, error) {
	given := strings.TrimSpace(os.Getenv(secretVariable))
	if given != "" && len(given) < minSecretSize {
		return nil, fault.Usagef("%s has %d characters, expected at least %d random ones", secretVariable, len(given), minSecretSize)
	}
	return sync.OnceValue(func() []byte {
		if given != "" {
			return []byte(given)
		}
		dir, err := os.UserConfigDir()
		if err != nil {
			return passingSecret()
		}
		path := filepath.Join(dir, "fopack", "cache-secret")
		_ = safefile.WriteNew(path, passingSecret(), 0o600) // fails if it is there
		if secret, _ := os.ReadFile(path); len(secret) >= minSecretSize {
			return secret
		}
		return passingSecret()
	}), nil
}

func (c *Cache) proofOf(claim []byte) content.Digest {
	mac := hmac.New(sha256.New, c.secret())
	mac.Write(claim)
	return content.Digest(mac.Sum(nil))
}

// isProven reports whether prove was called with this claim. The proof is the name of an empty file.
func (c *Cache) isProven(claim string) bool {
	path := filepath.Join(c.dir, proofsDir, c.proofOf([]byte(claim)).String())
	_, err := os.Stat(path)
	if err == nil {
		c.used(path, 0)
	}
	return err == nil
}

func (c *Cache) prove(claim string) {
	if dir := c.privateDir(proofsDir); dir != "" {
		_ = writeEntry(filepath.Join(dir, c.proofOf([]byte(claim)).String()))
	}
}

// CheckOnce calls check, unless files with these paths and bytes have passed it under the same rules.
// It returns their digest for Request.Sources, if it took one.
func (c *Cache) CheckOnce(ctx context.Context, rules content.Digest, files []content.File, jobs int, check func() (passed bool)) content.Digest {
	if c == nil || c.dir == "" {
		check()
		return content.Digest{}
	}
	sources, err := digestOfSources(ctx, content.Sorted(files), jobs)
	if err != nil {
		check() // which meets the same problem, and names it
		return content.Digest{}
	}
	if claim := fmt.Sprint("passed ", rules, sources); !c.isProven(claim) && check() {
		c.prove(claim)
	}
	return sources
}

// digestOfSources is a SHA-256 over the paths, sizes and bytes of sorted files, taken on every core.
func digestOfSources(ctx context.Context, files []content.File, jobs int) (content.Digest, error) {
	all := sha256.New()
	err := deflate.Files(ctx, files, jobs, func(batch *deflate.Batch) (func() error, error) {
		hash, head := sha256.New(), []byte(nil)
		for _, piece := range batch.Pieces {
			head = append(append(head[:0], files[piece.File].Path...), 0)
			hash.Write(binary.LittleEndian.AppendUint64(head, uint64(len(piece.Data))))
			hash.Write(piece.Data)
		}
		return func() error {
			_, err := all.Write(hash.Sum(nil))
			return err
		}, nil
	})
	return content.Digest(all.Sum(nil)), err
}
