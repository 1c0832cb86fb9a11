package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// zipDirectory is where a ZIP's end records say that its central directory is.
type zipDirectory struct{ offset, size, count uint64 }

// listedEntry is a record of the central directory.
type listedEntry struct {
	Member
	headerOffset int64
}

func (e *listedEntry) isDir() bool { return strings.HasSuffix(e.Path, "/") }

// listZip reads the central directory, and makes sure that the local headers tell
// the same story: streaming extractors go by those.
func listZip(ctx context.Context, r io.ReaderAt, size int64, format Format) ([]Member, error) {
	r = content.Cancellable(ctx, r)
	directory, err := findDirectory(r, size)
	if err != nil {
		return nil, err
	}
	entries, err := readDirectory(r, size, directory)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b listedEntry) int { return cmp.Compare(a.headerOffset, b.headerOffset) })
	members := make([]Member, 0, len(entries))
	var end int64
	for i := range entries {
		e := &entries[i]
		if err := checkAdjacent(end, e.headerOffset, format); err != nil {
			return nil, err
		}
		if end, err = e.readLocal(r); err != nil {
			return nil, err
		}
		if e.isDir() {
			e.Member = Member{Path: strings.TrimSuffix(e.Path, "/"), Mode: fs.ModeDir}
		}
		members = append(members, e.Member)
	}
	return members, checkAdjacent(end, int64(directory.offset), format)
}

func checkAdjacent(end, next int64, format Format) error {
	switch {
	case next < end:
		return fault.Inputf("parts of the ZIP overlap at offset %d", next)
	case next > end && format != Apk:
		return fault.Inputf("the %d bytes at offset %d belong to no member of the ZIP", next-end, end)
	}
	return nil
}

func readRecord[T localHeader | end64Record | end64Locator | endRecord](r io.ReaderAt, offset int64) (record T, err error) {
	if offset < 0 {
		return record, damaged("the ZIP", io.ErrUnexpectedEOF)
	}
	if err := binary.Read(io.NewSectionReader(r, offset, end64Size), binary.LittleEndian, &record); err != nil {
		return record, damaged("the ZIP", err)
	}
	return record, nil
}

func readBytes(r io.ReaderAt, offset int64, n int) ([]byte, error) {
	data := make([]byte, n)
	if _, err := io.ReadFull(io.NewSectionReader(r, offset, int64(n)), data); err != nil {
		return nil, damaged("the ZIP", err)
	}
	return data, nil
}

func findDirectory(r io.ReaderAt, size int64) (zipDirectory, error) {
	tailOffset := max(0, size-endSize-max16)
	tail, err := readBytes(r, tailOffset, int(size-tailOffset))
	if err != nil {
		return zipDirectory{}, err
	}
	at := bytes.LastIndex(tail, binary.LittleEndian.AppendUint32(nil, endSignature))
	// Without a comment, a look-alike within the record's own fields does not count.
	if last := len(tail) - endSize; last >= 0 && binary.LittleEndian.Uint32(tail[last:]) == endSignature {
		at = last
	}
	if at < 0 {
		return zipDirectory{}, fault.Inputf("not a ZIP, or cut short: the end record is missing")
	}
	endOffset := tailOffset + int64(at)
	end, err := readRecord[endRecord](r, endOffset)
	if err != nil {
		return zipDirectory{}, err
	}
	if endOffset+endSize+int64(end.CommentLength) != size {
		return zipDirectory{}, fault.Inputf("the ZIP does not end with its end record")
	}
	d := zipDirectory{uint64(end.DirectoryOffset), uint64(end.DirectorySize), uint64(end.Count)}
	if d.offset+d.size == uint64(endOffset) {
		return d, nil
	}
	return findDirectory64(r, endOffset, d)
}

func findDirectory64(r io.ReaderAt, endOffset int64, narrow zipDirectory) (zipDirectory, error) {
	offset := endOffset - locatorSize - end64Size
	end, err := readRecord[end64Record](r, offset)
	if err != nil {
		return zipDirectory{}, err
	}
	locator, err := readRecord[end64Locator](r, offset+end64Size)
	if err != nil {
		return zipDirectory{}, err
	}
	d := zipDirectory{end.DirectoryOffset, end.DirectorySize, end.Count}
	agree := (narrow.offset == d.offset || narrow.offset == max32) &&
		(narrow.size == d.size || narrow.size == max32) && (narrow.count == d.count || narrow.count == max16)
	if !agree || end.Signature != end64Signature || locator.Signature != locatorSignature ||
		locator.Offset != uint64(offset) || d.offset > uint64(offset) || d.size != uint64(offset)-d.offset {
		return zipDirectory{}, fault.Inputf("the ZIP's directory is not where its end record says")
	}
	return d, nil
}

func readDirectory(r io.ReaderAt, size int64, d zipDirectory) ([]listedEntry, error) {
	records := bufio.NewReaderSize(io.NewSectionReader(r, int64(d.offset), int64(d.size)), readBufferSize)
	names, room := newNameCheck(), expansionLimit(size)
	var entries []listedEntry
	for range d.count {
		e, err := readCentral(records)
		if err != nil {
			return nil, err
		}
		if err := names.add(strings.TrimSuffix(e.Path, "/"), e.isDir()); err != nil {
			return nil, err
		}
		if e.CompressedSize < 0 || e.CompressedSize > size || e.headerOffset < 0 || e.headerOffset > size {
			return nil, fault.Inputf("%q: lies outside the ZIP", e.Path)
		}
		if e.Size < 0 || e.Size > room {
			return nil, tooLarge(size)
		}
		room -= e.Size
		entries = append(entries, e)
	}
	if _, err := records.ReadByte(); err == nil {
		return nil, fault.Inputf("the ZIP's directory holds more than the %d members that it declares", d.count)
	}
	return entries, nil
}

