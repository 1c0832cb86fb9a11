package deflate

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/parallel"
)

// maxPieces bounds a batch of tiny files, whose cost is in opening them.
const maxPieces = 256

// A Piece is a whole file of at most ChunkSize bytes, or one chunk of a larger
// file. An empty file is one piece too.
type Piece struct {
	File   int   // index into the list of files
	Offset int64 // of Data in the file
	Last   bool  // Data ends the file
	Data   []byte
	// Deflated is set by Batch.Deflate and Batch.Store. Joined in order, those
	// of a file's pieces are one raw deflate stream.
	Deflated []byte
}

// Check decodes the piece's deflated form and compares it with its data.
func (p *Piece) Check() error {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	decoded := d.room[:]
	if len(p.Data) > len(decoded) {
		buffer := NewBuffer()
		defer buffer.Release()
		decoded = buffer[:]
	}
	rest, err := d.inflate(decoded[:len(p.Data)], p.Deflated, p.Last)
	if err != nil {
		return fmt.Errorf("compressed data does not decode: %w", err)
	}
	if len(rest) > 0 || !bytes.Equal(decoded[:len(p.Data)], p.Data) {
		return errors.New("compressed data does not decode to its source")
	}
	return nil
}

// A Batch is a run of pieces that one core works on. Its bytes are valid until
// its commit returns.
type Batch struct {
	Pieces   []Piece
	deflated []byte
}

// Deflate compresses one of the batch's pieces. The level must pass CheckLevel.
func (b *Batch) Deflate(piece *Piece, level int) {
	mark := len(b.deflated)
	b.deflated = Append(b.deflated, piece.Data, level, piece.Last)
	piece.Deflated = b.deflated[mark:]
}

// DeflateOnce is Deflate by way of AppendOnce.
func (b *Batch) DeflateOnce(ctx context.Context, piece *Piece, level int) {
	mark := len(b.deflated)
	b.deflated = AppendOnce(ctx, b.deflated, piece.Data, level, piece.Last)
	piece.Deflated = b.deflated[mark:]
}

// Store frames one of the batch's pieces in stored blocks.
func (b *Batch) Store(piece *Piece) { b.Deflate(piece, 0) }

// Files reads files on every core, many small ones to a batch and a large one
// over many batches. It calls work for each batch, concurrently, and then the
// commit that work returned, in order and on the calling goroutine.
// A file that changes meanwhile is an error.
func Files(ctx context.Context, files []content.File, jobs int, work func(*Batch) (commit func() error, err error)) error {
	return parallel.Ordered(ctx, jobs, func(queue *parallel.Queue) error {
		var pieces []Piece
		var filled int64
		submit := func() error {
			batch := &Batch{Pieces: pieces}
			pieces, filled = nil, 0
			return queue.Add(func() (func() error, error) { return batch.process(files, work) })
		}
		for i := range files {
			for offset, last := int64(0), false; !last; offset += ChunkSize {
				size := pieceSize(&files[i], offset)
				if filled+size > ChunkSize || len(pieces) == maxPieces {
					if err := submit(); err != nil {
						return err
					}
				}
				last = offset+size == files[i].Size
				pieces = append(pieces, Piece{File: i, Offset: offset, Last: last})
				filled += size
			}
		}
		return submit()
	})
}

func pieceSize(file *content.File, offset int64) int64 { return min(file.Size-offset, ChunkSize) }

func (b *Batch) process(files []content.File, work func(*Batch) (func() error, error)) (func() error, error) {
	in, out := NewBuffer(), NewBuffer()
	b.deflated = out[:0]
	room := in[:]
	var neighbours content.Neighbours
	defer neighbours.Close()
	for i := range b.Pieces {
		piece := &b.Pieces[i]
		size := pieceSize(&files[piece.File], piece.Offset)
		piece.Data, room = room[:size:size], room[size:]
		if err := neighbours.ReadAt(&files[piece.File], piece.Data, piece.Offset); err != nil {
			return nil, err
		}
	}
	commit, err := work(b)
	return func() error {
		defer in.Release()
		defer out.Release()
		return commit()
	}, err
}
