package deflate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

// ErrSize means that a stream does not decode to the stated number of bytes.
var ErrSize = errors.New("the decoded size is not the stated one")

// A decoder is a flate reader that fills a slice.
type decoder struct {
	flate io.ReadCloser
	input bytes.Reader
	room  []byte
}

var decoders = sync.Pool{New: func() any {
	d := &decoder{}
	d.flate = flate.NewReader(&d.input)
	return d
}}

func (d *decoder) Write(p []byte) (int, error) {
	if len(p) > len(d.room) {
		return 0, ErrSize
	}
	d.room = d.room[copy(d.room, p):]
	return len(p), nil
}

// Inflate decodes the raw deflate stream at the start of src, which must fill
// dst exactly. It returns the bytes that follow the stream.
func Inflate(dst, src []byte) (rest []byte, err error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.input.Reset(src)
	d.room = dst
	if err := d.flate.(flate.Resetter).Reset(&d.input, nil); err != nil {
		return nil, err
	}
	if _, err := io.Copy(d, d.flate); err != nil {
		return nil, err
	}
	if len(d.room) > 0 {
		return nil, ErrSize
	}
	return src[len(src)-d.input.Len():], nil
}

// Check decodes the piece's deflated form and compares it with its data.
func (p *Piece) Check() error {
	stream := p.Deflated
	if !p.Last {
		// Such a piece fills its batch, so the room after it is free.
		stream = AppendStored(stream, nil, true)
	}
	decoded := NewBuffer()
	defer decoded.Release()
	rest, err := Inflate(decoded[:len(p.Data)], stream)
	if err != nil {
		return fmt.Errorf("compressed data does not decode: %w", err)
	}
	if len(rest) > 0 || !bytes.Equal(decoded[:len(p.Data)], p.Data) {
		return errors.New("compressed data does not decode to its source")
	}
	return nil
}
