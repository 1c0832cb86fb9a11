package binpatch

import (
	"errors"
	"fmt"
	"io"
)

// Restore copies src, a packaged binary, to dst as one that can be patched again: the arrays that the record locates
// get their markers back. A nil record leaves them alone. With unsign, an Authenticode signature is removed, as it is
// by any other change. The record must have passed ReadRecorded.
func (image *Image) Restore(dst io.Writer, src io.ReaderAt, record *Record, unsign bool) (err error) {
	file := &editedFile{src: src, size: image.Size}
	for i, slice := range image.Slices {
		if record == nil {
			break
		}
		regions := record.Slices[i]
		config := make([]byte, max(regions.Config.Size, int64(len(configStartMarker)+len(configEndMarker))))
		copy(config, configStartMarker)
		copy(config[len(config)-len(configEndMarker):], configEndMarker)
		for _, array := range []edit{
			{regions.Embedded, embeddedPattern(int(regions.Embedded.Size)), 0}, {regions.Config, config, 0}, {regions.BuildName, []byte(buildNameMarker), 0},
		} {
			array.Offset += slice.Offset
			file.edits = append(file.edits, array)
			err = errors.Join(err, slice.renewPageHashes(file, array.Range))
		}
	}
	if image.pe != nil && (record != nil || unsign) {
		image.pe.dropSignature(file)
		if image.pe.checksum != 0 {
			err = errors.Join(err, image.pe.renewChecksum(file))
		}
	}
	if err != nil {
		return err
	}
	return file.writeTo(dst)
}

// FindRecord locates the arrays of a binary that has no record, given its build name.
func (p *Patched) FindRecord(src io.ReaderAt, buildName string) (Record, error) {
	record := Record{BuildName: buildName, ConfigSize: int64(len(p.Config))}
	array := make([]byte, buildNameSize)
	copy(array, buildName)
	for i, slice := range p.slices {
		var places []int64
		r := newReader(src, slice.data)
		r.search(r.Range, needle{array, func(at int64) int64 {
			if !p.isTaken(slice, at) && at%p.nameAlignment(slice) == 0 {
				places = append(places, at)
			}
			return at
		}})
		if r.err != nil {
			return record, r.err
		}
		if len(places) != 1 {
			return record, fmt.Errorf("%w where its build name is: %d places hold %q", ErrAmbiguous, len(places), buildName)
		}
		within := func(found Range) Range { return Range{found.Offset - p.image.Slices[i].Offset, found.Size} }
		record.Slices = append(record.Slices, Regions{within(slice.embedded), within(slice.config), within(Range{places[0], buildNameSize})})
	}
	return record, nil
}
