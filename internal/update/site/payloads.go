package site

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// HasPayloadsOf proves that a mounted pack holds the files of a listed one, as it does after the game's updater has patched it.
// It takes the listed pack's header and catalog from the site's root, puts the local payloads between them, and compares the SHA-256.
func (s Source) HasPayloadsOf(ctx context.Context, listed content.File, partSize int64, local *fores.Pack) bool {
	file := Whole(listed, partSize)
	start, _ := s.readRange(ctx, file, partSize, 0, fores.HeaderSize)
	header, err := fores.ParseHeader(start)
	if err != nil || header.Size() != file.Size || header.ContentHash != local.Header.ContentHash || header.IndexStoredSize > fores.MaxCatalogSize {
		return false
	}
	catalog, _ := s.readRange(ctx, file, partSize, int64(header.IndexOffset), int64(header.IndexStoredSize))
	entries, err := header.ParseCatalog(catalog)
	if err != nil || len(entries) != len(local.Entries) {
		return false
	}
	slices.SortStableFunc(entries, func(a, b fores.Entry) int { return cmp.Compare(a.Offset, b.Offset) })
	hash, buffer := sha256.New(), make([]byte, 256<<10)
	hash.Write(start)
	var last fores.Borrowed
	lastOffset, end := int64(-1), int64(fores.HeaderSize)
	for _, entry := range entries {
		own, found := local.Lookup(entry.Path)
		switch next := (fores.Borrowed{Entry: own, Pack: local}); {
		case !found || own.Size != entry.Size || own.Codec != entry.Codec || own.StoredSize != entry.StoredSize:
			return false
		case entry.StoredSize == 0, entry.Offset == lastOffset && next.SamePayload(last):
		case entry.Offset != end:
			return false
		default:
			if _, err := io.CopyBuffer(hash, content.Watched(ctx, local.Payload(own), nil), buffer); err != nil {
				return false
			}
			last, lastOffset, end = next, end, end+entry.StoredSize
		}
	}
	hash.Write(catalog)
	return s.checkDigest(file, hash) == nil
}

// readRange returns some bytes of a file, unchecked.
func (s Source) readRange(ctx context.Context, file File, partSize, offset, size int64) ([]byte, error) {
	data := make([]byte, 0, size)
	for i, name := range file.Parts(partSize) {
		start := offset + int64(len(data)) - int64(i)*partSize
		count := min(size-int64(len(data)), file.sizeOfPart(i, partSize)-start)
		if count <= 0 {
			continue
		}
		body, err := s.open(ctx, name, start)
		if err == nil {
			_, err = io.ReadFull(body, data[len(data):][:count])
			_ = body.Close()
		}
		if err != nil {
			return nil, fault.In(s.Sub(name).String(), err)
		}
		data = data[:len(data)+int(count)]
	}
	return data, nil
}
