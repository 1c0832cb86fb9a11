package pack

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/android"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/engine/managed"
	"github.com/fopack/fopack/internal/engine/web"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// unpacking says which files of a finished release stand for which files of a build's output.
type unpacking struct {
	*planner
	reader contents.Reader
	// inputs holds, by its path below Binaries, the files that were made from an input: one for each variant.
	inputs  map[string][]*contents.Program
	built   []string // paths of build-hash files
	entries []postfix.Entry
	managed map[postfix.Entry]content.File // the pack that holds an entry's class libraries
	seen    map[content.Digest]bool
	builtIn *string // the compatibility string that the binaries were compiled with
}

// surveyFinished returns nil, having said why, for a release that cannot be read.
func (p *planner) surveyFinished() *unpacking {
	u := &unpacking{planner: p, inputs: map[string][]*contents.Program{}, managed: map[postfix.Entry]content.File{}, seen: map[content.Digest]bool{}}
	from, serves := p.BinariesFrom, p.sides[fomain.Server] != nil
	var servers []*contents.Package
	for _, listed := range from.Manifest.Packages {
		declared, err := project.Declaration{
			Target: listed.Target, Platform: listed.Platform, Arch: strings.Join(listed.Archs, "+"), Pack: strings.Join(listed.Tokens, "+"), Postfix: listed.Postfix,
		}.Parse()
		if err != nil {
			p.fail(fault.Inputf("%s: package %s: %v", from.Name, listed.Name, err))
			return nil
		}
		isWanted := p.anyPackage(func(pkg project.Package) bool {
			return pkg.Target == declared.Target && pkg.Platform == declared.Platform
		})
		if !isWanted && (!serves || declared.Target.IsTool()) {
			continue
		}
		tree, err := from.Package(p.ctx, listed.Name)
		if p.fail(err) {
			return nil
		}
		opened, err := u.reader.Open(tree)
		if p.fail(err) {
			return nil
		}
		opened.Tree = u.withoutIncluded(listed, opened.Tree)
		u.addPackage(&plannedPackage{Package: declared}, opened)
		if opened.Main != nil && opened.Side == fomain.Server && serves {
			servers = append(servers, opened)
		}
	}
	for _, server := range servers {
		u.addPayloads(server)
	}
	return u
}

func (u *unpacking) addPackage(pkg *plannedPackage, opened *contents.Package) {
	var packs []content.File
	if opened.Main != nil {
		u.builtIn = new(layout.BuiltInCompatibility(opened.Main.ConfigText))
		packs, _ = opened.Packs() // the release has been verified
	}
	names, tree := u.names(), opened.Tree
	for _, arch := range pkg.Archs {
		plain := pkg.entry(arch, postfix.NoProfiling)
		u.addManaged(plain, packs)
		switch pkg.Platform {
		case postfix.Web:
			name := web.ClientName(names)
			u.addBuilt(plain, name, u.add(plain, name+".wasm", tree, name+".wasm") && u.add(plain, name+".js", tree, name+".js"))
		case postfix.Android:
			name, library := android.BuildName(names), "/"+string(arch)+"/"+android.LibraryName
			u.addBuilt(plain, name, u.add(plain, "lib"+name+".so", tree, android.ProjectLibraries+library) || u.add(plain, "lib"+name+".so", tree, android.APKLibraries+library))
		default:
			for _, variant := range pkg.variants() {
				u.addVariant(pkg.entry(arch, variant.Profiling), variant, tree)
			}
			u.addCompanions(pkg, arch, tree)
		}
	}
}

// addVariant takes a program with all that goes by its name. A server's payloads lack the host itself.
func (u *unpacking) addVariant(entry postfix.Entry, variant postfix.Variant, tree release.Tree) {
	base, stem, ext := variant.Base(u.names()), variant.Input(u.names()), entry.Platform.ExecutableExt()
	if variant.Lib {
		ext = entry.Platform.LibraryExt()
	}
	u.addBuilt(entry, stem, u.add(entry, stem+ext, tree, base+ext))
	u.add(entry, stem+postfix.SymbolsExtension, tree, base+postfix.SymbolsExtension)
	if variant.HasRuntime() {
		stem, ext = variant.RuntimeInput(u.names()), entry.Platform.LibraryExt()
		u.addBuilt(entry, stem, u.add(entry, stem+ext, tree, base+ext))
		u.add(entry, stem+postfix.SymbolsExtension, tree, base+ext+postfix.SymbolsExtension)
	}
}

