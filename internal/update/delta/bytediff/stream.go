package bytediff

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"
)

// A Compressor writes streams: byte strings that carry their length and are
// compressed when that makes them shorter. It is safe for concurrent use.
type Compressor struct{ quick, good, best *zstd.Encoder }

// NewCompressor returns a Compressor for at most jobs callers at a time.
func NewCompressor(jobs int) (*Compressor, error) {
	var c Compressor
	for _, setting := range []struct {
		encoder **zstd.Encoder
		level   zstd.EncoderLevel
		jobs    int
	}{
		{&c.quick, zstd.SpeedFastest, jobs},
		{&c.good, zstd.SpeedBetterCompression, jobs},
		{&c.best, zstd.SpeedBestCompression, 1}, // its tables take 34 MB
	} {
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(setting.level), zstd.WithEncoderCRC(false),
			zstd.WithEncoderConcurrency(setting.jobs), zstd.WithWindowSize(blockSize), zstd.WithLowerEncoderMem(true))
		if err != nil {
			return nil, err
		}
		*setting.encoder = encoder
	}
	return &c, nil
}

// AppendStream appends data to out as one stream.
func (c *Compressor) AppendStream(out, data []byte) []byte {
	const tooShort, slowest = 24, 1 << 20
	stored, flag := data, uint64(0)
	if len(data) > tooShort {
		encoder := c.best
		if len(data) > slowest {
			encoder = c.good
		}
		if packed := encoder.EncodeAll(data, nil); len(packed) < len(data) {
			stored, flag = packed, 1
		}
	}
	return append(binary.AppendUvarint(out, uint64(len(stored))<<1|flag), stored...)
}

// estimate returns about how long the compressed forms of the parts are together.
func (c *Compressor) estimate(parts ...[]byte) int {
	total := 0
	for _, part := range parts {
		total += min(len(part), len(c.quick.EncodeAll(part, nil)))
	}
	return total
}

// ReadStream reads a stream that holds at most limit bytes.
func ReadStream(r *bufio.Reader, limit int) ([]byte, error) {
	tag, err := binary.ReadUvarint(r)
	if err != nil || tag>>1 > uint64(limit) {
		return nil, ErrCorrupt
	}
	// The buffer grows with the bytes that arrive, not with the length that is claimed.
	stored, err := io.ReadAll(io.LimitReader(r, int64(tag>>1)))
	switch {
	case err != nil:
		return nil, err
	case uint64(len(stored)) < tag>>1:
		return nil, ErrCorrupt
	case tag&1 == 0:
		return stored, nil
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(limit)))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	data, err := decoder.DecodeAll(stored, nil)
	if err != nil {
		return nil, ErrCorrupt
	}
	return data, nil
}
