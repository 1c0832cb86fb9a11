package pack

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// Extras are the files that ship as they are: companions, and what a profile includes. verify and the engine
// tell what a file is by its name and its bytes, so an extra may not look like a part of the game.

func (pkg *plannedPackage) addExtra(extra item) {
	pkg.items, pkg.extras = append(pkg.items, extra), append(pkg.extras, inputOf(extra))
}

// inputOf returns the file that an extra is made from, under the extra's path.
func inputOf(extra item) content.File {
	var file content.File
	switch made := extra.recipe.(type) {
	case *programRecipe:
		file = made.input.file
	case *copyRecipe:
		file = made.file
	}
	file.Path, file.Executable = extra.path, extra.executable
	return file
}

func (p *planner) checkExtras(pkg *plannedPackage) {
	if p.fail(content.CheckNoPointers(p.ctx, pkg.extras)) {
		return
	}
	reserved, binaries := p.reservedNames(pkg), len(pkg.variants())*len(pkg.Archs)*2
	for _, extra := range pkg.extras {
		err := pkg.checkPlace(extra.Path)
		switch name := strings.ToLower(extra.Path); {
		case err != nil:
		case path.Ext(name) == postfix.PackExtension:
			err = fault.Inputf("is named like a resource pack, and %s does not mount it", pkg.name).
				Hintf("declare a [ResourcePack] for it, or include it outside the packages")
		case pkg.Target == postfix.Client && fomain.IsConfigFile(name) && layout.IsServerFile(name):
			err = fault.Inputf("is a server's config, which no client may hold")
		case strings.Contains(name, "/"):
		case reserved[contents.Stem(extra.Path)] && !p.isClash(pkg, extra.Path),
			pkg.Target == postfix.Client && strings.HasSuffix(extra.Path, postfix.StagingSuffix):
			err = fault.Inputf("would be taken for a part of the game's own program").Hintf("rename it, or move it into a subdirectory")
		case artifact.IsContainer(name) && (pkg.Tokens.Has(project.Root) || pkg.Tokens.Has(project.SingleZip)):
			err = fault.Inputf("would be taken for a package of the release").Hintf("move it into a subdirectory")
		default:
			var isBinary bool
			if isBinary, err = p.checkBeside(pkg, extra); isBinary {
				binaries++
			}
		}
		p.fail(fault.In(extra.Disk(), err))
	}
	if binaries > contents.MaxPrograms {
		p.fail(fault.Inputf("%s: has more than %d binaries beside its programs", pkg.name, contents.MaxPrograms).Hintf("move some into a subdirectory"))
	}
}

// isClash reports a path that one of the package's own files has too, which merging them reports.
func (p *planner) isClash(pkg *plannedPackage, name string) bool {
	return slices.ContainsFunc(pkg.items, func(own item) bool {
		program, isProgram := own.recipe.(*programRecipe)
		return own.path == name && isProgram && program.role != ""
	})
}

// reservedNames returns the stems of a client's programs, and the names that an update gives their other files.
func (p *planner) reservedNames(pkg *plannedPackage) map[string]bool {
	reserved := map[string]bool{}
	if pkg.Target != postfix.Client {
		return reserved
	}
	for _, variant := range pkg.variants() {
		base := variant.Base(p.names())
		reserved[base], reserved[base+postfix.SymbolsExtension], reserved[base+pkg.Platform.LibraryExt()+postfix.SymbolsExtension] = true, true, true
	}
	if p.updates != nil {
		for _, payload := range p.updates.items {
			reserved[contents.Stem(payload.path)] = true
		}
	}
	return reserved
}

// checkPlace keeps a file out of the places where the engine would take it for its own.
func (pkg *plannedPackage) checkPlace(name string) error {
	switch {
	case pkg.side == nil:
	case pkg.Target == postfix.Server && strings.HasPrefix(name+"/", pkg.side.Directories.PlatformBinaries+"/"):
		return fault.Inputf("would lie among the update payloads of %s, in %s", pkg.name, pkg.side.Directories.PlatformBinaries)
	case pkg.Target == postfix.Client && strings.HasPrefix(name, pkg.side.Directories.Client+"/") && strings.HasSuffix(name, postfix.PatchExtension):
		return fault.Inputf("would be mounted as a patch by %s", pkg.name)
	}
	return nil
}

// checkBeside reads a file that lies beside the package's programs as verify will.
func (p *planner) checkBeside(pkg *plannedPackage, extra content.File) (isBinary bool, err error) {
	err = extra.Read(func(r *content.Reader) error {
		program := contents.ReadProgram(extra.Path, r.SectionReader, contents.Known{DevName: p.Project.DevName})
		isBinary = program.Image != nil || contents.Stem(extra.Path) != extra.Path || extra.Executable
		if program.Role != contents.Companion || errors.Is(program.Problem, binpatch.ErrAmbiguous) {
			return fault.Inputf("would be taken for one of the game's programs, and is not packaged with them").
				Hintf("declare a package for it, or include it in a subdirectory")
		}
		return contents.CheckCompanion(extra.Path, program, pkg.Platform, pkg.Archs...)
	})
	return isBinary, err
}

// checkIncluded looks at the included files that belong to no package.
func (p *planner) checkIncluded() {
	files := make([]content.File, len(p.included))
	for i, included := range p.included {
		files[i] = inputOf(included)
	}
	if p.fail(content.CheckNoPointers(p.ctx, files)) || len(p.packages) == 0 {
		return
	}
	var reader contents.Reader
	tree, previous := release.NewTree("include", "", files, nil), ""
	for _, file := range tree.Files {
		if top, _, _ := strings.Cut(file.Path, "/"); top != previous {
			previous = top
			p.fail(reader.CheckNoPackage(tree.Sub(top)))
		}
		for _, pkg := range p.packages {
			if pkg.Tokens.Has(project.Root) || pkg.Tokens.Has(project.SingleZip) {
				p.fail(fault.In(file.Where, pkg.checkPlace(file.Path)))
			}
		}
		if postfix.IsPack(file.Path) {
			p.fail(contents.ReadPack(file, func(pack *fores.Pack) error { return contents.VerifyPack(p.ctx, pack, fores.ReadOptions{Jobs: p.Jobs}) }))
		}
	}
}
