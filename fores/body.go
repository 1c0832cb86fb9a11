package fores

import "github.com/fopack/fopack/internal/deflate"

// A body appends to a file through a buffer, and hashes what it appends. It can
// take back all that followed its mark.
type body struct {
	position
	marked position

	out     Output
	buffer  *deflate.Buffer
	pending []byte // the unwritten bytes before offset
	err     error  // the first failed write
}

type position struct {
	offset int64
	hash   Hash
}

func newBody(out Output, offset int64) *body {
	buffer := deflate.NewBuffer()
	return &body{position: position{offset, emptyHash}, out: out, buffer: buffer, pending: buffer[:0]}
}

func (b *body) release() { b.buffer.Release() }

// append adds at most a buffer's worth of data. The other hashes are continued
// in the same pass, which is nearly free.
func (b *body) append(data []byte, others ...hashJob) {
	if len(data) > cap(b.pending)-len(b.pending) {
		b.err = b.flush()
	}
	b.pending = append(b.pending, data...)
	b.offset += int64(len(data))
	if len(others) == 0 {
		b.hash = b.hash.addDense(data)
		return
	}
	hashAll(append(others, hashJob{&b.hash, data})...)
}

func (b *body) mark() { b.marked = b.position }

func (b *body) rewind() {
	b.pending = b.pending[:max(0, int64(len(b.pending))-(b.offset-b.marked.offset))]
	b.position = b.marked
}

func (b *body) flush() error {
	if b.err == nil {
		_, b.err = b.out.WriteAt(b.pending, b.pendingOffset())
	}
	b.pending = b.pending[:0]
	return b.err
}

func (b *body) pendingOffset() int64 { return b.offset - int64(len(b.pending)) }

// ReadAt reads back bytes that were appended.
func (b *body) ReadAt(p []byte, offset int64) (int, error) {
	if offset >= b.pendingOffset() {
		return copy(p, b.pending[offset-b.pendingOffset():]), nil
	}
	if offset+int64(len(p)) > b.pendingOffset() {
		if err := b.flush(); err != nil {
			return 0, err
		}
	}
	return b.out.ReadAt(p, offset)
}
