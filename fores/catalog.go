package fores

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A catalog, decoded, is one record for each file and then a pool of paths.
const recordSize = 48

// A catalogRef is what a pack's header or a patch's footer says of its catalog.
type catalogRef struct {
	offset, storedSize, size uint64
	codec                    Codec
	count                    uint32
	contentHash              Hash
}

// encodeCatalog returns the decoded form of a catalog, with the paths in record order.
func encodeCatalog(entries []Entry) []byte {
	pathOffset := recordSize * len(entries)
	size := pathOffset
	for _, e := range entries {
		size += len(e.Path)
	}
	le, data := binary.LittleEndian, make([]byte, 0, size)
	for _, e := range entries {
		data = le.AppendUint32(data, uint32(pathOffset))
		data = le.AppendUint32(data, uint32(len(e.Path)))
		data = le.AppendUint64(data, uint64(e.Offset))
		data = le.AppendUint64(data, uint64(e.StoredSize))
		data = le.AppendUint64(data, uint64(e.Size))
		data = le.AppendUint32(data, uint32(e.Codec))
		data = le.AppendUint32(data, uint32(e.Source))
		data = le.AppendUint64(data, uint64(e.Hash))
		pathOffset += len(e.Path)
	}
	for _, e := range entries {
		data = append(data, e.Path...)
	}
	return data
}

// contentHash names a set of files by their paths, sizes and hashes.
func contentHash(entries []Entry) Hash {
	le := binary.LittleEndian
	fields := le.AppendUint32(nil, uint32(len(entries)))
	hash := hashOf(fields)
	for _, e := range entries {
		fields = le.AppendUint32(fields[:0], uint32(len(e.Path)))
		fields = le.AppendUint64(fields, uint64(e.Size))
		fields = le.AppendUint64(fields, uint64(e.Hash))
		hash = hash.add(append(fields, e.Path...))
	}
	return hash
}

// readCatalog reads a catalog from file and makes the engine's checks on it.
// The caller has checked that ref's extent lies inside the file.
func readCatalog(file io.ReaderAt, ref catalogRef, regions ...region) ([]Entry, error) {
	data, err := ref.read(file)
	if err != nil {
		return nil, fmt.Errorf("catalog: %w", err)
	}
	entries, err := decodeCatalog(data, int(ref.count), regions)
	if err != nil {
		return nil, fmt.Errorf("catalog: %w", err)
	}
	if found := contentHash(entries); found != ref.contentHash {
		return nil, fmt.Errorf("the catalog is damaged: its content hash is %s, expected %s", found, ref.contentHash)
	}
	return entries, nil
}

func (ref catalogRef) read(file io.ReaderAt) ([]byte, error) {
	if err := checkEncoding(ref.codec, ref.storedSize, ref.size, MaxCatalogSize); err != nil {
		return nil, err
	}
	if ref.count > MaxFiles {
		return nil, fmt.Errorf("it lists %d files, over the limit of %d", ref.count, MaxFiles)
	}
	if recordSize*uint64(ref.count) > ref.size {
		return nil, fmt.Errorf("%d bytes cannot hold %d files", ref.size, ref.count)
	}
	encoded := io.NewSectionReader(file, int64(ref.offset), int64(ref.storedSize))
	decoder := newDecoder(encoded, ref.codec, int64(ref.size))
	data := make([]byte, ref.size)
	if _, err := io.ReadFull(decoder, data); err != nil {
		return nil, err
	}
	_, err := io.Copy(io.Discard, decoder)
	return data, err
}

func decodeCatalog(data []byte, count int, regions []region) ([]Entry, error) {
	le, poolOffset := binary.LittleEndian, int64(recordSize*count)
	pool := string(data[poolOffset:])
	entries := make([]Entry, count)
	var sum totals
	for i := range entries {
		record := data[recordSize*i:][:recordSize]
		start := int64(le.Uint32(record)) - poolOffset
		end := start + int64(le.Uint32(record[4:]))
		if start < 0 || end > int64(len(pool)) {
			return nil, fmt.Errorf("the path of file %d lies outside the pool of paths", i+1)
		}
		e := Entry{
			Path:       pool[start:end],
			Offset:     int64(le.Uint64(record[8:])),
			StoredSize: int64(le.Uint64(record[16:])),
			Size:       int64(le.Uint64(record[24:])),
			Codec:      Codec(le.Uint32(record[32:])),
			Source:     Source(le.Uint32(record[36:])),
			Hash:       Hash(le.Uint64(record[40:])),
		}
		if err := e.check(regions); err != nil {
			return nil, e.failure(err)
		}
		if i > 0 && e.Path <= entries[i-1].Path {
			return nil, e.failure(errors.New("the path is repeated or out of order"))
		}
		if err := sum.add(e.Path, e.Size); err != nil {
			return nil, err
		}
		entries[i] = e
	}
	return entries, nil
}

// totals holds a pack to its limits. Paths count in full even if they share
// bytes of the pool, and so do files that share an extent.
type totals struct{ files, catalogSize, size int64 }

func (t *totals) add(path string, size int64) error {
	t.files++
	t.catalogSize += recordSize + int64(len(path))
	t.size += size
	switch {
	case t.files > MaxFiles:
		return fmt.Errorf("the pack has more than the limit of %d files", MaxFiles)
	case t.catalogSize > MaxCatalogSize:
		return fmt.Errorf("the pack's list of files is over the limit of %d MiB", MaxCatalogSize>>20)
	case t.size > MaxTotalSize:
		return fmt.Errorf("the pack's files add up to more than the limit of %d GiB", MaxTotalSize>>30)
	}
	return nil
}
