package msi

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/abemedia/go-cfb"
)

const (
	summaryStream = "\x05SummaryInformation"

	// maxTableBytes is several times the largest table of an installer with maxFiles files.
	maxTableBytes = 16 << 20
)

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
