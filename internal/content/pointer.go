package content

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/fopack/fopack/internal/fault"
)

const pointerStart = "version https://git-lfs.github.com/spec/"

// ErrPointer is the cause of each refusal here.
var ErrPointer = errors.New("is a Git LFS pointer, not the file that it stands for")

// MayBePointer tells by its size whether a file is worth the read that CheckNoPointer takes.
// A pointer is three short lines, and one more for each extension of Git LFS.
func MayBePointer(size int64) bool { return size >= 120 && size <= 400 }

// CheckNoPointer refuses the text that Git leaves in place of a file when Git LFS has not fetched it.
func CheckNoPointer(file io.Reader) error {
	start := make([]byte, len(pointerStart))
	if _, err := io.ReadFull(file, start); err != nil {
		return err
	}
	return refusePointer(start)
}

// CheckNotPointer is CheckNoPointer for a whole file in memory.
func CheckNotPointer(data []byte) error {
	if !MayBePointer(int64(len(data))) {
		return nil
	}
	return refusePointer(data)
}

func refusePointer(start []byte) error {
	if !bytes.HasPrefix(start, []byte(pointerStart)) {
		return nil
	}
	return fault.Inputf("%w", ErrPointer).
		Hintf("run 'git lfs pull' (in GitHub Actions, check out with lfs: true), then build and bake again")
}

// CheckNoPointers applies CheckNoPointer to files on disk, on every core.
func CheckNoPointers(ctx context.Context, files []File) error {
	return eachNeighbour(ctx, len(files), func(n *Neighbours, i int) error {
		if !MayBePointer(files[i].Size) {
			return nil
		}
		start := make([]byte, len(pointerStart))
		err := n.ReadAt(&files[i], start, 0)
		return fault.In(files[i].Where, cmp.Or(err, refusePointer(start)))
	})
}
