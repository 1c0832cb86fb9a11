package release

import (
	"errors"
	"io"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// An addressed reader knows its digest without fetching its bytes.
type addressed interface{ Digest() content.Digest }

// IsRemote reports whether an opened file lies in a registry, where reading costs a download.
func IsRemote(r *io.SectionReader) bool {
	reader, _, _ := r.Outer()
	_, remote := reader.(addressed)
	return remote
}

func digestOf(r *io.SectionReader) (content.Digest, error) {
	if reader, _, _ := r.Outer(); IsRemote(r) {
		return reader.(addressed).Digest(), nil
	}
	return content.DigestOf(r)
}

// Hash returns the SHA-256 of the file's bytes, whatever release.json says of them.
func Hash(f content.File) (digest content.Digest, err error) {
	err = f.Examine(func(r *io.SectionReader) (err error) {
		digest, err = digestOf(r)
		return err
	})
	return digest, err
}

// ReadBoth is Examine for two files at once. A nil file gives a nil reader. The error of use is left as it is.
func ReadBoth(a, b *content.File, use func(a, b *io.SectionReader) error) (err error) {
	var readers [2]*io.SectionReader
	for i, file := range []*content.File{a, b} {
		if file == nil {
			continue
		}
		reader, openErr := file.Open()
		if openErr != nil {
			return fault.In(file.Where, openErr)
		}
		defer func() { err = errors.Join(err, fault.In(file.Where, reader.Close())) }()
		readers[i] = reader.SectionReader
	}
	return use(readers[0], readers[1])
}

// Equal compares the bytes of two files, whatever release.json says of them.
// Special files are never opened, and equal only each other.
func Equal(f, other content.File) (equal bool, err error) {
	if f.Special || other.Special || f.Size != other.Size {
		return f.Special && other.Special, nil
	}
	err = ReadBoth(&f, &other, func(a, b *io.SectionReader) error {
		var aErr, bErr error
		if IsRemote(a) || IsRemote(b) {
			var first, second content.Digest
			first, aErr = digestOf(a)
			second, bErr = digestOf(b)
			equal = first == second
		} else {
			equal, aErr, bErr = content.Equal(a, b)
		}
		return errors.Join(fault.In(f.Where, aErr), fault.In(other.Where, bErr))
	})
	return equal && err == nil, err
}
