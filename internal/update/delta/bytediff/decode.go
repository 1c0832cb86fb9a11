package bytediff

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
)

// maxStream is the most that one of a block's streams may hold. It is part of the format.
const maxStream = 2 * blockSize

// A Decoder rebuilds the files that one call of Encode described.
type Decoder struct {
	in      *bufio.Reader
	block   block // what is left of the current block
	residue []byte
	old     []byte
}

// NewDecoder returns a Decoder that reads blocks from in.
func NewDecoder(in *bufio.Reader) *Decoder { return &Decoder{in: in} }

// File returns a reader of the next file, given its size and its older version.
// It must be read to its end before the next call.
func (d *Decoder) File(old *io.SectionReader, size int64) io.Reader {
	d.block.shift = 0
	return &fileReader{decoder: d, old: old, size: size}
}

type fileReader struct {
	decoder        *Decoder
	old            *io.SectionReader
	position, size int64
	pending        []byte
}

func (f *fileReader) Read(p []byte) (n int, err error) {
	if len(f.pending) == 0 {
		if f.position == f.size {
			return 0, io.EOF
		}
		if f.pending, err = f.decoder.step(f.old, f.position, f.size-f.position); err != nil {
			return 0, err
		}
		f.position += int64(len(f.pending))
	}
	n = copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

// step carries out one instruction, which may yield at most room bytes.
func (d *Decoder) step(old *io.SectionReader, position, room int64) ([]byte, error) {
	b := &d.block
	if len(b.ops) == 0 {
		if err := d.nextBlock(); err != nil {
			return nil, err
		}
	}
	op, n := binary.Uvarint(b.ops)
	length, kind := op>>opKindBits, op&(1<<opKindBits-1)
	if n <= 0 || length == 0 || length > uint64(room) {
		return nil, ErrCorrupt
	}
	b.ops = b.ops[n:]
	if kind == opLiteral {
		return take(&b.literals, length)
	}
	out, err := take(&b.residue, length)
	if err != nil {
		return nil, err
	}
	if err := d.readOld(old, position, len(out)); err != nil {
		return nil, err
	}
	switch kind {
	case opRecolour:
		return out, d.recolour(out)
	case opRepaint:
		return out, d.repaint(out)
	}
	for i, value := range d.old {
		out[i] += value
	}
	return out, nil
}

func (d *Decoder) readOld(old *io.SectionReader, position int64, length int) error {
	move, ok := d.operand()
	d.block.shift += move
	from := position + d.block.shift
	if !ok || from < 0 || from > old.Size()-int64(length) {
		return ErrCorrupt
	}
	d.old = slices.Grow(d.old[:0], length)[:length]
	if n, err := old.ReadAt(d.old, from); n < length {
		return err
	}
	return nil
}

func (d *Decoder) recolour(out []byte) error {
	var l lanes
	for i := range l {
		offset, ok := d.operand()
		if !ok || offset < -maxLaneOffset || offset > maxLaneOffset {
			return ErrCorrupt
		}
		l[i] = int(offset)
	}
	d.block.colours.add(out, d.old, l)
	return nil
}

func (d *Decoder) repaint(out []byte) error {
	in, ok := d.operand()
	if !ok || in < 0 || in >= int64(spaceCount) || len(out)%laneCount != 0 {
		return ErrCorrupt
	}
	return d.block.palette.add(out, &d.block.literals, d.old, space(in))
}

func (d *Decoder) operand() (int64, bool) {
	value, n := binary.Varint(d.block.ops)
	d.block.ops = d.block.ops[max(n, 0):]
	return value, n > 0
}

func (d *Decoder) nextBlock() (err error) {
	var streams [4][]byte
	for i := range streams {
		if streams[i], err = ReadStream(d.in, maxStream); err != nil {
			return err
		}
	}
	d.residue, err = joinRuns(d.residue, streams[1], streams[2])
	d.block = block{ops: streams[0], residue: d.residue, literals: streams[3], palette: &palette{}}
	return err
}

func take(stream *[]byte, length uint64) ([]byte, error) {
	if length > uint64(len(*stream)) {
		return nil, ErrCorrupt
	}
	taken := (*stream)[:length]
	*stream = (*stream)[length:]
	return taken, nil
}