func (u *unpacking) addCompanions(pkg *plannedPackage, arch postfix.Arch, tree release.Tree) {
	var skipped []string
	for _, declared := range u.Profile.Packages {
		if declared.Target == pkg.Target && declared.Platform == pkg.Platform {
			skipped = append(skipped, u.includedBeside(u.Profile, u.packageName(declared, u.Profile.Config))...)
		}
	}
	for _, variant := range pkg.variants() {
		skipped = append(skipped, variant.Base(u.names())+pkg.Platform.LibraryExt())
	}
	for _, file := range tree.Files {
		if !strings.Contains(file.Path, "/") && contents.IsLibraryName(file.Path) && !slices.Contains(skipped, file.Path) {
			u.add(pkg.entry(arch, postfix.NoProfiling), file.Path, tree, file.Path)
		}
	}
}

// withoutIncluded drops the libraries that a package of the release had from an include. Those are no companions:
// the profile that is being built says what it includes.
func (u *unpacking) withoutIncluded(listed manifests.Package, files release.Tree) release.Tree {
	included, from := listed.Included, u.BinariesFrom.Manifest
	// Schema 1 has no record of them, so its profile is asked, as that is today.
	if profile := u.Project.Profiles[from.Profile]; from.Schema == 1 && profile != nil {
		included = u.includedBeside(profile, listed.Name)
	}
	return files.Filter(func(file content.File) bool {
		return !contents.IsLibraryName(file.Path) || !slices.Contains(included, file.Path)
	})
}

// includedBeside returns the names that a profile includes beside the programs of a package.
func (u *unpacking) includedBeside(profile *Profile, packageName string) (names []string) {
	for _, include := range profile.Include {
		if include.Target == packageName {
			matches, _ := doublestar.Glob(os.DirFS(filepath.Dir(u.Project.Path)), include.Source) // planning an include reports its faults
			for _, match := range matches {
				names = append(names, path.Base(match))
			}
		}
	}
	return names
}

// add notes that the file at name in a tree, if there is one, was made from an input of an entry.
func (u *unpacking) add(entry postfix.Entry, input string, tree release.Tree, name string) bool {
	file, found := tree.Find(name)
	key := entry.String() + "/" + input
	if !found || slices.ContainsFunc(u.inputs[key], func(known *contents.Program) bool { return known.File.SHA256 == file.SHA256 }) {
		return found
	}
	var err error
	if file, err = file.Hashed(); u.fail(err) { // an APK's members are not listed
		return false
	}
	program := &contents.Program{File: file}
	if ext := path.Ext(name); ext != postfix.SymbolsExtension && ext != ".js" {
		program = u.reader.Program(tree, file)
	}
	u.inputs[key], u.seen[file.SHA256] = append(u.inputs[key], program), true
	return true
}

func (u *unpacking) addBuilt(entry postfix.Entry, stem string, found bool) {
	if found {
		u.built = append(u.built, entry.String()+"/"+stem+layout.HashExtension)
	}
	if found && !slices.Contains(u.entries, entry) {
		u.entries = append(u.entries, entry)
	}
}

func (u *unpacking) addManaged(entry postfix.Entry, packs []content.File) {
	side := u.sides[fomain.Client]
	if entry.Target == postfix.Server {
		side = u.sides[fomain.Server]
	}
	if _, known := u.managed[entry]; known || side == nil || side.managedPack == "" {
		return
	}
	for _, file := range packs {
		u.fail(contents.ReadPack(file, func(pack *fores.Pack) error {
			if slices.ContainsFunc(pack.Entries, isClassLibrary) {
				u.managed[entry] = file
			}
			return nil
		}))
	}
}

func isClassLibrary(entry fores.Entry) bool { return strings.HasPrefix(entry.Path, managed.Dir+"/") }
