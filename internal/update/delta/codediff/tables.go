package codediff

import (
	"encoding/binary"
	"slices"
)

const (
	elfEntrySize = 24 // of a symbol and of a relocation
	peSymbolSize = 18
)

func (p *program) scanELFRelocations(s *section) {
	for at := s.offset; at+elfEntrySize <= s.end(); at += elfEntrySize {
		s.refer(at, p.word(at), pointer)
		if target, found := p.pointerAt(s, at+16); found {
			s.refer(at+16, target, pointer)
		}
	}
}

func (p *program) scanELFSymbols(s *section) {
	const threadLocal = 6
	for at := s.offset; at+elfEntrySize <= s.end(); at += elfEntrySize {
		if name := p.word(at); name != 0 {
			s.refer(at, s.linked+name, inSection)
		}
		if target, found := p.pointerAt(s, at+8); found && p.bytes[at+4]&15 != threadLocal {
			if s.refer(at+8, target, pointer); p.word(at+16) != 0 {
				s.refer(at+16, target+p.word(at+16)-1, length)
			}
		}
	}
}

// scanFrames reads .eh_frame as every compiler writes it, with addresses of four bytes that count from themselves.
func (p *program) scanFrames(s *section) {
	const shortest = 17
	for at := s.offset; at+shortest+4 <= s.end(); {
		size := p.word(at)
		if size > s.end()-at-4 {
			return
		}
		if common := p.word(at + 4); size+4 >= shortest && common != 0 {
			start := s.addressOf(at+8) + p.word(at+8)
			s.refer(at+4, s.addressOf(at+4)-common, backward)
			s.refer(at+8, start, selfRelative)
			s.refer(at+12, start+p.word(at+12)-1, length)
			if size >= shortest && p.bytes[at+16] == 4 && p.word(at+17) != 0 {
				s.refer(at+17, s.addressOf(at+17)+p.word(at+17), selfRelative)
			}
		}
		at += 4 + size
	}
}

func (p *program) scanFrameIndex(s *section) {
	const headerSize = 12
	for at := s.offset + headerSize; at+4 <= s.end(); at += 4 {
		s.refer(at, s.address+p.word(at), inSection)
	}
}

// scanDebugInfo finds the addresses of DWARF, which lie at any offset.
func (p *program) scanDebugInfo(s *section) {
	for at := s.offset; at+8 <= s.end(); at++ {
		// A pointer that is read a byte too early may be in range too.
		if target, found := p.pointerAt(s, at); found {
			if _, later := p.pointerAt(s, at+1); !later || (at-s.offset)%8 == 0 {
				s.refer(at, target, likelyPointer)
				at += 7
			}
		}
	}
}

func (p *program) scanStringOffsets(s *section) {
	if i := slices.IndexFunc(p.sections, func(s section) bool { return s.name == ".debug_str" }); i >= 0 {
		for at := s.offset; at+4 <= s.end(); at += 4 {
			s.refer(at, p.sections[i].address+p.word(at), inSection)
		}
	}
}

// scanFunctions reads .pdata, and notes where the unwind information of each function starts.
func (p *program) scanFunctions(s *section, unwindInfo map[uint32]bool) {
	for at := s.offset; at+12 <= s.end() && p.word(at) != 0; at += 12 {
		s.refer(at, p.word(at), pointer)
		s.refer(at+4, p.word(at+4)-1, pointer)
		s.refer(at+8, p.word(at+8), pointer)
		unwindInfo[p.word(at+8)] = true
	}
}

func (p *program) scanPESymbols(s *section) {
	for at := s.offset; at+peSymbolSize <= s.end(); at += peSymbolSize * (1 + uint32(p.bytes[at+17])) {
		if p.word(at) == 0 {
			s.refer(at+4, s.linked+p.word(at+4), inSection)
		}
		if number := p.number(uint64(at)+12, 2) - 1; number < uint64(len(p.numbered)) {
			s.refer(at+8, p.numbered[number]+p.word(at+8), inSection)
		}
	}
}

// moveRelocations rewrites a PE file's relocations as the linker would after the moves, as far as there is room.
// They are grouped by page, so a few added bytes change all that follow.
func (p *program) moveRelocations(s *section, m *moves) {
	const pointer64, page = 10 << 12, 1 << 12
	table := p.bytes[s.offset:s.end()]
	var sites []uint32
	for rest := table; len(rest) >= 8; {
		start, size := binary.LittleEndian.Uint32(rest), binary.LittleEndian.Uint32(rest[4:])
		if size < 8 || size > uint32(len(rest)) {
			break
		}
		for at := uint32(8); at+2 <= size; at += 2 {
			if entry := uint32(binary.LittleEndian.Uint16(rest[at:])); entry&^(page-1) == pointer64 {
				shift, _ := m.of(start + entry%page)
				sites = append(sites, start+entry%page+shift)
			}
		}
		rest = rest[size:]
	}
	slices.Sort(sites)
	var out []byte
	for sites = slices.Compact(sites); len(sites) > 0; {
		start, block := sites[0]&^(page-1), len(out)
		out = binary.LittleEndian.AppendUint64(out, uint64(start))
		for ; len(sites) > 0 && sites[0]-start < page; sites = sites[1:] {
			out = binary.LittleEndian.AppendUint16(out, uint16(pointer64+sites[0]-start))
		}
		out = append(out, make([]byte, len(out)%4)...)
		binary.LittleEndian.PutUint32(out[block+4:], uint32(len(out)-block))
	}
	clear(table[copy(table, out):])
}
