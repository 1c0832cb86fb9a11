package safefile

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// Writer is a file of a staged directory. Staging.Commit syncs it.
type Writer struct {
	*os.File
	writeback *writeback
}

// Close closes the file and leaves the disk writing it in the background.
func (w *Writer) Close() error {
	w.writeback.stop()
	// Small files reach the disk faster together, at the end.
	if offset, err := w.Seek(0, io.SeekCurrent); err == nil && offset >= 1<<20 {
		beginFlush(w.File)
	}
	return w.File.Close()
}

// writeback keeps the disk busy while a large file is still being made, so that
// the final sync has little left to wait for. It runs on a timer because callers
// write through the *os.File, by any method.
type writeback struct {
	mu    sync.Mutex
	timer *time.Timer // nil once stopped
}

func startWriteback(f *os.File) *writeback {
	const interval = 25 * time.Millisecond
	w := &writeback{}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(interval, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.timer != nil && beginFlush(f) {
			w.timer.Reset(interval)
		}
	})
	return w
}

func (w *writeback) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
}

// Copy appends the file at source to dst and returns its size. Where it can, the
// kernel does the work, or shares the blocks; the result is never a hard link.
func Copy(ctx context.Context, dst *os.File, source string) (int64, error) {
	src, err := os.Open(source)
	if err != nil {
		return 0, err
	}
	defer func() { _ = src.Close() }()

	const step = 64 << 20 // how often cancellation is noticed
	var total int64
	for ctx.Err() == nil {
		n, err := io.CopyN(dst, src, step)
		total += n
		if errors.Is(err, io.EOF) {
			return total, nil
		}
		if err != nil {
			return total, err
		}
	}
	return total, ctx.Err()
}
