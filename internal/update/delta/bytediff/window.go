package bytediff

import (
	"cmp"
	"io"
	"math/bits"
	"slices"
)

const (
	// windowSize is how much of an old file one block is matched against.
	windowSize = 16 << 20
	pageSize   = 256 << 10
	maxAnchors = 1 << 19
)

// A window holds an old file, or the pages of a large one that look useful.
type window struct {
	data  []byte
	pages []int // the file's page numbers, ascending; nil for a whole file
}

// locate turns a place in the window into one in the file, and says how many bytes follow without a break.
func (w *window) locate(at int) (position int64, unbroken int) {
	if w.pages == nil {
		return int64(at), len(w.data) - at
	}
	first := at / pageSize
	last := first
	for last+1 < len(w.pages) && w.pages[last+1] == w.pages[last]+1 {
		last++
	}
	return int64(w.pages[first])*pageSize + int64(at%pageSize), min((last+1)*pageSize, len(w.data)) - at
}

// find is the inverse of locate. It fails for a place that the window lacks.
func (w *window) find(position int64) (int, bool) {
	if w.pages == nil {
		return int(min(position, int64(len(w.data)))), position < int64(len(w.data))
	}
	i, found := slices.BinarySearch(w.pages, int(position/pageSize))
	return i*pageSize + int(position%pageSize), found
}

// A largeFile is an old file that does not fit a window. Its anchors, samples
// chosen by content, show which pages resemble a piece of the new file however
// far the content has moved.
type largeFile struct {
	data    *io.SectionReader
	rarity  int              // one position in 2^rarity is an anchor
	anchors map[uint64]int32 // the first page that has each anchor
}

// spill copies an old file into scratch space at an offset, noting its anchors.
func spill(scratch scratchFile, offset int64, old io.Reader, size int64) (*largeFile, error) {
	f := &largeFile{
		data:    io.NewSectionReader(scratch, offset, size),
		rarity:  max(9, bits.Len64(uint64(size/maxAnchors))),
		anchors: map[uint64]int32{},
	}
	buffer := make([]byte, pageSize)
	for at := int64(0); at < size; at += pageSize {
		page := buffer[:min(pageSize, size-at)]
		if _, err := io.ReadFull(old, page); err != nil {
			return nil, err
		}
		if _, err := scratch.WriteAt(page, offset+at); err != nil {
			return nil, err
		}
		f.eachAnchor(page, func(anchor uint64) {
			if _, known := f.anchors[anchor]; !known && len(f.anchors) < 2*maxAnchors {
				f.anchors[anchor] = int32(at / pageSize)
			}
		})
	}
	return f, nil
}

type scratchFile interface {
	io.ReaderAt
	io.WriterAt
}

// eachAnchor rolls a hash of the last 32 bytes over data.
func (f *largeFile) eachAnchor(data []byte, visit func(uint64)) {
	limit := uint64(1) << (64 - f.rarity)
	var hash, last uint64
	for _, b := range data {
		hash = hash<<2 + (uint64(b)+1)*0x9E3779B185EBCA87
		if hash < limit && hash != last {
			last = hash
			visit(hash)
		}
	}
}

// load fills a window for the piece of the new file at position: first with the
// pages that share most anchors with it, then with those around its own place.
func (f *largeFile) load(w *window, piece []byte, position int64) error {
	pageCount := int((f.data.Size() + pageSize - 1) / pageSize)
	votes := make([]int, pageCount)
	f.eachAnchor(piece, func(anchor uint64) {
		if page, known := f.anchors[anchor]; known {
			votes[page]++
		}
	})
	middle := int((position + int64(len(piece))/2) / pageSize)
	pages := make([]int, pageCount)
	for i := range pages {
		pages[i] = i
	}
	slices.SortStableFunc(pages, func(a, b int) int {
		return cmp.Or(votes[b]-votes[a], max(a-middle, middle-a)-max(b-middle, middle-b))
	})
	w.pages = pages[:windowSize/pageSize]
	slices.Sort(w.pages)
	w.data = slices.Grow(w.data[:0], windowSize)
	for _, page := range w.pages {
		start, filled := int64(page)*pageSize, len(w.data)
		w.data = w.data[:filled+int(min(pageSize, f.data.Size()-start))]
		if _, err := f.data.ReadAt(w.data[filled:], start); err != nil {
			return err
		}
	}
	return nil
}
