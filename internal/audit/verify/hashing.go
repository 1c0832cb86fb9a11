package verify

import (
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/progress"
)

// hashingReader hashes a file from the reads that someone else makes, so that it is fetched once.
// What they skip, it reads itself.
type hashingReader struct {
	source *io.SectionReader
	task   progress.Task

	mu     sync.Mutex
	hash   hash.Hash
	hashed int64
}

func newHashingReader(ctx context.Context, source *io.SectionReader, task progress.Task) *hashingReader {
	return &hashingReader{source: io.NewSectionReader(content.Cancellable(ctx, source), 0, source.Size()), task: task, hash: sha256.New()}
}

func (h *hashingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := h.source.ReadAt(p, offset)
	h.mu.Lock()
	defer h.mu.Unlock()
	// A long jump for a short read is for a directory or a header, and the reader will come back.
	if offset+int64(n) <= h.hashed || offset-h.hashed > 16*int64(n) {
		return n, err
	}
	if gapErr := h.catchUp(offset); gapErr != nil {
		return 0, gapErr
	}
	h.add(p[h.hashed-offset : n])
	return n, err
}

func (h *hashingReader) add(data []byte) {
	h.hash.Write(data)
	h.hashed += int64(len(data))
	h.task.Add(int64(len(data)))
}

func (h *hashingReader) catchUp(end int64) error {
	buffer := make([]byte, min(bufferSize, max(0, end-h.hashed)))
	for h.hashed < end {
		chunk := buffer[:min(int64(len(buffer)), end-h.hashed)]
		if n, err := h.source.ReadAt(chunk, h.hashed); n < len(chunk) {
			return err
		}
		h.add(chunk)
	}
	return nil
}

// finish reads what is left, and returns the zero digest on an error.
func (h *hashingReader) finish() (content.Digest, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.catchUp(h.source.Size()); err != nil {
		return content.Digest{}, err
	}
	return content.Digest(h.hash.Sum(nil)), nil
}
