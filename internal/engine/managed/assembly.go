package managed

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/fopack/fopack/internal/format/binpatch"
)

const maxNameSize = 1024

// assembly is what ECMA-335 metadata says of a file's identity and needs.
type assembly struct {
	name       string
	references []string
}

func readAssembly(src io.ReaderAt, size int64) (assembly, error) {
	image, err := binpatch.Open(src, size)
	if err != nil {
		return assembly{}, err
	}
	if image.Managed.Size == 0 {
		return assembly{}, errors.New("not a .NET assembly: it has no CLR header")
	}
	metadata := io.NewSectionReader(src, image.Managed.Offset, image.Managed.Size)
	streams, err := readStreams(metadata)
	if err == nil && (streams["#~"] == nil || streams["#Strings"] == nil) {
		err = errors.New("no #~ or #Strings stream")
	}
	var found assembly
	if err == nil {
		found, err = readNames(streams["#~"], streams["#Strings"])
	}
	if err != nil {
		return assembly{}, fmt.Errorf("damaged .NET metadata: %w", err)
	}
	return found, nil
}

// readStreams reads the metadata root (ECMA-335, II.24.2.1).
func readStreams(metadata *io.SectionReader) (map[string]*io.SectionReader, error) {
	root := &cursor{src: metadata}
	if root.number(4) != 0x424a5342 {
		return nil, errors.Join(root.err, errors.New("no BSJB signature"))
	}
	root.at += 8
	versionSize := root.number(4)
	root.at += versionSize + 2
	streams := map[string]*io.SectionReader{}
	for count := root.number(2); count > 0 && root.err == nil; count-- {
		offset, size := root.number(4), root.number(4)
		name := root.text()
		root.at = (root.at + 3) &^ 3
		streams[name] = io.NewSectionReader(metadata, offset, size)
	}
	return streams, root.err
}

// readNames reads the Assembly and AssemblyRef tables (II.24.2.6). Tables have
// no index: to reach one, the sizes of all before it are added up.
func readNames(stream, strings *io.SectionReader) (found assembly, err error) {
	c := &cursor{src: stream, at: 6}
	sizes := tableSizes{wideHeaps: c.number(1)}
	c.at++
	present := uint64(c.number(8))
	c.at += 8
	for ; present != 0; present &= present - 1 {
		sizes.rows[bits.TrailingZeros64(present)] = c.number(4)
	}
	if c.err == nil && sizes.rows[assemblyTable] != 1 {
		return found, fmt.Errorf("%d Assembly rows, expected one", sizes.rows[assemblyTable])
	}
	if sizes.rows[assemblyRefTable] > maxReferences {
		return found, fmt.Errorf("more than %d references", maxReferences)
	}
	names := &cursor{src: strings}
	name := func(row int64, before ...column) string {
		cell := &cursor{src: stream, at: row + sizes.width(before...)}
		names.at = cell.number(sizes.width(stringIndex))
		c.err = errors.Join(c.err, cell.err)
		return names.text()
	}
	found.name = name(c.at+sizes.offsetOf(assemblyTable), fixed(16), blobIndex)
	first, rowSize := c.at+sizes.offsetOf(assemblyRefTable), sizes.width(schema()[assemblyRefTable]...)
	for i := int64(0); i < sizes.rows[assemblyRefTable] && c.err == nil; i++ {
		found.references = append(found.references, name(first+i*rowSize, fixed(12), blobIndex))
	}
	return found, errors.Join(c.err, names.err)
}

// cursor reads in order, and gives zeros after its first error.
type cursor struct {
	src *io.SectionReader
	at  int64
	err error
}

func (c *cursor) number(size int64) int64 {
	var buffer [8]byte
	if c.err != nil {
		return 0
	}
	if n, err := c.src.ReadAt(buffer[:size], c.at); int64(n) < size {
		c.err = fmt.Errorf("reading at offset %d: %w", c.at, err)
		return 0
	}
	c.at += size
	return int64(binary.LittleEndian.Uint64(buffer[:]))
}

func (c *cursor) text() string {
	buffer := make([]byte, maxNameSize)
	n, _ := c.src.ReadAt(buffer, c.at) // a short read shows as a missing end
	text, _, ended := bytes.Cut(buffer[:n], []byte{0})
	if !ended && c.err == nil {
		c.err = fmt.Errorf("the name at offset %d has no end", c.at)
	}
	c.at += int64(len(text)) + 1
	return string(text)
}
