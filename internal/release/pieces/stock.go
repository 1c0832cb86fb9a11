package pieces

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// Stock says where pieces can be read.
type Stock map[content.Digest]place

type place struct {
	file  *content.File
	spans []Span
	key   *Key // if the file holds the piece as a blob does
}

// Add notes the pieces of a file, but for those that have a place already.
func (s Stock) Add(file content.File, found []Found) {
	for _, piece := range found {
		if !s.Has(piece.Digest) {
			s[piece.Digest] = place{&file, piece.Spans, nil}
		}
	}
}

// AddBlob notes pieces that lie in a file just as they do in their blob.
func (s Stock) AddBlob(file content.File, pieces []Piece) {
	for _, piece := range pieces {
		s[piece.Digest] = place{&file, []Span{{piece.Offset, piece.Size}}, &piece.Key}
	}
}

// Has reports whether a piece has a place.
func (s Stock) Has(piece content.Digest) bool {
	_, has := s[piece]
	return has
}

// Join reads ranges of an index's pieces, which must all be in stock, as one file.
func (s Stock) Join(x *Index, ranges []Range) *Joined {
	joined := &Joined{stock: s, open: map[*content.File]*content.Reader{}}
	joined.Reader = NewReader(x, ranges, joined.readPiece)
	return joined
}

// JoinEncrypted is Join for the bytes of a blob.
func (s Stock) JoinEncrypted(x *Index, ranges []Range) *Joined {
	joined := s.Join(x, ranges)
	joined.read = func(piece Piece, p []byte, offset int64) error {
		defer piece.Key.Crypt(p, offset)
		return joined.readPiece(piece, p, offset)
	}
	return joined
}

// Joined is a Reader over a stock's files. It is safe for concurrent use.
type Joined struct {
	*Reader
	stock Stock

	mu   sync.Mutex
	open map[*content.File]*content.Reader // nil once closed
}

const maxOpenFiles = 8

func (j *Joined) readPiece(piece Piece, p []byte, offset int64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	at := j.stock[piece.Digest]
	source, err := j.reader(at.file)
	if err != nil {
		return err
	}
	if at.key != nil {
		defer at.key.Crypt(p, offset)
	}
	for _, s := range at.spans {
		if n := min(s.Size-offset, int64(len(p))); n > 0 {
			if err := readFull(source, p[:n], s.Offset+offset); err != nil {
				return fault.In(at.file.Where, err)
			}
			p = p[n:]
		}
		offset = max(0, offset-s.Size)
	}
	if len(p) > 0 {
		return fault.Inputf("the piece %s is shorter than the index says", piece.Digest)
	}
	return nil
}

func (j *Joined) reader(file *content.File) (*content.Reader, error) {
	if j.open == nil || file == nil {
		return nil, errors.New("a piece is read that is not at hand")
	}
	if reader, ok := j.open[file]; ok {
		return reader, nil
	}
	if len(j.open) == maxOpenFiles {
		if err := j.closeFiles(); err != nil {
			return nil, err
		}
	}
	reader, err := file.Open()
	if err == nil {
		j.open[file] = reader
	}
	return reader, fault.In(file.Where, err)
}

func (j *Joined) closeFiles() (err error) {
	for _, reader := range j.open {
		err = cmp.Or(err, reader.Close())
	}
	clear(j.open)
	return err
}

// Close reports an error if a file has changed since it was listed.
func (j *Joined) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.closeFiles()
	j.open = nil
	return err
}

// Reader reads ranges of pieces as one file.
type Reader struct {
	index  *Index
	ranges []Range
	starts []int64 // of each range, and then the size
	read   func(piece Piece, p []byte, offset int64) error
}

// NewReader joins ranges whose bytes come from read, which fills p from an offset in a piece.
func NewReader(x *Index, ranges []Range, read func(piece Piece, p []byte, offset int64) error) *Reader {
	starts := make([]int64, len(ranges)+1)
	for i, r := range ranges {
		starts[i+1] = starts[i] + int64(r.Size)
	}
	return &Reader{x, ranges, starts, read}
}

// Size is the sum of the ranges.
func (r *Reader) Size() int64 { return r.starts[len(r.ranges)] }

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	next, _ := slices.BinarySearch(r.starts, offset+1)
	for i := next - 1; n < len(p); i++ {
		if i >= len(r.ranges) {
			return n, io.EOF
		}
		part, within := r.ranges[i], offset+int64(n)-r.starts[i]
		room := p[n:][:min(int64(len(p)-n), int64(part.Size)-within)]
		if err := r.read(r.index.Pieces[part.Piece], room, int64(part.Offset)+within); err != nil {
			return n, err
		}
		n += len(room)
	}
	return n, nil
}
