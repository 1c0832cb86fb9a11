package fores

import (
	"context"
	"io"

	"github.com/fopack/fopack/internal/content"
)

// A Borrowed is an entry of Pack, perhaps under another path.
type Borrowed struct {
	Entry
	Pack *Pack
}

// SamePayload reports whether both are encoded in the same bytes, and can be read.
func (b Borrowed) SamePayload(other Borrowed) bool {
	return b.Codec == other.Codec && b.StoredSize == other.StoredSize &&
		compareBytes(b.Pack.Payload(b.Entry), b.StoredSize, other.Pack.sources[other.Source], other.Offset) == nil
}

// Assemble is Write for files that other packs hold: it copies their payloads
// as they are, unchecked, and each extent once. The files are sorted by path.
// The options apply to the catalog alone.
func Assemble(ctx context.Context, out Output, files []Borrowed, options Options) (Header, error) {
	w := newWriter(out, HeaderSize, options)
	defer w.body.release()
	entries := make([]Entry, len(files))
	copied := make(map[Borrowed]int64, len(files))
	for i, f := range files {
		extent := Borrowed{f.payload(), f.Pack}
		if _, found := copied[extent]; !found {
			copied[extent] = w.body.offset
			if err := w.copyPayload(ctx, f); err != nil {
				return Header{}, err
			}
		}
		entries[i] = f.Entry
		entries[i].Source, entries[i].Offset = FromBase, copied[extent]
	}
	return w.finish(ctx, entries)
}

func (w *writer) copyPayload(ctx context.Context, f Borrowed) error {
	end := w.body.offset + f.StoredSize
	payload := content.Watched(ctx, f.Pack.Payload(f.Entry), nil)
	err := consume(payload, func(piece []byte) error {
		w.body.append(piece)
		return w.body.err
	})
	if err == nil && w.body.offset != end {
		return f.failure(io.ErrUnexpectedEOF)
	}
	return err
}
