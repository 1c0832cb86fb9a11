package oci

import (
	"cmp"
	"hash"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

const (
	blockSize = 64 << 10
	// A request grows fourfold while the reads stay in order, up to this many blocks.
	maxReadAhead = 512
)

// remoteBlob reads one blob through the spool. Its digest is checked as soon as all of it is there.
type remoteBlob struct {
	blob
	store *store

	mu        sync.Mutex
	blocks    map[int64]int64 // block number to offset in the spool
	next      int64           // the block after the last request
	readAhead int64
	hash      hash.Hash
	hashed    int64 // blocks
	err       error
}

func (b *remoteBlob) Close() error { return nil }

// Digest is the SHA-256 that the registry keeps the bytes under, so a comparison need not fetch them.
func (b *remoteBlob) Digest() content.Digest { return b.digest }

func (b *remoteBlob) count() int64 { return (b.size + blockSize - 1) / blockSize }

func (b *remoteBlob) lengthOf(block int64) int64 { return min(blockSize, b.size-block*blockSize) }

func (b *remoteBlob) ReadAt(p []byte, offset int64) (n int, err error) {
	spool, err := b.store.spool()
	if err != nil || offset < 0 {
		return 0, cmp.Or(err, fs.ErrInvalid)
	}
	last := (offset + int64(len(p)) - 1) / blockSize
	for n < len(p) {
		if offset >= b.size {
			return n, io.EOF
		}
		block, within := offset/blockSize, offset%blockSize
		at, err := b.locate(spool, block, last)
		if err != nil {
			return n, err
		}
		piece := p[n:][:min(int64(len(p)-n), b.lengthOf(block)-within)]
		if _, err := spool.ReadAt(piece, at+within); err != nil {
			return n, err
		}
		n, offset = n+len(piece), offset+int64(len(piece))
	}
	return n, nil
}

// locate returns where a block lies in the spool. A read wants the blocks up to last.
func (b *remoteBlob) locate(spool *os.File, block, last int64) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.has(block) && b.err == nil {
		b.err = b.fetch(spool, block, last)
	}
	return b.blocks[block], b.err
}

func (b *remoteBlob) has(block int64) bool {
	_, ok := b.blocks[block]
	return ok
}

func (b *remoteBlob) fetch(spool *os.File, first, last int64) error {
	if first != b.next {
		b.readAhead = 0
	}
	b.readAhead = min(max(4*b.readAhead, last-first+1), maxReadAhead)
	end := first + 1
	for end < min(first+b.readAhead, b.count()) && !b.has(end) {
		end++
	}
	if b.store.client.ignoresRanges.Load() {
		first, end = 0, b.count()
	}
	b.next = end
	w := &blockWriter{blob: b, spool: spool, block: first}
	if err := b.store.client.download(b.store.ctx, b.blob, first*blockSize, min(end*blockSize, b.size), w); err != nil {
		return err
	}
	return b.check(spool)
}

// check carries the hash as far as the blocks reach without a gap.
func (b *remoteBlob) check(spool *os.File) error {
	for ; b.has(b.hashed); b.hashed++ {
		if _, err := copyLarge(b.hash, io.NewSectionReader(spool, b.blocks[b.hashed], b.lengthOf(b.hashed))); err != nil {
			return err
		}
	}
	if found := content.Digest(b.hash.Sum(nil)); b.hashed == b.count() && found != b.digest {
		return b.wrongBytes(found)
	}
	return nil
}

// blockWriter puts a run of blocks into the spool, and keeps those that are there already.
type blockWriter struct {
	blob    *remoteBlob
	spool   *os.File
	block   int64
	partial []byte
}

func (w *blockWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		length := w.blob.lengthOf(w.block)
		n := min(len(rest), int(length)-len(w.partial))
		w.partial, rest = append(w.partial, rest[:n]...), rest[n:]
		if len(w.partial) < int(length) {
			break
		}
		if !w.blob.has(w.block) {
			at := w.blob.store.spoolEnd.Add(length) - length
			if _, err := w.spool.WriteAt(w.partial, at); err != nil {
				return 0, fault.Unavailablef("%w", err).Hintf("set TMPDIR to a directory with room for the release")
			}
			w.blob.blocks[w.block] = at
		}
		w.block, w.partial = w.block+1, w.partial[:0]
	}
	return len(p), nil
}
