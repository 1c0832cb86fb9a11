package fores

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/parallel"
)

// ReadOptions are the settings of the calls that decode a whole pack.
type ReadOptions struct {
	Jobs int // 0 for every core
	// Progress, if set, gets counts of decoded bytes that add up to
	// Pack.DecodedSize. It is called concurrently.
	Progress func(bytes int64)
}

// A Visitor takes one decoded file. The reader is valid during the call only.
// A large file is checked while it is read: see Entry.Decode.
type Visitor func(e Entry, content io.Reader) error

// Each decodes and checks every file, and calls visit for it, on every core and
// in no set order. It stops at the first error.
func (p *Pack) Each(ctx context.Context, options ReadOptions, visit Visitor) error {
	return p.scan(ctx, options, visit, func() {})
}

// scan is Each with one more task, which starts first. A nil visit only checks.
func (p *Pack) scan(ctx context.Context, options ReadOptions, visit Visitor, alongside func()) error {
	s := scanner{pack: p, visit: visit, progress: orSilent(options.Progress)}
	batches, err := p.batches()
	if err != nil {
		return err
	}
	return parallel.Each(ctx, options.Jobs, 1+len(batches), func(i int) error {
		if i == 0 {
			alongside()
			return nil
		}
		batch := batches[i-1]
		if isLarge(batch[0]) {
			return s.stream(ctx, batch)
		}
		return s.decodeTogether(batch)
	})
}

func orSilent(progress func(int64)) func(int64) {
	if progress == nil {
		return func(int64) {}
	}
	return progress
}

func isLarge(e *Entry) bool { return max(e.Size, e.StoredSize) > deflate.ChunkSize }

// batches groups the entries into the names of one large payload, or into small
// neighbours that one read covers. Large payloads come first, to end together.
func (p *Pack) batches() ([][]*Entry, error) {
	entries := make([]*Entry, len(p.Entries))
	for i := range entries {
		entries[i] = &p.Entries[i]
	}
	slices.SortFunc(entries, comparePayloads)
	if err := checkOverlap(entries); err != nil {
		return nil, err
	}
	var large, small [][]*Entry
	for len(entries) > 0 {
		n := batchLength(entries)
		if isLarge(entries[0]) {
			large = append(large, entries[:n])
		} else {
			small = append(small, entries[:n])
		}
		entries = entries[n:]
	}
	slices.SortStableFunc(large, func(a, b []*Entry) int { return cmp.Compare(b[0].Size, a[0].Size) })
	return append(large, small...), nil
}

func comparePayloads(a, b *Entry) int {
	if a.Source == b.Source && a.Offset != b.Offset {
		return cmp.Compare(a.Offset, b.Offset)
	}
	return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.StoredSize, b.StoredSize), cmp.Compare(a.Path, b.Path))
}

// checkOverlap bounds the bytes to be read. Extents may overlap in part, so a
// small pack could otherwise have the same bytes decoded a million times.
func checkOverlap(sorted []*Entry) error {
	const maxRereads, allowance = 4, 16 << 20
	var read int64
	var ends [2]int64
	for i, e := range sorted {
		if i == 0 || e.payload() != sorted[i-1].payload() {
			read += e.StoredSize
		}
		ends[e.Source] = max(ends[e.Source], e.Offset+e.StoredSize)
		if (read-allowance)/maxRereads > ends[FromBase]+ends[FromPatch] {
			return errors.New("the pack's payloads overlap more than four times over")
		}
	}
	return nil
}

func batchLength(sorted []*Entry) int {
	const maxFiles = 512
	first, size := sorted[0], sorted[0].Size
	for n := 1; n < len(sorted); n++ {
		e := sorted[n]
		if e.payload() == sorted[n-1].payload() {
			continue
		}
		size += e.Size
		if isLarge(first) || n >= maxFiles || e.Source != first.Source ||
			size > deflate.ChunkSize || e.Offset+e.StoredSize-first.Offset > deflate.ChunkSize {
			return n
		}
	}
	return len(sorted)
}

type scanner struct {
	pack     *Pack
	visit    Visitor
	progress func(int64)
}

// stream decodes one large payload, once for each visit.
func (s scanner) stream(ctx context.Context, names []*Entry) error {
	for i, e := range names {
		if s.visit == nil && i > 0 {
			s.progress(e.Size)
			continue
		}
		content := content.Watched(ctx, s.pack.Open(*e), s.progress)
		if s.visit != nil {
			if err := s.visit(*e, content); err != nil {
				return err
			}
		}
		if err := consume(content, func([]byte) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// decodeTogether decodes small payloads into memory, where they hash faster.
func (s scanner) decodeTogether(batch []*Entry) error {
	in, out := deflate.NewBuffer(), deflate.NewBuffer()
	defer in.Release()
	defer out.Release()
	start, end := batch[0].Offset, int64(0)
	for _, e := range batch {
		end = max(end, e.Offset+e.StoredSize)
	}
	if err := readAt(s.pack.sources[batch[0].Source], in[:end-start], start); err != nil {
		return err
	}
	files, hashes := make([][]byte, len(batch)), make([]Hash, len(batch))
	jobs, room := make([]hashJob, 0, len(batch)), out[:]
	for i, e := range batch {
		if i > 0 && e.payload() == batch[i-1].payload() {
			files[i], hashes[i] = files[i-1], e.Hash
			continue
		}
		files[i], hashes[i] = in[e.Offset-start:][:e.StoredSize], emptyHash
		if e.Codec == Deflate {
			if err := inflate(room[:e.Size], files[i]); err != nil {
				return e.failure(err)
			}
			files[i], room = room[:e.Size], room[e.Size:]
		}
		jobs = append(jobs, hashJob{&hashes[i], files[i]})
	}
	hashAll(jobs...)
	return s.deliver(batch, files, hashes)
}

func (s scanner) deliver(batch []*Entry, files [][]byte, hashes []Hash) error {
	var size int64
	for i, e := range batch {
		if err := e.checkHash(hashes[i]); err != nil {
			return e.failure(err)
		}
		if s.visit != nil {
			if err := s.visit(*e, bytes.NewReader(files[i])); err != nil {
				return err
			}
		}
		size += e.Size
	}
	s.progress(size)
	return nil
}
