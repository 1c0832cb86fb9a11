package delta

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/delta/bytediff"
	"github.com/fopack/fopack/internal/update/delta/head"
)

// section returns a reader of one unit's share of the body.
func (h *Header) section(delta io.ReaderAt, unit int) *bufio.Reader {
	offset := h.bodyOffset
	for _, earlier := range h.Units[:unit] {
		offset += earlier.Size
	}
	return bufio.NewReader(io.NewSectionReader(delta, offset, h.Units[unit].Size))
}

// readItems reads the head that starts a pack's section.
func readItems(section *bufio.Reader, catalogs head.Catalogs) ([]head.Item, error) {
	var streams [2][]byte
	for i := range streams {
		var err error
		if streams[i], err = bytediff.ReadStream(section, fores.MaxCatalogSize); err != nil {
			return nil, err
		}
	}
	items, err := head.Read(streams[0], streams[1], catalogs, head.Limits{Entries: fores.MaxFiles, PathBytes: fores.MaxCatalogSize})
	if err != nil {
		return nil, err
	}
	// The head has checked the order and the count.
	var total int64
	for _, item := range items {
		if total += item.Size; item.Size > fores.MaxFileSize || total > fores.MaxTotalSize {
			return nil, head.ErrTooLarge
		}
		if fores.CheckPath(item.Path) != nil {
			return nil, head.ErrCorrupt
		}
	}
	return items, nil
}

// rebuildPack works out the new catalog of a unit, putting the content that is sent into the spool.
func rebuildPack(ctx context.Context, section *bufio.Reader, items []head.Item, own int, sources []catalog, spool *spool) (catalog, error) {
	files := make(catalog, len(items))
	decoder := bytediff.NewDecoder(section)
	for i, item := range items {
		old := io.NewSectionReader(nil, 0, 0)
		var err error
		switch {
		case item.Origin == head.Same:
			continue
		case item.Origin == head.Edited && item.Source.Catalog == own:
			return nil, head.ErrCorrupt
		case item.Origin == head.Edited:
			if old, err = spool.randomAccess(sources[item.Source.Catalog][item.Source.Index]); err != nil {
				return nil, err
			}
		}
		if err := spool.add(ctx, item.Entry, decoder.File(old, item.Size), &files[i]); err != nil {
			return nil, err
		}
	}
	if err := spool.flush(ctx); err != nil {
		return nil, err
	}
	for i, item := range items {
		if item.Origin != head.Same {
			continue
		}
		from := sources[item.Source.Catalog]
		if item.Source.Catalog == own {
			from = files
		}
		files[i] = from[item.Source.Index]
		files[i].Path = item.Path
		if f := &files[i]; f.sum.IsZero() { // it comes from a pack that was not decoded
			var err error
			if f.sum, err = content.DigestOf(f.Pack.Open(f.Entry)); err != nil || ctx.Err() != nil {
				return nil, cmp.Or(err, ctx.Err())
			}
		}
	}
	return files, nil
}

var errWrongResult = errors.New("the result does not have the SHA-256 that was signed")

// rebuildFailure names the unit, and says what it means if the fault is in signed bytes.
func rebuildFailure(unit Unit, err error) error {
	for _, cause := range []error{errWrongResult, bytediff.ErrCorrupt, head.ErrCorrupt, head.ErrTooLarge} {
		if errors.Is(err, cause) {
			return fault.Inputf("%s: %w", unit.FileName(), err).Hintf("nothing was changed; the delta has to be made again")
		}
	}
	if fault.KindOf(err) == fault.Input && !errors.Is(err, ErrDoesNotFit) {
		return wrongBase(unit.FileName(), err) // what it is made from is damaged
	}
	return fault.In(unit.FileName(), err)
}
