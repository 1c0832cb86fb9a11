package fores

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
)

// A PatchFile is a patch open for reading and writing, such as an *os.File.
type PatchFile interface {
	Output
	Sync() error
}

// An Appender writes one planned commit. Bytes that are committed never change,
// so a reader that has the patch open keeps its view.
type Appender struct {
	// Remaining is the end of the plan's Payloads that the patch does not hold yet.
	Remaining []Entry

	plan     *Plan
	file     PatchFile
	position int64
}

// Resume prepares file, which has size bytes, for the commit. It keeps the
// planned payloads that an interrupted run left intact and cuts off the rest.
// If the pair's patch was not Bound, file may be a new, empty one.
//
// The caller holds the directory's lock from Mount until Append returns, and
// syncs the directory afterwards.
func (p *Plan) Resume(ctx context.Context, file PatchFile, size int64) (*Appender, error) {
	a := &Appender{Remaining: p.Payloads, plan: p, file: file, position: p.start}
	if err := p.checkUnchanged(file, size); err != nil {
		return nil, err
	}
	if !p.pair.Bound {
		if err := a.cut(size, 0); err != nil {
			return nil, err
		}
		return a, a.writeSynced(patchHeaderFor(p.pair.Base), 0)
	}
	for len(a.Remaining) > 0 && ctx.Err() == nil {
		e := a.Remaining[0]
		if a.position+e.StoredSize > size || copyChecked(io.Discard, e, io.NewSectionReader(file, a.position, e.StoredSize)) != nil {
			break
		}
		a.advance()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return a, a.cut(size, a.position)
}

var errPatchChanged = errors.New("the patch changed while its next commit was being planned")

func (p *Plan) checkUnchanged(file PatchFile, size int64) error {
	seen := p.pair
	if size != seen.patchSize && (seen.Bound || size != 0) {
		return errPatchChanged
	}
	if !seen.Bound {
		return nil
	}
	header := patchHeaderFor(seen.Base)
	err := compareBytes(bytes.NewReader(header), int64(len(header)), file, 0)
	if err == nil && seen.Commit != nil {
		err = compareBytes(bytes.NewReader(seal(footerMagic, *seen.Commit)), footerSize, file, p.start-footerSize)
	}
	if errors.Is(err, errDiffers) {
		return errPatchChanged
	}
	return err
}

// Size is the number of bytes that Append has yet to write.
func (a *Appender) Size() int64 { return int64(a.plan.Commit.CommittedSize) - a.position }

// Append reads the payloads of Remaining from source, back to back, checks and
// appends each, and commits. It reads nothing beyond them. After a failure the
// pair reads as it did before, and the payloads that passed are there to resume from.
func (a *Appender) Append(ctx context.Context, source io.Reader) error {
	source = content.Watched(ctx, source, nil)
	for len(a.Remaining) > 0 {
		if err := copyChecked(io.NewOffsetWriter(a.file, a.position), a.Remaining[0], source); err != nil {
			return err
		}
		a.advance()
	}
	// The catalog has to be durable before the footer that vouches for it.
	if err := a.writeSynced(a.plan.catalog, a.position); err != nil {
		return err
	}
	return a.writeSynced(seal(footerMagic, a.plan.Commit), int64(a.plan.Commit.CommittedSize)-footerSize)
}

func (a *Appender) advance() {
	a.position += a.Remaining[0].StoredSize
	a.Remaining = a.Remaining[1:]
}

func (a *Appender) cut(size, to int64) error {
	if size == to {
		return nil
	}
	return a.file.Truncate(to)
}

func (a *Appender) writeSynced(data []byte, offset int64) error {
	if _, err := a.file.WriteAt(data, offset); err != nil {
		return err
	}
	return a.file.Sync()
}

// copyChecked copies the payload of e from source and checks that it decodes to
// e's content. A small payload is checked first, a large one on the way.
func copyChecked(out io.Writer, e Entry, source io.Reader) error {
	if isLarge(&e) {
		payload := &io.LimitedReader{R: io.TeeReader(source, out), N: e.StoredSize}
		if err := consume(e.Decode(payload), func([]byte) error { return nil }); err != nil {
			return err
		}
		// The engine allows bytes after the end of a zlib stream.
		_, err := io.CopyN(io.Discard, payload, payload.N)
		return err
	}
	in, scratch := deflate.NewBuffer(), deflate.NewBuffer()
	defer in.Release()
	defer scratch.Release()
	payload := in[:e.StoredSize]
	if _, err := io.ReadFull(source, payload); err != nil {
		return e.failure(err)
	}
	decoded := payload
	if e.Codec == Deflate {
		decoded = scratch[:e.Size]
		if err := inflate(decoded, payload); err != nil {
			return e.failure(err)
		}
	}
	if err := e.checkHash(hashOf(decoded)); err != nil {
		return e.failure(err)
	}
	_, err := out.Write(payload)
	return err
}
