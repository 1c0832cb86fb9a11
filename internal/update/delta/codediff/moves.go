package codediff

import (
	"cmp"
	"slices"
)

// A span is a stretch of the new file that resembles one of the old. Neither crosses the end of a section.
type span struct{ start, from, length uint32 }

func (s span) end() uint32 { return s.start + s.length }

// A plan is all that the decoder is told before the bytes.
type plan struct {
	sections layout // of the new file; a role is code or opaque
	// namesakes holds, for each of them, the number of the old section of that name plus one, or 0.
	namesakes []uint32
	rebase    uint32 // what was added to the image's base
	spans     []span // ascending, without overlaps
}

func (p *plan) covered() (size int) {
	for _, s := range p.spans {
		size += int(s.length)
	}
	return size
}

// moves says how far each old address has moved. It follows from a plan, so it costs nothing to send.
type moves struct {
	starts   []uint32 // ascending; each begins a stretch of addresses
	shifts   []uint32
	weights  []uint32 // the length of the span that the shift is from; 0 where no span covers the stretch
	sections map[uint32]uint32
	last     int
}

// movesOf lets the longest span decide where several cover an address. An address that none
// covers has moved like those before it in its section.
func movesOf(old layout, p *plan) *moves {
	m := &moves{starts: []uint32{0}, sections: map[uint32]uint32{}}
	for i, namesake := range p.namesakes {
		if namesake > 0 {
			address := old[namesake-1].address
			m.sections[address], m.starts = p.sections[i].address-address, append(m.starts, address)
		}
	}
	type stretch struct{ start, length, shift uint32 }
	stretches := make([]stretch, 0, len(p.spans))
	for _, s := range p.spans {
		from, to := old.find(s.from), p.sections.find(s.start)
		if from.role == peRelocations || (from.role == code) != (to.role == code) {
			continue
		}
		start := from.addressOf(s.from)
		stretches = append(stretches, stretch{start, s.length, to.addressOf(s.start) - start})
		m.starts = append(m.starts, start, start+s.length)
	}
	slices.Sort(m.starts)
	m.starts = slices.Compact(m.starts)
	m.shifts, m.weights = make([]uint32, len(m.starts)), make([]uint32, len(m.starts))
	slices.SortStableFunc(stretches, func(a, b stretch) int { return cmp.Compare(a.length, b.length) })
	for _, s := range stretches {
		for i, _ := slices.BinarySearch(m.starts, s.start); i < len(m.starts) && m.starts[i]-s.start < s.length; i++ {
			m.shifts[i], m.weights[i] = s.shift, s.length
		}
	}
	carried := uint32(0)
	for i, start := range m.starts {
		if shift, found := m.sections[start]; found {
			carried = shift
		}
		if m.weights[i] == 0 {
			m.shifts[i] = carried
		} else if m.weights[i] >= solidSpan {
			carried = m.shifts[i]
		}
	}
	return m
}

// solidSpan is the length from which a span is seldom a chance likeness.
const solidSpan = 48

// of returns the shift of an address, and the length of the span that says so.
func (m *moves) of(address uint32) (shift, weight uint32) {
	if i := m.last; address < m.starts[i] || i+1 < len(m.starts) && address >= m.starts[i+1] {
		next, found := slices.BinarySearch(m.starts, address)
		if m.last = next; !found {
			m.last--
		}
	}
	return m.shifts[m.last], m.weights[m.last]
}
