package secret

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// A markSet finds any of a few short strings in one pass, and so spares nearly all of a file the patterns.
// It looks up three bytes at every second place, which meets one of the two triples in a mark's first four bytes.
type markSet struct {
	marks   [][]byte
	anyCase bool
	firsts  [256]bool
	triples [1 << tripleBits]uint8
}

const tripleBits = 15

// tripleOf hashes the low three bytes, whatever their case.
func tripleOf(word uint32) uint32 { return (word | 0x202020) * (0x9e3779 << 8) >> (32 - tripleBits) }

// newMarkSet takes marks of three bytes or more. One of three is sure to be found only before one of the followers.
func newMarkSet(anyCase bool, followers string, marks ...string) *markSet {
	set := &markSet{anyCase: anyCase}
	for _, mark := range marks {
		set.marks = append(set.marks, []byte(mark))
		set.firsts[mark[0]|0x20] = true
		for _, next := range []byte(followers) {
			word := binary.LittleEndian.Uint32(append([]byte(mark), next))
			set.triples[tripleOf(word)], set.triples[tripleOf(word>>8)] = 1, 1
		}
	}
	return set
}

// in yields where each mark starts, and the mark's index, in the order of the text.
func (s *markSet) in(text []byte) iter.Seq2[int, int] {
	return func(yield func(at, mark int) bool) {
		for step := s.skip(text, 0); step < len(text); step = s.skip(text, step+markStep) {
			for probe := step; probe < min(step+markStep, len(text)-2); probe += 2 {
				if s.triples[tripleOf(uint32(text[probe])|uint32(text[probe+1])<<8|uint32(text[probe+2])<<16)] == 0 {
					continue
				}
				for at := max(probe-1, 0); at <= probe; at++ {
					if mark := s.startOf(text[at:]); mark >= 0 && !yield(at, mark) {
						return
					}
				}
			}
		}
	}
}

// markStep is how many bytes are ruled out at a time.
const markStep = 16

// skip returns the first step that may hold a mark, or that is too near the end to tell.
func (s *markSet) skip(text []byte, step int) int {
	for ; step+markStep+2 <= len(text); step += markStep {
		next := (*[markStep + 2]byte)(text[step:])
		at := func(i int) uint8 { return s.triples[tripleOf(binary.LittleEndian.Uint32(next[i:]))] }
		if at(0)|at(2)|at(4)|at(6)|at(8)|at(10)|at(12)|at(14) != 0 {
			break
		}
	}
	return step
}

func (s *markSet) startOf(text []byte) int {
	if !s.firsts[text[0]|0x20] {
		return -1
	}
	for i, mark := range s.marks {
		if text[0]|0x20 != mark[0]|0x20 || len(text) < len(mark) {
			continue
		}
		if start := text[:len(mark)]; bytes.Equal(start, mark) || s.anyCase && bytes.EqualFold(start, mark) {
			return i
		}
	}
	return -1
}
