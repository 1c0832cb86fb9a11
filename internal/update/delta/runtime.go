package delta

import (
	"crypto/sha256"
	"io"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/update/delta/bytediff"
)

// A source says which bytes of the old native file a new one is made from.
type source uint8

const (
	wholeFile source = iota
	// codeAlone serves every runtime of that code, whatever its patch regions and signature hold.
	codeAlone
	codeAndEmbedded
)

const (
	// codePadding puts back enough of the zeros that end a file for a last section header to be whole.
	codePadding = 64
	// cheapEmbedded is the size up to which embedded resources are sent whole even where a client could do without.
	cheapEmbedded = 16 << 10
)

// write copies the source's bytes. It fails for a file that has to be a packaged runtime and is none.
func (s source) write(out io.Writer, file *io.SectionReader) error {
	if s == wholeFile {
		_, err := io.Copy(out, io.NewSectionReader(file, 0, file.Size()))
		return err
	}
	patched, err := readPatched(file)
	if err != nil {
		return err
	}
	if err := patched.WriteCode(out, file); err != nil {
		return err
	}
	if _, err := out.Write(make([]byte, codePadding)); err != nil || s == codeAlone {
		return err
	}
	_, err = io.Copy(out, io.NewSectionReader(file, patched.EmbeddedZip.Offset, patched.EmbeddedZip.Size))
	return err
}

// readPatched goes by the bytes alone, because a player's client has no release.json.
func readPatched(file *io.SectionReader) (*binpatch.Patched, error) {
	image, err := binpatch.Open(file, file.Size())
	if err != nil {
		return nil, err
	}
	return image.ReadPatched(file)
}

func (s source) measure(file *io.SectionReader) (digest content.Digest, size int64, err error) {
	hash := sha256.New()
	err = s.write(&countingWriter{hash, &size}, file)
	return content.Digest(hash.Sum(nil)), size, err
}

// stream presents the source's bytes, of which there are size, as a file.
func (s source) stream(file *io.SectionReader, size int64) bytediff.File {
	return bytediff.File{Size: size, Open: func() (io.ReadCloser, error) {
		r, w := io.Pipe()
		go func() { w.CloseWithError(s.write(w, file)) }()
		return r, nil
	}}
}

// chooseSource fills in what a changed native unit is made from, and returns those bytes.
//
// A client's embedded resources may be those of any earlier version, so they are no safe source. But they are most of
// a small delta. They serve where a client with others can fetch them, or loses nothing: it keeps the code that the next delta needs.
func (c *comparison) chooseSource(u *Unit, old, updated *io.SectionReader) (bytediff.File, error) {
	patched, err := readPatched(old)
	if err != nil {
		return wholeFile.stream(old, old.Size()), nil //nolint:nilerr // symbols, or a runtime whose regions only a record tells
	}
	code, size, err := codeAlone.measure(old)
	if err != nil {
		return bytediff.File{}, err
	}
	next, _, err := codeAlone.measure(updated)
	u.source, u.sourceDigest, u.sameCode = codeAlone, code, err == nil && next == code
	if zip := patched.EmbeddedZip; zip.Size > cheapEmbedded && (c.options.EmbeddedApart || c.compatible && u.sameCode) {
		u.source = codeAndEmbedded
		if u.sourceDigest, size, err = u.source.measure(old); err != nil {
			return bytediff.File{}, err
		}
		if c.embedded, err = io.ReadAll(io.NewSectionReader(old, zip.Offset, zip.Size)); err != nil {
			return bytediff.File{}, err
		}
	}
	return u.source.stream(old, size), nil
}

// writeWith is write with other embedded resources than the file's own, if there are any.
func (s source) writeWith(out io.Writer, file *io.SectionReader, embedded *content.File) error {
	if s != codeAndEmbedded || embedded == nil {
		return s.write(out, file)
	}
	if err := codeAlone.write(out, file); err != nil {
		return err
	}
	return embedded.Read(func(r *content.Reader) error { return wholeFile.write(out, r.SectionReader) })
}
