package binpatch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Regions says where the three arrays of a slice are. Offsets start at the slice, which signing may move.
type Regions struct{ Embedded, Config, BuildName Range }

// Record is what a packager knew when it patched a binary, and the bytes alone may not tell.
type Record struct {
	BuildName  string
	ConfigSize int64 // without the padding
	Slices     []Regions
}

// Record describes the result of Write. The patch must fill the arrays, and pass Check.
func (image *Image) Record(patch Patch) Record {
	record := Record{BuildName: patch.BuildName, ConfigSize: int64(len(patch.Config))}
	for _, slice := range image.Slices {
		within := func(found []Range) Range { return Range{found[0].Offset - slice.Offset, found[0].Size} }
		record.Slices = append(record.Slices, Regions{within(slice.markers.embedded), within(slice.markers.config), within(slice.markers.buildName)})
	}
	return record
}

// ReadRecorded reads the arrays where a record says that they are. It does not believe the record:
// each array must have its form there, and the record may not overrule bytes that are clearer than it is.
func (image *Image) ReadRecorded(src io.ReaderAt, record Record) (*Patched, error) {
	if len(record.Slices) != len(image.Slices) {
		return nil, fmt.Errorf("it has %d slices, not %d", len(image.Slices), len(record.Slices))
	}
	return image.readSlices(src, func(i int) (patchedSlice, error) {
		slice := image.Slices[i]
		inFile := func(region Range) Range { return Range{slice.Offset + region.Offset, region.Size} }
		regions := Regions{inFile(record.Slices[i].Embedded), inFile(record.Slices[i].Config), inFile(record.Slices[i].BuildName)}
		r := newReader(src, slice.dataSpan())
		if !regions.fit(r) {
			return patchedSlice{}, errors.New("the regions overlap, are of no possible size, or lie outside its data")
		}
		found, err := regions.read(r, record)
		if err == nil && !isCredible(found) {
			if other, otherErr := findPatched(r); otherErr == nil && isCredible(other) {
				err = fmt.Errorf("its config is at offset %d, not %d", other.config.Offset, found.config.Offset)
			}
		}
		return found, cmp.Or(r.err, err)
	})
}

func isCredible(found patchedSlice) bool {
	return found.config.Size%configBlock == 0 && startsLikeBaked(found.text)
}

func (g Regions) all() []Range { return []Range{g.Embedded, g.Config, g.BuildName} }

func (g Regions) fit(r *reader) bool {
	for i, region := range g.all() {
		overlaps := func(other Range) bool { return other.contains(region.Offset) || region.contains(other.Offset) }
		if !r.holds(region) || slices.ContainsFunc(g.all()[:i], overlaps) {
			return false
		}
	}
	return g.Embedded.Size > 0 && g.Embedded.Size%embeddedBlock == 0 && g.Config.Size <= maxConfigSize && g.BuildName.Size == buildNameSize
}

func (g Regions) read(r *reader, record Record) (patchedSlice, error) {
	found := patchedSlice{data: r.Range, embedded: g.Embedded, config: g.Config, zip: Range{g.Embedded.Offset + 4, r.u32(g.Embedded.Offset)}}
	zip := found.zip
	if zip.Size < zipEndSize || !g.isPadded(r, g.Embedded, 4+zip.Size) || string(r.bytes(zip.End()-zipEndSize, 4)) != zipEnd {
		return found, fmt.Errorf("the %d bytes at offset %d are not embedded resources", g.Embedded.Size, g.Embedded.Offset)
	}
	padded := g.isPadded(r, g.Config, record.ConfigSize)
	if padded {
		found.text = r.bytes(g.Config.Offset, record.ConfigSize)
	}
	if !padded || bytes.ContainsFunc(found.text, isControl) || bytes.HasSuffix(found.text, bytes.Repeat([]byte{padding}, longPadding)) {
		return found, fmt.Errorf("the %d bytes at offset %d are not a config of %d bytes", g.Config.Size, g.Config.Offset, record.ConfigSize)
	}
	if name := bytes.TrimRight(r.bytes(g.BuildName.Offset, buildNameSize), "\x00"); string(name) != record.BuildName || len(name) == buildNameSize {
		return found, fmt.Errorf("the build name at offset %d is %.130q, not %.130q", g.BuildName.Offset, name, record.BuildName)
	}
	return found, nil
}

// isPadded reports whether "#" fills an array after its first used bytes, and no whole block after its end.
func (g Regions) isPadded(r *reader, array Range, used int64) bool {
	if used < 0 || used > array.Size {
		return false
	}
	end := array.Offset + used + r.runOf(padding, array.Offset+used)
	for _, next := range g.all() {
		if next.Offset >= array.End() {
			end = min(end, next.Offset)
		}
	}
	return end >= array.End() && end-array.End() < configBlock
}
