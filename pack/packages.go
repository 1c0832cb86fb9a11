package pack

import (
	"cmp"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/android"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// plannedPackage is a declared package with all of its files.
type plannedPackage struct {
	project.Package
	name      string
	side      *side // nil without resources
	items     []item
	artifacts []artifact.Writer
	assemble  assembler // nil on desktops
	android   *android.Project

	// extras are the companions and included files, under their paths in the package.
	extras []content.File
	// includedLibraries lie beside the programs, and are no companions.
	includedLibraries []string
	entries           []entryDir     // those used, in order
	clients           []servedClient // what a server must offer to this package's players
}

func (p *planner) planPackage(declared project.Package) *plannedPackage {
	pkg := &plannedPackage{Package: declared}
	pkg.name = p.packageName(declared, p.Profile.Config)
	if hasResources(declared) {
		pkg.side = p.sides[fomain.Server]
		if pkg.Target == postfix.Client {
			pkg.side = p.sides[fomain.Client]
		}
	}
	if pkg.Tokens.Has(project.OGL) && !p.layout.HasOpenGL() {
		p.fail(fault.Usagef("%s: token OGL does not apply: this engine has no OpenGL variant", pkg.name).
			Hintf("remove it; players pass --Render.ForceOpenGL 1"))
	}
	switch pkg.Platform {
	case postfix.Web:
		p.planWeb(pkg)
	case postfix.Android:
		p.planAndroid(pkg)
	default:
		p.planDesktop(pkg)
	}
	if pkg.side != nil {
		dir := pkg.side.Directories.Server
		if pkg.Target == postfix.Client {
			dir = pkg.side.Directories.Client
		}
		pkg.items = append(pkg.items, p.packItems(pkg.side, dir, p.ownPacks(pkg))...)
	}
	return pkg
}

func (p *plan) packageName(declared project.Package, config string) string {
	name := postfix.PackageDir(p.names(), declared.Target, declared.Platform, config, declared.Postfix)
	if declared.IsPortable() && declared.Postfix != "" {
		name += "-" + declared.Postfix
	}
	return cmp.Or(declared.Name, name)
}

func (p *planner) planDesktop(pkg *plannedPackage) {
	for _, arch := range pkg.Archs {
		for _, variant := range pkg.variants() {
			if entry, found := p.findEntry(pkg.entry(arch, variant.Profiling), variant.Input(p.names())); found {
				p.addVariant(pkg, entry, variant)
			} else {
				// The name alone spares the later checks from missing it too.
				pkg.items = append(pkg.items, item{path: variant.Base(p.names()) + pkg.programExt()})
			}
		}
	}
	p.addCompanions(pkg)
}

func (pkg *plannedPackage) programExt() string {
	if pkg.Tokens.Has(project.Lib) {
		return pkg.Platform.LibraryExt()
	}
	return pkg.Platform.ExecutableExt()
}

func (pkg *plannedPackage) entry(arch postfix.Arch, profiling postfix.Profiling) postfix.Entry {
	entry := postfix.Entry{Target: pkg.Target, Platform: pkg.Platform, Arch: arch, Profiling: profiling, Postfix: pkg.Postfix}
	if pkg.Tokens.Has(project.Debug) {
		entry.Configuration = postfix.Debug
	}
	return entry
}

// variants lists the package's programs. Tokens add variants; the plain one always ships, and comes first.
func (pkg *plannedPackage) variants() (variants []postfix.Variant) {
	roles := chosen(pkg.Tokens, map[project.Token]postfix.Role{
		project.Headless: postfix.Headless, project.Service: postfix.Service, project.Daemon: postfix.Daemon,
	})
	profilers := chosen(pkg.Tokens, map[project.Token]postfix.Profiling{
		project.TotalProfiling: postfix.TotalProfiling, project.OnDemandProfiling: postfix.OnDemandProfiling,
	})
	for _, role := range roles {
		for _, profiling := range profilers {
			for _, openGL := range chosen(pkg.Tokens, map[project.Token]bool{project.OGL: true}) {
				variants = append(variants, postfix.Variant{
					Target: pkg.Target, Role: role, Lib: pkg.Tokens.Has(project.Lib), Profiling: profiling, OpenGL: openGL, Postfix: pkg.Postfix,
				})
			}
		}
	}
	return variants
}

// chosen returns the plain option, which is the zero value, and then those that the tokens add.
func chosen[Option any](tokens project.Tokens, options map[project.Token]Option) []Option {
	all := make([]Option, 1)
	for _, token := range tokens {
		if option, adds := options[token]; adds {
			all = append(all, option)
		}
	}
	return all
}

func (p *planner) addVariant(pkg *plannedPackage, entry entryDir, variant postfix.Variant) {
	if !slices.Contains(pkg.entries, entry) {
		pkg.entries = append(pkg.entries, entry)
	}
	base, stem, ext := variant.Base(p.names()), variant.Input(p.names()), pkg.programExt()
	want := program{entry: entry, input: stem + ext, output: base + ext, buildName: base, side: pkg.side, openGL: variant.OpenGL}
	// A library that stands in for a client is the runtime that a server would send it.
	want.role, want.loaded = roleOf(variant), variant.Lib && variant.Target == postfix.Client && pkg.side != nil
	if variant.HasRuntime() {
		p.fail(fault.In(pkg.name+"/"+want.output, contents.CheckHostName(want.output, pkg.Platform)))
	}
	if pkg.Platform == postfix.Windows && !variant.Lib {
		want.pdbName = base + postfix.SymbolsExtension
	}
	main := p.programItem(want)
	main.executable = pkg.Platform != postfix.Windows
	pkg.items = append(pkg.items, main)
	if pkg.Platform == postfix.Windows {
		pkg.items = append(pkg.items, p.pdbItem(entry, stem, base+postfix.SymbolsExtension, main.recipe))
	}
	if variant.HasRuntime() {
		p.fail(p.checkBuildHash(entry.dir, variant.RuntimeInput(p.names())))
		pkg.items = append(pkg.items, p.runtimeItems(entry, variant, pkg.side)...)
	}
	if pkg.Target == postfix.Client && pkg.side != nil {
		pkg.clients = append(pkg.clients, servedClient{entry, variant})
	}
}

func roleOf(variant postfix.Variant) contents.Role {
	switch {
	case variant.Lib:
		return contents.Runtime
	case variant.Target == postfix.Client:
		return contents.Host
	case variant.Target == postfix.Server:
		return contents.Server
	}
	return contents.Tool
}

// runtimeItems plans a client's runtime library and its PDB. A client package and a server's payloads both come from here.
func (p *planner) runtimeItems(entry entryDir, variant postfix.Variant, s *side) []item {
	base, stem, ext := variant.Base(p.names()), variant.RuntimeInput(p.names()), entry.Platform.LibraryExt()
	want := program{entry: entry, input: stem + ext, output: base + ext, buildName: base, side: s, openGL: variant.OpenGL}
	want.role, want.loaded = contents.Runtime, true
	if entry.Platform != postfix.Windows {
		return []item{p.programItem(want)}
	}
	want.pdbName = want.output + postfix.SymbolsExtension
	runtime := p.programItem(want)
	return []item{runtime, p.pdbItem(entry, stem, want.pdbName, runtime.recipe)}
}
