package binpatch

import (
	"debug/elf"
	"encoding/binary"
)

func (image *Image) readELF(r *reader) {
	image.Format = ELF
	ident := r.bytes(0, elf.EI_NIDENT)
	if elf.Data(ident[elf.EI_DATA]) == elf.ELFDATA2MSB {
		r.order = binary.BigEndian
	}
	wide := elf.Class(ident[elf.EI_CLASS]) == elf.ELFCLASS64
	header := readELFHeader(r, wide)
	slice := Slice{Range: r.Range, Machine: machineOf(elf.Machine(header.Machine), map[elf.Machine]Machine{
		elf.EM_386: X86, elf.EM_X86_64: X64, elf.EM_ARM: ARM, elf.EM_AARCH64: ARM64,
	})}
	// A position-independent program differs from a library by naming a loader or, if it is static, by a flag.
	image.Library = elf.Type(header.Type) == elf.ET_DYN
	for i := int64(0); i < int64(header.Phnum) && r.err == nil; i++ {
		if elf.ProgType(r.u32(int64(header.Phoff)+i*int64(header.Phentsize))) == elf.PT_INTERP {
			image.Library = false
		}
	}
	section := func(index int64) elf.Section64 {
		return readELFSection(r, wide, int64(header.Shoff)+index*int64(header.Shentsize))
	}
	for i := int64(1); i < int64(header.Shnum) && r.err == nil; i++ {
		s := section(i)
		if elf.SectionType(s.Type) == elf.SHT_NOBITS || s.Size == 0 || !r.need(elfRange(s)) {
			continue
		}
		name := cString(r.upTo(int64(section(int64(header.Shstrndx)).Off)+int64(s.Name), maxNameSize))
		data := elf.SectionType(s.Type) == elf.SHT_PROGBITS && elf.SectionFlag(s.Flags)&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) == elf.SHF_ALLOC
		slice.Sections = append(slice.Sections, Section{name, elfRange(s), data})
		switch elf.SectionType(s.Type) {
		case elf.SHT_DYNSYM:
			slice.symbols = elfSymbols(r.order, wide, elfRange(s), elfRange(section(int64(s.Link))))
		case elf.SHT_DYNAMIC:
			image.Library = image.Library && !isFlaggedAsProgram(r, wide, elfRange(s))
		}
	}
	image.Slices = []Slice{slice}
}

func elfRange(s elf.Section64) Range { return Range{int64(s.Off), int64(s.Size)} }

func readELFHeader(r *reader, wide bool) elf.Header64 {
	if wide {
		return readAs[elf.Header64](r, 0)
	}
	h := readAs[elf.Header32](r, 0)
	return elf.Header64{
		Type: h.Type, Machine: h.Machine, Phoff: uint64(h.Phoff), Phentsize: h.Phentsize, Phnum: h.Phnum,
		Shoff: uint64(h.Shoff), Shentsize: h.Shentsize, Shnum: h.Shnum, Shstrndx: h.Shstrndx,
	}
}

func readELFSection(r *reader, wide bool, at int64) elf.Section64 {
	if wide {
		return readAs[elf.Section64](r, at)
	}
	s := readAs[elf.Section32](r, at)
	return elf.Section64{Name: s.Name, Type: s.Type, Flags: uint64(s.Flags), Off: uint64(s.Off), Size: uint64(s.Size), Link: s.Link}
}

func elfSymbols(order binary.ByteOrder, wide bool, entries, names Range) symbolTable {
	size, info := int64(elf.Sym32Size), 12
	if wide {
		size, info = elf.Sym64Size, 4
	}
	return symbolTable{entries: entries, names: names, entrySize: size, order: order, exported: func(entry []byte) bool {
		return elf.ST_BIND(entry[info]) != elf.STB_LOCAL && elf.SectionIndex(order.Uint16(entry[info+2:])) != elf.SHN_UNDEF
	}}
}

func isFlaggedAsProgram(r *reader, wide bool, dynamic Range) bool {
	const maxEntries = 1024
	word, size := r.u32, int64(4)
	if wide {
		word, size = r.u64, 8
	}
	for i := range min(dynamic.Size/size/2, maxEntries) {
		if at := dynamic.Offset + 2*size*i; elf.DynTag(word(at)) == elf.DT_FLAGS_1 {
			return elf.DynFlag1(word(at+size))&elf.DF_1_PIE != 0
		}
	}
	return false
}
