package wire

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/flynn/noise"
)

const (
	lengthSize   = 2
	tagSize      = 16
	maxPlaintext = math.MaxUint16 - tagSize
)

func readFrameLength(r io.Reader) (int, error) {
	var length [lengthSize]byte
	_, err := io.ReadFull(r, length[:])
	return int(binary.BigEndian.Uint16(length[:])), err
}

func writeHandshakeFrame(w io.Writer, body []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(body))), body...))
	return err
}

// readFull is io.ReadFull for bytes that must follow ones already read.
func readFull(r io.Reader, p []byte) error {
	_, err := io.ReadFull(r, p)
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// frameReader turns transport frames into a stream of plaintext.
type frameReader struct {
	source io.Reader
	cipher *noise.CipherState
	frame  []byte // as large as the largest frame so far
	unread []byte
}

func (r *frameReader) Read(p []byte) (int, error) {
	if err := r.fill(); err != nil {
		return 0, err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// ReadByte spares the inflater a buffer of its own.
func (r *frameReader) ReadByte() (byte, error) {
	if err := r.fill(); err != nil {
		return 0, err
	}
	b := r.unread[0]
	r.unread = r.unread[1:]
	return b, nil
}

func (r *frameReader) fill() error {
	for len(r.unread) == 0 {
		length, err := readFrameLength(r.source)
		if err != nil {
			return err
		}
		if length < tagSize {
			return fmt.Errorf("channel frame of %d bytes is shorter than its tag", length)
		}
		if cap(r.frame) < length {
			r.frame = make([]byte, length)
		}
		frame := r.frame[:length]
		if err := readFull(r.source, frame); err != nil {
			return err
		}
		if r.unread, err = r.cipher.Decrypt(frame[:0], nil, frame); err != nil {
			return fmt.Errorf("channel frame: %w", err)
		}
	}
	return nil
}

// frameWriter gathers plaintext into frames and encrypts each in place, so
// that a connection holds one buffer however much it sends.
type frameWriter struct {
	sink   io.Writer
	cipher *noise.CipherState
	frame  []byte // room for the length, then plaintext
}

func newFrameWriter(sink io.Writer, cipher *noise.CipherState) *frameWriter {
	return &frameWriter{sink: sink, cipher: cipher, frame: make([]byte, lengthSize, 256)}
}

func (w *frameWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		room, err := w.extend(len(rest))
		if err != nil {
			return 0, err
		}
		rest = rest[copy(room, rest):]
	}
	return len(p), nil
}

// copyFrom reads exactly n bytes straight into frames.
func (w *frameWriter) copyFrom(r io.Reader, n int) error {
	for n > 0 {
		room, err := w.extend(n)
		if err != nil {
			return err
		}
		if err := readFull(r, room); err != nil {
			return err
		}
		n -= len(room)
	}
	return nil
}

// extend adds up to n bytes to the open frame, for the caller to fill.
func (w *frameWriter) extend(n int) ([]byte, error) {
	if len(w.frame) == lengthSize+maxPlaintext {
		if err := w.flush(); err != nil {
			return nil, err
		}
	}
	start := len(w.frame)
	end := min(start+n, lengthSize+maxPlaintext)
	if cap(w.frame) < end+tagSize {
		w.frame = append(make([]byte, 0, min(2*end, lengthSize+maxPlaintext)+tagSize), w.frame...)
	}
	w.frame = w.frame[:end]
	return w.frame[start:], nil
}

func (w *frameWriter) flush() error {
	if len(w.frame) == lengthSize {
		return nil
	}
	sealed, err := w.cipher.Encrypt(w.frame[:lengthSize], nil, w.frame[lengthSize:])
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint16(sealed, uint16(len(sealed)-lengthSize))
	w.frame = w.frame[:lengthSize]
	_, err = w.sink.Write(sealed)
	return err
}
