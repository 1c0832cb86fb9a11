package binpatch

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"
)

// elfTables goes by the program headers, as the loader does: a file need not have sections.
type elfTables struct {
	*linkReader
	wide     bool
	segments []elf.Prog64
	tags     map[elf.DynTag]int64
	versions map[int64]Import // by their index
}

func (r *linkReader) readELF(section symbolTable) {
	ident := r.bytes(0, elf.EI_NIDENT)
	if elf.Data(ident[elf.EI_DATA]) == elf.ELFDATA2MSB {
		r.order = binary.BigEndian
	}
	t := elfTables{linkReader: r, wide: elf.Class(ident[elf.EI_CLASS]) == elf.ELFCLASS64, tags: map[elf.DynTag]int64{}, versions: map[int64]Import{}}
	header := readELFHeader(r.reader, t.wide)
	var dynamic Range
	for i := int64(0); i < int64(header.Phnum) && r.err == nil; i++ {
		segment := t.segment(int64(header.Phoff) + i*int64(header.Phentsize))
		switch bounds := (Range{int64(segment.Off), int64(segment.Filesz)}); elf.ProgType(segment.Type) {
		case elf.PT_LOAD:
			t.segments = append(t.segments, segment)
		case elf.PT_DYNAMIC:
			dynamic = bounds
		case elf.PT_INTERP:
			r.Interpreter = r.text(bounds.Offset)
		case elf.PT_NOTE:
			t.readKernelVersion(bounds)
		}
	}
	if t.readDynamic(dynamic); t.tags[elf.DT_SYMTAB] != 0 {
		t.readNeededVersions()
		t.readDefinedVersions()
		t.readSymbols(section)
	}
}

func (t *elfTables) segment(at int64) elf.Prog64 {
	if t.wide {
		return readAs[elf.Prog64](t.reader, at)
	}
	p := readAs[elf.Prog32](t.reader, at)
	return elf.Prog64{Type: p.Type, Off: uint64(p.Off), Vaddr: uint64(p.Vaddr), Filesz: uint64(p.Filesz)}
}

func (t *elfTables) wordSize() int64 {
	if t.wide {
		return 8
	}
	return 4
}

// table gives the file offset of what a tag points to, or -1.
func (t *elfTables) table(tag elf.DynTag) int64 {
	address, found := t.tags[tag]
	for _, s := range t.segments {
		if found && (Range{int64(s.Vaddr), int64(s.Filesz)}).contains(address) {
			return int64(s.Off) + address - int64(s.Vaddr)
		}
	}
	return -1
}

func (t *elfTables) name(offset int64) string {
	table := t.table(elf.DT_STRTAB)
	if table < 0 {
		t.failf("it has no table of names")
	}
	return t.text(table + offset)
}

func (t *elfTables) readKernelVersion(notes Range) {
	const abiTag = 1
	padded := func(size int64) int64 { return (size + 3) &^ 3 }
	for at := notes.Offset; at+32 <= notes.End() && t.spend(0); at += 12 + padded(t.u32(at)) + padded(t.u32(at+4)) {
		if t.u32(at+8) == abiTag && string(t.bytes(at+12, 4)) == "GNU\x00" {
			t.MinOS = fmt.Sprintf("%d.%d.%d", t.u32(at+20), t.u32(at+24), t.u32(at+28))
		}
	}
}

func (t *elfTables) readDynamic(dynamic Range) {
	word, size := t.u32, t.wordSize()
	if t.wide {
		word = t.u64
	}
	var needed []int64
	for at := dynamic.Offset; at < dynamic.End() && t.spend(0) && word(at) != 0; at += 2 * size {
		if tag := elf.DynTag(word(at)); tag == elf.DT_NEEDED {
			needed = append(needed, word(at+size))
		} else {
			t.tags[tag] = word(at + size)
		}
	}
	for _, offset := range needed {
		t.needNamed(t.name(offset))
	}
	if offset, found := t.tags[elf.DT_SONAME]; found {
		t.Name = t.name(offset)
	}
	if offset, found := t.tags[elf.DT_RUNPATH]; found {
		t.RunPaths = strings.Split(t.name(offset), ":")
	} else if offset, found := t.tags[elf.DT_RPATH]; found {
		t.RunPaths, t.InheritedRunPaths = strings.Split(t.name(offset), ":"), true
	}
}

