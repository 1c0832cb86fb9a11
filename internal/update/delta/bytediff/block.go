// Package bytediff encodes files as differences from their older versions.
//
// A stretch of the new file is matched approximately against the old one and
// the two are subtracted byte by byte. Relinked code and recoloured pixels then
// leave a residue that is mostly zero and very regular, where an exact matcher
// would see only short fragments. The output is a series of independent blocks,
// so neither side needs memory in proportion to a file. docs/delta-format.md specifies
// the bytes.
package bytediff

import (
	"encoding/binary"
	"errors"
)

// blockSize is the most output that one block may describe. It is part of the format.
const blockSize = 4 << 20

// ErrCorrupt reports bytes that no encoder writes.
var ErrCorrupt = errors.New("the difference is malformed")

// An instruction starts with its length and its kind in one number.
const (
	opLiteral  = iota // bytes from the literal stream
	opAdd             // old bytes plus the residue
	opRecolour        // old bytes through the colour table, plus the residue
	opRepaint         // old pixels through the palette, plus the residue
	opKindBits = 2
)

// A block is an uncompressed series of instructions with their operands.
type block struct {
	ops      []byte
	residue  []byte
	literals []byte
	colours  colourTable
	palette  *palette
	shift    int64 // old offset less new offset, as the last instruction left it
}

func (b *block) reset() {
	*b = block{ops: b.ops[:0], residue: b.residue[:0], literals: b.literals[:0], palette: &palette{}}
}

func (b *block) literal(data []byte) {
	if len(data) > 0 {
		b.ops = binary.AppendUvarint(b.ops, uint64(len(data))<<opKindBits+opLiteral)
		b.literals = append(b.literals, data...)
	}
}

// subtract records target as a difference from old, which has the same length.
func (b *block) subtract(target, old []byte, shift int64) {
	residue := b.reference(opAdd, len(target), shift)
	clear(residue)
	for i := 0; i < len(target); i++ {
		if target[i] != old[i] {
			residue[i] = target[i] - old[i]
		} else {
			i += commonPrefix(target[i:], old[i:]) - 1
		}
	}
}

// recolour is subtract with each byte predicted by the colour table.
func (b *block) recolour(target, old []byte) {
	residue := b.reference(opRecolour, len(target), 0)
	lanes := chooseLanes(target, old)
	for _, offset := range lanes {
		b.ops = binary.AppendVarint(b.ops, int64(offset))
	}
	b.colours.subtract(residue, target, old, lanes)
}

// repaint is subtract with the pixels predicted by the palette. The bytes between them are literals.
func (b *block) repaint(target, old []byte, pixels []span, in space) {
	end := 0
	for _, s := range pixels {
		b.literal(target[end:s.start])
		end = s.start + s.length
		residue := b.reference(opRepaint, s.length, 0)
		b.ops = binary.AppendVarint(b.ops, int64(in))
		b.literals = b.palette.subtract(residue, b.literals, target[s.start:end], old[s.start:end], in)
	}
	b.literal(target[end:])
}

// reference starts an instruction that reads the old file, and returns room for its residue.
func (b *block) reference(kind uint64, length int, shift int64) []byte {
	b.ops = binary.AppendUvarint(b.ops, uint64(length)<<opKindBits+kind)
	b.ops = binary.AppendVarint(b.ops, shift-b.shift)
	b.shift = shift
	start := len(b.residue)
	b.residue = b.residue[:start+length]
	return b.residue[start:]
}
