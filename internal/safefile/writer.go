package safefile

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/fopack/fopack/internal/content"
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

// Copy appends source to dst, and fails if source has changed since it was listed.
// Where it can, the kernel does the work or shares the blocks; the result is never
// a hard link.
func Copy(ctx context.Context, dst *os.File, source content.File) error {
	return source.Read(func(r *content.Reader) error {
		var from io.Reader = r
		if handle := r.Handle(); handle != nil {
			from = handle
		}
		const step = 64 << 20 // how often cancellation is noticed
		for left := source.Size; left > 0 && ctx.Err() == nil; left -= step {
			if _, err := io.CopyN(dst, from, min(left, step)); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
