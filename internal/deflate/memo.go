package deflate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/fopack/fopack/internal/content"
)

// A Store keeps compressed chunks. It is safe for concurrent use, and may lose or damage any of them.
type Store interface {
	// Load appends the chunk to dst. proven says that it is certainly what Save was given, and not someone else's work.
	Load(dst []byte, key content.Digest) (out []byte, found, proven bool)
	Save(key content.Digest, chunk []byte)
}

// A memo has equal chunks compressed once: a program lies in several archives, and most of it outlasts a version.
type memo struct {
	store Store
	locks sync.Map // *sync.Mutex by key
}

type memoKey struct{}

// Remembering returns a context under which archives and cabinets look for their chunks in a store.
func Remembering(ctx context.Context, store Store) context.Context {
	return context.WithValue(ctx, memoKey{}, &memo{store: store})
}

// A form is one way to encode a chunk.
type form struct {
	name    string // of all that shapes the bytes, but for the chunk
	encode  func(dst []byte) []byte
	decodes func(encoded []byte) bool // to the chunk
}

// appendOnce appends a chunk in some form. What the store cannot vouch for is decoded and compared before it is used.
func appendOnce(ctx context.Context, dst, chunk []byte, as form) []byte {
	const worthAFile = 64 << 10
	m, _ := ctx.Value(memoKey{}).(*memo)
	if m == nil || len(chunk) < worthAFile {
		return as.encode(dst)
	}
	key := content.Digest(sha256.Sum256(fmt.Appendf(nil, "%s %s %x", Identity, as.name, sha256.Sum256(chunk))))
	lock, _ := m.locks.LoadOrStore(key, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	out, found, proven := m.store.Load(dst, key)
	if proven {
		return out
	}
	if !found || !as.decodes(out[len(dst):]) {
		out = as.encode(dst)
	}
	m.store.Save(key, out[len(dst):])
	return out
}

// AppendOnce is Append, with the store of Remembering if the context has one.
func AppendOnce(ctx context.Context, dst, src []byte, level int, final bool) []byte {
	if level == 0 {
		return AppendStored(dst, src, final)
	}
	return appendOnce(ctx, dst, src, form{
		name:    fmt.Sprint("stream", level, final),
		encode:  func(dst []byte) []byte { return Append(dst, src, level, final) },
		decodes: func(encoded []byte) bool { return (&Piece{Data: src, Deflated: encoded, Last: final}).Check() == nil },
	})
}

// decodesBlocks reports whether encoded is what appendBlocks makes of some chunk that equals this one.
func decodesBlocks(encoded, chunk []byte) bool {
	decoded := NewBuffer()
	defer decoded.Release()
	blocks, whole := splitBlocks(encoded)
	if !whole || len(blocks) != (len(chunk)+BlockSize-1)/BlockSize {
		return false
	}
	for i, block := range blocks {
		into := decoded[i*BlockSize : min(len(chunk), (i+1)*BlockSize)]
		if rest, err := Inflate(into, block); err != nil || len(rest) > 0 || len(block) > storedSize(len(into)) {
			return false
		}
	}
	return bytes.Equal(decoded[:len(chunk)], chunk)
}
