package pack

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/fopack/fopack/internal/binpatch"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

const embeddedHint = "move files from the Embedded pack into another pack"

// binary is an input file that has been read once: hashed, and searched for the patch areas.
type binary struct {
	file  content.File
	image *binpatch.Image
}

// readBinary returns nil, having said why, for a file that is not a usable binary.
func (p *planner) readBinary(file content.File) *binary {
	if known, seen := p.binaries[file.Disk()]; seen {
		return known
	}
	p.binaries[file.Disk()] = nil
	input := &binary{}
	hashed := make(chan error, 1)
	go func() {
		var err error
		input.file, err = file.Hashed()
		hashed <- err
	}()
	err := file.Read(func(r *content.Reader) (err error) {
		input.image, err = binpatch.Scan(r, file.Size)
		return fault.In(file.Disk(), err)
	})
	if p.fail(errors.Join(err, <-hashed)) {
		return nil
	}
	p.binaries[file.Disk()] = input
	p.sources = append(p.sources, source{file.Path, []content.File{input.file}})
	return input
}

// program is one of the game's own binaries, to be shipped under a name.
type program struct {
	entry     entryDir
	input     string // file name in the entry
	output    string
	buildName string
	side      *side // nil leaves the patch areas alone
	openGL    bool
	pdbName   string // to be written into the binary; empty leaves the linker's
	isRuntime bool
}

// programItem plans a program. Its item has no recipe if the input is unusable.
func (p *planner) programItem(want program) item {
	planned := item{path: want.output}
	file, err := want.entry.file(want.input)
	if p.fail(err) {
		return planned
	}
	_, seen := p.binaries[file.Disk()]
	input := p.readBinary(file)
	if input == nil {
		return planned
	}
	if !seen {
		p.checkProgram(input, want)
	}
	patch := binpatch.Patch{PDBName: want.pdbName, WillSignAgain: p.signsMacOS()}
	if want.side != nil {
		patch.BuildName, patch.Embedded, patch.Config = want.buildName, want.side.embedded, []byte(want.side.Patched.Text)
		if want.openGL {
			patch.Config = append([]byte(postfix.OpenGLLine+"\n"), patch.Config...)
		}
	}
	planned.recipe = p.programRecipe(programRecipe{input: input, name: path.Base(want.output), patch: patch})
	return planned
}

// programRecipe returns the one recipe for equal bytes and an equal patch, so that they are signed once.
func (p *planner) programRecipe(want programRecipe) *programRecipe {
	for _, known := range p.programs {
		a, b := known.patch, want.patch
		if known.input.file.SHA256 == want.input.file.SHA256 && a.BuildName == b.BuildName && a.PDBName == b.PDBName &&
			bytes.Equal(a.Config, b.Config) && bytes.Equal(a.Embedded, b.Embedded) {
			return known
		}
	}
	for _, problem := range fault.Split(want.input.image.Check(want.patch)) {
		p.fail(fault.Inputf("%s: %w", want.input.file.Disk(), problem).Hintf("%s", patchHint(problem)))
	}
	p.programs = append(p.programs, &want)
	return &want
}

func patchHint(problem error) string {
	switch {
	case errors.Is(problem, binpatch.ErrConfigTooLarge):
		return "move large settings into a resource pack"
	case errors.Is(problem, binpatch.ErrEmbeddedTooLarge):
		return embeddedHint
	case errors.Is(problem, binpatch.ErrNoMarker):
		return "the inputs must be the build's own output, not an earlier package"
	case errors.Is(problem, binpatch.ErrAppleSignature):
		return "package the binary before it is signed, or set sign.macos.hook to sign it again"
	}
	return ""
}

func (p *planner) checkProgram(input *binary, want program) {
	where := input.file.Disk()
	if !input.image.RunsOn(want.entry.Platform, want.entry.Arch) {
		p.doubt(fault.Inputf("%s: is a %s file for %s, expected %s %s",
			where, input.image.Format, input.image.Archs(), want.entry.Platform, want.entry.Arch))
	}
	if !want.isRuntime {
		return
	}
	p.fail(input.file.Read(func(r *content.Reader) error {
		exports, err := input.image.Exports(r, postfix.RuntimeExport)
		if err == nil && !exports {
			p.doubt(fault.Inputf("%s: does not export %s, so no host can load it", where, postfix.RuntimeExport))
		}
		return fault.In(where, err)
	}))
}

// pdbItem plans the PDB of a binary. One from another link would give wrong stack traces, so it is refused.
func (p *planner) pdbItem(entry entryDir, stem, output string, of recipe) item {
	file, err := entry.file(stem + ".pdb")
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Inputf("%s: the PDB is missing", filepath.Join(entry.dir, stem+".pdb")).
			Hintf("keep each PDB beside its binary; crash reports need it")
	}
	if p.fail(err) {
		return item{path: output}
	}
	if owner, isProgram := of.(*programRecipe); isProgram && owner.input.image.CodeView != nil {
		p.checkPDB(file, owner.input)
	}
	return item{path: output, recipe: p.copyRecipe(file)}
}

func (p *planner) checkPDB(pdb content.File, owner *binary) {
	p.fail(pdb.Read(func(r *content.Reader) error {
		id, err := binpatch.ReadPDB(r, pdb.Size)
		if want := owner.image.CodeView.ID; err != nil {
			p.doubt(fault.Inputf("%s: %w", pdb.Disk(), err))
		} else if id != want {
			return fault.Inputf("%s: is from another link: it has the identity %s, and %s wants %s",
				pdb.Disk(), id, path.Base(owner.file.Path), want).
				Hintf("build that target again")
		}
		return nil
	}))
}
