package binpatch

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

// LinkID returns what a symbol server knows a binary by, or "" if it has nothing of the kind: the link time and image size
// of a PE file, and the GNU build ID of an ELF file. Neither patching nor signing changes it.
func (image *Image) LinkID(src io.ReaderAt) (string, error) {
	r := newReader(src, Range{0, image.Size})
	switch image.Format {
	case PE:
		const timeAt, imageSizeAt = 8, 24 + 56
		header := r.u32(0x3c)
		id := fmt.Sprintf("%08X%x", r.u32(header+timeAt), r.u32(header+imageSizeAt))
		return id, r.err
	case ELF:
		const dataAt, bigEndian = 5, 2
		if r.bytes(dataAt, 1)[0] == bigEndian {
			r.order = binary.BigEndian
		}
		for _, section := range image.Slices[0].Sections {
			if !strings.HasPrefix(section.Name, ".note") {
				continue
			}
			if id := buildID(r, section.Range); id != "" {
				return id, r.err
			}
		}
	}
	return "", r.err
}

func buildID(r *reader, notes Range) string {
	const headerSize, buildIDNote, longest = 12, 3, 64
	padded := func(size int64) int64 { return (size + 3) &^ 3 }
	for at := notes.Offset; at+headerSize <= notes.End() && r.err == nil; {
		nameSize, size := r.u32(at), r.u32(at+4)
		value := at + headerSize + padded(nameSize)
		if r.u32(at+8) == buildIDNote && nameSize == 4 && size <= longest && value+size <= notes.End() && string(r.bytes(at+headerSize, 4)) == "GNU\x00" {
			return hex.EncodeToString(r.bytes(value, size))
		}
		at = value + padded(size)
	}
	return ""
}

// StoreKey spells the identity as a symbol store's directories do.
func (id DebugID) StoreKey() string {
	g, le := id.GUID[:], binary.LittleEndian
	return fmt.Sprintf("%08X%04X%04X%X%x", le.Uint32(g), le.Uint16(g[4:]), le.Uint16(g[6:]), g[8:], id.Age)
}