// chain visits entries that each hold the distance to the next.
func (t *elfTables) chain(at, nextField int64, visit func(at int64)) {
	for next := int64(1); at >= 0 && next != 0 && t.spend(0); at += next {
		visit(at)
		next = t.u32(at + nextField)
	}
}

const (
	elfVersionIndex = 0x7fff
	elfBaseVersion  = 1 // a flag: the entry only names the file
	elfWeakVersion  = 2
)

func (t *elfTables) readNeededVersions() {
	t.chain(t.table(elf.DT_VERNEED), 12, func(file int64) {
		need := t.needNamed(t.name(t.u32(file + 4)))
		t.chain(file+t.u32(file+8), 12, func(at int64) {
			version := t.name(t.u32(at + 8))
			t.versions[t.u16(at+6)&elfVersionIndex] = Import{Symbol: Symbol{Version: version}, Library: need.Name}
			if t.u16(at+4)&elfWeakVersion == 0 {
				need.Versions = append(need.Versions, version)
			}
		})
	})
}

func (t *elfTables) readDefinedVersions() {
	t.chain(t.table(elf.DT_VERDEF), 16, func(at int64) {
		if t.u16(at+2)&elfBaseVersion == 0 {
			version := t.name(t.u32(at + t.u32(at+12)))
			t.versions[t.u16(at+4)&elfVersionIndex] = Import{Symbol: Symbol{Version: version}}
			t.Versions = append(t.Versions, version)
		}
	})
}

func (t *elfTables) readSymbols(section symbolTable) {
	size, info := int64(elf.Sym32Size), int64(12)
	if t.wide {
		size, info = elf.Sym64Size, 4
	}
	count := section.entries.Size / size
	if count == 0 {
		count = t.hashedSymbols()
	}
	table, versions := t.table(elf.DT_SYMTAB), t.table(elf.DT_VERSYM)
	for i := int64(1); i < count && t.spend(0); i++ {
		at := table + i*size
		binding := elf.ST_BIND(t.bytes(at+info, 1)[0])
		if binding == elf.STB_LOCAL {
			continue
		}
		var symbol Import
		if versions >= 0 {
			symbol = t.versions[t.u16(versions+2*i)&elfVersionIndex]
		}
		symbol.Name, symbol.Weak = t.name(t.u32(at)), binding == elf.STB_WEAK
		// A program holds a copy of a library's variable, and still needs the library's.
		if elf.SectionIndex(t.u16(at+info+2)) == elf.SHN_UNDEF || symbol.Library != "" {
			t.Imports = append(t.Imports, symbol)
		} else {
			t.Exports = append(t.Exports, symbol.Symbol)
		}
	}
}

// hashedSymbols counts the symbols by a hash table, the only other place that tells.
func (t *elfTables) hashedSymbols() int64 {
	if at := t.table(elf.DT_HASH); at >= 0 {
		return t.u32(at + 4)
	}
	at := t.table(elf.DT_GNU_HASH)
	if at < 0 {
		return 0
	}
	count, first, buckets := t.u32(at), t.u32(at+4), at+16+t.u32(at+8)*t.wordSize()
	var last int64
	for i := int64(0); i < count && t.spend(0); i++ {
		last = max(last, t.u32(buckets+4*i))
	}
	if last < first {
		return first
	}
	for t.spend(0) && t.u32(buckets+4*count+4*(last-first))&1 == 0 {
		last++
	}
	return last + 1
}
