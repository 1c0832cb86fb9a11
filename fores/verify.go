package fores

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/fopack/fopack/internal/content"
)

// Verify decodes every payload, checks its size and hash, and recomputes the
// base's PackHash. A pack that passes can be downloaded and read by the engine.
func (p *Pack) Verify(ctx context.Context, options ReadOptions) error {
	return p.verify(ctx, options, nil)
}

// Compare makes the checks of Verify, and also proves byte for byte that the
// pack holds the given files and no others.
func (p *Pack) Compare(ctx context.Context, files []File, options ReadOptions) error {
	files = content.Sorted(files)
	if len(files) != len(p.Entries) {
		return fmt.Errorf("the pack has %d files, expected %d", len(p.Entries), len(files))
	}
	for i, e := range p.Entries {
		if f := &files[i]; f.Path != e.Path || f.Size != e.Size {
			return e.failure(fmt.Errorf("it has %d bytes, expected %q with %d", e.Size, f.Path, f.Size))
		}
	}
	return p.verify(ctx, options, func(e Entry, decoded io.Reader) error {
		i, _ := p.index(e.Path)
		err := files[i].Read(func(source *content.Reader) error { return compareBytes(decoded, source.Size(), source, 0) })
		if errors.Is(err, errDiffers) {
			return e.failure(errors.New("it differs from its source file"))
		}
		return err
	})
}

// verify reports a damaged file before a wrong PackHash, which names nothing.
func (p *Pack) verify(ctx context.Context, options ReadOptions, visit Visitor) error {
	var hashErr error
	err := p.scan(ctx, options, visit, func() { hashErr = p.VerifyHash(ctx, ReadOptions{}) })
	return cmp.Or(err, hashErr)
}

// VerifyHash recomputes the base's PackHash and decodes nothing, which is how
// the updater checks a base. Progress gets counts of the file's bytes.
func (p *Pack) VerifyHash(ctx context.Context, options ReadOptions) error {
	found := emptyHash
	body := io.NewSectionReader(p.sources[FromBase], HeaderSize, p.Header.Size()-HeaderSize)
	err := consume(content.Watched(ctx, body, options.Progress), func(piece []byte) error {
		found = found.addDense(piece)
		return nil
	})
	if err == nil && found != p.Header.PackHash {
		return fmt.Errorf("the pack is damaged: its hash is %s, the header says %s", found, p.Header.PackHash)
	}
	return err
}
