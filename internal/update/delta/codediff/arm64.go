package codediff

// A form says which bits of an arm64 instruction refer to its target.
type form uint8

const (
	plainField  form = iota // not part of an instruction
	farBranch               // B and BL
	nearBranch              // conditional branches, and loads of literals
	bitBranch               // TBZ and TBNZ
	nearAddress             // ADR
	pageAddress             // ADRP
	// inPage is the ADD, load or store that completes an ADRP. The logarithm of its scale is added.
	inPage
)

const pageSize = 1 << 12

func (f form) mask() uint32 {
	return [...]uint32{0, 1<<26 - 1, (1<<19 - 1) << 5, (1<<14 - 1) << 5, 0x60ffffe0, 0x60ffffe0, (pageSize - 1) << 10}[min(f, inPage)]
}

func signExtend(value uint32, width int) uint32 {
	return uint32(int32(value<<(32-width)) >> (32 - width))
}

// target reads an instruction at an address. Of what it does not tell, it takes the nearest to a guess.
func (f form) target(word, address, guess uint32) uint32 {
	field := word & f.mask()
	split := signExtend(field>>3&0x1ffffc|field>>29, 21)
	switch f { //nolint:exhaustive // the rest are inPage
	case farBranch:
		return address + 4*signExtend(field, 26)
	case nearBranch:
		return address + 4*signExtend(field>>5, 19)
	case bitBranch:
		return address + 4*signExtend(field>>5, 14)
	case nearAddress:
		return address + split
	case pageAddress:
		return (address/pageSize+split)*pageSize + guess%pageSize
	}
	return guess + signExtend(field>>10<<(f-inPage)-guess, 12)
}

// aim returns the instruction with another target.
func (f form) aim(word, address, target uint32) uint32 {
	field := target - address
	switch f { //nolint:exhaustive // the rest are inPage
	case farBranch:
		field >>= 2
	case nearBranch, bitBranch:
		field <<= 3
	case pageAddress:
		field = target/pageSize - address/pageSize
		fallthrough
	case nearAddress:
		field = field<<29&0x60000000 | field<<3&0xffffe0
	default:
		field = target % pageSize >> (f - inPage) << 10
	}
	return word&^f.mask() | field&f.mask()
}

func formOf(word uint32) (form, kind) {
	switch {
	case word&0xfc000000 == 0x94000000:
		return farBranch, call
	case word&0xfc000000 == 0x14000000:
		return farBranch, jump
	case word&0xff000010 == 0x54000000, word&0x7e000000 == 0x34000000, word&0x3b000000 == 0x18000000:
		return nearBranch, jump
	case word&0x7e000000 == 0x36000000:
		return bitBranch, jump
	case word&0x9f000000 == 0x10000000:
		return nearAddress, ripRelative
	case word&0x9f000000 == 0x90000000:
		return pageAddress, selfRelative
	case word&0xffc00000 == 0x91000000:
		return inPage, ripRelative
	case word&0x3f800000 == 0x3d800000: // of a vector of 16 bytes
		return inPage + 4, ripRelative
	case word&0x3b000000 == 0x39000000:
		return inPage + form(word>>30), ripRelative
	}
	return plainField, call
}

// scanARM is scanCode for arm64. An ADRP puts a page into a register, and gets the target of the first instruction that uses it.
func (p *program) scanARM(s *section) {
	const longestUse = 1 << 10 // bytes of code after the ADRP
	s.refs = make([]ref, 0, s.size/12)
	var pages [32]struct {
		index      int
		held, used bool
	}
	for at := s.offset; at+4 <= s.end(); at += 4 {
		word := p.word(at)
		f, k := formOf(word)
		from, to := &pages[word>>5%32], &pages[word%32]
		switch {
		case f >= inPage && from.held && at-s.refs[from.index].at < longestUse:
			page := &s.refs[from.index]
			target := page.target&^(pageSize-1) + word&f.mask()>>10<<(f-inPage)
			if target/pageSize == page.target/pageSize {
				if !from.used {
					page.target, from.used = target, true
				}
				s.refs = append(s.refs, ref{at, target, k, f})
			}
		case f != plainField && f < inPage:
			if target := f.target(word, s.addressOf(at), 0); p.isLoaded(target) {
				s.refs = append(s.refs, ref{at, target, k, f})
				if f == pageAddress {
					to.index, to.held, to.used = len(s.refs)-1, true, false
					continue
				}
			}
		}
		// Arithmetic and loads of whole registers overwrite the one that they name first.
		if word&0x1c000000 == 0x10000000 || word&0x0e000000 == 0x0a000000 || word&0x3fc00000 == 0x39400000 {
			to.held = false
		}
	}
}

// predictInstruction returns the old instruction at its new place, with a target that has moved by shift.
func (t *transcript) predictInstruction(r ref, p *place, shift uint32) uint32 {
	return r.form.aim(t.old.word(r.at), p.section.addressOf(r.at-p.from+p.start), r.target+shift)
}

// codeInstruction is codeRef for arm64, where the rest of the instruction may have changed too, and several shifts give one field.
func (t *transcript) codeInstruction(p *place, r ref, position, found uint32) (wrong bool) {
	field := t.new[position:]
	first, doubt := t.shift(r, p)
	actual, situation := get(field, r), uint32(r.form)<<8|uint32(r.kind)<<4|doubt<<1|found
	mapped, _ := t.targets.of(r.target)
	last := t.targets.last[r.kind]
	shifts := [candidates]uint32{first, mapped, p.shift, last.shift, t.targets.region(r.target).shift, mapped + last.shift - last.mapped}
	var words [candidates]uint32
	for i, shift := range shifts {
		words[i] = t.predictInstruction(r, p, shift)
	}
	choice := t.codeChoice(p, r, position, words, actual, situation, doubt)
	t.missed = t.missed<<2 | uint32(choice+2)/3 + oneIf(choice == candidates)
	shift := r.form.target(actual, p.section.addressOf(position), r.target+first) - r.target
	switch {
	case choice < candidates:
		shift = shifts[choice]
	case t.flags.flag(actual == t.predictInstruction(r, p, shift), setRole, 1<<16|situation, hash(1<<16, t.changed&0xff), hash(1<<17, t.missed&0xff)):
		shift = t.codeShift(r, shift, first, situation)
	default:
		for i := range uint32(4) {
			t.codeByte(p, r.at+i, position+i, 1<<6|i)
		}
		return true
	}
	put(field, r, t.predictInstruction(r, p, shift))
	switch {
	case choice == 0:
		t.targets.confirm(r)
	case r.form != nearBranch && r.form != bitBranch && r.form != pageAddress:
		t.targets.learn(r, shift)
	}
	return choice > 0
}
