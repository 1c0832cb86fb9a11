package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// fields reads little-endian values from untrusted bytes. After the first
// error every value is zero, so a decoder checks once, with finish.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) fail(err error) {
	if f.err == nil {
		f.rest, f.err = nil, err
	}
}

func (f *fields) take(n uint32) []byte {
	if uint64(n) > uint64(len(f.rest)) {
		f.fail(errors.New("it is cut short"))
		return nil
	}
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) unsigned(width uint32) uint64 {
	var padded [8]byte
	copy(padded[:], f.take(width))
	return binary.LittleEndian.Uint64(padded[:])
}

func (f *fields) u16() uint16  { return uint16(f.unsigned(2)) }
func (f *fields) u32() uint32  { return uint32(f.unsigned(4)) }
func (f *fields) u64() uint64  { return f.unsigned(8) }
func (f *fields) blob() []byte { return f.take(f.u32()) }
func (f *fields) text() string { return string(f.blob()) }

func (f *fields) flag() bool {
	value := f.unsigned(1)
	if value > 1 {
		f.fail(fmt.Errorf("a flag is %d, expected 0 or 1", value))
	}
	return value == 1
}

func (f *fields) skipBlobs(count uint32) {
	for ; count > 0 && f.err == nil; count-- {
		f.blob()
	}
}

func (f *fields) finish() error {
	if len(f.rest) > 0 {
		f.fail(fmt.Errorf("%d bytes follow its end", len(f.rest)))
	}
	return f.err
}

func appendBlob[T string | []byte](b []byte, blob T) []byte {
	return append(binary.LittleEndian.AppendUint32(b, uint32(len(blob))), blob...)
}

func appendFlag(b []byte, flag bool) []byte {
	if flag {
		return append(b, 1)
	}
	return append(b, 0)
}
