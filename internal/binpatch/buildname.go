package binpatch

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Carries reports whether every slice has name as its build name: that text,
// not as the tail of a longer name, and then zeros to the end of the array.
func (p *Patched) Carries(src io.ReaderAt, name string) (bool, error) {
	if name == "" || len(name) >= buildNameSize {
		return false, nil
	}
	array := make([]byte, buildNameSize)
	copy(array, name)
	for _, slice := range p.slices {
		r, found := newReader(src, slice.data), false
		var budget candidateBudget
		r.search(r.Range, needle{array, func(at int64) int64 {
			// Compilers align an array of this size; then what precedes it does not matter.
			aligned := at%16 == 0 && p.image.Format != Wasm
			if found = !p.isTaken(slice, at) && (aligned || slice.nameStart(r, at) == at); found || !budget.spend(r) {
				return r.End()
			}
			return at
		}})
		if !found {
			return false, r.err
		}
	}
	return true, nil
}

// BuildName finds the build name of a binary that may have been renamed. It
// tries the hints, such as the file's own name, and the name of the PDB. If the
// binary carries none of them, it takes the name-like array nearest to the
// config. That last step is a guess: nothing marks the array.
func (p *Patched) BuildName(src io.ReaderAt, hints ...string) (string, error) {
	if record := p.image.CodeView; record != nil {
		hints = append(hints[:len(hints):len(hints)], strings.TrimSuffix(strings.TrimSuffix(record.Path, ".pdb"), ".dll"))
	}
	for _, hint := range hints {
		if ok, err := p.Carries(src, hint); ok || err != nil {
			return hint, err
		}
	}
	return p.guessBuildName(src)
}

func (p *Patched) guessBuildName(src io.ReaderAt) (string, error) {
	slice := p.slices[0]
	r := newReader(src, slice.data)
	best, bestDistance := "", r.Size
	zeros := make([]byte, 16)
	r.search(r.Range, needle{zeros, func(end int64) int64 {
		start := slice.nameStart(r, end)
		name := string(r.bytes(start, end-start))
		run := r.runOf(0, end)
		distance := max(slice.config.Offset-start-buildNameSize, start-slice.config.End())
		// Numbers in tables often read as one or two letters.
		if len(name) < 3 {
			distance += r.Size / 2
		}
		if int64(len(name))+run >= buildNameSize && distance < bestDistance && !p.isTaken(slice, start) &&
			strings.ContainsFunc(name, unicode.IsLetter) {
			best, bestDistance = name, distance
		}
		return end + run
	}})
	if r.err == nil && best == "" {
		return "", errors.New("it has no build name")
	}
	return best, r.err
}

// isTaken reports whether at belongs to something else that a packager wrote.
func (p *Patched) isTaken(slice patchedSlice, at int64) bool {
	record := p.image.CodeView
	return slice.config.contains(at) || slice.embedded.contains(at) ||
		record != nil && Range{record.pathAt, int64(len(record.Path))}.contains(at)
}

// nameStart walks back from end over the characters that names are made of.
func (s patchedSlice) nameStart(r *reader, end int64) int64 {
	floor := max(end-buildNameSize+1, r.Offset)
	for _, area := range []Range{s.config, s.embedded} {
		if area.End() <= end {
			floor = max(floor, area.End())
		}
	}
	before := bytes.TrimRightFunc(r.bytes(floor, end-floor), func(c rune) bool {
		return c != utf8.RuneError && (unicode.In(c, unicode.L, unicode.M, unicode.N) || strings.ContainsRune("_-+.,'!&() ", c))
	})
	return floor + int64(len(before))
}
