package release

import (
	"bytes"
	"errors"
	"io"

	"github.com/fopack/fopack/internal/fault"
)

// Equal compares the bytes of two files, whatever release.json says of them.
// Special files are never opened, and equal only each other.
func (f File) Equal(other File) (equal bool, err error) {
	if f.Special || other.Special || f.Size != other.Size {
		return f.Special && other.Special, nil
	}
	second, err := other.Open()
	if err != nil {
		return false, fault.In(other.Where, err)
	}
	var otherErr error
	err = f.Read(func(first *io.SectionReader) error {
		const pieceSize = 256 << 10
		a, b := make([]byte, min(f.Size, pieceSize)), make([]byte, min(f.Size, pieceSize))
		rest := io.NewSectionReader(second, 0, f.Size)
		for left := f.Size; left > 0; left -= pieceSize {
			n := min(left, pieceSize)
			if _, err := io.ReadFull(first, a[:n]); err != nil {
				return err
			}
			if _, otherErr = io.ReadFull(rest, b[:n]); otherErr != nil || !bytes.Equal(a[:n], b[:n]) {
				return nil
			}
		}
		equal = true
		return nil
	})
	return equal, errors.Join(err, fault.In(other.Where, errors.Join(otherErr, second.Close())))
}
