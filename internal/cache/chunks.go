package cache

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/safefile"
)

// chunkStore keeps each compressed chunk in a file, followed by a digest that ties it to its name, and by the proof of that digest.
// The digest finds a damaged file that would still decode, so that the cache changes no byte of the output.
type chunkStore struct {
	dir   string
	cache *Cache
}

// Chunks returns where archives keep their compressed chunks. Without a cache that is scratch, so they last for one build.
func (c *Cache) Chunks(scratch string) deflate.Store {
	if c != nil {
		if dir := c.privateDir(chunksDir); dir != "" && hasRoomForChunks(dir) {
			return chunkStore{dir, c}
		}
	}
	none, _ := Open(Options{Disabled: true})
	return chunkStore{scratch, none}
}

// hasRoomForChunks leaves the last of a disk to the release itself.
func hasRoomForChunks(dir string) bool {
	const reserve = 2 << 30
	free, err := safefile.FreeSpace(dir)
	return err != nil || free > reserve
}

func (s chunkStore) trailer(key content.Digest, chunk []byte) (digest, proof []byte) {
	hash := sha256.New()
	hash.Write(key[:])
	hash.Write(chunk)
	digest = hash.Sum(nil)
	mac := s.cache.proofOf(append([]byte("chunk "), digest...))
	return digest, mac[:]
}

func (s chunkStore) Load(dst []byte, key content.Digest) (out []byte, found, proven bool) {
	path := filepath.Join(s.dir, key.String())
	file, err := os.Open(path)
	if err != nil {
		return nil, false, false
	}
	defer file.Close()
	whole := bytes.NewBuffer(dst)
	_, err = whole.ReadFrom(io.LimitReader(file, int64(len(deflate.Buffer{}))))
	out, end := whole.Bytes(), whole.Len()-2*sha256.Size
	if err != nil || end < len(dst) {
		return nil, false, false
	}
	digest, proof := s.trailer(key, out[len(dst):end])
	if !bytes.HasPrefix(out[end:], digest) {
		return nil, false, false
	}
	s.cache.used(path, int64(whole.Len()-len(dst)))
	return out[:end], true, hmac.Equal(out[end+sha256.Size:], proof)
}

// Save neither syncs nor renames: a file that is torn, or that two builds wrote at once, fails its digest or is right.
func (s chunkStore) Save(key content.Digest, chunk []byte) {
	if !hasRoomForChunks(s.dir) {
		return
	}
	path := filepath.Join(s.dir, key.String())
	if trailer := slices.Concat(s.trailer(key, chunk)); writeEntry(path, chunk, trailer) == nil {
		s.cache.used(path, int64(len(chunk)+len(trailer)))
		s.cache.trim()
	}
}
