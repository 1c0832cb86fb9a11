package fores

import (
	"context"

	"github.com/fopack/fopack/internal/deflate"
)

const (
	// minDeflateSize is the format's rule: a smaller file is always stored.
	minDeflateSize = 64
	// With a minimum gain of minSkipGain or more, data that looks incompressible
	// would be stored anyway, and deflate is not tried.
	minSkipGain = 3
)

// codecFor applies the format's gain rule to size bytes that deflate to deflatedSize.
func (o Options) codecFor(size, deflatedSize int64) Codec {
	if size >= minDeflateSize && deflatedSize+int64(zlibFraming) < size-size*int64(o.MinGain)/100 {
		return Deflate
	}
	return Stored
}

func (o Options) storesAll() bool { return o.Level == 0 || o.MinGain == 100 }

func (o Options) skips(data []byte) bool {
	return o.MinGain >= minSkipGain && deflate.Incompressible(data)
}

// sums are the checksums of a file that is one piece.
type sums struct {
	hash  Hash
	adler adler
}

func isWhole(piece *deflate.Piece) bool { return piece.Offset == 0 && piece.Last }

// encodeBatch is the work that runs on every core. It leaves Deflated nil for a
// piece that is sure to be stored.
func (o Options) encodeBatch(batch *deflate.Batch, files []File) ([]sums, error) {
	all := make([]sums, len(batch.Pieces))
	jobs := make([]hashJob, 0, len(batch.Pieces))
	for i := range batch.Pieces {
		piece := &batch.Pieces[i]
		if err := o.encodeChecked(batch, piece); err != nil {
			return nil, Entry{Path: files[piece.File].Path}.failure(err)
		}
		if !isWhole(piece) {
			continue
		}
		all[i].hash = emptyHash
		jobs = append(jobs, hashJob{&all[i].hash, piece.Data})
		if piece.Deflated != nil {
			all[i].adler = emptyAdler.add(piece.Data)
		}
	}
	hashAll(jobs...)
	return all, nil
}

func (o Options) encodeChecked(batch *deflate.Batch, piece *deflate.Piece) error {
	if o.Screen != nil && isWhole(piece) {
		if err := o.Screen(piece.Data); err != nil {
			return err
		}
	}
	if o.encodePiece(batch, piece); piece.Deflated == nil {
		return nil
	}
	return piece.Check()
}

func (o Options) encodePiece(batch *deflate.Batch, piece *deflate.Piece) {
	switch {
	case o.storesAll():
	case !isWhole(piece) && o.skips(piece.Data):
		batch.Store(piece)
	case !isWhole(piece):
		batch.Deflate(piece, o.Level)
	case len(piece.Data) >= minDeflateSize && !o.skips(piece.Data):
		batch.Deflate(piece, o.Level)
		if o.codecOf(piece) == Stored {
			piece.Deflated = nil
		}
	}
}

func (o Options) codecOf(piece *deflate.Piece) Codec {
	if piece.Deflated == nil {
		return Stored
	}
	return o.codecFor(int64(len(piece.Data)), int64(len(piece.Deflated)))
}

// writePayloads appends one payload for each file, and calls done after each.
//
// The gain rule needs the end of a file, and a large file is written before its
// end is seen. So its first chunk picks the codec, and the rare file for which
// the rule then says otherwise is written again.
func (w *writer) writePayloads(ctx context.Context, files []File, progress func(int64), done func(file int, e Entry) error) error {
	var current payload
	return w.eachPiece(ctx, files, func(piece *deflate.Piece, whole sums) error {
		file := files[piece.File : piece.File+1]
		if piece.Offset == 0 {
			w.body.mark()
			current = startPayload(w.body, file[0].Path, w.options.codecOf(piece))
		}
		current.add(piece, whole)
		progress(int64(len(piece.Data)))
		if !piece.Last {
			return nil
		}
		if piece.Deflated != nil {
			if codec := w.options.codecFor(current.Size, current.deflatedSize); codec != current.Codec {
				if err := w.rewrite(ctx, &current, file, codec); err != nil {
					return err
				}
			}
		}
		return done(piece.File, current.Entry)
	})
}

func (w *writer) rewrite(ctx context.Context, current *payload, file []File, codec Codec) error {
	w.body.rewind()
	*current = startPayload(w.body, current.Path, codec)
	again := *w
	if codec == Stored {
		again.options.Level = 0
	}
	return again.eachPiece(ctx, file, func(piece *deflate.Piece, whole sums) error {
		current.add(piece, whole)
		return nil
	})
}

// eachPiece encodes the files on every core and passes their pieces to write, in order.
func (w *writer) eachPiece(ctx context.Context, files []File, write func(*deflate.Piece, sums) error) error {
	return deflate.Files(ctx, files, w.options.Jobs, func(batch *deflate.Batch) (func() error, error) {
		all, err := w.options.encodeBatch(batch, files)
		return func() error {
			for i := range batch.Pieces {
				if err := write(&batch.Pieces[i], all[i]); err != nil {
					return err
				}
			}
			return w.body.err
		}, err
	})
}

// A payload is an entry whose pieces are being appended.
type payload struct {
	Entry
	body         *body
	adler        adler
	deflatedSize int64
}

func startPayload(b *body, path string, codec Codec) payload {
	p := payload{Entry: Entry{Path: path, Hash: emptyHash, Codec: codec, Offset: b.offset}, body: b, adler: emptyAdler}
	if codec == Deflate {
		b.append([]byte(zlibHeader))
	}
	return p
}

func (p *payload) add(piece *deflate.Piece, whole sums) {
	encoded := piece.Data
	if p.Codec == Deflate {
		encoded = piece.Deflated
	}
	if isWhole(piece) {
		p.Hash, p.adler = whole.hash, whole.adler
		p.body.append(encoded)
	} else {
		if p.Codec == Deflate {
			p.adler = p.adler.add(piece.Data)
		}
		p.body.append(encoded, hashJob{&p.Hash, piece.Data})
	}
	if piece.Last && p.Codec == Deflate {
		p.body.append(p.adler.trailer())
	}
	p.Size += int64(len(piece.Data))
	p.deflatedSize += int64(len(piece.Deflated))
	p.StoredSize = p.body.offset - p.Offset
}
