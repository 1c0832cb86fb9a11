package pack

import (
	"path"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/appdir"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// mayBeCode picks the files that a build looks at for signing. A macOS program is the one that no extension tells.
func (p *signPlanner) mayBeCode(file content.File, owners []string) bool {
	if len(owners) > 0 {
		if pkg, _ := p.approved.Manifest.Package(owners[0]); !postfix.Platform(pkg.Platform).IsDesktop() {
			return false
		}
	}
	return isNamedAsCode(file.Path) || file.Runs
}

// finishedProgram returns nil for a file that takes no signature.
func (p *signPlanner) finishedProgram(file content.File) *programRecipe {
	var read *contents.Program
	err := file.Read(func(r *content.Reader) error {
		read = contents.ReadProgram(file.Path, r.SectionReader, contents.KnownOf(file, p.approved.Manifest))
		return nil
	})
	if p.fail(err) || read.Image == nil || read.Image.Format != binpatch.PE && read.Image.Format != binpatch.MachO {
		return nil
	}
	name := path.Base(file.Path)
	program := &programRecipe{input: &binary{file: file, image: read.Image}, name: name, shipped: &shipped{file: file, signature: p.approved.ownSignature(file)}}
	isOwn := read.Role != contents.Companion || read.HasMarkers() || strings.HasPrefix(name, p.Project.DevName+"_")
	program.foreign = !isOwn && (program.shipped.signature == nil || p.leavesThirdParties())
	p.programs = append(p.programs, program)
	return program
}

// keepSignatures spares the files that the same certificate has signed, as when only the release key changes.
func (p *signPlanner) keepSignatures() {
	for _, program := range p.programs {
		program.shipped.keep = !program.foreign && p.wouldSignAlike(program.shipped.signature)
		if p.signers.code == nil && program.input.image.Format == binpatch.PE && !program.foreign && program.shipped.signature == nil {
			p.warnf("the profile %s has no sign.authenticode, so the Windows programs stay unsigned", p.Profile.Name)
		}
	}
}

// checkAppDirs refuses to sign a file whose digest an AppDir lists.
func (p *signPlanner) checkAppDirs(items []ownedItem) {
	for _, planned := range items {
		if program, isCode := planned.recipe.(*programRecipe); isCode && p.changesSignature(program) && strings.Contains(planned.path, appdir.Suffix+"/") {
			p.fail(fault.Inputf("%s: is to be signed, and fopack cannot make its AppDir again without the game's inputs", planned.path).
				Hintf("make this release with a 'fopack build' that signs"))
		}
	}
}
