package fores

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/fopack/fopack/internal/parallel"
)

// ParseCatalog decodes the catalog of a pack that is elsewhere, given the
// IndexStoredSize bytes at its IndexOffset.
func (h Header) ParseCatalog(encoded []byte) ([]Entry, error) {
	if uint64(len(encoded)) != h.IndexStoredSize {
		return nil, io.ErrUnexpectedEOF
	}
	ref := h.catalog()
	ref.offset = 0
	return readCatalog(bytes.NewReader(encoded), ref, h.dataRegion())
}

// PlanOptions are the settings of Pair.Plan. The zero value plans as the engine does.
type PlanOptions struct {
	// StoreCatalog leaves the commit's catalog uncompressed.
	StoreCatalog bool
	// Reusable, if set, replaces the decoding of each local payload that is about to be
	// reused, for a caller that has checked them. It is called concurrently.
	Reusable func(local, wanted Entry) bool
	Jobs     int // 0 for every core
}

// A Plan is the next commit of a patch.
type Plan struct {
	// Payloads are the target's entries whose payloads the pair lacks, in the
	// order in which they are appended. Their extents are those of the target.
	Payloads []Entry
	// Entries is the commit's catalog.
	Entries []Entry
	// Commit is its footer. CommittedSize is the length that the patch will have.
	Commit Commit

	pair    *Pair
	start   int64
	catalog []byte
}

// Plan works out the commit that makes the pair read as target, the catalog of
// the wanted pack. Content that the base or the commit in force holds intact,
// under any path, is reused. Nothing is written.
func (p *Pair) Plan(ctx context.Context, target []Entry, options PlanOptions) (*Plan, error) {
	first := make(map[contentKey]int, len(target)) // the first entry that has each content
	var sum totals
	for i, e := range slices.Backward(target) {
		if err := sum.add(e.Path, e.Size); err != nil {
			return nil, err
		}
		first[keyOf(e)] = i
	}
	local, err := p.reusable(ctx, target, first, options)
	if err != nil {
		return nil, err
	}
	plan := &Plan{pair: p, start: patchHeaderSize, Entries: make([]Entry, len(target))}
	if p.Commit != nil {
		plan.start = int64(p.Commit.CommittedSize)
	}
	position := plan.start
	for i, wanted := range target {
		e := wanted
		if counterpart := first[keyOf(wanted)]; counterpart < i {
			e = plan.Entries[counterpart]
		} else if local[i] != nil {
			e = *local[i]
		} else {
			e.Source, e.Offset = FromPatch, position
			position += e.StoredSize
			plan.Payloads = append(plan.Payloads, wanted)
		}
		e.Path = wanted.Path
		plan.Entries[i] = e
	}
	return plan, plan.encode(ctx, position, options)
}

// SmallerThan is the updater's rule: a patch is worth having only while it is
// smaller than the pack that it stands for.
func (p *Plan) SmallerThan(packSize int64) bool { return p.Commit.CommittedSize < uint64(packSize) }

func keyOf(e Entry) contentKey { return contentKey{e.Hash, e.Size} }

// reusable returns, at the place of the first entry of each content of target, its local
// payload if that is sound. Among equals the base wins over the patch, and then the lowest path.
func (p *Pair) reusable(ctx context.Context, target []Entry, first map[contentKey]int, options PlanOptions) ([]*Entry, error) {
	local := make([]*Entry, len(target))
	for _, catalog := range [][]Entry{p.Base.Entries, p.Entries} {
		for i, e := range catalog {
			if at, wanted := first[keyOf(e)]; wanted && local[at] == nil {
				local[at] = &catalog[i]
			}
		}
	}
	isSound := options.Reusable
	if isSound == nil {
		// Checking all together is much faster, and nearly always passes.
		if p.allSound(ctx, local, options.Jobs) {
			return local, nil
		}
		isSound = func(e, _ Entry) bool { return copyChecked(io.Discard, e, p.Payload(e)) == nil }
	}
	return local, parallel.Each(ctx, options.Jobs, len(local), func(i int) error {
		if local[i] != nil && !isSound(*local[i], target[i]) {
			local[i] = nil
		}
		return nil
	})
}

func (p *Pair) allSound(ctx context.Context, local []*Entry, jobs int) bool {
	entries := make([]Entry, 0, len(local))
	for _, e := range local {
		if e != nil {
			entries = append(entries, *e)
		}
	}
	return p.subset(entries).Each(ctx, ReadOptions{Jobs: jobs}, nil) == nil
}

// encode makes the catalog and the footer that follow payloads ending at offset.
func (p *Plan) encode(ctx context.Context, offset int64, options PlanOptions) error {
	const engineLevel = 6
	settings := Options{Level: engineLevel, MinGain: DefaultMinGain, Jobs: options.Jobs}
	if options.StoreCatalog {
		settings.Level = 0
	}
	var out memoryFile
	w := newWriter(&out, 0, settings)
	defer w.body.release()
	ref, err := w.writeCatalog(ctx, p.Entries)
	p.catalog = out.data[:ref.storedSize]
	p.Commit = Commit{
		BasePackHash:     p.pair.Header.PackHash,
		ContentHash:      ref.contentHash,
		IndexOffset:      uint64(offset),
		IndexStoredSize:  ref.storedSize,
		IndexDecodedSize: ref.size,
		CommittedSize:    uint64(offset) + ref.storedSize + footerSize,
		IndexCodec:       ref.codec,
		EntryCount:       ref.count,
		IndexHash:        w.body.hash,
	}
	return err
}

// A memoryFile is an Output in memory.
type memoryFile struct{ data []byte }

func (m *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(m.data).ReadAt(p, offset)
}

func (m *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	err := m.Truncate(max(int64(len(m.data)), offset+int64(len(p))))
	return copy(m.data[offset:], p), err
}

func (m *memoryFile) Truncate(size int64) error {
	m.data = append(m.data, make([]byte, max(0, size-int64(len(m.data))))...)[:size]
	return nil
}
