package fores

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/fopack/fopack/internal/deflate"
)

// readAt fills p. Reaching the end of the file first is io.ErrUnexpectedEOF.
func readAt(file io.ReaderAt, p []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(file, offset, int64(len(p))), p)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// consume passes all of r to use, a piece at a time.
func consume(r io.Reader, use func([]byte) error) error {
	const pieceSize = 256 << 10 // stays in the CPU's cache
	buffer := deflate.NewBuffer()
	defer buffer.Release()
	for {
		n, readErr := r.Read(buffer[:pieceSize])
		if err := use(buffer[:n]); err != nil || readErr == io.EOF {
			return err
		}
		if readErr != nil {
			return readErr
		}
	}
}

var errDiffers = errors.New("the bytes differ")

// compareBytes returns errDiffers unless file holds all of r at offset.
func compareBytes(r io.Reader, file io.ReaderAt, offset int64) error {
	buffer := deflate.NewBuffer()
	defer buffer.Release()
	return consume(r, func(piece []byte) error {
		other := buffer[:len(piece)]
		if err := readAt(file, other, offset); err != nil {
			return err
		}
		if offset += int64(len(piece)); !bytes.Equal(piece, other) {
			return errDiffers
		}
		return nil
	})
}

// A watchedReader reports progress and stops when its context ends.
type watchedReader struct {
	ctx      context.Context
	reader   io.Reader
	progress func(int64)
}

func (w *watchedReader) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.reader.Read(p)
	w.progress(int64(n))
	return n, err
}
