package pack

import (
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/android"
	"github.com/fopack/fopack/internal/engine/toolchain"
	"github.com/fopack/fopack/internal/engine/web"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// Web and Android packages are assembled from the engine's templates around the made files,
// so their final list of files is known only once those are made.

// assembler turns a package's made files into its final ones.
type assembler func(build *builder, programs, packs []content.File) ([]content.File, error)

// addSoleProgram plans the one binary that an arch has on Web and Android.
func (p *planner) addSoleProgram(pkg *plannedPackage, arch postfix.Arch, buildName, input, output string) (entryDir, bool) {
	entry, found := p.findEntry(pkg.entry(arch, postfix.NoProfiling), buildName)
	if found {
		pkg.entries = append(pkg.entries, entry)
		pkg.clients = append(pkg.clients, servedClient{entry: entry})
		pkg.items = append(pkg.items, p.programItem(program{entry: entry, input: input, output: output, buildName: buildName, side: pkg.side, role: contents.Runtime}))
	}
	return entry, found
}

func (p *planner) hasEngine(pkg *plannedPackage) bool {
	if p.Project.Engine == "" {
		p.fail(fault.Usagef("%s: a %s package is made from the templates in the engine's checkout", pkg.name, pkg.Platform).
			Hintf("name that directory with engine: in fopack.yaml, or -engine"))
	}
	return p.Project.Engine != ""
}

func (p *planner) planWeb(pkg *plannedPackage) {
	name := web.ClientName(p.names())
	if entry, found := p.addSoleProgram(pkg, pkg.Archs[0], name, name+".wasm", name+".wasm"); found {
		if script, err := entry.file(name + ".js"); !p.fail(err) {
			p.fail(content.CheckNoPointers(p.ctx, []content.File{script}))
			pkg.items = append(pkg.items, item{path: name + ".js", recipe: p.copyRecipe(script)})
		}
	}
	if !p.hasEngine(pkg) {
		return
	}
	site, err := web.Prepare(web.Source{
		Engine: p.Project.Engine, Names: p.names(), WebServer: pkg.Tokens.Has(project.WebServer),
		Settings: toolchain.Settings{Section: &p.game.main.Section, Path: p.game.path},
	})
	p.fail(err)
	if site != nil {
		p.fail(content.CheckNoPointers(p.ctx, site.Files))
	}
	pkg.assemble = func(build *builder, programs, packs []content.File) ([]content.File, error) {
		scratch, err := os.MkdirTemp(build.staging.Scratch, "")
		if err != nil {
			return nil, err
		}
		return site.Build(build.ctx, scratch, programs, packs, build.Jobs)
	}
}

// checkWebPacks only warns, because a pack's size is an estimate until it is baked.
func (p *planner) checkWebPacks(pkg *plannedPackage) {
	for _, planned := range pkg.items {
		if pack, isPack := planned.recipe.(*packRecipe); isPack && pack.size > web.MaxBundleSize && p.estimate(pack) > web.MaxBundleSize {
			p.warnf("%s: %s will be about %s, and the build fails if it is over the %s that a Web bundle holds; split the pack",
				pkg.name, planned.path, humanize.IBytes(uint64(p.estimate(pack))), humanize.IBytes(web.MaxBundleSize))
		}
	}
}

func (p *planner) planAndroid(pkg *plannedPackage) {
	name := android.BuildName(p.names())
	libraryPath := func(arch postfix.Arch) string {
		return android.ProjectLibraries + "/" + string(arch) + "/" + android.LibraryName
	}
	for _, arch := range pkg.Archs {
		p.addSoleProgram(pkg, arch, name, "lib"+name+".so", libraryPath(arch))
	}
	if !p.hasEngine(pkg) || pkg.side == nil {
		return
	}
	var err error
	pkg.android, err = android.Prepare(android.Source{
		Engine: p.Project.Engine, Names: p.names(), Config: p.Profile.Config, BuildHash: p.BuildHash, Archs: pkg.Archs,
		Settings:    toolchain.Settings{Section: p.game.settings, Path: p.game.path},
		ResourceDir: pkg.side.Directories.Client, Debug: pkg.Tokens.Has(project.Debug), APK: pkg.Tokens.Has(project.Apk),
	})
	if !p.fail(err) {
		p.fail(content.CheckNoPointers(p.ctx, pkg.android.Files(nil, nil)))
	}
	pkg.assemble = func(_ *builder, programs, packs []content.File) ([]content.File, error) {
		libraries := map[postfix.Arch]content.File{}
		for _, arch := range pkg.Archs {
			libraries[arch], _ = content.Find(programs, libraryPath(arch))
		}
		return pkg.android.Files(libraries, packs), nil
	}
}

// assemblePackages assembles the packages that need it.
func (build *builder) assemblePackages() (fileLists, error) {
	final := map[*plannedPackage][]item{}
	for _, pkg := range build.packages {
		final[pkg] = pkg.items
		if pkg.assemble == nil {
			continue
		}
		made, err := build.files(pkg.items)
		if err != nil {
			return nil, err
		}
		isPack := func(file content.File) bool { return file.Packed }
		packs := slices.DeleteFunc(slices.Clone(made), func(file content.File) bool { return !isPack(file) })
		files, err := pkg.assemble(build, slices.DeleteFunc(made, isPack), packs)
		if err != nil {
			return nil, fault.In(pkg.name, err)
		}
		final[pkg] = itemsFor(files, pkg.name)
	}
	return func(pkg *plannedPackage) []item { return final[pkg] }, nil
}
