package content

import (
	"bytes"
	"context"
	"io"
	"sync"
)

// Cancellable makes the reads of a file fail once ctx has ended.
func Cancellable(ctx context.Context, file io.ReaderAt) io.ReaderAt { return cancellable{ctx, file} }

type cancellable struct {
	ctx  context.Context
	file io.ReaderAt
}

func (c cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.ReadAt(p, offset)
}

// Watched reads a stream until ctx ends, and tells progress, unless that is nil, of each read.
func Watched(ctx context.Context, stream io.Reader, progress func(int64)) io.Reader {
	return watched{ctx, stream, progress}
}

type watched struct {
	ctx      context.Context
	stream   io.Reader
	progress func(int64)
}

func (w watched) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.stream.Read(p)
	if w.progress != nil {
		w.progress(int64(n))
	}
	return n, err
}

const pieceSize = 128 << 10 // two of them stay in the processor's cache

var piecePairs = sync.Pool{New: func() any { return new([2][pieceSize]byte) }}

// Equal reports whether two streams hold the same bytes. It stops at the first difference.
// Each error is that of its own stream.
func Equal(a, b io.Reader) (equal bool, aErr, bErr error) {
	pieces := piecePairs.Get().(*[2][pieceSize]byte)
	defer piecePairs.Put(pieces)
	for {
		first, aErr := readPiece(a, pieces[0][:])
		second, bErr := readPiece(b, pieces[1][:])
		if equal = aErr == nil && bErr == nil && bytes.Equal(first, second); !equal || len(first) < pieceSize {
			return equal, aErr, bErr
		}
	}
}

// readPiece fills room, unless the stream ends. Unlike io.ReadFull, it tells that end from a stream that is cut short.
func readPiece(stream io.Reader, room []byte) (piece []byte, err error) {
	for piece = room[:0]; len(piece) < len(room) && err == nil; {
		var n int
		n, err = stream.Read(room[len(piece):])
		piece = room[:len(piece)+n]
	}
	if err == io.EOF {
		err = nil
	}
	return piece, err
}
