package squashfs

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const maxBlockSize = 1 << 20

var errBlock = errors.New("a block has the wrong length")

// image is an opened file system.
type image struct {
	superblock
	source *io.SectionReader
	zstd   *zstd.Decoder
}

// block reads length stored bytes, which may unpack to limit at most.
func (m *image) block(start uint64, length uint32, raw bool, limit int) ([]byte, error) {
	if length == 0 || int(length) > limit {
		return nil, errBlock
	}
	stored := make([]byte, length)
	if _, err := m.source.ReadAt(stored, int64(start)); errors.Is(err, io.EOF) {
		return nil, errors.New("a block lies beyond the end")
	} else if err != nil || raw {
		return stored, err
	}
	data, err := m.unpack(stored, limit)
	if err != nil {
		return nil, fmt.Errorf("a block does not unpack: %v", err) //nolint:errorlint // its EOF is not the file's
	}
	if len(data) == 0 || len(data) > limit {
		return nil, errBlock
	}
	return data, nil
}

func (m *image) unpack(stored []byte, limit int) ([]byte, error) {
	if m.Compression == compressionZstd {
		return m.zstd.DecodeAll(stored, make([]byte, 0, limit))
	}
	stream, err := zlib.NewReader(bytes.NewReader(stored))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(stream, int64(limit)+1))
}

// cursor reads a table of metadata onwards from one place. Its first error stays.
type cursor struct {
	*image
	next uint64
	skip int
	rest []byte
	err  error
}

func (m *image) at(table uint64, place reference) *cursor {
	return &cursor{image: m, next: table + uint64(place.block()), skip: int(place.offset())}
}

func (c *cursor) Read(p []byte) (int, error) {
	for len(c.rest) == 0 {
		header, err := c.block(c.next, 2, true, 2)
		if err != nil {
			return 0, err
		}
		length := uint32(binary.LittleEndian.Uint16(header))
		data, err := c.block(c.next+2, length&^rawMetadata, length&rawMetadata != 0, metadataSize)
		if err != nil {
			return 0, err
		}
		if c.skip > len(data) {
			return 0, errBlock
		}
		c.next, c.rest, c.skip = c.next+2+uint64(length&^rawMetadata), data[c.skip:], 0
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	return n, nil
}

func (c *cursor) decode(into any) bool {
	if c.err == nil {
		c.err = binary.Read(c, binary.LittleEndian, into)
	}
	return c.err == nil
}

func (m *image) fragment(index uint32) ([]byte, error) {
	const entrySize, perBlock = 16, metadataSize / 16
	if index >= m.Fragments {
		return nil, errors.New("a file ends in a fragment that does not exist")
	}
	start, err := m.block(m.FragTable+8*uint64(index/perBlock), 8, true, 8)
	if err != nil {
		return nil, err
	}
	var entry fragmentEntry
	if c := m.at(binary.LittleEndian.Uint64(start), reference(index%perBlock*entrySize)); !c.decode(&entry) {
		return nil, c.err
	}
	return m.block(entry.Start, entry.Size&^rawData, entry.Size&rawData != 0, int(m.BlockSize))
}

// fileReader reads a file at any place, and keeps its last few blocks for readers that go on where they were.
type fileReader struct {
	*Entry
	starts []uint64

	mu   sync.Mutex
	kept []keptBlock
}

type keptBlock struct {
	index int64
	data  []byte
}

// Open returns the bytes of a regular file. They may be read concurrently.
func (e *Entry) Open() io.ReaderAt {
	r, start := &fileReader{Entry: e}, e.inode.Start
	for _, length := range e.blocks {
		r.starts, start = append(r.starts, start), start+uint64(length&^rawData)
	}
	return r
}

func (r *fileReader) ReadAt(p []byte, offset int64) (n int, _ error) {
	for size := int64(r.image.BlockSize); n < len(p); {
		at := offset + int64(n)
		if at < 0 || at >= r.Size {
			return n, io.EOF
		}
		data, err := r.keep(at / size)
		if err != nil {
			return n, damaged(err)
		}
		n += copy(p[n:], data[at%size:])
	}
	return n, nil
}

func (r *fileReader) keep(index int64) ([]byte, error) {
	const blocksKept = 8
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.kept, func(kept keptBlock) bool { return kept.index == index }); i >= 0 {
		return r.kept[i].data, nil
	}
	data, err := r.load(index)
	if err == nil {
		r.kept = append(r.kept[max(0, len(r.kept)+1-blocksKept):], keptBlock{index, data})
	}
	return data, err
}

func (r *fileReader) load(index int64) ([]byte, error) {
	size := int64(r.image.BlockSize)
	size = min(size, r.Size-index*size)
	if index == int64(len(r.blocks)) {
		shared, err := r.image.fragment(r.inode.Fragment)
		if start := int64(r.inode.Offset); err == nil && start+size <= int64(len(shared)) {
			return shared[start : start+size], nil
		}
		return nil, cmp.Or(err, errBlock)
	}
	length := r.blocks[index]
	if length == 0 {
		return make([]byte, size), nil // a hole
	}
	data, err := r.image.block(r.starts[index], length&^rawData, length&rawData != 0, int(r.image.BlockSize))
	if err == nil && int64(len(data)) != size {
		err = errBlock
	}
	return data, err
}
