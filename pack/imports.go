package pack

import (
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/contents"
)

// checkImports refuses a package whose own library lacks a symbol that is imported from it. Patching changes no import.
func (p *planner) checkImports(pkg *plannedPackage) {
	if !slices.ContainsFunc(pkg.extras, func(extra content.File) bool { return contents.IsLibraryName(extra.Path) }) {
		return
	}
	files, runtimes := slices.Clone(pkg.extras), map[string]string{}
	var programs []loader.Program
	for _, own := range pkg.items {
		made, isProgram := own.recipe.(*programRecipe)
		if !isProgram || made.role == "" {
			continue
		}
		if files = append(files, inputOf(own)); made.role == contents.Runtime && !pkg.Tokens.Has(project.Lib) {
			runtimes[contents.Stem(own.path)] = own.path
		} else {
			programs = append(programs, loader.Program{Path: own.path})
		}
	}
	for i, program := range programs {
		programs[i].Runtime = runtimes[contents.Stem(program.Path)]
	}
	p.fail(fault.In(pkg.name, loader.NewDirectory(files).CheckSymbols(programs)))
}
