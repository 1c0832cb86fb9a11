package oci

import (
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/pieces"
)

// store is a published release as a content.Store. It fetches only what is read,
// and each byte once: into a temporary file, so that a registry cannot show one
// thing to the check of a digest and another to the next check.
type store struct {
	ctx    context.Context // of the command; the interface's methods take none
	client *client
	*artifact

	listed  []layer // the release's files
	byPath  map[string]blob
	readers map[blob]io.ReaderAt
	// These are nil for a release of whole files.
	index    *pieces.Index
	blobs    []*remoteBlob // as the index lists them
	contents map[blob]pieces.Content

	spool    func() (*os.File, error) // made on first use
	spoolEnd atomic.Int64
}

// openStore leaves the closing of the client to its caller.
func (c *client) openStore(ctx context.Context, manifest []byte) (*store, error) {
	a, err := decodeArtifact(manifest)
	if err != nil {
		return nil, err
	}
	s := &store{ctx: ctx, client: c, artifact: a, byPath: map[string]blob{}, readers: map[blob]io.ReaderAt{}, spool: sync.OnceValues(createSpool)}
	if a.label.Layout == piecesLayout {
		err = s.listPieced()
	} else {
		s.listed = a.layers
		for _, l := range a.layers {
			s.readers[l.blob] = s.newRemoteBlob(l.blob)
		}
	}
	for _, l := range s.listed {
		s.byPath[l.path] = l.blob
	}
	return s, err
}

func (s *store) newRemoteBlob(b blob) *remoteBlob {
	return &remoteBlob{blob: b, store: s, blocks: map[int64]int64{}, hash: sha256.New()}
}

// fetched is how many bytes of the release have been read from the registry.
func (s *store) fetched() int64 {
	if s.index != nil {
		return s.layers[0].size + s.spoolEnd.Load()
	}
	return s.spoolEnd.Load()
}

func createSpool() (*os.File, error) {
	spool, err := os.CreateTemp("", "fopack-")
	if err != nil {
		return nil, fault.Unavailablef("%w", err)
	}
	_ = os.Remove(spool.Name()) // where an open file can go, not even a kill leaves it behind
	return spool, nil
}

// files lists the release. A registry keeps no modes.
func (s *store) files() []content.File {
	files := make([]content.File, len(s.listed))
	for i, l := range s.listed {
		files[i] = content.Stored(s, l.path, l.size)
	}
	return files
}

// Open implements content.Store.
func (s *store) Open(path string) (io.ReaderAt, error) {
	b, ok := s.byPath[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return s.readers[b], nil
}

// Close ends the reading of every file.
func (s *store) Close() error {
	if s.spoolEnd.Load() > 0 {
		spool, _ := s.spool()
		_ = spool.Close()
		_ = os.Remove(spool.Name())
	}
	return nil
}
