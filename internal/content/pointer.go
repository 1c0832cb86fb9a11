package content

import (
	"context"
	"errors"
	"io"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
)

const pointerStart = "version https://git-lfs.github.com/spec/"

// MayBePointer tells by its size whether a file is worth the read that CheckNoPointer takes.
// A pointer is three short lines, and one more for each extension of Git LFS.
func MayBePointer(size int64) bool { return size >= 120 && size <= 400 }

// CheckNoPointer refuses the text that Git leaves in place of a file when Git LFS has not fetched it.
func CheckNoPointer(file io.Reader) error {
	start := make([]byte, len(pointerStart))
	if _, err := io.ReadFull(file, start); err != nil || string(start) != pointerStart {
		return err
	}
	return fault.Inputf("is a Git LFS pointer, not the file that it stands for").
		Hintf("run 'git lfs pull' (in GitHub Actions, check out with lfs: true), then build and bake again")
}

// CheckNoPointers applies CheckNoPointer to files on disk, on every core.
func CheckNoPointers(ctx context.Context, files []File) error {
	var small []File
	for _, file := range files {
		if MayBePointer(file.Size) {
			small = append(small, file)
		}
	}
	problems := make([]error, len(small))
	err := parallel.Each(ctx, 0, len(small), func(i int) error {
		problems[i] = small[i].Examine(func(r *io.SectionReader) error { return CheckNoPointer(r) })
		return nil
	})
	return errors.Join(append(problems, err)...)
}
