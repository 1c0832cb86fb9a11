package pack

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/android"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
	"github.com/fopack/fopack/postfix"
)

// plannedPackage is a declared package with all of its files.
type plannedPackage struct {
	project.Package
	name      string
	side      *side // nil without resources
	items     []item
	artifacts []manifests.Artifact
	installer msi.Product
	assemble  assembler // nil on desktops
	android   *android.Project

	entries []entryDir     // those used, in order
	clients []servedClient // what a server must offer to this package's players
}

func (p *planner) planPackage(declared project.Package) *plannedPackage {
	pkg := &plannedPackage{Package: declared}
	pkg.name = cmp.Or(declared.Name, postfix.PackageDir(p.names(), pkg.Target, pkg.Platform, p.Profile.Config, pkg.Postfix))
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

func (p *planner) planDesktop(pkg *plannedPackage) {
	for _, arch := range pkg.Archs {
		for _, variant := range pkg.variants() {
			if entry, found := p.findEntry(pkg.entry(arch, variant.Profiling), variant.Input(p.names())); found {
				p.addVariant(pkg, entry, variant)
			}
		}
	}
	p.addCompanions(pkg)
}

func (pkg *plannedPackage) entry(arch postfix.Arch, profiling postfix.Profiling) postfix.Entry {
	entry := postfix.Entry{Target: pkg.Target, Platform: pkg.Platform, Arch: arch, Profiling: profiling, Postfix: pkg.Postfix}
	if pkg.Tokens.Has(project.Debug) {
		entry.Configuration = postfix.Debug
	}
	return entry
}

// variants lists the package's programs. Tokens add variants; the plain one always ships, and comes first.
func (pkg *plannedPackage) variants() []postfix.Variant {
	variants := []postfix.Variant{{Target: pkg.Target, Lib: pkg.Tokens.Has(project.Lib), Postfix: pkg.Postfix}}
	type change struct {
		token project.Token
		apply func(*postfix.Variant)
	}
	for _, axis := range [][]change{
		{{project.OGL, func(v *postfix.Variant) { v.OpenGL = true }}},
		{
			{project.TotalProfiling, func(v *postfix.Variant) { v.Profiling = postfix.TotalProfiling }},
			{project.OnDemandProfiling, func(v *postfix.Variant) { v.Profiling = postfix.OnDemandProfiling }},
		},
		{
			{project.Headless, func(v *postfix.Variant) { v.Role = postfix.Headless }},
			{project.Service, func(v *postfix.Variant) { v.Role = postfix.Service }},
			{project.Daemon, func(v *postfix.Variant) { v.Role = postfix.Daemon }},
		},
	} {
		base := slices.Clone(variants)
		for _, option := range axis {
			for _, variant := range base {
				if option.apply(&variant); pkg.Tokens.Has(option.token) {
					variants = append(variants, variant)
				}
			}
		}
	}
	return variants
}

func (p *planner) addVariant(pkg *plannedPackage, entry entryDir, variant postfix.Variant) {
	if !slices.Contains(pkg.entries, entry) {
		pkg.entries = append(pkg.entries, entry)
	}
	base, stem := variant.Base(p.names()), variant.Input(p.names())
	extension := pkg.Platform.ExecutableExt()
	if variant.Lib {
		extension = pkg.Platform.LibraryExt()
	}
	want := program{entry: entry, input: stem + extension, output: base + extension, buildName: base, side: pkg.side, openGL: variant.OpenGL}
	if pkg.Platform == postfix.Windows && !variant.Lib {
		want.pdbName = base + ".pdb"
	}
	main := p.programItem(want)
	main.executable = pkg.Platform != postfix.Windows
	pkg.items = append(pkg.items, main)
	if pkg.Platform == postfix.Windows {
		pkg.items = append(pkg.items, p.pdbItem(entry, stem, base+".pdb", main.recipe))
	}
	if variant.HasRuntime() {
		p.fail(p.checkBuildHash(entry.dir, variant.RuntimeInput(p.names())))
		pkg.items = append(pkg.items, p.runtimeItems(entry, variant, pkg.side)...)
	}
	if pkg.Target == postfix.Client && pkg.side != nil {
		pkg.clients = append(pkg.clients, servedClient{entry, variant})
	}
}

// runtimeItems plans a client's runtime library and its PDB. A client package and a server's payloads both come from here.
func (p *planner) runtimeItems(entry entryDir, variant postfix.Variant, s *side) []item {
	base, stem, extension := variant.Base(p.names()), variant.RuntimeInput(p.names()), entry.Platform.LibraryExt()
	want := program{entry: entry, input: stem + extension, output: base + extension, buildName: base, side: s, openGL: variant.OpenGL, isRuntime: true}
	if entry.Platform != postfix.Windows {
		return []item{p.programItem(want)}
	}
	want.pdbName = want.output + ".pdb"
	runtime := p.programItem(want)
	return []item{runtime, p.pdbItem(entry, stem, want.pdbName, runtime.recipe)}
}

func (p *planner) addCompanions(pkg *plannedPackage) {
	own := map[string]bool{}
	for _, variant := range pkg.variants() {
		own[variant.Input(p.names())] = variant.Lib
	}
	if pkg.Target == postfix.Client {
		for _, role := range []postfix.Role{postfix.Plain, postfix.Headless} {
			variant := postfix.Variant{Target: postfix.Client, Role: role}
			own[variant.Input(p.names())], own[variant.RuntimeInput(p.names())] = true, true
		}
	}
	plain := map[string]recipe{}
	var names []string
	for _, entry := range pkg.entries {
		for _, companion := range p.companions(entry, own) {
			if first := plain[companion.path]; first != nil && entry.Profiling != postfix.NoProfiling {
				if same, err := sameBytes(first, companion.recipe); !p.fail(err) && !same {
					p.Report.Warnf("%s: %s differs from %s, which ships in its place", pkg.name, companion.recipe, first)
				}
				continue
			}
			if entry.Profiling == postfix.NoProfiling {
				plain[companion.path] = companion.recipe
			}
			pkg.items, names = append(pkg.items, companion), append(names, companion.path)
		}
	}
	p.reportCompanions(pkg, names)
}

func (p *planner) reportCompanions(pkg *plannedPackage, names []string) {
	if len(names) > 0 {
		p.Report.Infof("%s: companions: %s", pkg.name, strings.Join(names, ", "))
	}
	baker := postfix.Variant{Target: postfix.Baker, Lib: true}.Input(p.names()) + pkg.Platform.LibraryExt()
	if pkg.Target == postfix.Client && pkg.side != nil && slices.Contains(names, baker) {
		p.Report.Warnf("%s: %s, the baker, ships to players because it lies beside the client", pkg.name, baker)
	}
}
