package fores

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// A Pack is a mounted pack. It is safe for concurrent use.
type Pack struct {
	Header  Header
	Entries []Entry // sorted by path

	// sources holds the base and the patch, if any, indexed by Source.
	sources [2]io.ReaderAt
}

// Open mounts the pack in the size bytes of file, with every check that the
// engine makes when it mounts one. It reads no payload: Verify does.
func Open(file io.ReaderAt, size int64) (*Pack, error) {
	start, err := io.ReadAll(io.NewSectionReader(file, 0, min(size, HeaderSize)))
	if err != nil {
		return nil, err
	}
	header, err := ParseHeader(start)
	if err != nil {
		return nil, err
	}
	if header.Size() != size {
		return nil, fmt.Errorf("the pack has %d bytes, but its header describes %d", size, header.Size())
	}
	entries, err := readCatalog(file, header.catalog(), header.dataRegion())
	if err != nil {
		return nil, err
	}
	return &Pack{Header: header, Entries: entries, sources: [2]io.ReaderAt{FromBase: file}}, nil
}

func (h Header) dataRegion() region { return region{HeaderSize, int64(h.IndexOffset)} }

// Lookup finds a file by the exact bytes of its path.
func (p *Pack) Lookup(path string) (Entry, bool) {
	i, found := p.index(path)
	if !found {
		return Entry{}, false
	}
	return p.Entries[i], true
}

func (p *Pack) index(path string) (int, bool) {
	return slices.BinarySearchFunc(p.Entries, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) })
}

// DecodedSize is the sum of the sizes of the pack's files.
func (p *Pack) DecodedSize() (size int64) {
	for _, e := range p.Entries {
		size += e.Size
	}
	return size
}

// Payload returns the encoded bytes of one of the pack's entries, unchecked.
func (p *Pack) Payload(e Entry) *io.SectionReader {
	return io.NewSectionReader(p.sources[e.Source], e.Offset, e.StoredSize)
}

// Open returns the content of one of the pack's entries, checked as by Entry.Decode.
func (p *Pack) Open(e Entry) io.Reader { return e.Decode(p.Payload(e)) }
