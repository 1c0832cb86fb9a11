package binpatch

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
)

// MachODigest hashes a Mach-O file so that adding, replacing or removing its signatures changes nothing.
func (image *Image) MachODigest(src io.ReaderAt) ([sha256.Size]byte, error) {
	hash := sha256.New()
	for _, slice := range image.Slices {
		headers, file := newReader(src, slice.Range), &editedFile{src: src, size: slice.End()}
		// The count of load commands is blanked, but only the signature's may come and go.
		commands := headers.u32(slice.Offset + 16)
		if dropMachOSignature(headers, file); file.size != slice.End() {
			commands--
		}
		r := newReader(file, Range{slice.Offset, min(file.size, slice.End()) - slice.Offset})
		code := withoutLastZeros(r)
		_, _ = fmt.Fprintln(hash, commands, code.Size)
		r.chunks(code, chunkSize, func(chunk []byte) bool {
			hash.Write(chunk)
			return true
		})
		if err := cmp.Or(headers.err, r.err); err != nil {
			return [sha256.Size]byte{}, err
		}
	}
	return [sha256.Size]byte(hash.Sum(nil)), nil
}
