package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/flate"
)

// The server's zlib stream never ends, so its checksum never travels and
// neither side computes one.
const zlibHeader = "\x78\x01"

// deflateChunk bounds the plaintext that a connection holds while it compresses.
const deflateChunk = 32 << 10

// deflater writes the zlib layer, or passes bytes through when that is off.
// It keeps no compressor between calls: a server has hundreds of connections,
// and most of what they carry is packed already.
type deflater struct {
	frames  *frameWriter
	enabled bool
	started bool
}

// store sends n bytes as they are.
func (d *deflater) store(r io.Reader, n int) error {
	if !d.enabled {
		return d.frames.copyFrom(r, n)
	}
	if err := d.start(); err != nil {
		return err
	}
	for ; n > 0; n -= math.MaxUint16 {
		block := min(n, math.MaxUint16)
		if _, err := d.frames.Write(storedHeader(block)); err != nil {
			return err
		}
		if err := d.frames.copyFrom(r, block); err != nil {
			return err
		}
	}
	return nil
}

// deflate sends n bytes compressed.
func (d *deflater) deflate(r io.Reader, n int) error {
	if !d.enabled {
		return d.store(r, n)
	}
	if err := d.start(); err != nil {
		return err
	}
	// The compressor is given back before the write, which a slow client can hold up for long.
	var deflated bytes.Buffer
	for chunk := make([]byte, min(n, deflateChunk)); n > 0; n -= len(chunk) {
		chunk = chunk[:min(n, len(chunk))]
		if err := readFull(r, chunk); err != nil {
			return err
		}
		if err := flate.StatelessDeflate(&deflated, chunk, false, nil); err != nil {
			return err
		}
		if _, err := deflated.WriteTo(d.frames); err != nil {
			return err
		}
	}
	return nil
}

func (d *deflater) start() error {
	if d.started {
		return nil
	}
	d.started = true
	_, err := io.WriteString(d.frames, zlibHeader)
	return err
}

// flush ends a batch with an empty stored block, which is zlib's sync flush.
func (d *deflater) flush() error {
	if d.started {
		if _, err := d.frames.Write(storedHeader(0)); err != nil {
			return err
		}
	}
	return d.frames.flush()
}

func storedHeader(n int) []byte {
	return []byte{0, byte(n), byte(n >> 8), ^byte(n), ^byte(n >> 8)}
}

// inflater reads a server's stream. Its first byte tells whether the server
// has compression on.
type inflater struct {
	frames     *frameReader
	stream     io.Reader
	compressed bool
}

func (z *inflater) Read(p []byte) (int, error) {
	if z.stream == nil {
		if err := z.start(); err != nil {
			return 0, err
		}
	}
	n, err := z.stream.Read(p)
	if errors.Is(err, io.EOF) && z.compressed {
		err = errors.New("the server ended its zlib stream")
	}
	return n, err
}

func (z *inflater) start() error {
	if err := z.frames.fill(); err != nil {
		return err
	}
	if z.frames.unread[0] == signature[0] {
		z.stream = z.frames
		return nil
	}
	var header [2]byte
	if err := readFull(z.frames, header[:]); err != nil {
		return err
	}
	const deflateMethod, maxWindow, presetDictionary = 8, 7, 0x20
	method, flags := header[0], header[1]
	if method&0x0f != deflateMethod || method>>4 > maxWindow || flags&presetDictionary != 0 || (int(method)<<8|int(flags))%31 != 0 {
		return fmt.Errorf("the server's stream starts with %x, which is neither zlib nor a message", header)
	}
	z.stream, z.compressed = flate.NewReader(z.frames), true
	return nil
}
