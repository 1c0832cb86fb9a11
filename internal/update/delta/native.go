package delta

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/update/delta/bytediff"
	"github.com/fopack/fopack/internal/update/delta/codediff"
)

// The ways in which a native file's section goes on after the size. Format 1 has only the first, and does not name it.
const (
	asBlocks = iota
	asMachineCode
)

// writeNative writes the section of a native file. Where no code changed, blocks are as small and are applied faster.
func writeNative(ctx context.Context, out io.Writer, unit Unit, change bytediff.Change, encoder *bytediff.Encoder) error {
	start := binary.AppendUvarint(nil, uint64(change.New.Size))
	if unit.isRuntime() && unit.hasBase() && !unit.sameCode {
		if difference, err := codediff.Encode(ctx, change); err == nil {
			_, err = out.Write(append(append(start, asMachineCode), difference...))
			return err
		} else if !errors.Is(err, codediff.ErrUnsuited) {
			return err
		}
	}
	if _, err := out.Write(append(start, asBlocks)); err != nil {
		return err
	}
	return encoder.Encode(ctx, out, []bytediff.Change{change})
}

// rebuildNative writes a native file and returns its digest.
func rebuildNative(ctx context.Context, section *bufio.Reader, version int, old *io.SectionReader, out io.Writer) (content.Digest, error) {
	size, err := binary.ReadUvarint(section)
	way := byte(asBlocks)
	if err == nil && version > 1 {
		way, err = section.ReadByte()
	}
	if err != nil || size > fores.MaxFileSize || way > asMachineCode {
		return content.Digest{}, bytediff.ErrCorrupt
	}
	if way == asBlocks {
		return content.DigestOf(io.TeeReader(bytediff.NewDecoder(section).File(old, int64(size)), out))
	}
	difference, err := io.ReadAll(io.LimitReader(section, codediff.MaxSize))
	if err != nil {
		return content.Digest{}, err
	}
	file, err := codediff.Decode(ctx, difference, wholeFile.stream(old, old.Size()), int64(size))
	if err != nil {
		return content.Digest{}, err
	}
	return content.DigestOf(io.TeeReader(bytes.NewReader(file), out))
}
