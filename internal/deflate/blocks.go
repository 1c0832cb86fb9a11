package deflate

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
)

// BlockSize is the input of every block of Blocks but the last.
const BlockSize = 32 << 10

// Blocks cuts all that produce writes into pieces of BlockSize, and makes a
// complete raw deflate stream of each, as MSZIP cabinets need. It calls emit on
// the calling goroutine, in order, with each piece's length and its stream,
// which is at most 5 bytes longer and is valid during the call only.
func Blocks(ctx context.Context, options Options, emit func(size int, deflated []byte) error, produce func(*Writer) error) error {
	return encodeChunks(ctx, options, produce, func(encoded []byte, c chunk) func() error {
		as := form{
			name:    fmt.Sprint("blocks", options.Level, c.spans),
			encode:  func(dst []byte) []byte { return appendBlocks(dst, c, options.Level) },
			decodes: func(encoded []byte) bool { return decodesBlocks(encoded, c.data) },
		}
		if options.Level == 0 || !slices.ContainsFunc(c.spans, func(s span) bool { return !s.stored }) {
			encoded = as.encode(encoded)
		} else {
			encoded = appendOnce(ctx, encoded, c.data, as)
		}
		blocks, _ := splitBlocks(encoded)
		size := len(c.data)
		return func() error {
			for i, block := range blocks {
				if err := emit(min(BlockSize, size-i*BlockSize), block); err != nil {
					return err
				}
			}
			return nil
		}
	})
}

func appendBlock(dst, src []byte, level int, stored bool) []byte {
	if stored || Incompressible(src) {
		level = 0
	}
	return Append(dst, src, level, true)
}

// appendBlocks puts each block's length before it.
func appendBlocks(dst []byte, c chunk, level int) []byte {
	for start := 0; start < len(c.data); start += BlockSize {
		end, mark := min(start+BlockSize, len(c.data)), len(dst)
		stored := slices.ContainsFunc(c.spans, func(s span) bool { return s.stored && s.start <= start && end <= s.end })
		dst = appendBlock(append(dst, 0, 0), c.data[start:end], level, stored)
		binary.LittleEndian.PutUint16(dst[mark:], uint16(len(dst)-mark-2))
	}
	return dst
}

func splitBlocks(encoded []byte) (blocks [][]byte, whole bool) {
	for len(encoded) >= 2 {
		end := 2 + int(binary.LittleEndian.Uint16(encoded))
		if end > len(encoded) {
			break
		}
		blocks, encoded = append(blocks, encoded[2:end]), encoded[end:]
	}
	return blocks, len(encoded) == 0
}
