package pack

import (
	"crypto/sha256"
	"errors"
	"os"
	"path"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
)

// maxSignedSize is the most that Authenticode's 32-bit offsets reach, less room for the signature.
const maxSignedSize = 4<<30 - 16<<20

// checkRecords finds what would take the release past a limit of those who read it. It drafts the records with
// made-up digests and has their own readers judge them, so that no limit is written down twice.
func (p *planner) checkRecords() {
	p.checkConfigSizes()
	if len(p.problems) > 0 {
		return
	}
	files, err := p.draftFiles()
	if p.fail(err) {
		return
	}
	draft := p.manifest(files)
	for _, program := range p.programs {
		if program.patch.BuildName != "" {
			draft.Binaries = append(draft.Binaries, contents.Describe(draftOf(item{path: program.name, recipe: program}), program.role, program.input.image.Record(program.patch)))
		}
		if p.signers.code != nil && program.input.image.Format == binpatch.PE && program.inputSize() > maxSignedSize {
			p.fail(fault.Inputf("%s: has 4 GiB or more, and so cannot be signed", program.input.file.Disk()))
		}
	}
	var inputs []manifests.Input
	if p.Profile.Sign != nil {
		for _, planned := range p.plannedItems() {
			inputs = append(inputs, manifests.Input{Name: planned.recipe.String(), SHA256: draftOf(planned).SHA256})
		}
	}
	if err := draft.CheckLimits(inputs); err != nil {
		p.fail(fault.Inputf("the release would be past a limit: %w", err).Hintf("include fewer loose files, as by putting them into an archive"))
	}
}

// draftOf stands for a file that is yet to be made. Equal recipes give equal digests.
func draftOf(planned item) content.File {
	digest := sha256.Sum256([]byte(planned.recipe.String() + "\x00" + path.Base(planned.path)))
	return content.File{Path: planned.path, Size: planned.recipe.inputSize(), SHA256: digest, Executable: planned.executable}
}

func (p *planner) draftFiles() (files []manifests.File, _ error) {
	loose, looseErr := p.looseFiles(plannedFiles)
	containers, sharedErr := p.containers(plannedFiles)
	for _, planned := range loose {
		files = append(files, describe(draftOf(planned.item), planned.owners))
	}
	for _, box := range containers {
		members := make([]content.File, len(box.members))
		for i, member := range box.members {
			members[i] = draftOf(member.item)
		}
		p.fail(fault.In(box.Path, archive.CheckNames(members, archive.Options{TopDir: box.topDir})))
		draft := describe(content.Bytes(box.Path, []byte(box.Path)), box.owners)
		draft.Size, draft.Members = content.TotalSize(members), box.describeMembers(members)
		if files = append(files, draft); box.Kind.HasChecksum {
			files = append(files, describe(artifact.Checksum(draft), box.owners))
		}
	}
	return files, errors.Join(looseErr, sharedErr)
}

func (p *planner) checkConfigSizes() {
	var total int
	for _, program := range p.programs {
		total += len(program.patch.Config)
	}
	if total > contents.MaxConfigTotal {
		p.fail(fault.Inputf("the configs in the release's binaries add up to %d bytes, the limit is %d", total, contents.MaxConfigTotal))
	}
	for _, name := range []fomain.Side{fomain.Client, fomain.Server} {
		s := p.sides[name]
		if s == nil || !p.layout.MetadataConfigs {
			continue
		}
		if info, err := os.Stat(s.Full.Path); err == nil && info.Size() > contents.MaxPackedConfig {
			p.fail(fault.Inputf("%s: is %d bytes, the limit for a packed config is %d", s.Full.Path, info.Size(), contents.MaxPackedConfig))
		}
	}
}
