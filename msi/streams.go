package msi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/abemedia/go-cfb"
)

const (
	summaryStream = "\x05SummaryInformation"

	// maxTableBytes is several times the largest table of an installer with MaxFiles files.
	maxTableBytes = 16 << 20
	// maxIndexBytes bounds what a container may hold besides its sector table: 4,096 streams.
	maxIndexBytes = 512 << 10
)

var errCutShort = errors.New("the file is cut short: it describes more data than it holds")

// streamName packs a name as Windows Installer does, two characters to a UTF-16 unit.
func streamName(name string) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz._"
	var packed []rune
	pairable := false
	for _, r := range name {
		digit := rune(strings.IndexRune(alphabet, r))
		switch {
		case digit < 0:
			packed, pairable = append(packed, r), false
		case pairable:
			packed[len(packed)-1] += 0x3800 - 0x4800 + digit<<6
			pairable = false
		default:
			packed, pairable = append(packed, 0x4800+digit), true
		}
	}
	return string(packed)
}

func tableStreamName(table string) string { return "\u4840" + streamName(table) }

// openContainer parses a compound file. go-cfb believes some of the sizes that
// it reads, so they are held against the file's size first.
func openContainer(r io.ReaderAt, size int64) (*cfb.Reader, error) {
	const signature = "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"
	var header [512]byte
	if _, err := r.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	shift := binary.LittleEndian.Uint16(header[30:])
	if !strings.HasPrefix(string(header[:]), signature) || shift != 9 && shift != 12 {
		return nil, errors.New("not a Windows Installer file")
	}
	sector := int64(1) << shift
	fatBytes := int64(binary.LittleEndian.Uint32(header[44:])) * sector
	var root [128]byte
	if _, err := r.ReadAt(root[:], (int64(binary.LittleEndian.Uint32(header[48:]))+1)*sector); errors.Is(err, io.EOF) {
		return nil, errCutShort
	} else if err != nil {
		return nil, err
	}
	miniBytes := int64(binary.LittleEndian.Uint32(root[120:]))
	if shift == 12 && binary.LittleEndian.Uint32(root[124:]) != 0 || miniBytes > size || fatBytes > size/(sector/4)+4*sector {
		return nil, errCutShort
	}
	metered := &meteredReader{ReaderAt: r, left: fatBytes + fatBytes/64 + maxIndexBytes}
	container, err := cfb.NewReader(metered)
	metered.lifted = true
	if errors.Is(err, io.EOF) {
		return nil, errCutShort
	}
	return container, err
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

// readTableStream returns a table's bytes. A table without rows has no stream.
func readTableStream(container *cfb.Reader, table string) ([]byte, error) {
	stream, err := container.OpenStream(tableStreamName(table))
	if errors.Is(err, cfb.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if stream.Size > maxTableBytes {
		return nil, fmt.Errorf("table %s has %d bytes; the limit is %d", table, stream.Size, maxTableBytes)
	}
	data := make([]byte, stream.Size)
	if _, err := io.ReadFull(stream.Open(), data); err != nil {
		return nil, fmt.Errorf("table %s: %w", table, err)
	}
	return data, nil
}
