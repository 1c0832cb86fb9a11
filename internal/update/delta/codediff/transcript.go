package codediff

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/bits"
	"sort"
)

// The sets of weights for flags. A number takes two, and a signed one three.
const (
	setLayout = 3 * iota
	setRole
	setGap
	setWay
	setMove
	setLength
	setRun
	setClean
	setChanged
	setNear
	setError
	setChoice // and one for each candidate
	flagSets  = setChoice + candidates
)

// blockSize is how many bytes of a span one flag can call right.
const blockSize = 32

// A transcript goes through the new file from start to end, and codes what cannot be told from the old one.
// When it encodes, it writes to the new file what is there already.
type transcript struct {
	coder   *coder
	flags   *mixer
	text    *speller
	old     *program
	new     []byte
	plan    *plan
	targets *targets

	dirty   uint32 // a bit for each of the last blocks that was not as predicted
	changed uint32 // the same for bytes
	missed  uint32 // two bits for each of the last references
	// The last byte that was not as predicted: where it was, how far from the one before, and by how much it was off.
	lastChange, lastStride uint32
	lastError              byte
}

func newTranscript(c *coder, old *program, updated []byte, p *plan) *transcript {
	size := max(16, min(bits.Len(uint(len(updated))), 23))
	return &transcript{
		coder: c, flags: newMixer(c, size-1, flagSets, 255, 10), text: newSpeller(c, size+1, old.isARM),
		old: old, new: updated, plan: p,
	}
}

// codeBytes follows codePlan.
func (t *transcript) codeBytes(ctx context.Context, m *moves) error {
	t.targets = newTargets(m, t.plan.rebase)
	var last span
	for _, s := range append(t.plan.spans, span{start: uint32(len(t.new))}) {
		if err := t.codeFresh(ctx, last.end(), s.start, last.from+last.length); err != nil {
			return err
		}
		t.codeSpan(s)
		last = s
	}
	return t.check(ctx)
}

func (t *transcript) check(ctx context.Context) error {
	if t.coder.exhausted() {
		return ErrCorrupt
	}
	return ctx.Err()
}

// A place is a span with what its references need.
type place struct {
	span
	section *section // of the new file
	shift   uint32   // of its own addresses
	refs    []ref    // that are still ahead
}

func (t *transcript) codeSpan(s span) {
	from, to := t.old.sections.find(s.from), t.plan.sections.find(s.start)
	refs := from.refs[sort.Search(len(from.refs), func(i int) bool { return from.refs[i].at >= s.from }):]
	refs = refs[:sort.Search(len(refs), func(i int) bool { return refs[i].at+refs[i].size() > s.from+s.length })]
	p := place{s, to, to.addressOf(s.start) - from.addressOf(s.from), refs}
	var buffer [blockSize + 3]byte
	for at, end := s.from, s.from+s.length; at < end; {
		guess := buffer[:copy(buffer[:], t.old.bytes[at:end])]
		size, count, doubt := min(blockSize, end-at), 0, uint32(0)
		for ; count < len(p.refs) && p.refs[count].at < at+size; count++ {
			r := p.refs[count]
			value, unsure := t.predict(r, &p)
			put(guess[r.at-at:], r, value)
			size, doubt = max(size, r.at+r.size()-at), max(doubt, unsure)
		}
		start := at - s.from + s.start
		actual, edge := t.new[start:start+size], oneIf(at == s.from)|oneIf(at+size == end)<<1
		rest := uint32(bits.Len32(s.length))<<2 | edge
		clean := t.flags.flag(bytes.Equal(actual, guess[:size]), setClean+min(t.dirty&3, 2),
			t.dirty&0xfff, hash(doubt, t.dirty&3), hash(rest, doubt), hash(from.offset, uint32(bits.OnesCount32(t.dirty))<<8|doubt),
			hash(rest, uint32(bits.Len32(start-t.lastChange))))
		if t.dirty = t.dirty<<1 | oneIf(!clean); clean {
			copy(actual, guess)
			for _, r := range p.refs[:count] {
				t.targets.confirm(r)
			}
			p.refs, t.changed = p.refs[count:], 0
		} else {
			t.codeBlock(&p, at, at+size)
		}
		at += size
	}
}

func get(field []byte, r ref) uint32 {
	if r.kind == shortJump {
		return uint32(field[0])
	}
	return binary.LittleEndian.Uint32(field)
}

func put(field []byte, r ref, value uint32) {
	if r.kind == shortJump {
		field[0] = byte(value)
	} else {
		binary.LittleEndian.PutUint32(field, value)
	}
}

// codeBlock codes what stands for the old bytes from at to end, some of which are not as predicted.
func (t *transcript) codeBlock(p *place, at, end uint32) {
	found := uint32(0)
	for at < end {
		position := at - p.from + p.start
		var wrong bool
		if len(p.refs) > 0 && p.refs[0].at == at {
			wrong = t.codeRef(p, p.refs[0], position, found)
			at, p.refs = at+p.refs[0].size(), p.refs[1:]
		} else {
			wrong = t.codeByte(p, at, position, found<<5|min((end-at)/2, 31))
			at++
		}
		t.changed = t.changed<<(at-p.from+p.start-position) | oneIf(wrong)
		found |= oneIf(wrong)
	}
}

func (t *transcript) codeByte(p *place, at, position, progress uint32) (wrong bool) {
	guess := uint32(t.old.bytes[at])
	before, was, next := lastBytes(t.new, position), lastBytes(t.old.bytes, at), uint32(t.old.number(uint64(at)+1, 2))
	stride, state := position-t.lastChange, t.text.locate(t.new, position, p.section)
	wrong = t.flags.flag(t.new[position] != byte(guess), setChanged+min(t.changed&3, 2),
		hash(progress, t.changed&7), t.changed&0x808f8f, hash(guess, was&0xff), hash(guess, was&0xffffff), hash(guess<<16|next, was&0xff),
		hash(p.section.offset, min(stride, 64)<<1|oneIf(stride == t.lastStride)), hash(state, guess<<1|t.changed&1),
		hash(t.changed&3, before&0xff<<16|was&0xff<<8|guess), hash(guess<<8|uint32(t.lastError), uint32(bits.Len32(stride))),
		hash(state, uint32(bits.OnesCount32(t.changed))))
	if !wrong {
		t.new[position] = byte(guess)
		return false
	}
	t.new[position] = t.text.replacement(t.new[position], byte(guess), t.lastError, before, was, state, min(stride, 32))
	t.lastChange, t.lastStride, t.lastError = position, stride, t.new[position]-byte(guess)
	return true
}

// lastBytes returns the four bytes before a position, the nearest lowest.
func lastBytes(file []byte, position uint32) uint32 {
	if position < 4 {
		return 0
	}
	return binary.BigEndian.Uint32(file[position-4:])
}
