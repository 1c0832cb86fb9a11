package fores

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"

	"github.com/fopack/fopack/internal/deflate"
)

// Decode returns a reader of the file whose payload is given, wherever that
// came from. The reader yields at most Size bytes. It ends with io.EOF only if
// the payload decoded to exactly the entry's size and hash, so read it to the end.
func (e Entry) Decode(payload io.Reader) io.Reader {
	return &fileReader{entry: e, decoded: newDecoder(io.LimitReader(payload, e.StoredSize), e.Codec, e.Size), hash: emptyHash}
}

type fileReader struct {
	entry   Entry
	decoded io.Reader
	hash    Hash
}

func (r *fileReader) Read(p []byte) (int, error) {
	n, err := r.decoded.Read(p)
	r.hash = r.hash.add(p[:n])
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure of the source
		if err = r.entry.checkHash(r.hash); err == nil {
			return n, io.EOF
		}
	}
	if err != nil {
		return n, r.entry.failure(err)
	}
	return n, nil
}

// A decoder streams a payload or a catalog, and holds it to its stated size.
type decoder struct {
	decoded io.Reader
	left    int64
	err     error
}

func newDecoder(encoded io.Reader, codec Codec, size int64) io.Reader {
	if codec == Deflate {
		const maxBuffer = 128 << 10
		encoded = &zlibReader{input: bufio.NewReaderSize(encoded, int(min(size, maxBuffer))), sum: emptyAdler}
	}
	return &decoder{decoded: encoded, left: size}
}

func (d *decoder) Read(p []byte) (n int, err error) {
	if d.err != nil {
		return 0, d.err
	}
	n, d.err = d.decoded.Read(p)
	d.left -= int64(n)
	if d.left < 0 || d.err == io.EOF && d.left > 0 { //nolint:errorlint // a wrapped EOF is a failure of the source
		n, d.err = 0, deflate.ErrSize
	}
	return n, d.err
}

// A zlibReader ignores bytes after the stream, as the engine does.
type zlibReader struct {
	input *bufio.Reader
	flate io.Reader
	sum   adler
}

func (z *zlibReader) Read(p []byte) (int, error) {
	if z.flate == nil {
		if err := z.consume(len(zlibHeader), checkZlibHeader); err != nil {
			return 0, err
		}
		z.flate = flate.NewReader(z.input)
	}
	n, err := z.flate.Read(p)
	z.sum = z.sum.add(p[:n])
	if err == io.EOF {
		if err := z.consume(zlibTrailerSize, z.sum.checkTrailer); err != nil {
			return n, err
		}
	}
	return n, err
}

func (z *zlibReader) consume(size int, check func([]byte) error) error {
	data := make([]byte, size)
	if _, err := io.ReadFull(z.input, data); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	return check(data)
}

// inflate decodes a whole zlib stream into dst, which it must fill.
func inflate(dst, stream []byte) error {
	if err := checkZlibHeader(stream); err != nil {
		return err
	}
	rest, err := deflate.Inflate(dst, stream[len(zlibHeader):])
	if err != nil {
		return err
	}
	return emptyAdler.add(dst).checkTrailer(rest)
}
