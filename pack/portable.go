package pack

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/appdir"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/engine/managed"
	"github.com/fopack/fopack/internal/engine/sysroot"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/postfix"
)

// appDirName is the stem of the AppDir and of the image that hold one of a package's programs.
func (p *plan) appDirName(pkg *plannedPackage, variant postfix.Variant) string {
	return appdir.Variant(variant.Base(p.names()), variant.Profiling, pkg.Archs[0])
}

// wrapInAppDirs turns the files of an ordinary package into one AppDir for each program. The recipes stay, and so do the bytes.
func (p *planner) wrapInAppDirs(pkg *plannedPackage) {
	p.fail(fault.In(pkg.name, p.checkEngineFindsItself()))
	system, err := sysroot.Open(p.Profile.Linux.Sysroot, pkg.Archs[0])
	if p.fail(fault.In(pkg.name, err)) || slices.ContainsFunc(pkg.items, func(planned item) bool { return planned.recipe == nil }) {
		return
	}
	linux := p.Profile.Linux
	if !regexp.MustCompile(`^[\w.]*$`).MatchString(linux.CASetting) {
		p.fail(fault.Usagef("the CA setting is %q, expected the name of a setting, such as Http.CaFile", linux.CASetting))
	}
	source := appdir.Source{
		System: system, Extra: linux.ExtraLibraries, CABundle: linux.CABundle, CASetting: linux.CASetting,
		Sealed: pkg.Tokens.Has(project.AppImage), NoData: !hasResources(pkg.Package),
		Name: p.shownName(), OwnFolder: p.Profile.Flavor != "", Version: p.shownVersion(pkg), Icon: p.appIcon(),
	}
	if slices.ContainsFunc(pkg.entries, func(entry entryDir) bool { return isDir(filepath.Join(entry.dir, managed.Dir)) }) {
		source.Extra = slices.Concat(source.Extra, sysroot.ManagedLibraries())
	}
	if source.Sealed && p.Project.Engine != "" {
		if license, err := content.Stat(filepath.Base(appdir.RuntimeLicense), filepath.Join(p.Project.Engine, appdir.RuntimeLicense)); err == nil {
			source.Notices = append(source.Notices, license)
		}
	}
	var wrapped []item
	for _, variant := range pkg.variants() {
		for _, planned := range p.planAppDir(pkg, variant, source) {
			planned.path = p.appDirName(pkg, variant) + appdir.Suffix + "/" + planned.path
			wrapped = append(wrapped, planned)
		}
	}
	merged, err := merge([]contribution{{items: wrapped}})
	p.fail(fault.In(pkg.name, err))
	pkg.items = itemsOf(merged)
	p.checkNames(pkg.name, pathsOf(pkg.items), systemOf(pkg.Platform))
}

func isDir(diskPath string) bool {
	info, err := os.Stat(diskPath)
	return err == nil && info.IsDir()
}

// checkEngineFindsItself goes by the checkout. Without one, only the current layout is known to be late enough.
func (p *plan) checkEngineFindsItself() error {
	if p.Project.Engine != "" {
		return appdir.CheckEngine(p.Project.Engine)
	}
	if p.layout.ResourcesPath {
		return nil
	}
	return fault.Inputf("an engine of the classic layout may take the bundled loader for the program, and miss its runtime").
		Hintf("name the engine's checkout with engine: or -engine, so that fopack can tell; or use TarGz without Portable and AppImage")
}

