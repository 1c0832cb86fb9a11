package deflate

import (
	"context"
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
		var blocks [][]byte
		for start := 0; start < len(c.data); start += BlockSize {
			end, mark := min(start+BlockSize, len(c.data)), len(encoded)
			stored := slices.ContainsFunc(c.spans, func(s span) bool { return s.stored && s.start <= start && end <= s.end })
			encoded = appendBlock(encoded, c.data[start:end], options.Level, stored)
			blocks = append(blocks, encoded[mark:])
		}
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
	if !stored && !Incompressible(src) {
		deflated := Append(dst, src, level, true)[len(dst):]
		if block, ok := completeDistanceCode(deflated); ok && len(block) <= storedSize(len(src)) {
			return append(dst, block...)
		}
	}
	return AppendStored(dst, src, true)
}
