package codediff

import (
	"bytes"
	"cmp"
	"debug/elf"
	"debug/pe"
	"encoding/binary"
	"slices"
	"sort"
	"strconv"
	"strings"
)

const (
	maxSections = 1 << 10
	// unloaded is added to a file offset to give an address to bytes that have none.
	unloaded = 1 << 31
)

// A role says how a section is searched for references.
type role uint8

const (
	opaque role = iota
	code
	data
	debugInfo
	stringOffsets
	elfRelocations
	elfSymbols
	frames
	frameIndex
	peFunctions
	peRelocations
	peSymbols
)

// A section is a part of a file. Addresses count from the start of the image.
type section struct {
	name         string
	role         role
	offset, size uint32 // in the file
	address      uint32
	linked       uint32 // the address of the names of its symbols
	refs         []ref  // in ascending order
}

func (s *section) end() uint32 { return s.offset + s.size }

// A layout is the sections of a file, in the file's order and without overlaps.
type layout []section

// find returns the section that holds an offset, or else one that stands for the gap up to the next.
func (l layout) find(offset uint32) *section {
	i := sort.Search(len(l), func(i int) bool { return l[i].end() > offset })
	switch {
	case i == len(l):
		return &section{offset: offset, size: unloaded - offset, address: unloaded + offset}
	case l[i].offset > offset:
		return &section{offset: offset, size: l[i].offset - offset, address: unloaded + offset}
	}
	return &l[i]
}

func (s *section) addressOf(offset uint32) uint32 { return s.address + offset - s.offset }

// A program is an x86-64 or arm64 file in memory. Its headers are read here because a stored delta
// depends on the outcome, which no new version of a library may change.
type program struct {
	bytes     []byte
	sections  layout
	isPE      bool
	isARM     bool
	fixed     bool     // it is linked for one address, so its code may hold addresses as plain numbers
	base      uint64   // what a pointer adds to an address
	low, high uint32   // the addresses of what is loaded
	numbered  []uint32 // the addresses of a PE file's sections, in the order of its header
}

// number reads a little-endian field, or 0 beyond the end.
func (p *program) number(at, size uint64) (value uint64) {
	if at > uint64(len(p.bytes)) || size > uint64(len(p.bytes))-at {
		return 0
	}
	for _, b := range slices.Backward(p.bytes[at : at+size]) {
		value = value<<8 | uint64(b)
	}
	return value
}

func (p *program) word(at uint32) uint32 { return binary.LittleEndian.Uint32(p.bytes[at:]) }

func (p *program) text(at, limit uint64) string {
	rest := p.bytes[min(at, uint64(len(p.bytes))):]
	text, _, _ := bytes.Cut(rest[:min(limit, uint64(len(rest)))], []byte{0})
	return string(text)
}

// parse returns nil for any other kind of file.
func parse(file []byte) *program {
	p := &program{bytes: file, low: unloaded}
	switch header, machine := p.number(0x3c, 4), elf.Machine(p.number(18, 2)); {
	case bytes.HasPrefix(file, []byte("\x7fELF\x02\x01")) && (machine == elf.EM_X86_64 || machine == elf.EM_AARCH64):
		p.isARM = machine == elf.EM_AARCH64
		p.readELF()
	case bytes.HasPrefix(file, []byte("MZ")) && p.text(header, 4) == "PE" && p.number(header+4, 2) == pe.IMAGE_FILE_MACHINE_AMD64:
		p.readPE(header)
	}
	slices.SortStableFunc(p.sections, func(a, b section) int { return cmp.Compare(a.offset, b.offset) })
	end := uint32(0)
	for i := range p.sections {
		s := &p.sections[i]
		if s.offset < end {
			s.offset, s.size = end, 0
		}
		end = s.end()
	}
	if !slices.ContainsFunc(p.sections, func(s section) bool { return s.role == code && s.size > 0 }) {
		return nil
	}
	return p
}

