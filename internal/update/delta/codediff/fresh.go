package codediff

import (
	"context"
	"encoding/binary"
)

// The sets of weights for bytes. Each takes two.
const (
	setData = 2 * iota
	setOpcode
	setOperand
	setReplaced
	setReplacedCode
	setAddress // and one for each further byte
	byteSets   = setAddress + 2*4
)

const (
	longRun = 32 // equal bytes, after which the rest of the run is counted
	// Before fresh bytes are coded, both sides study old ones near them: so many for each, up to a limit for each place and one for all.
	studyEach, studyAtOnce, studyMost = 16, 16 << 10, 192 << 10
)

// A speller codes bytes that no span predicts, from those before them and their place in an instruction.
type speller struct {
	*mixer
	isARM       bool   // whose instructions are words, like data
	start       uint32 // of the instruction that was last located
	in          instruction
	earlier     uint32 // the opcodes of those before it
	lastAddress [length + 1]uint32
	studied     uint32
	studiedTo   uint32
}

func newSpeller(c *coder, size int, isARM bool) *speller {
	return &speller{isARM: isARM, mixer: newMixer(c, size, byteSets, 60, 5)}
}

// locate sums up the start of the instruction that a position is in. It reads only the bytes before that.
func (s *speller) locate(file []byte, position uint32, in *section) (state uint32) {
	if in.role != code || s.isARM {
		s.start, s.in = position, instruction{}
		return position % 4
	}
	// From any byte, decoding falls into step within a few instructions.
	const runUp = 48
	if position-s.start > runUp {
		s.start = position - min(position, runUp)
	}
	for {
		if s.in = decodeStart(file[s.start:position]); s.start+uint32(s.in.length) > position {
			return 1<<31 | uint32(s.in.opcode)<<16 | uint32(s.in.length)<<8 | (position - s.start)
		}
		s.start, s.earlier = s.start+uint32(s.in.length), s.earlier<<8|uint32(s.in.opcode)
	}
}

// replacement codes a byte that stands where guess was expected.
func (s *speller) replacement(value, guess, lastError byte, before, was, state, stride uint32) byte {
	g, again := uint32(guess), uint32(guess+lastError)
	const apart = 1 << 30 // from the contexts of fresh bytes
	return s.byte(value, setReplaced+2*(state>>31), hash(state, apart), before&0xff, before&0xffff, apart+g, hash(apart+g, before&0xff),
		hash(apart+g, was&0xffff), hash(apart+g, state), hash(apart+again, stride), apart+again, hash(apart+g, before<<8))
}

// address codes a target from its high byte down, so those that are popular or near the last are cheap.
func (s *speller) address(value uint32, k kind, near uint32) uint32 {
	known, last := uint32(1), s.lastAddress[k]
	for i := range uint32(4) {
		low := 24 - 8*i
		own := hash(known, i)
		towards := func(other uint32) uint32 {
			return hash(i, other>>low&0xff<<1|oneIf(uint64(other)>>(low+8) == uint64(known&^(1<<(8*i)))))
		}
		known = known<<8 | uint32(s.byte(byte(value>>low), setAddress+2*i, own, hash(own, uint32(k)), hash(own, last),
			hash(towards(near), uint32(k)), hash(towards(last), uint32(k)), hash(own, s.earlier&0xffff), hash(i, uint32(k)+1<<20)))
	}
	s.lastAddress[k] = known
	return known
}

// codeFresh codes the new bytes from start to end. from is where the old file would have gone on.
func (t *transcript) codeFresh(ctx context.Context, start, end, from uint32) error {
	t.study(from, end-start)
	for start < end {
		in := t.plan.sections.find(start)
		stop := min(end, in.end(), start+1<<16)
		t.spell(t.new, in, start, stop)
		if err := t.check(ctx); err != nil {
			return err
		}
		start = stop
	}
	return nil
}

// study trains the speller on the old bytes around a place.
func (t *transcript) study(around, fresh uint32) {
	s := t.text
	size := min(fresh*studyEach, studyMost-s.studied, studyAtOnce)
	in := t.old.sections.find(around)
	start := max(in.offset, around-min(around, size/2))
	if s.studiedTo-start < size {
		start = s.studiedTo
	}
	end := min(start+size, in.end(), uint32(len(t.old.bytes)))
	if start >= end {
		return
	}
	was := t.coder.mode
	t.coder.mode, s.start = training, start
	t.spell(t.old.bytes, in, start, end)
	t.coder.mode, s.start, s.studied, s.studiedTo = was, 0, s.studied+end-start, end
}

func (t *transcript) spell(file []byte, in *section, at, end uint32) {
	s := t.text
	for run := 0; at < end; {
		state, before := s.locate(file, at, in), lastBytes(file, at)
		switch {
		case s.in.operand != 0 && at-s.start == uint32(s.in.operand) && s.in.kind <= ripRelative && at+4 <= end:
			t.spellOperand(file[at:], in.addressOf(s.start+uint32(s.in.length)))
			at, run = at+4, 0
			continue
		case run == longRun:
			at, run = at+t.spellRun(file[at:end], file[at-1]), 0
			continue
		}
		far, set, within, column := lastBytes(file, at-min(at, 4)), uint32(setData), before&0xffff00, lastBytes(file, at-min(at, 20))>>24
		if in.role == code && !s.isARM {
			known := at - s.start
			within, set, column = hash(known, before&(1<<(8*min(known, 4))-1)), setOpcode+2*oneIf(known > 1), s.earlier&0xffffff
		}
		file[at] = s.byte(file[at], set, state, before&0xff, before&0xffff, before&0xffffff, before, hash(before, far&0xffff),
			within, hash(within, s.earlier&0xff), hash(state, column), hash(state, before>>24|far&0xff000000))
		if run++; file[at] != byte(before) {
			run = 0
		}
		at++
	}
}

// spellOperand codes the target of an instruction that ends at an address.
func (t *transcript) spellOperand(field []byte, next uint32) {
	s, distance := t.text, binary.LittleEndian.Uint32(field)
	switch {
	case t.coder.mode == training:
		if s.in.kind != jump {
			shift, _ := t.targets.shift(ref{target: next + distance, kind: s.in.kind})
			s.address(next+distance+shift, s.in.kind, next+shift)
		}
		return
	case s.in.kind == jump && t.flags.flag(magnitude(distance) < nearError, setNear+1, uint32(s.in.opcode)):
		distance = t.flags.signed(distance, setError, 1<<8)
	default:
		distance = s.address(next+distance, s.in.kind, next) - next
	}
	binary.LittleEndian.PutUint32(field, distance)
}

func (t *transcript) spellRun(rest []byte, value byte) uint32 {
	count := uint32(0)
	for t.coder.mode != decoding && count < uint32(len(rest)) && rest[count] == value {
		count++
	}
	if t.coder.mode != training {
		count = min(t.flags.number(count, setRun, 0), uint32(len(rest)))
	}
	for i := range rest[:count] {
		rest[i] = value
	}
	return count
}
