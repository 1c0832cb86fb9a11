package signing

import (
	"bytes"
	"crypto"
	"debug/pe"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/sassoftware/relic/v8/lib/authenticode"
)

const (
	peHeaderPointer   = 0x3c
	peChecksumOffset  = 88 // from the PE header
	certificateHeader = 8
	directoryEntry    = 8
	signedDataEntry   = 0x0002_0200 // a certificate header's type, PKCS#7, and its revision, 2.0
)

// peFile locates the three parts of a PE file that its digest leaves out: the checksum, the
// certificate table and the table's directory entry.
type peFile struct {
	r                   *io.SectionReader
	checksumAt, entryAt int64
	tableAt, tableSize  int64
}

func openPE(r *io.SectionReader) (signable, error) {
	var pointer [4]byte
	if _, err := r.ReadAt(pointer[:], peHeaderPointer); err != nil {
		return nil, truncatedPE(err)
	}
	start := int64(binary.LittleEndian.Uint32(pointer[:]))
	var header [24 + 112 + 5*directoryEntry]byte
	if _, err := r.ReadAt(header[:], start); err != nil {
		return nil, truncatedPE(err)
	}
	var directories int
	switch string(header[:4]) + string(header[24:26]) {
	case "PE\x00\x00\x0b\x01":
		directories = 24 + 96
	case "PE\x00\x00\x0b\x02":
		directories = 24 + 112
	default:
		return nil, ErrNotSignable
	}
	if binary.LittleEndian.Uint32(header[directories-4:]) <= pe.IMAGE_DIRECTORY_ENTRY_SECURITY {
		return nil, fmt.Errorf("%w: its PE header has no room for a signature", ErrNotSignable)
	}
	entry := directories + pe.IMAGE_DIRECTORY_ENTRY_SECURITY*directoryEntry
	file := &peFile{r: r, checksumAt: start + peChecksumOffset, entryAt: start + int64(entry), tableAt: r.Size()}
	if file.tableSize = int64(binary.LittleEndian.Uint32(header[entry+4:])); file.signed() {
		file.tableAt = int64(binary.LittleEndian.Uint32(header[entry:]))
	}
	return file, nil
}

func truncatedPE(err error) error {
	if errors.Is(err, io.EOF) {
		return ErrNotSignable
	}
	return err
}

func (f *peFile) signed() bool { return f.tableSize != 0 }

// checkTable refuses a table that is not the file's tail: no digest covers bytes after it.
func (f *peFile) checkTable() error {
	if f.tableAt < f.entryAt+directoryEntry || f.tableAt+f.tableSize != f.r.Size() {
		return fmt.Errorf("%w: the header puts it at bytes %d to %d, but the file ends at %d",
			ErrBadSignature, f.tableAt, f.tableAt+f.tableSize, f.r.Size())
	}
	return nil
}

// digest includes the zeros that will align a new certificate table.
func (f *peFile) digest(hash crypto.Hash) ([]byte, error) {
	return f.digestWith(hash, padding(f.tableAt))
}

func (f *peFile) signedDigest(hash crypto.Hash) ([]byte, error) { return f.digestWith(hash, nil) }

func (f *peFile) digestWith(hash crypto.Hash, tail []byte) ([]byte, error) {
	if err := f.checkTable(); err != nil {
		return nil, err
	}
	h := hash.New()
	for _, part := range [][2]int64{{0, f.checksumAt}, {f.checksumAt + 4, f.entryAt}, {f.entryAt + directoryEntry, f.tableAt}} {
		if err := copyRange(h, f.r, part[0], part[1]); err != nil {
			return nil, err
		}
	}
	h.Write(tail)
	return h.Sum(nil), nil
}

func (f *peFile) signature() ([]byte, error) {
	if err := f.checkTable(); err != nil {
		return nil, err
	}
	table, err := readSignature(f.r, f.tableAt, f.tableSize)
	if err != nil {
		return nil, err
	}
	if len(table) <= certificateHeader || binary.LittleEndian.Uint32(table[4:]) != signedDataEntry {
		return nil, fmt.Errorf("%w: the certificate table is damaged", ErrBadSignature)
	}
	// No digest covers the table, so it may hold nothing but the signature and its padding.
	length := int64(binary.LittleEndian.Uint32(table))
	if length <= certificateHeader || length > f.tableSize || !bytes.HasPrefix(padding(length), table[length:]) {
		return nil, fmt.Errorf("%w: its entry is %d bytes, but the certificate table is %d", ErrBadSignature, length, f.tableSize)
	}
	return table[certificateHeader:length], nil
}

func (f *peFile) subject(digest []byte) ([]byte, error) {
	subject, err := (&authenticode.PEDigest{Imprint: digest, Hash: crypto.SHA256}).GetIndirect()
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(subject)
}

func (f *peFile) attach(file *os.File, signature []byte) error {
	signature = append(signature, padding(int64(len(signature)))...)
	tail := padding(f.tableAt)
	tableAt, tableSize := f.tableAt+int64(len(tail)), int64(certificateHeader+len(signature))
	if tableAt+tableSize > math.MaxUint32 {
		return errors.New("a signed PE file cannot be larger than 4 GiB")
	}
	tail = binary.LittleEndian.AppendUint32(tail, uint32(tableSize))
	tail = binary.LittleEndian.AppendUint32(tail, signedDataEntry)
	if _, err := file.WriteAt(append(tail, signature...), f.tableAt); err != nil {
		return err
	}
	if err := file.Truncate(tableAt + tableSize); err != nil {
		return err
	}
	entry := binary.LittleEndian.AppendUint64(nil, uint64(tableSize)<<32|uint64(tableAt))
	if _, err := file.WriteAt(entry, f.entryAt); err != nil {
		return err
	}
	return authenticode.FixPEChecksum(file)
}

// padding returns the zeros that bring a length to a multiple of eight.
func padding(length int64) []byte { return make([]byte, -length&7) }
