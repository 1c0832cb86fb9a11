// Package compound opens untrusted compound files, the container of an MSI.
package compound

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/abemedia/go-cfb"
)

// Magic starts every compound file.
const Magic = "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"

// maxIndexBytes bounds what a file may describe besides its sector table: about 4,000 streams.
const maxIndexBytes = 512 << 10

var errCutShort = errors.New("the file is cut short: it describes more data than it holds")

// Open parses a compound file in time and memory that its size bounds. Its streams
// together are no larger than the file.
func Open(r io.ReaderAt, size int64) (*cfb.Reader, error) {
	file := io.NewSectionReader(r, 0, size)
	tableBytes, err := checkHeader(file)
	if err != nil {
		return nil, orCutShort(err)
	}
	metered := &meteredReader{ReaderAt: file, left: tableBytes + tableBytes/64 + maxIndexBytes}
	container, err := cfb.NewReader(metered)
	if err != nil {
		return nil, orCutShort(err)
	}
	metered.lifted = true
	if streamBytes(container.Storage) > size {
		return nil, errCutShort
	}
	return container, nil
}

// checkHeader holds the sizes that go-cfb believes against the file's, and returns that of the sector table.
func checkHeader(file *io.SectionReader) (int64, error) {
	le := binary.LittleEndian
	var header [512]byte
	if _, err := file.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	shift := le.Uint16(header[30:])
	if !strings.HasPrefix(string(header[:]), Magic) || shift != 9 && shift != 12 {
		return 0, errors.New("not a Windows Installer file")
	}
	sector := int64(1) << shift
	var root [128]byte
	if _, err := file.ReadAt(root[:], (int64(le.Uint32(header[48:]))+1)*sector); err != nil {
		return 0, err
	}
	smallStreams := le.Uint64(root[120:])
	if sector == 512 { // the high half is undefined in this version
		smallStreams = uint64(uint32(smallStreams))
	}
	tableBytes := int64(le.Uint32(header[44:])) * sector
	if smallStreams > uint64(file.Size()) || tableBytes > file.Size()/(sector/4)+4*sector {
		return 0, errCutShort
	}
	return tableBytes, nil
}

func orCutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return errCutShort
	}
	return err
}

func streamBytes(storage *cfb.Storage) (total int64) {
	for _, entry := range storage.Entries {
		switch entry := entry.(type) {
		case *cfb.Stream:
			total += entry.Size
		case *cfb.Storage:
			total += streamBytes(entry)
		}
	}
	return total
}

// meteredReader fails once a number of bytes has been read, until the limit is lifted.
type meteredReader struct {
	io.ReaderAt
	left   int64
	lifted bool
}

func (m *meteredReader) ReadAt(p []byte, off int64) (int, error) {
	if !m.lifted {
		if m.left -= int64(len(p)); m.left < 0 {
			return 0, errors.New("the file lists too many streams")
		}
	}
	return m.ReaderAt.ReadAt(p, off)
}
