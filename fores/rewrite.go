package fores

import (
	"context"
	"errors"
	"io"

	"github.com/fopack/fopack/internal/content"
)

// A Lender is an earlier version of a pack, whose unchanged files need not be compressed again.
type Lender struct {
	files    []File
	payloads []Borrowed // by file; without a Pack for one that has changed
}

// Lender decodes the pack's files that may be among the given ones, and compares them byte for byte.
func (p *Pack) Lender(ctx context.Context, files []File, jobs int) (*Lender, error) {
	l := &Lender{files: content.Sorted(files), payloads: make([]Borrowed, len(files))}
	alike, fileOf := &Pack{sources: p.sources}, []int(nil)
	for i := range l.files {
		if e, found := p.Lookup(l.files[i].Path); found && e.Size == l.files[i].Size {
			alike.Entries, fileOf = append(alike.Entries, e), append(fileOf, i)
		}
	}
	return l, alike.Each(ctx, ReadOptions{Jobs: jobs}, func(e Entry, decoded io.Reader) error {
		at, _ := alike.index(e.Path)
		err := l.files[fileOf[at]].Read(func(source *content.Reader) error { return compareBytes(decoded, e.Size, source, 0) })
		if err == nil {
			l.payloads[fileOf[at]] = Borrowed{e, p}
		} else if !errors.Is(err, errDiffers) {
			return err
		}
		return nil
	})
}

// Unchanged counts the files that the lender has.
func (l *Lender) Unchanged() (count int) {
	for i := range l.payloads {
		if l.payloads[i].Pack != nil {
			count++
		}
	}
	return count
}

// Write gives the bytes that the function Write gives for the files, if that made the lender with the same options.
// It compresses the changed files into spare first, so that all cores work on them however they are scattered.
func (l *Lender) Write(ctx context.Context, out, spare Output, options Options) (Header, error) {
	if err := CheckFiles(l.files); err != nil {
		return Header{}, err
	}
	var changed []File
	for i := range l.files {
		if l.payloads[i].Pack == nil {
			changed = append(changed, l.files[i])
		}
	}
	header, err := Write(ctx, spare, changed, options)
	if err != nil {
		return Header{}, err
	}
	fresh, err := Open(spare, header.Size())
	if err != nil {
		return Header{}, err
	}
	w := newWriter(out, HeaderSize, options)
	defer w.body.release()
	w.owners = make(map[contentKey]*Entry, len(l.files))
	entries, progress := make([]Entry, len(l.files)), orSilent(options.Progress)
	for i, payload := range l.payloads {
		if payload.Pack == nil {
			payload.Entry, _ = fresh.Lookup(l.files[i].Path)
			payload.Pack = fresh
		} else {
			progress(payload.Size)
		}
		entries[i] = payload.Entry
		entries[i].Offset = w.body.offset
		w.body.mark()
		if err := w.copyPayload(ctx, payload); err != nil {
			return Header{}, err
		}
		if err := w.share(&entries[i]); err != nil {
			return Header{}, err
		}
	}
	return w.finish(ctx, entries)
}
