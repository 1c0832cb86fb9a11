package bytediff

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	// MaxJobs is the most blocks that are encoded at a time; each takes about 60 MB.
	MaxJobs = 3
	// maxPieces keeps the instructions for a block of tiny files within a stream's limit.
	maxPieces = 1 << 16
)

// A File is content of a known size that can be read from its start any number of times.
type File struct {
	Size int64
	Open func() (io.ReadCloser, error)
}

// Read opens the file, hands it to use, and closes it.
func (f File) Read(use func(io.Reader) error) error {
	r, err := f.Open()
	if err != nil {
		return err
	}
	return errors.Join(use(r), r.Close())
}

// A Change is a file and its older version, whose Size is 0 when there is none.
type Change struct{ Old, New File }

// An Encoder writes differences. The bytes do not depend on the number of jobs.
type Encoder struct {
	*Compressor
	scratch  *os.File
	progress func(int64)
	idle     chan *worker
}

// NewEncoder returns an Encoder that keeps large old files in scratch and
// reports the new bytes that it has dealt with to progress.
func NewEncoder(jobs int, scratch *os.File, progress func(int64)) (*Encoder, error) {
	jobs = min(max(jobs, 1), MaxJobs)
	compressor, err := NewCompressor(jobs)
	if err != nil {
		return nil, err
	}
	e := &Encoder{Compressor: compressor, scratch: scratch, progress: progress, idle: make(chan *worker, jobs)}
	for range jobs {
		e.idle <- &worker{compressor: compressor}
	}
	return e, nil
}

// Encode writes the blocks from which a Decoder rebuilds the new files, in order.
func (e *Encoder) Encode(ctx context.Context, out io.Writer, changes []Change) error {
	group, ctx := errgroup.WithContext(ctx)
	run := &encoding{Encoder: e, out: out, group: group, turn: make(chan struct{})}
	close(run.turn)
	group.Go(func() error {
		defer run.dispatch(ctx)
		for _, change := range changes {
			if err := run.add(ctx, change); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// An encoding cuts new files into blocks and hands each to a worker.
type encoding struct {
	*Encoder
	out     io.Writer
	group   *errgroup.Group
	filling *worker
	turn    chan struct{} // closed when the previous block is written
	spilled int64
}

func (e *encoding) add(ctx context.Context, change Change) error {
	if change.New.Size == 0 {
		return nil
	}
	var large *largeFile
	if change.Old.Size > windowSize {
		err := change.Old.Read(func(r io.Reader) (err error) {
			large, err = spill(e.scratch, e.spilled, r, change.Old.Size)
			return err
		})
		if err != nil {
			return err
		}
		e.spilled += change.Old.Size
	}
	return change.New.Read(func(r io.Reader) error {
		for position := int64(0); position < change.New.Size; {
			size := int(min(blockSize, change.New.Size-position))
			w := e.workerWithRoom(ctx, size)
			data := w.input[len(w.input):][:size]
			if _, err := io.ReadFull(r, data); err != nil || ctx.Err() != nil {
				return errors.Join(err, ctx.Err())
			}
			w.input = w.input[:len(w.input)+size]
			w.pieces = append(w.pieces, piece{data, position, change, large})
			position += int64(size)
		}
		return nil
	})
}

func (e *encoding) workerWithRoom(ctx context.Context, size int) *worker {
	if w := e.filling; w != nil && (len(w.input)+size > blockSize || len(w.pieces) == maxPieces) {
		e.dispatch(ctx)
	}
	if e.filling == nil {
		e.filling = <-e.idle
		e.filling.input = slices.Grow(e.filling.input[:0], blockSize)
	}
	return e.filling
}

func (e *encoding) dispatch(ctx context.Context) {
	w, previous, written := e.filling, e.turn, make(chan struct{})
	if w == nil {
		return
	}
	e.filling, e.turn = nil, written
	e.group.Go(func() error {
		defer func() { w.pieces = nil; close(written); e.idle <- w }()
		encoded, err := w.encode(ctx)
		if err != nil {
			return err
		}
		<-previous
		_, err = e.out.Write(encoded)
		e.progress(int64(len(w.input)))
		return err
	})
}
