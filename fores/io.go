package fores

import (
	"cmp"
	"errors"
	"io"

	"github.com/fopack/fopack/internal/content"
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

// compareBytes returns errDiffers unless file holds, at offset, the size bytes of r and no more.
func compareBytes(r io.Reader, size int64, file io.ReaderAt, offset int64) error {
	equal, err, fileErr := content.Equal(r, io.NewSectionReader(file, offset, size))
	if err = cmp.Or(err, fileErr); err == nil && !equal {
		return errDiffers
	}
	return err
}
