package oci

import (
	"cmp"
	"context"
	"sync"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/pieces"
)

// worthCutting is the size from which a file is looked for on this disk. A signature is not worth reading a whole server for.
const worthCutting = 128 << 10

// OpenBeside is Open for a machine that has files like the release's. A piece that they hold is read from them.
// fetched tells how much has been downloaded so far.
func (r Registry) OpenBeside(ctx context.Context, ref Reference, local []content.File) (_ *release.Release, fetched func() int64, _ error) {
	s, published, err := r.openRelease(ctx, ref, transport.PullScope)
	if err != nil {
		return nil, nil, err
	}
	if s.index == nil {
		return published, s.fetched, nil
	}
	stock := sync.OnceValue(func() pieces.Stock { return stockOf(ctx, local) })
	read := func(piece pieces.Piece, p []byte, offset int64) error {
		if !stock().Has(piece.Digest) {
			return s.readPiece(piece, p, offset)
		}
		joined := stock().Join(&pieces.Index{Pieces: []pieces.Piece{piece}}, []pieces.Range{{Size: int32(piece.Size)}})
		_, err := joined.ReadAt(p, offset)
		return cmp.Or(joined.Close(), err)
	}
	for b, c := range s.contents {
		if file, pieced := s.readers[b].(*piecedFile); pieced && b.size >= worthCutting {
			file.source = pieces.NewReader(s.index, c.Ranges, read)
		}
	}
	return published, s.fetched, nil
}

// stockOf passes over a file that cannot be read, whose pieces are then downloaded.
func stockOf(ctx context.Context, files []content.File) pieces.Stock {
	found := make([][]pieces.Found, len(files))
	_ = parallel.Each(ctx, 0, len(files), func(i int) error {
		if cut, err := pieces.Cut(ctx, files[i]); err == nil {
			found[i] = cut
		}
		return nil
	})
	stock := pieces.Stock{}
	for i, file := range files {
		stock.Add(file, found[i])
	}
	return stock
}
