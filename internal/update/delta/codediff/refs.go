package codediff

import (
	"slices"
)

// A kind says how a field is related to its target.
type kind uint8

const (
	// These hold the distance from themselves.
	call kind = iota
	jump
	ripRelative
	selfRelative
	shortJump // in one byte
	backward  // negated

	// These hold the address. All but the first may be numbers that only look like one.
	pointer
	likelyPointer
	immediate
	displacement

	// These hold the distance from another place.
	tableEntry // from the start of a jump table
	inSection  // from the start of a section
	length     // from the start of a function to its end; the target is its last byte
)

// A ref is a field whose value changes when its target moves. Only the low 32 bits of a pointer count.
type ref struct {
	at, target uint32 // a file offset and an address
	kind       kind
	form       form
}

func (r ref) size() uint32 {
	if r.kind == shortJump {
		return 1
	}
	return 4
}

func (s *section) refer(at, target uint32, k kind) {
	s.refs = append(s.refs, ref{at: at, target: target, kind: k})
}

func (p *program) isLoaded(address uint32) bool { return p.low <= address && address <= p.high }

// findRefs fills in the references of every section. A wrong one costs bytes in the delta, and no more.
func (p *program) findRefs() {
	var tables []uint32
	unwindInfo := map[uint32]bool{}
	for i := range p.sections {
		switch s := &p.sections[i]; s.role { //nolint:exhaustive // the others depend on these two
		case code:
			if p.isARM {
				p.scanARM(s)
			} else {
				tables = p.scanCode(s, tables)
			}
		case peFunctions:
			p.scanFunctions(s, unwindInfo)
		}
	}
	slices.Sort(tables)
	for i := range p.sections {
		switch s := &p.sections[i]; s.role {
		case data:
			p.scanData(s, tables, unwindInfo)
		case debugInfo:
			p.scanDebugInfo(s)
		case stringOffsets:
			p.scanStringOffsets(s)
		case elfRelocations:
			p.scanELFRelocations(s)
		case elfSymbols:
			p.scanELFSymbols(s)
		case frames:
			p.scanFrames(s)
		case frameIndex:
			p.scanFrameIndex(s)
		case peSymbols:
			p.scanPESymbols(s)
		case opaque, code, peFunctions, peRelocations:
		}
	}
}

// scanCode adds to tables the addresses that the code takes, since a jump table may start at any of them.
func (p *program) scanCode(s *section, tables []uint32) []uint32 {
	const loadAddress, smallNumber = 0x8d, 1 << 16
	s.refs = make([]ref, 0, s.size/12)
	for at := s.offset; at < s.end(); {
		if p.isPE && p.startsCaseTable(s, at) {
			for ; p.isCase(s, at); at += 4 {
				s.refer(at, p.word(at), pointer)
			}
			continue
		}
		in := decodeStart(p.bytes[at:s.end()])
		field := at + uint32(in.operand)
		if at += uint32(in.length); in.operand == 0 || at > s.end() {
			continue
		}
		if in.kind == shortJump {
			s.refer(field, s.addressOf(at)+uint32(int8(p.bytes[field])), shortJump)
			continue
		}
		target := p.word(field)
		if in.kind <= selfRelative {
			target += s.addressOf(at)
		} else if target < smallNumber || !p.fixed && (!p.isPE || in.kind == immediate) {
			continue
		}
		if p.isLoaded(target) {
			if s.refer(field, target, in.kind); in.kind == ripRelative && in.opcode == loadAddress && target%4 == 0 {
				tables = append(tables, target)
			}
		}
	}
	return tables
}

// Microsoft's compiler puts the table of a switch after its function.
func (p *program) startsCaseTable(s *section, at uint32) bool {
	return at%4 == 0 && p.isCase(s, at) && p.isCase(s, at+4)
}

func (p *program) isCase(s *section, at uint32) bool {
	const longestFunction = 1 << 16
	return at+4 <= s.end() && p.word(at) >= s.address && s.addressOf(at)-p.word(at) < longestFunction
}

// scanData takes for an address what looks like one.
func (p *program) scanData(s *section, tables []uint32, unwindInfo map[uint32]bool) {
	table := uint32(0)
	for at := s.offset + -s.address%4; at+4 <= s.end(); at += 4 {
		address, value := s.addressOf(at), p.word(at)
		for ; len(tables) > 0 && tables[0] <= address; tables = tables[1:] {
			if tables[0] == address {
				table = address
			}
		}
		if table != 0 && p.isCode(table+value) {
			s.refer(at, table+value, tableEntry)
			continue
		}
		table = 0
		if target, found := p.pointerAt(s, at); found && address%8 == 0 && (p.isPE || p.fixed || s.name != ".rodata") {
			s.refer(at, target, likelyPointer)
			at += 4
		} else if p.isPE && unwindInfo[address] {
			at += (value>>16&0xff + 1) / 2 * 4 // its codes look like addresses
		} else if p.isPE && p.isLoaded(value) && !looksLikeText(p.bytes[at:]) {
			s.refer(at, value, displacement)
		}
	}
}

func (p *program) isCode(address uint32) bool {
	for i := range p.sections {
		if s := &p.sections[i]; s.role == code && address-s.address < s.size {
			return true
		}
	}
	return false
}

func (p *program) pointerAt(s *section, at uint32) (target uint32, found bool) {
	const smallNumber = 1 << 12
	if at+8 > s.end() {
		return 0, false
	}
	address := (uint64(p.word(at)) | uint64(p.word(at+4))<<32) - p.base
	return uint32(address), address < unloaded && address >= smallNumber && p.isLoaded(uint32(address))
}

// looksLikeText knows the end of an ASCII string, and two letters of UTF-16.
func looksLikeText(b []byte) bool {
	printable := func(c byte) bool { return ' ' <= c && c <= '~' }
	return b[3] == 0 && printable(b[0]) && printable(b[2]) && (b[1] == 0 || printable(b[1]) && b[0]%16 != 0)
}
