package pieces

import (
	"cmp"
	"slices"

	"github.com/fopack/fopack/internal/content"
)

// Source is the bytes of one or more files of a release, and their pieces.
type Source struct {
	Paths   []string
	Digest  content.Digest
	Private bool // no player gets these bytes
	Found   []Found
}

// The limits on blobs keep a release within the 200 references that a hosted registry allows a manifest.
const (
	maxBlobs       = 190
	maxNewBlobs    = 100 // the rest is room for later releases
	maxReusedBlobs = 150
	// minBlobSize is what a broken upload loses, unless the release is too large for so few blobs of it.
	minBlobSize = 8 << 20
	// A blob of which a release uses less than one part in this many is left behind, so that it goes with its old releases.
	sparsest = 8
)

// Arrange lays the sources out in the blobs of earlier releases, and in new blobs for the pieces that those lack.
// A new blob has no digest yet. The earlier indexes come in order of preference, and usable can rule out a blob of theirs.
//
// What is not private shares no new blob with what is, and a release with nothing private uses no private blob.
func Arrange(sources []Source, earlier []*Index, usable func(Blob) bool) *Index {
	x, private := describe(sources)
	x.deriveKeys()
	hasPrivate := slices.ContainsFunc(sources, func(s Source) bool { return s.Private })
	x.reuse(earlier, func(b Blob) bool { return (hasPrivate || !b.Private) && usable(b) })
	x.fillNewBlobs(private)
	return x
}

const noBlob = -1

// describe lists the files and their distinct pieces, and says of each piece whether only private files have it.
func describe(sources []Source) (x *Index, private []bool) {
	x = &Index{}
	positions := map[content.Digest]int{}
	type placed struct {
		Range
		at int64
	}
	for _, source := range sources {
		var ranges []placed
		for _, found := range source.Found {
			position, known := positions[found.Digest]
			if !known {
				position, positions[found.Digest] = len(x.Pieces), len(x.Pieces)
				x.Pieces, private = append(x.Pieces, Piece{Digest: found.Digest, Blob: noBlob, Size: found.Size}), append(private, true)
			}
			private[position] = private[position] && source.Private
			var offset int32
			for _, s := range found.Spans {
				ranges = append(ranges, placed{Range{int32(position), offset, int32(s.Size)}, s.Offset})
				offset += int32(s.Size)
			}
		}
		slices.SortFunc(ranges, func(a, b placed) int { return cmp.Compare(a.at, b.at) })
		c := Content{Digest: source.Digest}
		for _, r := range ranges {
			c.Ranges, c.Size = append(c.Ranges, r.Range), c.Size+int64(r.Size)
		}
		for _, path := range source.Paths {
			x.Files = append(x.Files, File{path, len(x.Contents)})
		}
		x.Contents = append(x.Contents, c)
	}
	slices.SortFunc(x.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return x, private
}

func (x *Index) reuse(earlier []*Index, usable func(Blob) bool) {
	type home struct {
		Piece
		blob Blob
	}
	homes := map[content.Digest]home{}
	for _, old := range slices.Backward(earlier) {
		for _, p := range old.Pieces {
			if blob := old.Blobs[p.Blob]; usable(blob) {
				homes[p.Digest] = home{p, blob}
			}
		}
	}
	used := map[Blob]int64{}
	for _, p := range x.Pieces {
		if h := homes[p.Digest]; h.Size == p.Size {
			used[h.blob] += p.Size
		}
	}
	for blob, size := range used {
		if size >= blob.Size/sparsest {
			x.Blobs = append(x.Blobs, blob)
		}
	}
	slices.SortFunc(x.Blobs, func(a, b Blob) int {
		return cmp.Or(cmp.Compare(used[b], used[a]), slices.Compare(a.Digest[:], b.Digest[:]))
	})
	x.Blobs = x.Blobs[:min(len(x.Blobs), maxReusedBlobs)]
	for i, p := range x.Pieces {
		h := homes[p.Digest]
		if h.Blob = slices.Index(x.Blobs, h.blob); h.Blob != noBlob && h.Size == p.Size {
			x.Pieces[i] = h.Piece
		}
	}
}

func (x *Index) fillNewBlobs(private []bool) {
	var total int64
	for _, p := range x.Pieces {
		if p.Blob == noBlob {
			total += p.Size
		}
	}
	// Each of the two kinds may end in a blob that is not full.
	full := max(minBlobSize, total/int64(min(maxNewBlobs, maxBlobs-len(x.Blobs))-2)+1)
	for _, kind := range []bool{false, true} {
		current := noBlob
		for i := range x.Pieces {
			p := &x.Pieces[i]
			if p.Blob != noBlob || private[i] != kind {
				continue
			}
			if current == noBlob || x.Blobs[current].Size >= full {
				current, x.Blobs = len(x.Blobs), append(x.Blobs, Blob{Private: kind})
			}
			p.Blob, p.Offset = current, x.Blobs[current].Size
			x.Blobs[current].Size += p.Size
		}
	}
}

// ByBlob returns for each blob the pieces that the index has in it, each as one range, in the blob's order.
func (x *Index) ByBlob() [][]Range {
	ranges := make([][]Range, len(x.Blobs))
	for i, p := range x.Pieces {
		ranges[p.Blob] = append(ranges[p.Blob], Range{Piece: int32(i), Size: int32(p.Size)})
	}
	for _, of := range ranges {
		slices.SortFunc(of, func(a, b Range) int { return cmp.Compare(x.Pieces[a.Piece].Offset, x.Pieces[b.Piece].Offset) })
	}
	return ranges
}
