package pieces

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/fopack/fopack/internal/content"
)

const (
	indexMagic = "fopack pieces\n"
	// MaxIndexSize is enough for some 100 GB of distinct bytes.
	MaxIndexSize = 128 << 20
	// MaxSize bounds a blob and a file.
	MaxSize = 1 << 40
	// maxStoredPiece is what a reader accepts, and leaves room for another way of cutting.
	maxStoredPiece = 16 << 20
)

// Index says how files are put together from blobs. Its tables refer to each other by position.
type Index struct {
	Blobs    []Blob
	Pieces   []Piece
	Contents []Content
	Files    []File
}

// Blob is encrypted pieces laid end to end. It may also hold pieces that only other releases use.
type Blob struct {
	Digest content.Digest
	Size   int64
	// Private says that it may hold bytes that are not for players.
	Private bool
}

// Piece is a byte range of a blob. Its digest is that of the plain bytes, and lets it be found in another release or on disk.
type Piece struct {
	Digest       content.Digest
	Key          Key
	Blob         int
	Offset, Size int64
}

// Content is the bytes of one or more files: its ranges, joined in order.
type Content struct {
	Digest content.Digest
	Size   int64 // the sum of the ranges
	Ranges []Range
}

// Range is a part of a piece, or all of it.
type Range struct{ Piece, Offset, Size int32 }

// File gives a content a name.
type File struct {
	Path    string
	Content int
}

// Encode writes each table as a count and its rows. Numbers are unsigned varints.
func (x *Index) Encode() []byte {
	out := []byte(indexMagic)
	put := func(head []byte, numbers ...int64) {
		out = append(out, head...)
		for _, n := range numbers {
			out = binary.AppendUvarint(out, uint64(n))
		}
	}
	put(nil, int64(len(x.Blobs)))
	for _, b := range x.Blobs {
		var private int64
		if b.Private {
			private = 1
		}
		put(b.Digest[:], b.Size, private)
	}
	put(nil, int64(len(x.Pieces)))
	for _, p := range x.Pieces {
		put(p.Digest[:])
		put(p.Key[:], int64(p.Blob), p.Offset, p.Size)
	}
	put(nil, int64(len(x.Contents)))
	for _, c := range x.Contents {
		put(c.Digest[:], int64(len(c.Ranges)))
		for _, r := range c.Ranges {
			put(nil, int64(r.Piece), int64(r.Offset), int64(r.Size))
		}
	}
	put(nil, int64(len(x.Files)))
	for _, f := range x.Files {
		put(nil, int64(len(f.Path)))
		put([]byte(f.Path), int64(f.Content))
	}
	return out
}

// Decode reads an untrusted index. Every position and range in the result is in bounds; no digest has been checked.
func Decode(data []byte) (*Index, error) {
	if len(data) < len(indexMagic) || string(data[:len(indexMagic)]) != indexMagic {
		return nil, fmt.Errorf("does not start with %q", strings.TrimSpace(indexMagic))
	}
	d, x := &decoder{rest: data[len(indexMagic):]}, &Index{}
	x.Blobs = table(d, func() Blob {
		return Blob{d.digest(), d.number("a blob's size", 1, MaxSize), d.number("a blob's flag", 0, 1) == 1}
	})
	x.Pieces = table(d, func() Piece {
		p := Piece{Digest: d.digest()}
		copy(p.Key[:], d.bytes(int64(len(p.Key))))
		var blob Blob
		p.Blob, blob = row(d, "a piece's blob", x.Blobs)
		p.Offset = d.number("a piece's offset", 0, blob.Size-1)
		p.Size = d.number("a piece's size", 1, min(blob.Size-p.Offset, maxStoredPiece))
		return p
	})
	x.Contents = table(d, func() Content { return d.content(x.Pieces) })
	x.Files = table(d, func() File {
		f := File{Path: string(d.bytes(d.number("a path's length", 1, 4096)))}
		f.Content, _ = row(d, "a file's content", x.Contents)
		return f
	})
	if d.err == nil && len(d.rest) > 0 {
		d.err = fmt.Errorf("has %d bytes after its end", len(d.rest))
	}
	if d.err != nil {
		return nil, d.err
	}
	return x, nil
}

// decoder keeps its first error, and returns zeros after it.
type decoder struct {
	rest []byte
	err  error
}

var errCutShort = errors.New("is cut short")

func (d *decoder) content(pieces []Piece) Content {
	c := Content{Digest: d.digest()}
	c.Ranges = table(d, func() Range {
		position, piece := row(d, "a range's piece", pieces)
		offset := d.number("a range's offset", 0, piece.Size-1)
		size := d.number("a range's size", 1, min(piece.Size-offset, MaxSize-c.Size))
		c.Size += size
		return Range{int32(position), int32(offset), int32(size)}
	})
	return c
}

func (d *decoder) number(what string, least, most int64) int64 {
	n, length := binary.Uvarint(d.rest)
	switch {
	case d.err != nil:
	case length <= 0:
		d.err = errCutShort
	case n > MaxSize || int64(n) < least || int64(n) > most:
		d.err = fmt.Errorf("%s is %d, expected %d to %d", what, n, least, most)
	default:
		d.rest = d.rest[length:]
		return int64(n)
	}
	return 0
}

func (d *decoder) bytes(size int64) (data []byte) {
	if d.err == nil && int64(len(d.rest)) < size {
		d.err = errCutShort
	}
	if d.err == nil {
		data, d.rest = d.rest[:size], d.rest[size:]
	}
	return data
}

func (d *decoder) digest() (digest content.Digest) {
	copy(digest[:], d.bytes(int64(len(digest))))
	return digest
}

// table grows as rows are read, so that a false count allocates nothing.
func table[T any](d *decoder, read func() T) (rows []T) {
	for n := d.number("a count", 0, int64(len(d.rest))); n > 0 && d.err == nil; n-- {
		rows = append(rows, read())
	}
	return rows
}

func row[T any](d *decoder, what string, rows []T) (position int, found T) {
	if position = int(d.number(what, 0, int64(len(rows))-1)); d.err == nil {
		found = rows[position]
	}
	return position, found
}
