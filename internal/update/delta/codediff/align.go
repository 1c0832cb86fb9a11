package codediff

import (
	"encoding/binary"
	"slices"

	"github.com/fopack/fopack/internal/update/delta/bytediff"
)

const (
	seeds       = 8 << 20 // places of the old file that are indexed
	spanGain    = 11      // bytes that a new span has to explain
	refinements = 2
)

// outline starts the plan that leads from old to updated.
func outline(old, updated *program) *plan {
	p := &plan{rebase: uint32(updated.base - old.base)}
	for _, s := range updated.sections {
		namesake := slices.IndexFunc(old.sections, func(other section) bool { return other.name == s.name })
		if s.refs = nil; s.role != code {
			s.role = opaque
		}
		p.sections, p.namesakes = append(p.sections, s), append(p.namesakes, uint32(namesake+1))
	}
	return p
}

// align finds the plan's spans, and leaves the references of both programs overwritten. It reports whether they cover enough.
//
// First the references are blank, so that code matches however its targets have moved. That tells the moves.
// Then each holds the new address of its target, which tells apart the functions and tables that are otherwise alike.
func (p *plan) align(old, updated *program) bool {
	matcher := bytediff.NewMatcher(seeds, spanGain)
	old.label(func(uint32) uint32 { return 0 })
	updated.label(func(uint32) uint32 { return 0 })
	p.spans = p.cut(old.sections, matcher.Match(old.bytes, updated.bytes), 0, 0)
	if len(updated.bytes)-p.covered() > maxFresh {
		return false
	}

	updated.label(func(target uint32) uint32 { return target })
	for range refinements {
		m := movesOf(old.sections, p)
		old.label(func(target uint32) uint32 {
			shift, _ := m.of(target)
			return target + shift
		})
		p.spans = p.cut(old.sections, matcher.Match(old.bytes, updated.bytes), 0, 0)
	}
	return len(updated.bytes)-p.covered() <= maxFresh
}

func (p *program) label(of func(target uint32) uint32) {
	for _, s := range p.sections {
		for _, r := range s.refs {
			switch {
			case r.kind == shortJump || r.kind == length || r.form == nearBranch || r.form == bitBranch:
			case r.form == plainField:
				binary.LittleEndian.PutUint32(p.bytes[r.at:], of(r.target))
			default:
				binary.LittleEndian.PutUint32(p.bytes[r.at:], r.form.aim(p.word(r.at), 0, of(r.target)))
			}
		}
	}
}

// cut ends spans where a section does. They were found in the parts of the files that begin at from and start.
func (p *plan) cut(old layout, found []bytediff.Span, from, start uint32) (spans []span) {
	for _, f := range found {
		for rest := (span{start + uint32(f.Start), from + uint32(f.From), uint32(f.Length)}); rest.length > 0; {
			size := min(rest.length, old.find(rest.from).end()-rest.from, p.sections.find(rest.start).end()-rest.start)
			spans = append(spans, span{rest.start, rest.from, size})
			rest = span{rest.start + size, rest.from + size, rest.length - size}
		}
	}
	return spans
}

// relocations returns the old and the new section of a PE file's relocations, or nil.
func (p *plan) relocations(old layout) (from, to *section) {
	for i, namesake := range p.namesakes {
		if namesake > 0 && old[namesake-1].role == peRelocations {
			return &old[namesake-1], &p.sections[i]
		}
	}
	return nil, nil
}

// settle returns the moves, and brings the old relocations in line with them.
func (p *plan) settle(old *program) *moves {
	m := movesOf(old.sections, p)
	if from, _ := p.relocations(old.sections); from != nil {
		old.moveRelocations(from, m)
	}
	return m
}

// settleAndRealign is settle for the encoder, which then matches the relocations again. Their spans have no part in the moves.
func (p *plan) settleAndRealign(old *program, updated []byte) *moves {
	from, to := p.relocations(old.sections)
	if from == nil {
		return p.settle(old)
	}
	p.spans = slices.DeleteFunc(p.spans, func(s span) bool { return s.start-to.offset < to.size })
	m := p.settle(old)
	found := bytediff.NewMatcher(seeds, spanGain).Match(old.bytes[from.offset:from.end()], updated[to.offset:to.end()])
	at, _ := slices.BinarySearchFunc(p.spans, to.offset, func(s span, offset uint32) int { return int(s.start) - int(offset) })
	p.spans = slices.Insert(p.spans, at, p.cut(old.sections, found, from.offset, to.offset)...)
	return m
}
