package codediff

import "slices"

// codePlan codes a plan for a new file of a size. It reports whether that lies within both files.
func (t *transcript) codePlan(old *program, size uint32) bool {
	p := t.plan
	p.rebase = t.flags.signed(p.rebase, setLayout, 0)
	return t.codeSections(old.sections, size) && t.codeSpans(uint32(len(old.bytes)), size)
}

func (t *transcript) codeSections(old layout, size uint32) bool {
	p := t.plan
	count := t.flags.signed(uint32(len(p.sections)-len(old)), setLayout, 0) + uint32(len(old))
	if count > maxSections {
		return false
	}
	if t.coder.mode == decoding {
		p.sections, p.namesakes = make(layout, count), make([]uint32, count)
	}
	var namesake, end, moved, shift uint32
	for i := range p.sections {
		s, model := &p.sections[i], section{}
		if namesake += 1 + t.flags.signed(p.namesakes[i]-namesake-1, setLayout, 0); namesake > uint32(len(old)) {
			return false
		} else if p.namesakes[i] = namesake; namesake > 0 {
			model = old[namesake-1]
		}
		moved += t.flags.signed(s.offset-model.offset-moved, setLayout, 1)
		shift += t.flags.signed(s.address-model.address-shift, setLayout, 2)
		s.offset, s.address = model.offset+moved, model.address+shift
		s.size = model.size + t.flags.signed(s.size-model.size, setLayout, 3)
		if t.flags.flag(s.role == code, setRole, oneIf(model.role == code)) {
			s.role = code
		}
		if s.offset < end || s.offset > size || s.size > size-s.offset {
			return false
		}
		end = s.end()
	}
	return true
}

// codeSpans places each span by one of the last few: it goes on where that ended, or at the same distance.
func (t *transcript) codeSpans(oldSize, size uint32) bool {
	p := t.plan
	count := t.flags.number(uint32(len(p.spans)), setLayout, 4)
	if count > size/8+4*maxSections {
		return false
	}
	var recent [recentSpans]span
	var end, way uint32
	for i := range count {
		if t.coder.mode == decoding {
			p.spans = append(p.spans, span{})
		}
		s := &p.spans[i]
		gap := t.flags.number(s.start-end, setGap, way)
		s.start = end + gap
		way = t.flags.number(nearest(&recent, *s), setWay, way<<1|min(gap, 1)) % (2 * recentSpans)
		expected := recent[way/2].leadsTo(s.start, way)
		move := t.flags.signed(s.from-expected, setMove, way)
		s.from = expected + move
		far := magnitude(move) > nearMove
		s.length = t.flags.number(s.length-1, setLength, oneIf(far)+oneIf(move == 0)<<1) + 1
		if gap > size-end || s.length-1 >= size-s.start || s.from > oldSize || s.length > oldSize-s.from || t.coder.exhausted() {
			return false
		}
		dropped := way / 2
		if far {
			dropped = recentSpans - 1
		}
		copy(recent[1:], recent[:dropped])
		recent[0], end = *s, s.end()
	}
	return true
}

const recentSpans, nearMove = 16, 1 << 9

func (s span) leadsTo(start, way uint32) uint32 {
	if way%2 == 0 {
		return s.from + start - s.start
	}
	return s.from + s.length
}

// nearest returns the cheapest way to place s. A later one has to be much nearer.
func nearest(recent *[recentSpans]span, s span) uint32 {
	var costs [2 * recentSpans]uint64
	for way := range uint32(len(costs)) {
		costs[way] = (uint64(magnitude(s.from-recent[way/2].leadsTo(s.start, way)))*4 + 1) * uint64(way+1) * uint64(way/2+1)
	}
	return uint32(slices.Index(costs[:], slices.Min(costs[:])))
}
