package oci

import (
	"cmp"
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/pieces"
	"github.com/fopack/fopack/manifests"
)

const indexName = "the index of pieces"

func blobOfPieces(b pieces.Blob) blob { return blob{b.Digest, b.Size} }

// fetchIndex reads the index of an artifact of pieces.
func (c *client) fetchIndex(ctx context.Context, a *artifact) (*pieces.Index, error) {
	data, err := c.readAll(ctx, a.layers[0].blob)
	if err != nil {
		return nil, fault.In(indexName, err)
	}
	index, err := pieces.Decode(data)
	if err != nil {
		return nil, fault.Inputf("%s is damaged: %w", indexName, err)
	}
	return index, nil
}

// listPieced fills a store from its index.
func (s *store) listPieced() (err error) {
	if s.index, err = s.client.fetchIndex(s.ctx, s.artifact); err != nil {
		return err
	}
	for _, b := range s.index.Blobs {
		s.blobs = append(s.blobs, s.newRemoteBlob(blobOfPieces(b)))
	}
	s.contents = map[blob]pieces.Content{}
	for _, c := range s.index.Contents {
		b := blob{c.Digest, c.Size}
		s.contents[b] = c
		s.readers[b] = &piecedFile{blob: b, source: pieces.NewReader(s.index, c.Ranges, s.readPiece), hash: sha256.New()}
	}
	for _, file := range s.index.Files {
		c := s.index.Contents[file.Content]
		s.listed = append(s.listed, layer{path: file.Path, blob: blob{c.Digest, c.Size}})
	}
	return checkFiles(s.listed)
}

func (s *store) readPiece(piece pieces.Piece, p []byte, offset int64) error {
	_, err := s.blobs[piece.Blob].ReadAt(p, piece.Offset+offset)
	piece.Key.Crypt(p, offset)
	return err
}

// distrustUnlisted spoils the files for which the index claims another digest than release.json does.
// Comparisons go by the claim, and only the digest in release.json is sure to be checked against the bytes.
func (s *store) distrustUnlisted(manifest *manifests.Release) {
	for _, listed := range manifest.Files {
		claimed := s.byPath[listed.Path]
		if file, pieced := s.readers[claimed].(*piecedFile); pieced && claimed.digest != listed.SHA256 {
			file.err = blob{digest: listed.SHA256}.wrongBytes(claimed.digest)
		}
	}
}

// piecedFile reads a file out of remote blobs. Its digest is checked once it has been read in order.
type piecedFile struct {
	blob
	source io.ReaderAt

	mu     sync.Mutex
	hash   hash.Hash
	hashed int64
	err    error
}

// Digest is what the index claims, so a comparison need not fetch the bytes.
func (f *piecedFile) Digest() content.Digest { return f.digest }

func (f *piecedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.source.ReadAt(p, offset)
	f.mu.Lock()
	defer f.mu.Unlock()
	if end := offset + int64(n); offset <= f.hashed && end > f.hashed {
		f.hash.Write(p[f.hashed-offset : n])
		if f.hashed = end; end == f.size && content.Digest(f.hash.Sum(nil)) != f.digest {
			f.err = f.wrongBytes(content.Digest(f.hash.Sum(nil)))
		}
	}
	if f.err != nil {
		n = 0 // a reader that got all it asked for may not look at the error
	}
	return n, cmp.Or(f.err, err)
}
