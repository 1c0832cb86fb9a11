package codediff

import (
	"math/bits"
	"slices"
)

const (
	candidates    = 6
	confirmedBits = 24
	regionBits    = 16 // of a region's number
	regionSize    = 1 << 9
	// nearError is the largest error of a prediction that is taken for a move, and not for another target.
	nearError = 1 << 12
)

// targets mends the moves with what the references so far have shown, so a target that they miss is paid for once.
type targets struct {
	*moves
	rebase    uint32
	learnt    map[uint32]uint32
	confirmed []uint64 // a bit for each target that was last predicted well
	regions   []lesson
	last      [length + 1]lesson // by kind
}

// A lesson is the last shift that was wrongly predicted, and what the moves said of it.
type lesson struct {
	shift, mapped uint32
	given         bool
}

func newTargets(m *moves, rebase uint32) *targets {
	return &targets{
		moves: m, rebase: rebase, learnt: map[uint32]uint32{},
		confirmed: make([]uint64, 1<<confirmedBits/64), regions: make([]lesson, 1<<regionBits),
	}
}

func (t *targets) region(target uint32) *lesson {
	return &t.regions[(target/regionSize+target>>31*0x9e37)%(1<<regionBits)]
}

func (t *targets) mark(target uint32) (word *uint64, bit uint64) {
	place := (target + target>>confirmedBits*0x9e3779) % (1 << confirmedBits)
	return &t.confirmed[place/64], 1 << (place % 64)
}

func (t *targets) confirm(r ref) {
	if r.form == pageAddress { // which says too little of its target
		return
	}
	word, bit := t.mark(r.target)
	if *word&bit == 0 && t.region(r.target).given {
		t.learnt[r.target], _ = t.shift(r) // or the region's next lesson would change it
	}
	*word |= bit
}

// shift returns how far the target has most likely moved, and a grade of doubt.
func (t *targets) shift(r ref) (shift, doubt uint32) {
	shift, weight := t.of(r.target)
	word, bit := t.mark(r.target)
	confirmed, region := *word&bit != 0, t.region(r.target)
	if region.given {
		if learnt, found := t.learnt[r.target]; found {
			return learnt, 4 * oneIf(!confirmed)
		}
	}
	switch {
	case confirmed:
		return shift, 0
	case region.given && region.mapped == shift && (weight < solidSpan || r.kind != call && r.kind != jump && r.kind != shortJump):
		return region.shift, 6
	case weight == 0:
		return shift, 7
	case weight < solidSpan:
		return shift, 5
	}
	return shift, 1 + oneIf(weight < 1<<10) + oneIf(region.given)
}

// learn notes a target that was not where it was predicted. One that had been right is given a second chance.
func (t *targets) learn(r ref, shift uint32) {
	mapped, _ := t.of(r.target)
	t.last[r.kind] = lesson{shift, mapped, true}
	if word, bit := t.mark(r.target); *word&bit != 0 {
		*word &^= bit
		return
	}
	region := t.region(r.target)
	if t.learnt[r.target] = shift; magnitude(shift-mapped) < nearError || r.kind > jump {
		*region = t.last[r.kind]
	} else if !region.given {
		*region = lesson{mapped, mapped, true}
	}
}

// unmoved returns the value that a field would have if its target had not moved.
func (t *transcript) unmoved(r ref, p *place) uint32 {
	value := get(t.old.bytes[r.at:], r)
	switch r.kind {
	case call, jump, ripRelative, selfRelative, shortJump:
		return value - p.shift
	case backward:
		return value + p.shift
	case inSection:
		return value - t.targets.sections[r.target-value]
	case tableEntry, length:
		origin, _ := t.targets.shift(ref{target: r.target - value + oneIf(r.kind == length), kind: r.kind})
		return value - origin
	case pointer, likelyPointer, immediate, displacement:
	}
	return value + oneIf(r.kind == likelyPointer)*t.targets.rebase
}

// direction turns a shift into a change of the field, and back.
func (r ref) direction(shift uint32) uint32 {
	if r.kind == backward {
		return -shift
	}
	return shift
}

func (t *transcript) shift(r ref, p *place) (shift, doubt uint32) {
	if r.kind == jump || r.kind == shortJump {
		// Within its own span a target is certain, even where another copy of the code has claimed it.
		if offset := r.target - (p.section.addressOf(p.start) - p.shift); offset < p.length {
			return p.shift, 0
		}
	}
	return t.targets.shift(r)
}

func (t *transcript) predict(r ref, p *place) (value, doubt uint32) {
	shift, doubt := t.shift(r, p)
	if r.form != plainField {
		return t.predictInstruction(r, p, shift), doubt
	}
	return t.unmoved(r, p) + r.direction(shift), doubt
}

// codeRef codes a field as one of a few shifts of its target, or failing that, by its value.
func (t *transcript) codeRef(p *place, r ref, position, found uint32) (wrong bool) {
	if r.form != plainField {
		return t.codeInstruction(p, r, position, found)
	}
	field, unmoved, was := t.new[position:], t.unmoved(r, p), get(t.old.bytes[r.at:], r)
	first, doubt := t.shift(r, p)
	mapped, _ := t.targets.of(r.target)
	last := t.targets.last[r.kind]
	shifts := [candidates]uint32{first, mapped, r.direction(was - unmoved), last.shift, t.targets.region(r.target).shift, mapped + last.shift - last.mapped}
	actual := r.direction(get(field, r) - unmoved)
	if r.kind == shortJump {
		for i := range shifts {
			shifts[i] = first + uint32(int8(shifts[i]-first))
		}
		actual = first + uint32(int8(actual-first))
	}
	situation := uint32(r.kind)<<4 | doubt<<1 | found
	choice := t.codeChoice(p, r, position, shifts, actual, situation, doubt)
	if choice < candidates {
		actual = shifts[choice]
	} else {
		actual = t.codeShift(r, actual, first, situation)
	}
	put(field, r, unmoved+r.direction(actual))
	if t.missed = t.missed<<2 | uint32(choice+2)/3 + oneIf(choice == candidates); choice == 0 {
		t.targets.confirm(r)
	} else if r.kind != shortJump {
		t.targets.learn(r, actual)
	}
	return choice > 0
}

// codeChoice returns the place of the actual value among the likely ones, or their number.
func (t *transcript) codeChoice(p *place, r ref, position uint32, likely [candidates]uint32, actual, situation, doubt uint32) int {
	kind := uint32(r.kind)
	for choice, value := range likely {
		if slices.Contains(likely[:choice], value) {
			continue
		}
		agreeing := uint32(0)
		for _, other := range likely {
			agreeing = agreeing<<1 | oneIf(other == value)
		}
		if t.flags.flag(actual == value, setChoice+uint32(choice), situation, hash(situation, agreeing), hash(kind, t.missed&0xfff),
			hash(situation, t.changed&0xff), hash(hash(p.section.offset, agreeing), t.missed&15<<4|kind), hash(r.target, value),
			hash(situation, uint32(bits.Len32(p.length))), hash(kind, lastBytes(t.new, position)&0xffff), hash(value, doubt)) {
			return choice
		}
	}
	return candidates
}

func (t *transcript) codeShift(r ref, actual, predicted, situation uint32) uint32 {
	if r.kind == shortJump || t.flags.flag(magnitude(actual-predicted) < nearError, setNear, situation, hash(uint32(r.kind), t.missed&15)) {
		return predicted + t.flags.signed(actual-predicted, setError, uint32(r.kind))
	}
	return t.text.address(r.target+actual, r.kind, r.target+predicted) - r.target
}
