// Package codediff encodes a program, x86-64 in ELF or PE or arm64 in ELF, as a difference from its older version.
//
// When code moves, most of the bytes that change are addresses that moved with it. The encoder sends which
// stretches of the files match. From those both sides work out where every address went, and so what each call,
// operand, pointer and table entry of the old file has become. An arithmetic coder then spends bits only where
// that prediction fails, and on new bytes.
//
// All that the decoder does is part of the format of a delta, down to the last context and constant.
// Only align.go's choice of spans may change.
package codediff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/fopack/fopack/internal/update/delta/bytediff"
)

const (
	// MaxSize is the size of the largest file, since both versions are held in memory. It is part of the format.
	MaxSize = 96 << 20
	// maxFresh bounds the time of decoding, which is microseconds for each byte that no span covers.
	maxFresh = 6 << 20
)

var (
	// ErrCorrupt reports bytes that no encoder writes.
	ErrCorrupt = bytediff.ErrCorrupt
	// ErrUnsuited reports files that are not two versions of such a program, or are too large or too unlike.
	ErrUnsuited = errors.New("not two versions of a program")
)

// Encode returns the bytes from which Decode rebuilds the new file. It has tried that they do.
func Encode(ctx context.Context, change bytediff.Change) ([]byte, error) {
	if max(change.Old.Size, change.New.Size) > MaxSize {
		return nil, ErrUnsuited
	}
	old, err := load(change.Old)
	if err != nil {
		return nil, err
	}
	updated, err := load(change.New)
	if err != nil {
		return nil, err
	}
	p, file := outline(old, updated), updated.bytes
	if !p.align(old, updated) {
		return nil, ErrUnsuited
	}
	if err := errors.Join(fill(old.bytes, change.Old), fill(file, change.New), ctx.Err()); err != nil {
		return nil, err
	}
	want, m := sha256.Sum256(file), p.settleAndRealign(old, file)
	t := newTranscript(newCoder(encoding, nil), old, file, p)
	if !t.codePlan(old, uint32(len(file))) {
		return nil, ErrUnsuited
	}
	if err := errors.Join(t.codeBytes(ctx, m), fill(old.bytes, change.Old)); err != nil {
		return nil, err
	}
	difference := t.coder.finish()
	clear(file)
	if decodeInto(ctx, file, difference, old) != nil || sha256.Sum256(file) != want {
		return nil, cmp.Or(ctx.Err(), ErrUnsuited)
	}
	return difference, nil
}

func load(file bytediff.File) (*program, error) {
	data := make([]byte, file.Size)
	if err := fill(data, file); err != nil {
		return nil, err
	}
	p := parse(data)
	if p == nil {
		return nil, ErrUnsuited
	}
	p.findRefs()
	return p, nil
}

func fill(data []byte, file bytediff.File) error {
	return file.Read(func(r io.Reader) error {
		_, err := io.ReadFull(r, data)
		return err
	})
}

// Decode returns the new file, given its size. The caller checks its digest.
func Decode(ctx context.Context, difference []byte, from bytediff.File, size int64) ([]byte, error) {
	if max(from.Size, size) > MaxSize {
		return nil, ErrCorrupt
	}
	old, err := load(from)
	if errors.Is(err, ErrUnsuited) {
		return nil, ErrCorrupt
	} else if err != nil {
		return nil, err
	}
	file := make([]byte, size)
	return file, decodeInto(ctx, file, difference, old)
}

func decodeInto(ctx context.Context, file, difference []byte, old *program) error {
	t := newTranscript(newCoder(decoding, difference), old, file, &plan{})
	if !t.codePlan(old, uint32(len(file))) {
		return ErrCorrupt
	}
	return t.codeBytes(ctx, t.plan.settle(old))
}
