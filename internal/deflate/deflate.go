// Package deflate is the one compressor behind packs, archives and cabinets.
//
// Input is cut into chunks at fixed places and each chunk is compressed on its
// own. The output therefore depends on the input and the level alone, and not
// on the number of jobs, the CPU or the Go toolchain.
//
// Levels are zlib's, 0 to 9, and give about its sizes. The encoder is our own:
// the libraries for Go take no match of three bytes and do not split blocks by
// their statistics, so they cannot reach those sizes on machine code or raw
// images, and they spend twice as long on a small file.
package deflate

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Identity names the bytes that this package produces, for cache keys. It
// changes whenever the same input and level would give other bytes.
const Identity = "fopack deflate 4"

// BestLevel is the level that compresses the most.
const BestLevel = 9

// ChunkSize is the most input that is compressed in one piece.
const ChunkSize = 1 << 20

// Options are the settings that every parallel compression takes.
type Options struct {
	Level int // zlib's scale, 0 (store) to 9
	Jobs  int // 0 for every core
}

// CheckLevel refuses a level outside zlib's scale.
func CheckLevel(level int) error {
	if level < 0 || level > BestLevel {
		return fmt.Errorf("compression level is %d, expected 0 to 9", level)
	}
	return nil
}

// Append compresses src as raw deflate blocks that refer to nothing before
// them, and appends them to dst. With final they end the stream; otherwise they
// end on a byte boundary, where another chunk may follow. A chunk is never
// longer than with AppendStored. The level must pass CheckLevel.
func Append(dst, src []byte, level int, final bool) []byte {
	if level == 0 {
		return AppendStored(dst, src, final)
	}
	for ; len(src) > ChunkSize; src = src[ChunkSize:] {
		dst = Append(dst, src[:ChunkSize], level, false)
	}
	if out := appendEncoded(dst, src, efforts[level], final); len(out)-len(dst) < storedSize(len(src)) {
		return out
	}
	return AppendStored(dst, src, final)
}

const (
	maxStoredBlock    = math.MaxUint16
	storedBlockHeader = 5
)

// AppendStored is Append with no compression: it frames src in stored blocks.
func AppendStored(dst, src []byte, final bool) []byte {
	for {
		n := min(len(src), maxStoredBlock)
		var lastBlock byte
		if final && n == len(src) {
			lastBlock = 1
		}
		dst = append(dst, lastBlock)
		dst = binary.LittleEndian.AppendUint16(dst, uint16(n))
		dst = binary.LittleEndian.AppendUint16(dst, ^uint16(n))
		dst = append(dst, src[:n]...)
		if src = src[n:]; len(src) == 0 {
			return dst
		}
	}
}

func storedSize(n int) int {
	return n + storedBlockHeader*max(1, (n+maxStoredBlock-1)/maxStoredBlock)
}
