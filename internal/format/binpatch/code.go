package binpatch

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"debug/macho"
	"io"
)

// CodeDigest hashes a binary without what changes from one release of the same build to the next: its config,
// its embedded resources, its checksum and its signature. Two runtimes of one name and one digest have the same code.
func (p *Patched) CodeDigest(src io.ReaderAt) ([sha256.Size]byte, error) {
	hash := sha256.New()
	err := p.WriteCode(hash, src)
	return [sha256.Size]byte(hash.Sum(nil)), err
}

// WriteCode writes the bytes that CodeDigest hashes. Stored deltas are made against them, so they must not change.
func (p *Patched) WriteCode(dst io.Writer, src io.ReaderAt) (err error) {
	for i, found := range p.slices {
		slice := p.image.Slices[i]
		headers := newReader(src, slice.Range)
		file := &editedFile{src: src, size: slice.End(), edits: []edit{{Range: found.embedded}, {Range: found.config}}}
		if layout := p.image.pe; layout != nil {
			layout.dropSignature(file)
			file.put(layout.checksumAt, make([]byte, 4))
		} else if p.image.Format == MachO {
			dropMachOSignature(headers, file)
		}
		r := newReader(file, Range{slice.Offset, min(file.size, slice.End()) - slice.Offset})
		r.chunks(withoutLastZeros(r), chunkSize, func(chunk []byte) bool {
			_, err = dst.Write(chunk)
			return err == nil
		})
		if err := cmp.Or(err, headers.err, r.err); err != nil {
			return err
		}
	}
	return nil
}

// withoutLastZeros drops the padding that a signer puts before its signature, and the file's own with it.
func withoutLastZeros(r *reader) Range {
	part := r.Range
	for part.Size > 0 && r.err == nil {
		size := min(part.Size, 4<<10)
		kept := int64(len(bytes.TrimRight(r.bytes(part.End()-size, size), "\x00")))
		if part.Size -= size - kept; kept > 0 {
			break
		}
	}
	return part
}

// dropMachOSignature also blanks all that counts the signature: its load command, which is the last, and the size of its segment.
func dropMachOSignature(r *reader, file *editedFile) {
	header := readAs[macho.FileHeader](r, r.Offset)
	if header.Magic != macho.Magic64 {
		return
	}
	file.put(r.Offset+16, make([]byte, 8))
	for i, at := uint32(0), r.Offset+32; i < header.Ncmd && r.err == nil; i, at = i+1, at+r.u32(at+4) {
		switch command := macho.LoadCmd(r.u32(at)); {
		case command == machoCodeSignature:
			file.size = r.Offset + r.u32(at+8)
			file.put(at, make([]byte, 16))
		case command == macho.LoadCmdSegment64 && cString(r.bytes(at+8, 16)) == "__LINKEDIT":
			file.put(at+32, make([]byte, 8))
			file.put(at+48, make([]byte, 8))
		}
	}
}
