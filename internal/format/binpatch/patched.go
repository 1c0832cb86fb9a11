package binpatch

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
)

const (
	// maxCandidates bounds the work on a file full of near misses.
	maxCandidates = 4096

	zipEnd     = "PK\x05\x06"
	zipEndSize = 22
)

var (
	// ErrNotPatched marks a binary in which no filled arrays were found: a
	// third-party library, or an engine binary that was packaged without resources.
	ErrNotPatched = errors.New("not a packaged engine binary")
	// ErrAmbiguous marks bytes that can be read in two ways. Only a Record settles them.
	ErrAmbiguous = errors.New("cannot tell")
)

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

// ReadPatched finds the arrays of a packaged binary of which there is no Record. Their markers are gone,
// so it goes by their shape: a counted ZIP archive and a config text, each padded with "#".
// The image may come from Open.
func (image *Image) ReadPatched(src io.ReaderAt) (*Patched, error) {
	return image.readSlices(src, func(i int) (patchedSlice, error) {
		return findPatched(newReader(src, image.Slices[i].dataSpan()))
	})
}

// readSlices reads each slice, and wants all of them to hold the same.
func (image *Image) readSlices(src io.ReaderAt, read func(slice int) (patchedSlice, error)) (*Patched, error) {
	patched := &Patched{image: image}
	var first [sha256.Size]byte
	for i, slice := range image.Slices {
		found, err := read(i)
		if errors.Is(err, ErrNotPatched) && i > 0 {
			return nil, fmt.Errorf("only some slices are patched: the %s one is not", slice.Machine)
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

// alignment is what the engine declares for its arrays. Other programs that have them need not keep to it,
// so it only decides between readings that are otherwise equal.
const alignment = 4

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
	var configs []configReading
	if archives == 1 {
		configs = findConfigs(r, found.embedded)
	}
	switch {
	case r.err != nil:
		return found, r.err
	case archives == 0:
		return found, ErrNotPatched
	case archives > 1:
		return found, fmt.Errorf("%w which of %d areas holds its embedded resources", ErrAmbiguous, archives)
	case len(configs) == 0:
		return found, errors.New("it has embedded resources but no config")
	case len(configs) > 1:
		return found, fmt.Errorf("%w where its config is: it may be the %d bytes at offset %d, or the %d at %d",
			ErrAmbiguous, configs[0].Size, configs[0].Offset, configs[1].Size, configs[1].Offset)
	}
	found.config = configs[0].Range
	found.text = r.bytes(found.config.Offset, configs[0].textSize)
	return found, r.err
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

type candidateBudget int

func (b *candidateBudget) spend(r *reader) bool {
	if *b++; *b > maxCandidates {
		r.failf("more than %d places look like a patch area", maxCandidates)
	}
	return r.err == nil
}
