package delta

import (
	"bytes"
	"context"
	"io"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/update/delta/head"
	"github.com/fopack/fopack/internal/update/install"
)

const (
	// inMemory is the most decoded content that a spool holds, and the largest old file that it does.
	inMemory   = 16 << 20
	maxPending = 1 << 14 // files
)

// A spool compresses the content that a delta sends into a series of packs in
// one scratch file, where it waits until every result has been checked.
type spool struct {
	packs, oldFile, newFile *install.Temp
	jobs                    int

	end     int64 // of the packs so far
	pending []content.File
	owners  []*file // to be filled in, one for each pending file
	held    int64
}

func packOptions(jobs int) fores.Options {
	return fores.Options{Level: fores.DefaultLevel, MinGain: fores.DefaultMinGain, Jobs: jobs}
}

// add takes the next file in path order. owner is filled in by the next flush at the latest.
func (s *spool) add(ctx context.Context, entry head.Entry, decoded io.Reader, owner *file) error {
	var pending content.File
	if entry.Size <= inMemory {
		data := make([]byte, entry.Size)
		if _, err := io.ReadFull(decoded, data); err != nil {
			return err
		}
		pending = content.Bytes(entry.Path, data)
		owner.sum = pending.SHA256
	} else {
		err := s.newFile.Truncate(0)
		if err != nil {
			return err
		}
		if owner.sum, err = content.DigestOf(io.TeeReader(decoded, io.NewOffsetWriter(s.newFile, 0))); err != nil {
			return err
		}
		if pending, err = content.Stat(entry.Path, s.newFile.Path); err != nil {
			return err
		}
	}
	s.pending, s.owners = append(s.pending, pending), append(s.owners, owner)
	if s.held += entry.Size; s.held > inMemory || len(s.pending) == maxPending {
		return s.flush(ctx)
	}
	return ctx.Err()
}

func (s *spool) flush(ctx context.Context) error {
	if len(s.pending) == 0 {
		return nil
	}
	out := fileEnd{s.packs, s.end}
	header, err := fores.Write(ctx, out, s.pending, packOptions(s.jobs))
	if err != nil {
		return err
	}
	pack, err := fores.Open(out, header.Size())
	if err != nil {
		return err
	}
	for i, owner := range s.owners {
		owner.Borrowed = fores.Borrowed{Entry: pack.Entries[i], Pack: pack}
		owner.Path = s.pending[i].Path
	}
	pack.Entries = nil // with their copies of the paths
	s.end += header.Size()
	s.pending, s.owners, s.held = nil, nil, 0
	return nil
}

// randomAccess returns the decoded content of f, valid until the next call.
func (s *spool) randomAccess(f file) (*io.SectionReader, error) {
	if f.Size <= inMemory {
		data := make([]byte, f.Size)
		_, err := io.ReadFull(f.Pack.Open(f.Entry), data)
		return io.NewSectionReader(bytes.NewReader(data), 0, f.Size), err
	}
	if f.Codec == fores.Stored {
		return f.Pack.Payload(f.Entry), nil
	}
	_, err := io.Copy(io.NewOffsetWriter(s.oldFile, 0), f.Pack.Open(f.Entry))
	return io.NewSectionReader(s.oldFile, 0, f.Size), err
}

// sourceOf returns the bytes of a native file that the next one is made from, valid until the next call.
func (s *spool) sourceOf(file *io.SectionReader, from source, embedded *content.File) (*io.SectionReader, error) {
	if from == wholeFile {
		return file, nil
	}
	var size int64
	err := from.writeWith(&countingWriter{io.NewOffsetWriter(s.oldFile, 0), &size}, file, embedded)
	return io.NewSectionReader(s.oldFile, 0, size), err
}

// A fileEnd is the part of a file from start on.
type fileEnd struct {
	file  fores.Output
	start int64
}

func (f fileEnd) ReadAt(p []byte, at int64) (int, error)  { return f.file.ReadAt(p, f.start+at) }
func (f fileEnd) WriteAt(p []byte, at int64) (int, error) { return f.file.WriteAt(p, f.start+at) }
func (f fileEnd) Truncate(size int64) error               { return f.file.Truncate(f.start + size) }
