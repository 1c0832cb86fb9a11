package codediff

// lookahead is the most bytes that decode reads, and is more than any length that it returns.
const lookahead = 24

// An instruction is as much of one x86-64 instruction as it takes to find its addresses.
type instruction struct {
	length  uint8
	opcode  uint8 // the last byte of it
	operand uint8 // the offset of a field that may be an address, or 0
	kind    kind  // of that field
}

// What follows an opcode, by its high and low hex digit:
//
//	.  nothing    m  ModRM          b  8 bits     z  16 or 32 bits   w  16 bits    q  64 bits   e  24 bits
//	B  m and b    Z  m and z        t  m, and for TEST an operand    v  z or q     s  a short jump
//	c  a call     j  a long jump    p  it is a prefix                x  another opcode          V  a VEX or EVEX prefix
const (
	firstBytes = "mmmmbz..mmmmbz.x" + "mmmmbz..mmmmbz.." + "mmmmbzp.mmmmbzp." + "mmmmbzp.mmmmbzp." +
		"pppppppppppppppp" + "................" + "..VmppppzZbB...." + "ssssssssssssssss" +
		"BZ.Bmmmmmmmmmmmm" + "................" + "qqqq....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.VVBZe.w..b.." + "mmmm....mmmmmmmm" + "ssssbbbbcj.s...." + "p.pp..tt......mm"
	secondBytes = "mmmm.........m.B" + "mmmmmmmmmmmmmmmm" + "mmmm....mmmmmmmm" + "........x.x....." +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmmmmmmm" +
		"jjjjjjjjjjjjjjjj" + "mmmmmmmmmmmmmmmm" + "...mBm.....mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

// decode measures the instruction that starts b. Bytes that are none get some length too.
func decode(b *[lookahead]byte) instruction {
	const maxPrefixes = 7
	at, wide, full := uint8(0), false, uint8(4)
	for ; firstBytes[b[at]] == 'p' && at < maxPrefixes; at++ {
		if wide = b[at]&0xf8 == 0x48; b[at] == 0x66 {
			full = 2
		}
	}
	if wide {
		full = 4
	}
	form, at := opcodeForm(b, at)
	in := instruction{opcode: b[at], length: at + 1}
	switch form {
	case 'm':
		in.addModRM(b)
	case 'B':
		in.addModRM(b)
		in.length++
	case 'Z':
		in.addModRM(b)
		in.addNumber(full)
	case 't':
		if in.addModRM(b); b[at+1]&0x30 == 0 {
			in.length += max(1, in.opcode&1*full)
		}
	case 'v', 'z':
		if form == 'v' && wide {
			full = 8
		}
		in.addNumber(full)
	case 'b':
		in.length++
	case 'w':
		in.length += 2
	case 'e':
		in.length += 3
	case 'q':
		in.length += 8
	case 's':
		in.addOperand(shortJump, 1)
	case 'c':
		in.addOperand(call, 4)
	case 'j':
		in.addOperand(jump, 4)
	}
	return in
}

// opcodeForm passes over escapes, and returns the offset of the opcode's last byte.
func opcodeForm(b *[lookahead]byte, at uint8) (form byte, last uint8) {
	table := uint8(1)
	switch b[at] {
	case 0x0f:
		if at++; secondBytes[b[at]] != 'x' {
			return secondBytes[b[at]], at
		}
		table, at = 2+b[at]>>1&1, at+1
	case 0xc5:
		at += 2
	case 0xc4:
		table, at = b[at+1]&0x1f, at+3
	case 0x62:
		table, at = b[at+1]&7, at+4
	default:
		return firstBytes[b[at]], at
	}
	switch {
	case table == 3 || table == 1 && secondBytes[b[at]] == 'B':
		return 'B', at
	case table == 1 && b[at] == 0x77:
		return '.', at
	}
	return 'm', at
}

func (in *instruction) addOperand(k kind, size uint8) {
	in.operand, in.kind = in.length, k
	in.length += size
}

func (in *instruction) addNumber(size uint8) {
	if size >= 4 && in.operand == 0 {
		in.operand, in.kind = in.length, immediate
	}
	in.length += size
}

func (in *instruction) addModRM(b *[lookahead]byte) {
	mode, base := b[in.length]>>6, b[in.length]&7
	in.length++
	indexed := mode != 3 && base == 4
	if indexed {
		base = b[in.length] & 7
		in.length++
	}
	switch {
	case mode == 0 && base == 5 && !indexed:
		in.addOperand(ripRelative, 4)
	case mode == 0 && base == 5, mode == 2:
		in.addOperand(displacement, 4)
	case mode == 1:
		in.length++
	}
}

// decodeStart is decode for bytes that may end before the instruction does.
func decodeStart(b []byte) instruction {
	if len(b) >= lookahead {
		return decode((*[lookahead]byte)(b))
	}
	var padded [lookahead]byte
	copy(padded[:], b)
	return decode(&padded)
}
