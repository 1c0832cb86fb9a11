package binpatch

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
)

const (
	maxConfigSize = 1 << 20
	// Engines give the config a round capacity, which is the only sign of
	// where a text starts that other printable bytes lie against.
	configBlock = 5000
	maxStray    = 1000 // printable bytes around the config array
	// maxCandidates bounds the work on a file full of near misses.
	maxCandidates = 4096

	packSection = "[ResourcePack]"
	zipEnd      = "PK\x05\x06"
	zipEndSize  = 22
)

// ErrNotPatched marks a binary in which no filled arrays were found: a
// third-party library, or an engine binary that was packaged without resources.
var ErrNotPatched = errors.New("not a packaged engine binary")

// Patched is what a packager wrote into a binary. The ranges are those of the
// first slice; the others hold the same contents.
type Patched struct {
	Config       []byte // without its padding
	ConfigArea   Range
	EmbeddedZip  Range
	EmbeddedArea Range

	image  *Image
	slices []patchedSlice
}

type patchedSlice struct {
	data             Range // the span of the sections that can hold the arrays
	zip              Range
	embedded, config Range
	text             []byte
}

// ReadPatched finds the arrays of a packaged binary. Their markers are gone, so
// it goes by their shape: a counted ZIP archive and a config text, each padded
// with "#". The image may come from Open.
func (image *Image) ReadPatched(src io.ReaderAt) (*Patched, error) {
	patched := &Patched{image: image}
	var first [sha256.Size]byte
	for i, slice := range image.Slices {
		found, err := findPatched(newReader(src, slice.dataSpan()))
		if err != nil && i > 0 {
			return nil, fmt.Errorf("only some slices are patched; the %s one: %s", slice.Machine, err.Error())
		} else if err != nil {
			return nil, err
		}
		patched.slices = append(patched.slices, found)
		hash := sha256.New()
		if _, err := io.Copy(hash, io.NewSectionReader(src, found.zip.Offset, found.zip.Size)); err != nil {
			return nil, err
		}
		if sum := [sha256.Size]byte(hash.Sum(nil)); i == 0 {
			first = sum
			patched.Config, patched.ConfigArea = found.text, found.config
			patched.EmbeddedZip, patched.EmbeddedArea = found.zip, found.embedded
		} else if sum != first || !bytes.Equal(found.text, patched.Config) {
			return nil, fmt.Errorf("the %s and %s slices are patched differently", image.Slices[0].Machine, slice.Machine)
		}
	}
	return patched, nil
}

// dataSpan leaves out what it can of code and debug information, which are
// most of an engine binary.
func (s *Slice) dataSpan() Range {
	start, end := s.End(), s.Offset
	for _, section := range s.Sections {
		if section.data {
			start, end = min(start, section.Offset), max(end, section.End())
		}
	}
	if start >= end {
		return s.Range
	}
	return Range{start, end - start}
}

func findPatched(r *reader) (patchedSlice, error) {
	found := patchedSlice{data: r.Range}
	archives := findEmbedded(r, &found)
	configs := 0
	if archives == 1 {
		configs = findConfig(r, &found)
	}
	switch {
	case r.err != nil:
		return found, r.err
	case archives == 0:
		return found, ErrNotPatched
	case archives > 1:
		return found, errors.New("it has more than one area of embedded resources")
	case configs == 0:
		return found, errors.New("it has embedded resources but no config")
	case configs > 1:
		return found, errors.New("it has more than one config")
	}
	return found, nil
}

// findEmbedded works back from each ZIP end record to a length that counts it.
func findEmbedded(r *reader, found *patchedSlice) (count int) {
	var budget candidateBudget
	r.search(r.Range, needle{[]byte(zipEnd), func(at int64) int64 {
		if !budget.spend(r) || !r.holds(Range{at, zipEndSize}) {
			return r.End()
		}
		size := r.u32(at+12) + r.u32(at+16) + zipEndSize
		zip := Range{at + zipEndSize - size, size}
		if !r.holds(Range{zip.Offset - 4, 4}) || r.u32(zip.Offset-4) != size {
			return at
		}
		// The next array may start with "#" too, so round down.
		padded := 4 + size + r.runOf(padding, zip.End())
		if area := (Range{zip.Offset - 4, padded - padded%embeddedBlock}); area.Size >= max(4+size, 2*embeddedBlock) {
			found.zip, found.embedded = zip, area
			count++
		}
		return zip.Offset - 4 + padded
	}})
	return count
}

// findConfig tries each run of text that has a pack section in it and, failing
// that, each that has long padding.
func findConfig(r *reader, found *patchedSlice) (count int) {
	var budget candidateBudget
	embedded := found.embedded
	for _, anchor := range [][]byte{[]byte(packSection), bytes.Repeat([]byte{padding}, 64)} {
		for _, side := range []Range{{r.Offset, embedded.Offset - r.Offset}, {embedded.End(), r.End() - embedded.End()}} {
			r.search(side, needle{anchor, func(at int64) int64 {
				budget.spend(r)
				run := textRun(r, side, at)
				if run.Size > maxConfigSize+maxStray {
					return run.End()
				}
				text := r.bytes(run.Offset, run.Size)
				if start, end, ok := configIn(text); ok {
					found.config = Range{run.Offset + int64(start), int64(end - start)}
					found.text = bytes.TrimRight(text[start:end], string(padding))
					count++
				}
				return run.End()
			}})
		}
		if count > 0 {
			break
		}
	}
	return count
}

func isControl(r rune) bool { return r < ' ' && r != '\n' && r != '\r' && r != '\t' }

// textRun widens at to the nearest control characters, within bounds.
func textRun(r *reader, bounds Range, at int64) Range {
	const step = 4 << 10
	start, end := at, at
	for start > bounds.Offset && at-start <= maxConfigSize && r.err == nil {
		size := min(step, start-bounds.Offset)
		control := bytes.LastIndexFunc(r.bytes(start-size, size), isControl)
		if start += int64(control+1) - size; control >= 0 {
			break
		}
	}
	r.chunks(Range{at, bounds.End() - at}, step, func(chunk []byte) bool {
		if control := bytes.IndexFunc(chunk, isControl); control >= 0 {
			end += int64(control)
			return false
		}
		end += int64(len(chunk))
		return true
	})
	return Range{start, end - start}
}

// configIn finds the array in a run of text that may start and end with stray
// bytes of its neighbours. The array ends where its padding does or, when it
// is full, with a line.
func configIn(run []byte) (start, end int, ok bool) {
	if !bytes.Contains(run, []byte("=")) || bytes.Contains(run, []byte(configStartMarker)) {
		return 0, 0, false
	}
	stray := len(run) % configBlock
	if capacity := len(run) - stray; capacity > 0 && stray < maxStray {
		for _, last := range []byte{padding, '\n'} {
			for end := capacity; end <= len(run); end++ {
				if run[end-1] == last && (end == len(run) || run[end] != padding) {
					return end - capacity, end, true
				}
			}
		}
		return 0, capacity, bytes.Contains(run, []byte(packSection))
	}
	// The capacity is not round, so only long padding can tell.
	long := bytes.Repeat([]byte{padding}, 256)
	end = bytes.LastIndex(run, long) + len(long)
	return 0, end, end >= len(long) && len(run)-end < maxStray
}

type candidateBudget int

func (b *candidateBudget) spend(r *reader) bool {
	if *b++; *b > maxCandidates {
		r.failf("more than %d places look like a patch area", maxCandidates)
	}
	return r.err == nil
}