func (p *program) add(s section, offset, size uint64) {
	offset = min(offset, uint64(len(p.bytes)))
	s.offset, s.size = uint32(offset), uint32(min(size, uint64(len(p.bytes))-offset))
	switch {
	case s.name == ".debug_str_offsets":
		s.role = stringOffsets
	case strings.HasPrefix(s.name, ".debug_") && !strings.HasSuffix(s.name, "_str"):
		s.role = debugInfo
	case s.name == ".eh_frame":
		s.role = frames
	case s.name == ".eh_frame_hdr":
		s.role = frameIndex
	}
	p.sections = append(p.sections, s)
}

func (p *program) load(address, size uint64) {
	p.low, p.high = min(p.low, uint32(address)), max(p.high, uint32(min(address+size, unloaded-1)))
}

func (p *program) readELF() {
	const headerSize = 64
	p.fixed = p.number(16, 2) == uint64(elf.ET_EXEC)
	table := p.number(0x28, 8)
	addressOf := func(header uint64) uint32 {
		if elf.SectionFlag(p.number(header+8, 8))&elf.SHF_ALLOC == 0 {
			return unloaded + uint32(p.number(header+24, 8))
		}
		return uint32(p.number(header+16, 8))
	}
	names := p.number(table+headerSize*p.number(0x3e, 2)+24, 8)
	for i := uint64(1); i < min(p.number(0x3c, 2), maxSections); i++ {
		header := table + headerSize*i
		kind, flags, size := elf.SectionType(p.number(header+4, 4)), elf.SectionFlag(p.number(header+8, 8)), p.number(header+32, 8)
		s := section{name: p.text(names+p.number(header, 4), 32), address: addressOf(header)}
		if kind == elf.SHT_NOBITS && flags&elf.SHF_TLS != 0 {
			continue // it shares its addresses with the next section
		}
		if flags&elf.SHF_ALLOC != 0 {
			p.load(uint64(s.address), size)
		}
		switch {
		case kind == elf.SHT_NOBITS:
			size = 0
		case kind == elf.SHT_RELA: //nolint:misspell // relocations with addends
			s.role = elfRelocations
		case kind == elf.SHT_SYMTAB || kind == elf.SHT_DYNSYM:
			s.role, s.linked = elfSymbols, addressOf(table+headerSize*p.number(header+40, 4))
		case flags&elf.SHF_EXECINSTR != 0:
			s.role = code
		case flags&elf.SHF_WRITE != 0 || s.name == ".rodata":
			s.role = data
		}
		p.add(s, p.number(header+24, 8), size)
	}
}

func (p *program) readPE(header uint64) {
	const headerSize = 40
	p.isPE, p.base = true, p.number(header+48, 8)
	symbols, symbolsSize := p.number(header+12, 4), peSymbolSize*p.number(header+16, 4)
	names := symbols + symbolsSize
	table := header + 24 + p.number(header+20, 2)
	for i := range min(p.number(header+6, 2), maxSections-2) {
		at := table + headerSize*i
		s := section{name: p.text(at, 8), address: uint32(p.number(at+12, 4)), role: data}
		if digits, long := strings.CutPrefix(s.name, "/"); long {
			offset, _ := strconv.ParseUint(digits, 10, 32)
			s.name = p.text(names+offset, 32)
		}
		flags := p.number(at+36, 4)
		if flags&pe.IMAGE_SCN_MEM_DISCARDABLE == 0 {
			p.load(uint64(s.address), p.number(at+8, 4))
		}
		switch {
		case flags&pe.IMAGE_SCN_MEM_EXECUTE != 0:
			s.role = code
		case s.name == ".pdata":
			s.role = peFunctions
		case s.name == ".reloc":
			s.role = peRelocations
		case s.name == ".rsrc" || flags&pe.IMAGE_SCN_MEM_DISCARDABLE != 0:
			s.role = opaque
		}
		p.numbered = append(p.numbered, s.address)
		p.add(s, p.number(at+20, 4), p.number(at+16, 4))
	}
	if symbols != 0 {
		p.add(section{name: "symbols", role: peSymbols, address: unloaded + uint32(symbols), linked: unloaded + uint32(names)}, symbols, symbolsSize)
		p.add(section{name: "names", address: unloaded + uint32(names)}, names, p.number(names, 4))
	}
}
