package artifact

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/klauspost/compress/flate"
)

const (
	firstSpacing   = 1 << 20
	maxCheckpoints = 256 // each holds a window of 32 KiB
	maxIdleCursors = 8
)

// inflated gives random access to what a raw deflate stream decodes to, with nothing on disk.
// It remembers the decoder's state now and then, and a read resumes from the nearest state before it.
type inflated struct {
	stream *io.SectionReader

	mu          sync.Mutex
	spacing     int64
	checkpoints []flate.InflateCheckpoint // ascending; the first is the start of the stream
	idle        []*cursor                 // least recently used first
}

type cursor struct {
	decoder io.Reader
	offset  int64
}

func newInflated(stream *io.SectionReader) *inflated {
	return &inflated{stream: stream, spacing: firstSpacing, checkpoints: make([]flate.InflateCheckpoint, 1)}
}

func (x *inflated) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	c := x.cursorBefore(offset)
	if _, err := io.CopyN(io.Discard, c.decoder, offset-c.offset); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(c.decoder, p)
	if err != nil {
		return n, err
	}
	c.offset = offset + int64(n)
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
	rest := io.NewSectionReader(x.stream, start.CompressedOffset, x.stream.Size()-start.CompressedOffset)
	decoder := flate.NewReaderOpts(bufio.NewReaderSize(rest, 64<<10), flate.WithResumeFrom(start), flate.WithEobCallback(x.remember))
	return &cursor{decoder: decoder, offset: start.UncompressedOffset}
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
