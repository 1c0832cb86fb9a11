package binpatch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Patch is what to write into a binary.
type Patch struct {
	// The three arrays are written together, or, with an empty BuildName, not at all.
	Embedded  []byte // a ZIP archive
	Config    []byte
	BuildName string

	// PDBName, unless empty, replaces the path in the RSDS record.
	PDBName string

	// WillSignAgain allows breaking a Mach-O signature that was made with a certificate.
	WillSignAgain bool
}

// Errors of Check that a caller can give a hint for. Test with errors.Is.
var (
	ErrConfigTooLarge   = errors.New("the config is too large")
	ErrEmbeddedTooLarge = errors.New("the embedded resources are too large")
	ErrNoMarker         = errors.New("not an engine binary, or already packaged")
	ErrAppleSignature   = errors.New("patching would break its Apple code signature, which was made with a certificate")
)

// Check reports, joined, every reason why Write would refuse the patch. The
// image must come from Scan.
func (image *Image) Check(patch Patch) error {
	_, err := image.plan(patch)
	return err
}

// Write copies src, the scanned content, to dst with the patch applied. An
// Authenticode signature is removed, a PE checksum that is not zero is renewed,
// and so are the page hashes of every Mach-O slice. An empty patch gives a
// plain copy.
func (image *Image) Write(dst io.Writer, src io.ReaderAt, patch Patch) error {
	edits, err := image.plan(patch)
	if err != nil {
		return err
	}
	file := &editedFile{src: src, size: image.Size, edits: edits}
	if image.pe != nil && len(edits) > 0 {
		image.pe.dropSignature(file)
		if image.pe.checksum != 0 {
			err = image.pe.renewChecksum(file)
		}
	}
	for _, slice := range image.Slices {
		for _, edit := range edits {
			err = errors.Join(err, slice.renewPageHashes(file, edit.Range))
		}
	}
	if err != nil {
		return err
	}
	return file.writeTo(dst)
}

// Reseal copies src, which was changed in place after it was linked, to dst
// with a right PE checksum or right Mach-O page hashes.
func (image *Image) Reseal(dst io.Writer, src io.ReaderAt) (err error) {
	file := &editedFile{src: src, size: image.Size}
	if image.pe != nil {
		err = image.pe.renewChecksum(file)
	}
	for _, slice := range image.Slices {
		err = errors.Join(err, slice.renewPageHashes(file, slice.Range))
	}
	if err != nil {
		return err
	}
	return file.writeTo(dst)
}

func (image *Image) plan(patch Patch) ([]edit, error) {
	var plan editPlan
	if patch.BuildName != "" {
		plan.checkContents(patch)
		for _, slice := range image.Slices {
			plan.fillArrays(slice, patch, len(image.Slices) > 1)
		}
	}
	if patch.PDBName != "" {
		plan.renamePDB(image.CodeView, patch.PDBName)
	}
	if len(plan.edits) > 0 && image.Signature == Certificate {
		plan.checkSignature(image, patch)
	}
	return plan.edits, errors.Join(plan.problems...)
}

type editPlan struct {
	edits    []edit
	problems []error
}

// refuse records a problem once, however many slices have it.
func (p *editPlan) refuse(format string, args ...any) {
	problem := fmt.Errorf(format, args...)
	for _, known := range p.problems {
		if known.Error() == problem.Error() {
			return
		}
	}
	p.problems = append(p.problems, problem)
}

func (p *editPlan) checkContents(patch Patch) {
	if len(patch.BuildName) >= buildNameSize {
		p.refuse("the build name %q is %d bytes, the patch area holds %d", patch.BuildName, len(patch.BuildName), buildNameSize-1)
	}
	if strings.Contains(patch.BuildName, "NotPackaged") || strings.Contains(patch.BuildName, "\x00") {
		p.refuse("the engine would take a binary named %q for one that is not packaged", patch.BuildName)
	}
	if bytes.HasPrefix(patch.Config, []byte("###InternalConfig###")) ||
		bytes.Contains(patch.Config, []byte(configStartMarker)) || bytes.Contains(patch.Config, []byte(buildNameMarker)) {
		p.refuse("the config contains one of the engine's patch markers")
	}
	if at := bytes.IndexFunc(patch.Config, isControl); at >= 0 {
		p.refuse("line %d of the config has the control character %U", 1+bytes.Count(patch.Config[:at], []byte("\n")), patch.Config[at])
	}
}

func (p *editPlan) fillArrays(slice Slice, patch Patch, universal bool) {
	where := ""
	if universal {
		where = fmt.Sprintf(" in the %s slice", slice.Machine)
	}
	if array, ok := p.single(slice.markers.embedded, embeddedArray+" marker"+where); ok {
		counted := append(binary.LittleEndian.AppendUint32(nil, uint32(len(patch.Embedded))), patch.Embedded...)
		p.fill(array, counted, ErrEmbeddedTooLarge)
	}
	if array, ok := p.single(slice.markers.config, configArray+" marker"+where); ok {
		p.fill(array, patch.Config, ErrConfigTooLarge)
	}
	if array, ok := p.single(slice.markers.buildName, buildNameArray+" marker"+where); ok {
		p.edits = append(p.edits, edit{array, []byte(patch.BuildName), 0})
	}
}

func (p *editPlan) single(found []Range, marker string) (Range, bool) {
	switch {
	case len(found) == 0:
		p.refuse("no %s: %w", marker, ErrNoMarker)
	case len(found) > 1:
		p.refuse("expected one %s, found one at offset %d and another at %d", marker, found[0].Offset, found[1].Offset)
	case found[0].Size == 0:
		p.refuse("the patch area of the %s, at offset %d, is cut off", marker, found[0].Offset)
	default:
		return found[0], true
	}
	return Range{}, false
}

func (p *editPlan) fill(array Range, data []byte, tooLarge error) {
	if int64(len(data)) > array.Size {
		p.refuse("%w: %d bytes, the patch area holds %d", tooLarge, len(data), array.Size)
	}
	p.edits = append(p.edits, edit{array, data, padding})
}

func (p *editPlan) renamePDB(record *CodeView, name string) {
	switch {
	case record == nil:
		p.refuse("no RSDS record to name %s in: it was linked without debug information", name)
	case len(name) > len(record.Path):
		p.refuse("the PDB name %s is %d bytes, the RSDS record holds %d (%s)", name, len(name), len(record.Path), record.Path)
	default:
		p.edits = append(p.edits, edit{Range{record.pathAt, int64(len(record.Path))}, []byte(name), 0})
	}
}

func (p *editPlan) checkSignature(image *Image, patch Patch) {
	if image.pe == nil {
		if !patch.WillSignAgain {
			p.refuse("%w", ErrAppleSignature)
		}
		return
	}
	table := image.pe.certificates
	inside := table.End() != image.Size
	for _, section := range image.Slices[0].Sections {
		inside = inside || section.End() > table.Offset
	}
	if inside {
		p.refuse("its Authenticode signature cannot be removed: it is not the last thing in the file")
	}
}
