package deflate

import (
	"context"
	"io"

	"github.com/fopack/fopack/internal/parallel"
)

// A Writer takes the input of Stream or Blocks.
type Writer struct {
	queue   *parallel.Queue
	encode  chunkEncoder
	chunk   chunk
	stored  bool
	private bool
}

// A chunkEncoder appends a chunk's encoding to out, on any core. It returns the
// function that delivers the encoding when its turn comes.
type chunkEncoder func(out []byte, c chunk) (deliver func() error)

// A chunk is ChunkSize bytes of a stream, or what is left at its end or at a Cut.
type chunk struct {
	data    []byte
	spans   []span
	last    bool
	private bool // some of its bytes must stay out of the store
}

// A span is a run of a chunk's bytes that are all stored, or all compressed.
type span struct {
	start, end int
	stored     bool
}

// Stream writes one raw deflate stream to out, of all that produce writes. The
// caller adds any gzip or zlib framing. Only the calling goroutine touches out.
func Stream(ctx context.Context, out io.Writer, options Options, produce func(*Writer) error) error {
	return encodeChunks(ctx, options, produce, func(encoded []byte, c chunk) func() error {
		for i, s := range c.spans {
			data, final := c.data[s.start:s.end], c.last && i == len(c.spans)-1
			switch {
			case s.stored || Incompressible(data):
				encoded = AppendStored(encoded, data, final)
			case c.private:
				encoded = Append(encoded, data, options.Level, final)
			default:
				encoded = AppendOnce(ctx, encoded, data, options.Level, final)
			}
		}
		if len(c.spans) == 0 {
			encoded = AppendStored(encoded, nil, true)
		}
		return func() error {
			_, err := out.Write(encoded)
			return err
		}
	})
}

func encodeChunks(ctx context.Context, options Options, produce func(*Writer) error, encode chunkEncoder) error {
	if err := CheckLevel(options.Level); err != nil {
		return err
	}
	return parallel.Ordered(ctx, options.Jobs, func(queue *parallel.Queue) error {
		w := &Writer{queue: queue, encode: encode, chunk: chunk{data: NewBuffer()[:0]}}
		if err := produce(w); err != nil {
			return err
		}
		w.chunk.last = true
		return w.submit(w.chunk)
	})
}

// SetStored says whether the bytes that follow are already compressed, so that
// they go into stored blocks.
func (w *Writer) SetStored(stored bool) { w.stored = stored }

// SetPrivate says whether the bytes that follow in a Stream must stay out of the store of Remembering.
func (w *Writer) SetPrivate(private bool) { w.private = private }

// Write adds p to the stream. How the bytes are split over calls has no effect
// on the output.
func (w *Writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := copy(w.room(), rest)
		rest = rest[n:]
		if err := w.advance(n); err != nil {
			return len(p) - len(rest), err
		}
	}
	return len(p), nil
}

// ReadFrom lets io.Copy read straight into the current chunk.
func (w *Writer) ReadFrom(r io.Reader) (int64, error) {
	var total int64
	for {
		n, readErr := r.Read(w.room())
		total += int64(n)
		if err := w.advance(n); err != nil || readErr == io.EOF {
			return total, err
		}
		if readErr != nil {
			return total, readErr
		}
	}
}

func (w *Writer) room() []byte { return w.chunk.data[len(w.chunk.data):ChunkSize] }

// advance takes in n bytes that were placed in room.
func (w *Writer) advance(n int) error {
	if n == 0 {
		return nil
	}
	c := &w.chunk
	start, end := len(c.data), len(c.data)+n
	c.data, c.private = c.data[:end], c.private || w.private
	if last := len(c.spans) - 1; last >= 0 && c.spans[last].stored == w.stored {
		c.spans[last].end = end
	} else {
		c.spans = append(c.spans, span{start, end, w.stored})
	}
	if end < ChunkSize {
		return nil
	}
	return w.Cut()
}

// Cut ends the current chunk, so that what follows is compressed alike wherever it lies in the stream.
// It is not for Blocks, whose pieces must be full.
func (w *Writer) Cut() error {
	if len(w.chunk.data) == 0 {
		return nil
	}
	full := w.chunk
	w.chunk = chunk{data: NewBuffer()[:0]}
	return w.submit(full)
}

func (w *Writer) submit(c chunk) error {
	return w.queue.Add(func() (func() error, error) {
		out := NewBuffer()
		deliver := w.encode(out[:0], c)
		(*Buffer)(c.data[:cap(c.data)]).Release()
		return func() error {
			defer out.Release()
			return deliver()
		}, nil
	})
}
