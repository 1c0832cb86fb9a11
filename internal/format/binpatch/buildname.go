package binpatch

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fopack/fopack/postfix"
)

// BuildNames returns the build names that the binary may carry; only a Record settles more than one.
// Nothing marks the array, so it first tests the hints, such as the file's own name, and the name of the PDB.
// If none stands alone in the binary, it lists every text that has zeros to the array's end, the likeliest first.
// A hint may also be some other string of the program, so it does not overrule a text that lies as the array does.
func (p *Patched) BuildNames(src io.ReaderAt, hints ...string) ([]string, error) {
	if record := p.image.CodeView; record != nil {
		hints = append([]string{strings.TrimSuffix(strings.TrimSuffix(record.Path, postfix.SymbolsExtension), ".dll")}, hints...)
	}
	var certain, possible []string
	for _, hint := range hints {
		if slices.Contains(possible, hint) {
			continue
		}
		found, err := p.test(src, hint)
		if err != nil {
			return nil, err
		}
		if found >= asTail {
			possible = append(possible, hint)
		}
		if found == alone {
			certain = append(certain, hint)
		}
	}
	others, snug, err := p.namesNearArrays(src)
	if len(certain) > 0 {
		if slices.ContainsFunc(certain, func(name string) bool { return slices.Contains(snug, name) }) {
			return certain, err
		}
		return append(snug, certain...), err
	}
	for _, name := range others {
		if !slices.Contains(possible, name) {
			possible = append(possible, name)
		}
	}
	if err == nil && len(possible) == 0 {
		err = errors.New("it has no build name")
	}
	return possible, err
}

// presence says how a name stands in a binary.
type presence int

const (
	absent presence = iota
	asTail          // of a longer text, which could be the name too
	alone
)

// test looks, in every slice, for the name and then zeros to the end of the array.
func (p *Patched) test(src io.ReaderAt, name string) (presence, error) {
	if name == "" || len(name) >= buildNameSize {
		return absent, nil
	}
	array := make([]byte, buildNameSize)
	copy(array, name)
	weakest := alone
	for _, slice := range p.slices {
		r, best, step := newReader(src, slice.data), absent, p.nameAlignment(slice)
		var budget candidateBudget
		r.search(r.Range, needle{array, func(at int64) int64 {
			switch before := at - slice.nameStart(r, at); {
			case p.isTaken(slice, at) || before > 0 && at%step != 0:
			// Where the zeros end with the array, a longer name would have left some over.
			case before < step || step == alignment && r.runOf(0, at+buildNameSize) < step:
				best = alone
			default:
				best = asTail
			}
			if best == alone || !budget.spend(r) {
				return r.End()
			}
			return at
		}})
		if weakest = min(weakest, best); r.err != nil {
			return absent, r.err
		}
	}
	return weakest, nil
}

// nameAlignment goes by the other two arrays. Wasm keeps its data at any offset of the file.
func (p *Patched) nameAlignment(slice patchedSlice) int64 {
	if p.image.Format == Wasm || slice.config.Offset%alignment != 0 || slice.embedded.Offset%alignment != 0 {
		return 1
	}
	return alignment
}

// namesNearArrays searches the section that holds the other arrays, and orders by the distance from them.
// The snug ones lie as compilers put the name: next to one of those arrays, in no more room than it needs.
func (p *Patched) namesNearArrays(src io.ReaderAt) (names, snug []string, _ error) {
	const widestAlignment = 64
	type candidate struct {
		name     string
		distance int64
	}
	var found []candidate
	slice := p.slices[0]
	step := p.nameAlignment(slice)
	r := newReader(src, p.image.Slices[0].sectionsOf(slice.config, slice.embedded))
	eachPaddedText(r, func(end, zeros int64) bool {
		first := max(slice.nameStart(r, end), end-buildNameSize+1)
		distance := min(distanceOf(first, slice.config), distanceOf(first, slice.embedded))
		for start := first; start < end && start+buildNameSize <= end+zeros; start += step - start%step {
			if name := r.bytes(start, end-start); utf8.Valid(name) && !p.isTaken(slice, start) {
				found = append(found, candidate{string(name), distance})
				if max(distance, end+zeros-first-buildNameSize) < widestAlignment {
					snug = append(snug, string(name))
				}
			}
		}
		return len(found) < maxCandidates
	})
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	for _, candidate := range found {
		names = append(names, candidate.name)
	}
	return names, snug, r.err
}

// eachPaddedText finds each run of zeros that could fill a name's array together with the bytes before it.
func eachPaddedText(r *reader, visit func(textEnd, zeros int64) (more bool)) {
	at, more := r.Offset, true
	var text, zeros int64
	endRun := func() {
		if text > 0 && zeros > 0 && text+zeros >= buildNameSize {
			more = visit(at-zeros, zeros)
		}
		text, zeros = 0, 0
	}
	r.chunks(r.Range, chunkSize, func(chunk []byte) bool {
		for i := 0; i < len(chunk) && more; i, at = i+1, at+1 {
			if chunk[i] == 0 {
				zeros++
				continue
			}
			if zeros > 0 {
				endRun()
			}
			text++
		}
		return more
	})
	endRun()
}

func distanceOf(nameAt int64, array Range) int64 {
	return max(array.Offset-nameAt-buildNameSize, nameAt-array.End())
}

// sectionsOf returns the span of the sections in which some arrays start.
func (s *Slice) sectionsOf(a, b Range) Range {
	start, end := s.End(), s.Offset
	for _, section := range s.Sections {
		if section.contains(a.Offset) || section.contains(b.Offset) {
			start, end = min(start, section.Offset), max(end, section.End())
		}
	}
	if start >= end {
		return s.Range
	}
	return Range{start, end - start}
}

// isTaken reports whether at belongs to something else that a packager wrote.
func (p *Patched) isTaken(slice patchedSlice, at int64) bool {
	record := p.image.CodeView
	return slice.config.contains(at) || slice.embedded.contains(at) ||
		record != nil && Range{record.pathAt, int64(len(record.Path))}.contains(at)
}

// nameStart walks back from end over the characters that a file's name can hold.
func (s patchedSlice) nameStart(r *reader, end int64) int64 {
	floor := max(end-buildNameSize, r.Offset)
	for _, area := range []Range{s.config, s.embedded} {
		if area.End() <= end {
			floor = max(floor, area.End())
		}
	}
	before := bytes.TrimRightFunc(r.bytes(floor, end-floor), func(c rune) bool {
		return c != utf8.RuneError && !unicode.IsControl(c) && !strings.ContainsRune(`/\:`, c)
	})
	return floor + int64(len(before))
}