func readCentral(records io.Reader) (listedEntry, error) {
	var h centralHeader
	if err := binary.Read(records, binary.LittleEndian, &h); err != nil {
		return listedEntry{}, damaged("the ZIP's directory", err)
	}
	if h.Signature != centralSignature {
		return listedEntry{}, fault.Inputf("the ZIP's directory is damaged")
	}
	rest := make([]byte, int(h.Entry.NameLength)+int(h.Entry.ExtraLength)+int(h.CommentLength))
	if _, err := io.ReadFull(records, rest); err != nil {
		return listedEntry{}, damaged("the ZIP's directory", err)
	}
	member, offset, err := describe(h.Entry, rest, h.Offset)
	if err != nil {
		return listedEntry{}, err
	}
	e := listedEntry{Member: member, headerOffset: offset}
	mode := h.ExternalAttributes >> 16
	if kind := mode & unixType; kind != 0 && kind != unixRegular && (kind != unixDirectory || !e.isDir()) {
		return e, notRegular(e.Path)
	}
	if !e.Deflated && e.Size != e.CompressedSize || e.isDir() && e.Size != 0 {
		return e, fault.Inputf("%q: its sizes do not fit how it is stored", e.Path)
	}
	if e.Mode = 0o644; h.MadeBy&0xff00 == madeOnUnix && mode != 0 && !e.isDir() {
		e.Mode = fs.FileMode(mode).Perm()
		return e, checkMode(e.Path, mode)
	}
	return e, nil
}

// describe decodes a local or central header, given the name and extra fields that follow it.
func describe(f entryFields, rest []byte, narrowOffset uint32) (m Member, headerOffset int64, err error) {
	m = Member{
		Path: string(rest[:f.NameLength]), Size: int64(f.Size), CompressedSize: int64(f.CompressedSize),
		Deflated: f.Method == methodDeflate, crc: f.CRC,
	}
	if f.Flags&flagEncrypted != 0 || f.Method != methodStore && f.Method != methodDeflate {
		return m, 0, fault.Inputf("%.300q: is encrypted, or compressed with something other than deflate", m.Path)
	}
	headerOffset = int64(narrowOffset)
	for id, data := range extraFields(rest[f.NameLength:][:f.ExtraLength]) {
		const versionAndCRC = 5
		if id == extraUnicodePath && len(data) > versionAndCRC && string(data[versionAndCRC:]) != m.Path {
			return m, 0, fault.Inputf("%.300q: has a second, different name", m.Path)
		}
		for _, field := range []*int64{&m.Size, &m.CompressedSize, &headerOffset} {
			if id == extraZip64 && *field == max32 && len(data) >= 8 {
				*field, data = int64(binary.LittleEndian.Uint64(data)), data[8:]
			}
		}
	}
	return m, headerOffset, nil
}

func extraFields(extra []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(extra) >= 4 {
			id, end := binary.LittleEndian.Uint16(extra), 4+int(binary.LittleEndian.Uint16(extra[2:]))
			if end > len(extra) || !yield(id, extra[4:end]) {
				return
			}
			extra = extra[end:]
		}
	}
}

// readLocal compares the local header with e, sets e.Offset and returns where the member ends.
func (e *listedEntry) readLocal(r io.ReaderAt) (end int64, err error) {
	h, err := readRecord[localHeader](r, e.headerOffset)
	if err != nil {
		return 0, err
	}
	if h.Signature != localSignature {
		return 0, e.disagrees()
	}
	rest, err := readBytes(r, e.headerOffset+localSize, int(h.Entry.NameLength)+int(h.Entry.ExtraLength))
	if err != nil {
		return 0, err
	}
	local, _, err := describe(h.Entry, rest, 0)
	if err != nil {
		return 0, err
	}
	e.Offset = e.headerOffset + localSize + int64(len(rest))
	end = e.Offset + e.CompressedSize
	switch {
	case local.Path != e.Path || local.Deflated != e.Deflated:
		return 0, e.disagrees()
	case h.Entry.Flags&flagDescriptor != 0:
		return e.readDescriptor(r, end)
	case local.crc != e.crc || local.Size != e.Size || local.CompressedSize != e.CompressedSize:
		return 0, e.disagrees()
	}
	return end, nil
}

// readDescriptor accepts 64-bit and 32-bit sizes: writers differ on when to use which.
func (e *listedEntry) readDescriptor(r io.ReaderAt, offset int64) (end int64, err error) {
	written := zipEntry{descriptor: true, crc: e.crc, size: uint64(e.Size), compressed: uint64(e.CompressedSize)}
	wide, narrow := written.appendDescriptor(nil, true), written.appendDescriptor(nil, false)
	found, err := readBytes(r, offset, len(wide))
	switch {
	case err != nil:
		return 0, err
	case bytes.Equal(found, wide):
		return offset + int64(len(wide)), nil
	case bytes.HasPrefix(found, narrow):
		return offset + int64(len(narrow)), nil
	}
	return 0, e.disagrees()
}

func (e *listedEntry) disagrees() error {
	return fault.Inputf("%q: its header disagrees with the ZIP's directory", e.Path)
}
