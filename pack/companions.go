package pack

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// addCompanions adds the libraries that lie beside a package's programs.
// Where a profiling build has one of the same name, the plain build's ships.
func (p *planner) addCompanions(pkg *plannedPackage) {
	own := pkg.ownLibraries(p.names())
	p.leaveOutBaker(pkg, own)
	plain := map[string]recipe{}
	var names []string
	for _, entry := range pkg.entries {
		for _, companion := range p.companions(entry, own) {
			if entry.Profiling == postfix.NoProfiling {
				plain[companion.path] = companion.recipe
			} else if shipped := plain[companion.path]; shipped != nil {
				if same, err := sameBytes(shipped, companion.recipe); !p.fail(err) && !same {
					p.warnf("%s: %s differs from %s, which ships in its place", pkg.name, companion.recipe, shipped)
				}
				continue
			}
			pkg.addExtra(companion)
			names = append(names, companion.path)
		}
	}
	if len(names) > 0 {
		p.Report.Infof("%s: companions: %s", pkg.name, strings.Join(names, ", "))
	}
}

// leaveOutBaker keeps the library that bakes the game's sources from players, by adding it to skipped.
// Games copy it beside the client for runs from the source tree. A packaged client has nothing to bake.
func (p *planner) leaveOutBaker(pkg *plannedPackage, skipped map[string]bool) {
	stem := postfix.Variant{Target: postfix.Baker, Lib: true}.Input(p.names())
	name := stem + pkg.Platform.LibraryExt()
	if pkg.Target != postfix.Client || pkg.side == nil || !slices.ContainsFunc(pkg.entries, func(entry entryDir) bool { return entry.has(name) }) {
		return
	}
	if skipped[stem] = !slices.ContainsFunc(pkg.items, func(own item) bool { return p.links(own, name) }); skipped[stem] {
		p.Report.Infof("%s: %s, the baker, is left out", pkg.name, name)
	}
}

// links reports whether an item is a program that imports from a library.
func (p *planner) links(own item, library string) bool {
	if _, isProgram := own.recipe.(*programRecipe); !isProgram {
		return false
	}
	binary, err := loader.Read(inputOf(own))
	return !p.fail(err) && slices.ContainsFunc(binary.Slices, func(slice binpatch.Linkage) bool {
		return slices.ContainsFunc(slice.Needs, func(need binpatch.Need) bool { return strings.EqualFold(path.Base(need.Name), library) })
	})
}

// ownLibraries returns the stems of the libraries that are the package's programs, or copies of them.
func (pkg *plannedPackage) ownLibraries(names postfix.Names) map[string]bool {
	own := map[string]bool{}
	for _, variant := range pkg.variants() {
		own[variant.Input(names)] = variant.Lib
	}
	if pkg.Target == postfix.Client {
		for _, role := range []postfix.Role{postfix.Plain, postfix.Headless} {
			variant := postfix.Variant{Target: postfix.Client, Role: role}
			own[variant.Input(names)], own[variant.RuntimeInput(names)] = true, true
		}
	}
	return own
}

// companions returns the libraries beside a program, but not those that are named in own.
func (p *planner) companions(entry entryDir, own map[string]bool) (items []item) {
	listing, err := os.ReadDir(entry.dir)
	p.fail(err)
	for _, found := range listing {
		name := found.Name()
		if !contents.IsLibraryName(name) || content.IsLitter(name) || found.IsDir() || own[strings.TrimSuffix(name, path.Ext(name))] {
			continue
		}
		if file, err := entry.file(name); !p.fail(err) {
			items = append(items, item{path: name, recipe: p.unpatchedRecipe(file)})
		}
	}
	return items
}

// unpatchedRecipe plans a companion or an included file, which is signed if it is code.
func (p *planner) unpatchedRecipe(file content.File) recipe {
	if isSignable(file) {
		if input := p.readBinary(file); input != nil {
			name := path.Base(file.Path)
			return p.programRecipe(programRecipe{input: input, name: name, foreign: !strings.HasPrefix(name, p.Project.DevName+"_")})
		}
	}
	return p.copyRecipe(file)
}

func isNamedAsCode(name string) bool {
	return slices.Contains([]string{".exe", ".dll", ".dylib"}, strings.ToLower(path.Ext(name)))
}

func isSignable(file content.File) bool {
	if !isNamedAsCode(file.Path) {
		return isMacProgram(file)
	}
	return file.Read(func(r *content.Reader) error {
		_, err := binpatch.Open(r, file.Size)
		return err
	}) == nil
}

func (p *planner) copyRecipe(file content.File) *copyRecipe {
	if p.copies[file.Disk()] == nil {
		p.copies[file.Disk()] = &copyRecipe{file, file.Path}
	}
	return p.copies[file.Disk()]
}
