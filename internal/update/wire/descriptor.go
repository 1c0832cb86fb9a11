package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/postfix"
)

// Kind says what a client does with a file.
type Kind uint8

// The kinds of files.
const (
	Pack Kind = iota
	Native
)

const endOfDescriptor = 0xffff

// Entry is one file that a server offers.
type Entry struct {
	Name   string
	Size   int64
	Hash   uint64 // a pack's PackHash, or the FNV of a native file
	Kind   Kind
	Index  uint32       // names the file in requests, on this connection only
	Header fores.Header // of a pack
}

// EncodeDescriptor returns the list of files as InitData carries it.
func EncodeDescriptor(entries []Entry) []byte {
	var b []byte
	for _, entry := range entries {
		b = append(binary.LittleEndian.AppendUint16(b, uint16(len(entry.Name))), entry.Name...)
		b = binary.LittleEndian.AppendUint64(b, uint64(entry.Size))
		b = binary.LittleEndian.AppendUint64(b, entry.Hash)
		b = binary.LittleEndian.AppendUint32(append(b, byte(entry.Kind)), entry.Index)
		var header []byte
		if entry.Kind == Pack {
			header = entry.Header.Bytes()
		}
		b = appendBlob(b, header)
	}
	return binary.LittleEndian.AppendUint16(b, endOfDescriptor)
}

// ParseDescriptor reads and checks a whole list of files.
func ParseDescriptor(descriptor []byte) ([]Entry, error) {
	if len(descriptor) == 0 {
		return nil, nil
	}
	if bytes.HasPrefix(descriptor, []byte("FUPD")) || bytes.HasPrefix(descriptor, []byte("FUSG")) {
		return nil, errors.New("the server sends an update manifest of another engine line, which is not supported")
	}
	f := &fields{rest: descriptor}
	var entries []Entry
	seen := map[string]bool{}
	for length := f.u16(); length != endOfDescriptor && f.err == nil; length = f.u16() {
		entry := readEntry(f, length)
		if seen[entry.Name] {
			f.fail(fmt.Errorf("%.100q is listed twice", entry.Name))
		}
		seen[entry.Name] = true
		entries = append(entries, entry)
	}
	if err := f.finish(); err != nil {
		return nil, fmt.Errorf("the server's file list: %w", err)
	}
	return entries, nil
}

func readEntry(f *fields, nameLength uint16) Entry {
	entry := Entry{
		Name:  string(f.take(uint32(nameLength))),
		Size:  int64(f.u64()),
		Hash:  f.u64(),
		Kind:  Kind(f.unsigned(1)),
		Index: f.u32(),
	}
	header := f.blob()
	if err := entry.check(header); err != nil {
		f.fail(fmt.Errorf("%.100q: %w", entry.Name, err))
	}
	return entry
}

func (e *Entry) check(header []byte) error {
	if err := CheckName(e.Name); err != nil {
		return err
	}
	if e.Size < 0 || e.Index > math.MaxInt32 {
		return errors.New("its size or index is out of range")
	}
	switch {
	case e.Kind == Native && len(header) == 0:
		return nil
	case e.Kind == Pack && len(header) == fores.HeaderSize:
		return e.checkPack(header)
	}
	return fmt.Errorf("kind %d with a header of %d bytes is neither a pack nor a native file", e.Kind, len(header))
}

func (e *Entry) checkPack(header []byte) (err error) {
	if !postfix.IsPack(e.Name) {
		return errors.New("a pack's name must end in .fores and not in .patch.fores")
	}
	if e.Header, err = fores.ParseHeader(header); err != nil {
		return err
	}
	if uint64(e.Header.PackHash) != e.Hash || e.Header.Size() != e.Size {
		return errors.New("its hash or size differs from the one in its header")
	}
	return nil
}

// CheckName reports a file name that would make a client refuse the whole list.
func CheckName(name string) error {
	switch {
	case name == "" || len(name) > math.MaxInt16 || !utf8.ValidString(name):
		return fmt.Errorf("a name must be 1 to %d bytes of UTF-8", math.MaxInt16)
	case name[0] == '/' || name[0] == '\\' || strings.ContainsAny(name, ":\x00") || strings.Contains(name, ".."):
		return errors.New(`a name must be relative and hold no "..", colon or NUL`)
	}
	return nil
}
