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
)

// store is a published release as a content.Store. It fetches only what is read,
// and each byte once: into a temporary file, so that a registry cannot show one
// thing to the check of a digest and another to the next check.
type store struct {
	ctx      context.Context // of the command; the interface's methods take none
	client   *client
	manifest []byte
	layers   []layer
	byPath   map[string]*remoteBlob

	spool    func() (*os.File, error) // made on first use
	spoolEnd atomic.Int64
}

func (r Registry) openStore(ctx context.Context, ref Reference, access string) (*store, error) {
	c, err := r.connect(ctx, ref, access)
	if err != nil {
		return nil, err
	}
	s := &store{ctx: ctx, client: c, byPath: map[string]*remoteBlob{}, spool: sync.OnceValues(createSpool)}
	if s.manifest, err = c.getManifest(ctx, ref); err != nil {
		return nil, err
	}
	if s.manifest == nil {
		return nil, fault.Inputf("the registry has no such release")
	}
	if s.layers, err = decodeArtifact(s.manifest); err != nil {
		return nil, err
	}
	distinct := map[blob]*remoteBlob{}
	for _, l := range s.layers {
		if distinct[l.blob] == nil {
			distinct[l.blob] = &remoteBlob{blob: l.blob, store: s, blocks: map[int64]int64{}, hash: sha256.New()}
		}
		s.byPath[l.path] = distinct[l.blob]
	}
	return s, nil
}

func createSpool() (*os.File, error) {
	spool, err := os.CreateTemp("", "fopack-")
	if err != nil {
		return nil, fault.Unavailablef("%w", err)
	}
	_ = os.Remove(spool.Name()) // where an open file can go, not even a kill leaves it behind
	return spool, nil
}

// files lists the layers. A registry keeps no modes.
func (s *store) files() []content.File {
	files := make([]content.File, len(s.layers))
	for i, l := range s.layers {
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
	return b, nil
}

// Close ends the reading of every file.
func (s *store) Close() error {
	s.client.close()
	if s.spoolEnd.Load() > 0 {
		spool, _ := s.spool()
		_ = spool.Close()
		_ = os.Remove(spool.Name())
	}
	return nil
}
