// Package deflate is the one compressor behind packs, archives and cabinets.
//
// Input is cut into chunks at fixed places and each chunk is compressed on its
// own. The output therefore depends on the input and the level alone, and not
// on the number of jobs, the CPU or the Go toolchain.
//
// Levels are zlib's, 0 to 9. Up to 4 they stand for the fastest setting of
// klauspost/compress whose output is about as small as zlib's. No setting of
// that library is as small as zlib's level 5 on machine code or raw images,
// since it takes no match of three bytes and does not split its blocks by their
// statistics. So the higher levels have an encoder here.
package deflate

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/klauspost/compress/flate"
)

// Identity names the bytes that this package produces, for cache keys. It
// changes whenever the same input and level would give other bytes.
const Identity = "klauspost/compress v1.20.5, fopack chunks 2"

// BestLevel is the level that compresses the most.
const BestLevel = flate.BestCompression

// ChunkSize is the most input that is compressed in one piece.
const ChunkSize = 1 << 20

// Options are the settings that every parallel compression takes.
type Options struct {
	Level int // zlib's scale, 0 (store) to 9
	Jobs  int // 0 for every core
}

// CheckLevel refuses a level outside zlib's scale.
func CheckLevel(level int) error {
	if level < 0 || level > flate.BestCompression {
		return fmt.Errorf("compression level is %d, expected 0 to 9", level)
	}
	return nil
}

// settingFor maps a zlib level to klauspost's. On a small input the time goes
// into the Huffman tables, so a better search for matches is nearly free.
func settingFor(level, size int) int {
	const small, settingForSmall = 2 << 10, 4
	setting := [...]int{1: 2, 2: 3, 3: 4, 4: 6}[level]
	if size <= small {
		return max(setting, settingForSmall)
	}
	return setting
}

const firstLazyLevel = 5

var encoders [flate.BestCompression + 1]pool[encoder]

// An encoder is a flate.Writer that appends to a slice, and so cannot fail.
type encoder struct {
	flate *flate.Writer
	out   []byte
}

func (e *encoder) Write(p []byte) (int, error) {
	e.out = append(e.out, p...)
	return len(p), nil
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
	if level < firstLazyLevel {
		return orStored(dst, appendWithSetting(dst, src, settingFor(level, len(src)), final), src, final)
	}
	return orStored(dst, appendLazy(dst, src, efforts[level], final), src, final)
}

// orStored returns out, which is dst with src deflated, unless storing src is shorter.
func orStored(dst, out, src []byte, final bool) []byte {
	if len(out)-len(dst) >= storedSize(len(src)) {
		return AppendStored(dst, src, final)
	}
	return out
}

func appendWithSetting(dst, src []byte, setting int, final bool) []byte {
	e := encoders[setting].get()
	if e.flate == nil {
		e.flate, _ = flate.NewWriter(e, setting)
	}
	defer encoders[setting].put(e)
	e.out = dst
	e.flate.Reset(e)
	_, _ = e.flate.Write(src)
	if final {
		_ = e.flate.Close()
	} else {
		_ = e.flate.Flush()
	}
	dst, e.out = e.out, nil
	return dst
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
