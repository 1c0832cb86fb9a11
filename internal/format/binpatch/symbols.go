package binpatch

import "encoding/binary"

// symbolTable is an ELF or Mach-O symbol table. In both, an entry starts with
// the offset of its name in a string table.
type symbolTable struct {
	entries, names Range
	entrySize      int64
	prefix         string // what the compiler puts before a C name
	order          binary.ByteOrder
	exported       func(entry []byte) bool
}

// exports finds the name first, so that each table is read once, in order.
func (t symbolTable) exports(r *reader, symbol string) (found bool) {
	if t.entrySize == 0 {
		return false
	}
	const enoughCopies = 1024
	offsets := map[int64]bool{}
	r.search(t.names, needle{[]byte(t.prefix + symbol + "\x00"), func(at int64) int64 {
		offsets[at-t.names.Offset] = true
		if len(offsets) == enoughCopies {
			return r.End()
		}
		return at
	}})
	r.chunks(t.entries, t.entrySize*4096, func(chunk []byte) bool {
		for ; int64(len(chunk)) >= t.entrySize && !found; chunk = chunk[t.entrySize:] {
			found = offsets[int64(t.order.Uint32(chunk))] && t.exported(chunk)
		}
		return !found
	})
	return found
}
