package fores

import (
	"context"
	"fmt"
	"io"
)

// Bytes returns the header as it starts the pack's file.
func (h Header) Bytes() []byte { return seal(Magic, h) }

// VerifyHash recomputes the base's PackHash and decodes nothing, which is how
// the updater checks a base. Progress gets counts of the file's bytes.
func (p *Pack) VerifyHash(ctx context.Context, options ReadOptions) error {
	found := emptyHash
	body := io.NewSectionReader(p.sources[FromBase], HeaderSize, p.Header.Size()-HeaderSize)
	err := consume(&watchedReader{ctx, body, orSilent(options.Progress)}, func(piece []byte) error {
		found = found.add(piece)
		return nil
	})
	if err == nil && found != p.Header.PackHash {
		return fmt.Errorf("the pack is damaged: its hash is %s, the header says %s", found, p.Header.PackHash)
	}
	return err
}