func (p *planner) planAppDir(pkg *plannedPackage, variant postfix.Variant, source appdir.Source) (items []item) {
	base := variant.Base(p.names())
	ofAnother := func(name string) bool {
		return slices.ContainsFunc(pkg.variants(), func(other postfix.Variant) bool {
			stem := other.Base(p.names())
			return stem != base && (name == stem || other.HasRuntime() && name == stem+pkg.Platform.LibraryExt())
		})
	}
	manifest := &appDirManifest{identity: p.appDirIdentity(pkg, variant, source)}
	if source.Sealed {
		manifest.tools.Runtime = appdir.DescribeRuntime(p.Project.Engine, pkg.Archs[0], p.Profile.Linux.AppImageRuntime)
	}
	recipes := map[string]recipe{} // of the game's ELF files, by their inputs
	own := slices.DeleteFunc(slices.Clone(pkg.items), func(planned item) bool { return ofAnother(planned.path) })
	nested := p.nestedLibraries(own, base)
	for _, planned := range own {
		input := inputOf(planned) // empty for a pack
		switch {
		case slices.Contains(nested, planned.path):
			// No run path leads from the program to the data, so the library also lies beside the program.
			name := path.Base(planned.path)
			source.Own, recipes[input.Where] = append(source.Own, input.Named(name)), planned.recipe
			items = append(items, item{appdir.BinDir + "/" + name, planned.executable, planned.recipe})
			fallthrough
		case strings.Contains(planned.path, "/") || !sysroot.IsELF(input):
			planned.path = appdir.DataDir + "/" + planned.path
		default:
			at := len(source.Own)
			if planned.path == base {
				at = 0
			}
			source.Own, recipes[input.Where] = slices.Insert(source.Own, at, input), planned.recipe
			manifest.own, planned.path = append(manifest.own, planned.path), appdir.BinDir+"/"+planned.path
		}
		items = append(items, planned)
	}
	if len(source.Own) == 0 || source.Own[0].Path != base {
		return nil // its format has been reported
	}
	source.Terminal = variant.Role != postfix.Plain
	added, err := appdir.Wrap(source)
	p.fail(fault.In(pkg.name, err))
	for _, file := range added {
		// The recipe is named by the path in the AppDir, which is the same on every host.
		items = append(items, item{file.Path, file.Executable, cmp.Or[recipe](recipes[file.Where], &copyRecipe{file, file.Path})})
	}
	manifest.items = items
	return append(slices.Clip(items), item{path: appdir.ManifestFile, recipe: manifest})
}

func (p *planner) nestedLibraries(items []item, program string) []string {
	var inputs []content.File
	for _, planned := range items {
		if input := inputOf(planned); input.Size > 0 {
			inputs = append(inputs, input)
		}
	}
	nested, err := loader.NewDirectory(inputs).Nested(program)
	p.fail(err)
	return nested
}

func (p *plan) appDirIdentity(pkg *plannedPackage, variant postfix.Variant, source appdir.Source) appdir.Identity {
	identity := appdir.Identity{
		Architecture: string(pkg.Archs[0]), BuildHash: p.BuildHash, CASetting: source.CASetting, Format: string(project.Portable),
		Name: source.Name, PackagedName: variant.Base(p.names()), Postfix: pkg.Postfix, PreserveCWD: "0",
		Profiling: string(variant.Profiling), Role: string(variant.Role), Target: string(pkg.Target), Version: source.Version,
	}
	if source.Sealed {
		identity.Format = string(project.AppImage)
	}
	if source.NoData {
		identity.PreserveCWD = "1"
	}
	return identity
}

// appDirManifest lists the other files of an AppDir, once they are made.
type appDirManifest struct {
	identity appdir.Identity
	tools    appdir.Tools
	items    []item
	own      []string
}

func (r *appDirManifest) inputSize() int64 { return 0 }
func (r *appDirManifest) String() string   { return r.identity.PackagedName + "/" + appdir.ManifestFile }

func (r *appDirManifest) make(build *builder) (content.File, error) {
	files, err := build.files(r.items)
	if err != nil {
		return content.File{}, err
	}
	return appdir.Manifest(r.identity, r.tools, files, r.own)
}

// appImageRuntime returns nil after a problem. A mere check fetches nothing, and gets nil too.
func (p *planner) appImageRuntime(pkg *plannedPackage) []byte {
	diskPath, arch := p.Profile.Linux.AppImageRuntime, pkg.Archs[0]
	if diskPath == "" {
		pin, err := appdir.ReadPin(p.Project.Engine, arch)
		if p.fail(fault.In(pkg.name, err)) || p.checkOnly || len(p.problems) > 0 {
			return nil
		}
		if diskPath, err = pin.Fetch(p.ctx, p.Profile.Linux.PortableTools); p.fail(err) {
			return nil
		}
	}
	runtime, err := appdir.ReadRuntime(diskPath, arch)
	p.fail(err)
	p.sources = append(p.sources, source{"AppImage runtime", []content.File{content.Bytes("", runtime)}})
	return runtime
}
