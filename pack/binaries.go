package pack

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

const embeddedHint = "move files from the Embedded pack into another pack"

// binary is an input file that has been searched for the patch areas.
type binary struct {
	file    content.File
	image   *binpatch.Image
	hashed  bool
	checked bool // as one of the game's programs
}

// readBinary is scanBinary for a file whose digest is needed at once.
func (p *planner) readBinary(file content.File) *binary {
	input := p.scanBinary(file)
	if input == nil || !p.hashBinaries(input) {
		return nil
	}
	return input
}

// scanBinary returns nil, having said why, for a file that is not a usable binary.
func (p *planner) scanBinary(file content.File) *binary {
	if known, seen := p.binaries[file.Disk()]; seen {
		return known
	}
	p.binaries[file.Disk()] = nil
	input := &binary{file: file}
	err := file.Read(func(r *content.Reader) (err error) {
		input.image, err = binpatch.Scan(r, file.Size)
		return fault.In(file.Disk(), err)
	})
	if errors.Is(err, binpatch.ErrNotBinary) {
		err = cmp.Or(content.CheckNoPointers(p.ctx, []content.File{file}), err)
	}
	if p.fail(err) {
		return nil
	}
	p.binaries[file.Disk()] = input
	return input
}

// hashBinaries gives distinct inputs their digests, on every core, and names them in the provenance.
func (p *planner) hashBinaries(inputs ...*binary) (hashed bool) {
	inputs = slices.DeleteFunc(inputs, func(input *binary) bool { return input.hashed })
	if p.fail(parallel.Each(p.ctx, p.Jobs, len(inputs), func(i int) (err error) {
		inputs[i].file, err = inputs[i].file.Hashed()
		return err
	})) {
		return false
	}
	for _, input := range inputs {
		if input.hashed = true; !p.borrowed.holds(input.file.Disk()) { // their release stands for them
			p.sources = append(p.sources, source{input.file.Path, []content.File{input.file}})
		}
	}
	return true
}

func (p *planner) sameBinary(a, b *binary) bool {
	return a == b || a.file.Size == b.file.Size && p.hashBinaries(a, b) && a.file.SHA256 == b.file.SHA256
}

// hashPrograms leaves out what nothing will ask the digest of: a borrowed input that is only there to be patched.
func (p *planner) hashPrograms() {
	needed := map[*binary]bool{}
	for _, program := range p.programs {
		if !program.isPatched() || !p.borrowed.holds(program.input.file.Disk()) {
			needed[program.input] = true
		}
	}
	p.hashBinaries(slices.Collect(maps.Keys(needed))...)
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
	role      contents.Role
	loaded    bool // by a host, through the runtime's export
}

// programItem plans a program. Its item has no recipe if the input is unusable.
func (p *planner) programItem(want program) item {
	planned := item{path: want.output}
	file, err := want.entry.file(want.input)
	if p.fail(err) {
		return planned
	}
	input := p.scanBinary(file)
	if input == nil {
		return planned
	}
	if !input.checked {
		input.checked = true
		p.fail(fault.In(file.Disk(), checkProgram(input, want)))
	}
	patch := binpatch.Patch{PDBName: want.pdbName, WillSignAgain: p.signsMacOS()}
	if want.side != nil {
		patch.BuildName, patch.Embedded, patch.Config = want.buildName, want.side.embedded, []byte(want.side.Patched.Text)
		if want.openGL {
			patch.Config = append([]byte(postfix.OpenGLLine+"\n"), patch.Config...)
		}
	}
	planned.recipe = p.programRecipe(programRecipe{input: input, name: path.Base(want.output), patch: patch, role: want.role, side: want.side})
	return planned
}

// programRecipe returns the one recipe for equal bytes and an equal patch, so that they are signed once.
func (p *planner) programRecipe(want programRecipe) *programRecipe {
	for _, known := range p.programs {
		a, b := known.patch, want.patch
		if (a.BuildName == "" || known.name == want.name) && a.BuildName == b.BuildName && a.PDBName == b.PDBName &&
			bytes.Equal(a.Config, b.Config) && bytes.Equal(a.Embedded, b.Embedded) && p.sameBinary(known.input, want.input) {
			return known
		}
	}
	p.programs = append(p.programs, &want)
	return &want
}

// checkPatches comes once all programs are known, because those of a side get one embedded ZIP.
func (p *planner) checkPatches() {
	p.hashPrograms()
	for _, program := range p.programs {
		if s := program.side; s != nil && errors.Is(program.input.image.Check(program.patch), binpatch.ErrEmbeddedTooLarge) {
			p.tightenEmbedded(s, program.input.image.Unpatched()[0].Size)
		}
	}
	for _, program := range p.programs {
		if program.side != nil {
			program.patch.Embedded = program.side.embedded
		}
		if program.shipped = p.borrowed.shipped(program); program.shipped != nil {
			continue
		}
		for _, problem := range fault.Split(program.input.image.Check(program.patch)) {
			p.fail(fault.Inputf("%s: %w", program.input.file.Disk(), problem).Hintf("%s", patchHint(problem)))
		}
	}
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

func checkProgram(input *binary, want program) error {
	image := input.image
	if err := cmp.Or(contents.CheckMachine(image, want.entry.Platform, want.entry.Arch), contents.CheckKind(image, want.role)); err != nil {
		return err
	}
	if image.Format == binpatch.PE && image.CodeView == nil && want.pdbName == "" {
		return fault.Inputf("has no RSDS record, so no debugger finds its PDB").Hintf("link it with debug information")
	}
	return input.file.Read(func(r *content.Reader) error {
		exports, err := image.Exports(r, postfix.RuntimeExport)
		if err == nil && want.loaded && !exports {
			err = fault.Inputf("does not export %s, so no host can load it", postfix.RuntimeExport)
		}
		return errors.Join(err, image.CheckPageHashes(r))
	})
}

// pdbItem plans the PDB of a binary. One from another link would give wrong stack traces, so it is refused.
func (p *planner) pdbItem(entry entryDir, stem, output string, of recipe) item {
	file, err := entry.file(stem + postfix.SymbolsExtension)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Inputf("%s: the PDB is missing", filepath.Join(entry.dir, stem+postfix.SymbolsExtension)).
			Hintf("keep each PDB beside its binary; crash reports need it")
	}
	if p.fail(err) {
		return item{path: output}
	}
	owner, _ := of.(*programRecipe)
	p.fail(cmp.Or(content.CheckNoPointers(p.ctx, []content.File{file}), checkPDB(file, owner)))
	return item{path: output, recipe: p.copyRecipe(file)}
}

// checkPDB takes a nil owner for a PDB whose binary does not ship with it.
func checkPDB(pdb content.File, owner *programRecipe) error {
	return pdb.Read(func(r *content.Reader) error {
		id, err := binpatch.ReadPDB(r, pdb.Size)
		if err != nil || owner == nil || owner.input.image.CodeView == nil {
			return fault.In(pdb.Disk(), err)
		}
		if want := owner.input.image.CodeView.ID; id != want {
			return fault.Inputf("%s: is from another link: it has the identity %s, and %s wants %s",
				pdb.Disk(), id, path.Base(owner.input.file.Path), want).
				Hintf("build that target again")
		}
		return nil
	})
}
