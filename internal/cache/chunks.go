package cache

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/safefile"
)

// chunkStore keeps each compressed chunk in a file, followed by a digest that ties it to its name.
// The digest finds a damaged file that would still decode, so that the cache changes no byte of the output.
type chunkStore struct {
	dir   string
	cache *Cache // nil in a scratch directory
}

// Chunks returns where archives keep their compressed chunks. Without a cache that is scratch, so they last for one build.
func (c *Cache) Chunks(scratch string) deflate.Store {
	if c != nil {
		if dir := c.privateDir(chunksDir); dir != "" && hasRoomForChunks(dir) {
			return chunkStore{dir, c}
		}
	}
	return ScratchChunks(scratch)
}

// ScratchChunks keeps chunks for one build only.
func ScratchChunks(scratch string) deflate.Store { return chunkStore{dir: scratch} }

// hasRoomForChunks leaves the last of a disk to the release itself.
func hasRoomForChunks(dir string) bool {
	const reserve = 2 << 30
	free, err := safefile.FreeSpace(dir)
	return err != nil || free > reserve
}

func seal(key content.Digest, chunk []byte) []byte {
	hash := sha256.New()
	hash.Write(key[:])
	hash.Write(chunk)
	return hash.Sum(nil)
}

func (s chunkStore) Load(dst []byte, key content.Digest) ([]byte, bool) {
	path := filepath.Join(s.dir, key.String())
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	whole := bytes.NewBuffer(dst)
	_, err = whole.ReadFrom(io.LimitReader(file, int64(len(deflate.Buffer{}))))
	out, end := whole.Bytes(), whole.Len()-sha256.Size
	if err != nil || end < len(dst) || !bytes.Equal(out[end:], seal(key, out[len(dst):end])) {
		return nil, false
	}
	s.cache.used(path, int64(whole.Len()-len(dst)))
	return out[:end], true
}

// Save neither syncs nor renames: a file that is torn, or that two builds wrote at once, fails its digest or is right.
func (s chunkStore) Save(key content.Digest, chunk []byte) {
	if !hasRoomForChunks(s.dir) {
		return
	}
	path := filepath.Join(s.dir, key.String())
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return
	}
	_, _ = file.Write(chunk)
	_, _ = file.Write(seal(key, chunk))
	_ = file.Close()
	s.cache.used(path, int64(len(chunk)+sha256.Size))
	s.cache.trim()
}
