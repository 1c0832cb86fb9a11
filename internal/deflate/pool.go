package deflate

import "sync"

// A pool never holds more values than were once in use together. A sync.Pool
// keeps some aside for each core, which adds up with values of a megabyte.
type pool[T any] struct {
	mu   sync.Mutex
	free []*T
}

// get returns a zero value, or one that was put back.
func (p *pool[T]) get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.free) - 1
	if last < 0 {
		return new(T)
	}
	value := p.free[last]
	p.free = p.free[:last]
	return value
}

func (p *pool[T]) put(value *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, value)
}

// A Buffer holds a chunk, or its deflated form with room for the framing.
type Buffer [ChunkSize + ChunkSize/32]byte

var buffers pool[Buffer]

// NewBuffer takes a buffer, with whatever it last held, from a shared pool.
func NewBuffer() *Buffer { return buffers.get() }

// Release returns the buffer to the pool.
func (b *Buffer) Release() { buffers.put(b) }
