package pack

import (
	"cmp"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
)

// signedManifest is the approved one with what signing has changed.
func (p *signPlanner) signedManifest(build *builder) (*manifests.Release, error) {
	approved := p.approved.Manifest
	signed := *approved
	signed.Profile, signed.Files = p.Profile.Name, build.written
	signed.Binaries, signed.IDs = slices.Clone(approved.Binaries), slices.Clone(approved.IDs)
	signed.Signers.Release, signed.Approved = nil, nil
	if p.approved.Signed {
		signed.Approved = slices.Clone(approved.Approved)
	}
	signed.Approved = append(signed.Approved, p.approved.Identity)
	signed.Signers.Authenticode = cmp.Or(build.pinned, approved.Signers.Authenticode)
	made := map[content.Digest]content.File{} // by the digest that it had
	for _, program := range p.programs {
		if !p.changesSignature(program) {
			continue
		}
		file, err := build.start(program)()
		if err != nil {
			return nil, err
		}
		made[program.shipped.file.SHA256] = file
	}
	for i, id := range signed.IDs {
		signed.IDs[i].SHA256 = cmp.Or(made[id.SHA256].SHA256, id.SHA256)
	}
	signed.IDs = manifests.SortIDs(signed.IDs)
	for i, described := range signed.Binaries {
		file, isCode := made[described.SHA256]
		if !isCode {
			continue
		}
		signed.Binaries[i].SHA256 = file.SHA256
		// A signing hook may do more than sign.
		if err := file.Read(func(r *content.Reader) error {
			return contents.ReadProgram(described.Name, r.SectionReader, contents.Known{Record: &signed.Binaries[i]}).Problem
		}); err != nil {
			return nil, fault.Inputf("%s: once signed, it %w", described.Name, err)
		}
	}
	signed.Sort()
	return &signed, nil
}
