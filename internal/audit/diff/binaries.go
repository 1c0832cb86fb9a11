package diff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
)

// outsideSections is what signing the same binary again changes.
const outsideSections = "only outside the sections: headers or signature"

const embeddedRegion = "embedded resources"

// An openBinary is a program, and its bytes.
type openBinary struct {
	*contents.Program
	reader *io.SectionReader
}

func (s *side) readBinary(file content.File, reader *io.SectionReader) openBinary {
	return openBinary{contents.ReadProgram(file.Path, reader, contents.KnownOf(file, s.Manifest)), reader}
}

// compareBinaries names the patched regions and the sections that differ. It says nothing of a file that is no binary.
func (c *comparison) compareBinaries(ctx context.Context, change *Change, oldBinary, newBinary openBinary) error {
	old, oldReader, updated, newReader := oldBinary.Program, oldBinary.reader, newBinary.Program, newBinary.reader
	if old.Image == nil || updated.Image == nil {
		return nil
	}
	var details []string
	if old.Patched != nil && updated.Patched != nil {
		if old.BuildName != updated.BuildName {
			details = append(details, fmt.Sprintf("build name %s -> %s", old.BuildName, updated.BuildName))
		}
		if old.ConfigText != updated.ConfigText {
			details = append(details, "config")
			change.Settings = c.values.compare(old.ConfigText, updated.ConfigText, old.Role != contents.Server && updated.Role != contents.Server)
		}
		if old.Embedded != updated.Embedded {
			details = append(details, c.compareEmbedded(ctx, embeddedZip(old, oldReader), embeddedZip(updated, newReader))...)
		}
	}
	before, oldErr := hashSections(old, oldReader)
	after, newErr := hashSections(updated, newReader)
	for _, s := range slices.Concat(after, before) {
		same := slices.Contains(before, s) && slices.Contains(after, s)
		if detail := "section " + s.name; !same && !slices.Contains(details, detail) {
			details = append(details, detail)
		}
	}
	if len(details) == 0 {
		details = []string{outsideSections}
	}
	change.Details = append(change.Details, details...)
	return errors.Join(oldErr, newErr)
}

func embeddedZip(p *contents.Program, r io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(r, p.Patched.EmbeddedZip.Offset, p.Patched.EmbeddedZip.Size)
}

// compareEmbedded names the embedded files that differ, if both archives can be read.
func (c *comparison) compareEmbedded(ctx context.Context, oldZip, newZip *io.SectionReader) (details []string) {
	old, oldErr := release.Members(ctx, "Embedded.zip", oldZip, nil)
	updated, newErr := release.Members(ctx, "Embedded.zip", newZip, nil)
	if oldErr != nil || newErr != nil {
		return []string{embeddedRegion}
	}
	before, after := fileItems(old), fileItems(updated)
	matches, _ := alignFiles(old, updated)
	for _, m := range matches {
		change := m.change(before, after)
		if change.Kind == Changed {
			if same, _ := release.Equal(old.Files[m.old], updated.Files[m.new]); same {
				continue
			}
		}
		details = append(details, fmt.Sprintf("%s: %s %s", embeddedRegion, change.Kind, change.Path))
	}
	if len(details) == 0 {
		return []string{embeddedRegion}
	}
	return details
}

type sectionDigest struct {
	name   string
	digest content.Digest
}

// hashSections leaves out the config and the embedded resources, which are reported by themselves.
func hashSections(p *contents.Program, r *io.SectionReader) (digests []sectionDigest, err error) {
	var holes []binpatch.Range
	if p.Patched != nil {
		holes = []binpatch.Range{p.Patched.ConfigArea, p.Patched.EmbeddedArea}
		slices.SortFunc(holes, func(a, b binpatch.Range) int { return cmp.Compare(a.Offset, b.Offset) })
	}
	// Sections of a sound file do not overlap, so this bounds only the work for a hostile one.
	const maxSections = 1024
	budget := 2 * r.Size()
	for _, slice := range p.Image.Slices {
		for _, section := range slice.Sections {
			if budget -= section.Size; budget < 0 || len(digests) == maxSections {
				return digests, nil
			}
			hash, at := sha256.New(), section.Offset
			for _, hole := range append(holes, binpatch.Range{Offset: section.End()}) {
				if _, err := io.Copy(hash, io.NewSectionReader(r, at, max(0, min(hole.Offset, section.End())-at))); err != nil {
					return nil, err
				}
				at = max(at, hole.End())
			}
			digests = append(digests, sectionDigest{section.Name, content.Digest(hash.Sum(nil))})
		}
	}
	return digests, nil
}
