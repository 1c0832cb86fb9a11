package binpatch

import (
	"errors"
	"io"
)

// edit replaces a range with data, and then with fill to its end.
type edit struct {
	Range
	data []byte
	fill byte
}

// editedFile reads as src would after the edits, later ones on top.
type editedFile struct {
	src   io.ReaderAt
	size  int64
	edits []edit
}

func (f *editedFile) put(offset int64, data []byte) {
	f.edits = append(f.edits, edit{Range: Range{offset, int64(len(data))}, data: data})
}

func (f *editedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.src.ReadAt(buffer, offset)
	for _, e := range f.edits {
		for at := max(e.Offset, offset); at < min(e.End(), offset+int64(n)); at++ {
			buffer[at-offset] = e.fill
			if index := at - e.Offset; index < int64(len(e.data)) {
				buffer[at-offset] = e.data[index]
			}
		}
	}
	return n, err
}

func (f *editedFile) writeTo(dst io.Writer) (err error) {
	r := newReader(f, Range{0, f.size})
	r.chunks(r.Range, chunkSize, func(chunk []byte) bool {
		_, err = dst.Write(chunk)
		return err == nil
	})
	return errors.Join(r.err, err)
}
