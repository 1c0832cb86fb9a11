package artifact

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

const (
	firstSpacing   = 1 << 20
	maxCheckpoints = 256 // each holds a window of 32 KiB
	maxIdleCursors = 8
)

// inflated gives random access to what a raw deflate stream decodes to, with nothing on disk.
// It remembers the decoder's state now and then, and a read resumes from the nearest state before it.
type inflated struct {
	stream  *io.SectionReader
	gzipped bool // it is a gzip file, with a deflate stream in each of its members

	mu          sync.Mutex
	spacing     int64
	checkpoints []flate.InflateCheckpoint // ascending; the first is the start of the stream
	idle        []*cursor                 // least recently used first
}

// A cursor decodes onward from one place.
type cursor struct {
	of       *inflated
	file     *io.SectionReader
	buffered *bufio.Reader // of file
	decoder  io.Reader
	offset   int64
}

func (x *inflated) newCursor(compressedOffset int64) *cursor {
	file := io.NewSectionReader(x.stream, 0, x.stream.Size())
	_, _ = file.Seek(compressedOffset, io.SeekStart) // fails only for a negative one
	return &cursor{of: x, file: file, buffered: bufio.NewReaderSize(file, 64<<10)}
}

func (c *cursor) resume(state flate.InflateCheckpoint) {
	c.decoder = flate.NewReaderOpts(c.buffered, flate.WithResumeFrom(state), flate.WithEobCallback(c.of.remember))
	c.offset = state.UncompressedOffset
}

// skipGzipHeader returns the state at the start of a member's data.
func (c *cursor) skipGzipHeader() (flate.InflateCheckpoint, error) {
	_, err := gzip.NewReader(c.buffered)
	read, _ := c.file.Seek(0, io.SeekCurrent)
	return flate.InflateCheckpoint{CompressedOffset: read - int64(c.buffered.Buffered()), UncompressedOffset: c.offset}, err
}

func (c *cursor) Read(p []byte) (int, error) {
	n, err := c.decoder.Read(p)
	if c.offset += int64(n); err != io.EOF || !c.of.gzipped { //nolint:errorlint // a wrapped EOF is a failure of the source
		return n, err
	}
	const trailerSize = 8
	if _, err := c.buffered.Discard(trailerSize); err != nil {
		return n, err
	}
	next, err := c.skipGzipHeader()
	if err == nil {
		c.of.remember(next)
		c.resume(next)
	}
	return n, err
}

func newInflated(stream *io.SectionReader) *inflated {
	return &inflated{stream: stream, spacing: firstSpacing, checkpoints: make([]flate.InflateCheckpoint, 1)}
}

// gunzip is newInflated for a gzip file. It checks no CRC.
func gunzip(file *io.SectionReader) (_ *inflated, err error) {
	x := newInflated(file)
	x.gzipped = true
	x.checkpoints[0], err = x.newCursor(0).skipGzipHeader()
	return x, err
}

func (x *inflated) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	c := x.cursorBefore(offset)
	if _, err := io.CopyN(io.Discard, c, offset-c.offset); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(c, p)
	if err != nil {
		return n, err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.idle = append(x.idle[max(0, len(x.idle)+1-maxIdleCursors):], c)
	return n, nil
}

// cursorBefore takes the idle cursor that is nearest before offset, unless a checkpoint is nearer.
func (x *inflated) cursorBefore(offset int64) *cursor {
	x.mu.Lock()
	defer x.mu.Unlock()
	start := x.checkpoints[sort.Search(len(x.checkpoints), func(i int) bool { return x.checkpoints[i].UncompressedOffset > offset })-1]
	best, nearest := -1, start.UncompressedOffset
	for i, c := range x.idle {
		if c.offset >= nearest && c.offset <= offset {
			best, nearest = i, c.offset
		}
	}
	if best >= 0 {
		c := x.idle[best]
		x.idle = slices.Delete(x.idle, best, best+1)
		return c
	}
	c := x.newCursor(start.CompressedOffset)
	c.resume(start)
	return c
}

// remember keeps a state that lies far enough past the last. When there are too many, every other one goes.
func (x *inflated) remember(state flate.InflateCheckpoint) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if state.Final || state.UncompressedOffset < x.checkpoints[len(x.checkpoints)-1].UncompressedOffset+x.spacing {
		return
	}
	if len(x.checkpoints) == maxCheckpoints {
		for i := range maxCheckpoints / 2 {
			x.checkpoints[i] = x.checkpoints[2*i]
		}
		x.checkpoints = slices.Delete(x.checkpoints, maxCheckpoints/2, maxCheckpoints)
		x.spacing *= 2
	}
	state.Window = slices.Clone(state.Window)
	x.checkpoints = append(x.checkpoints, state)
}
