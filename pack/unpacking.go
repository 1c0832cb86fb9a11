package pack

import (
	"errors"
	"io"
	"maps"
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
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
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
		opened.Tree = p.withoutIncluded(listed, opened.Tree)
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
	skipped := u.includedBeside(pkg)
	for _, variant := range pkg.variants() {
		skipped[variant.Base(u.names())+pkg.Platform.LibraryExt()] = true
	}
	for _, file := range tree.Files {
		if !strings.Contains(file.Path, "/") && contents.IsLibraryName(file.Path) && !skipped[file.Path] {
			u.add(pkg.entry(arch, postfix.NoProfiling), file.Path, tree, file.Path)
		}
	}
}

// includedBeside returns the names that the profile includes beside the programs of packages like one. Those are no companions.
func (u *unpacking) includedBeside(like *plannedPackage) map[string]bool {
	names := map[string]bool{}
	for _, declared := range u.Profile.Packages {
		for _, include := range u.Profile.Include {
			if declared.Target == like.Target && declared.Platform == like.Platform && include.Target == u.packageName(declared, u.Profile.Config) {
				matches, _ := doublestar.Glob(os.DirFS(filepath.Dir(u.Project.Path)), include.Source) // planning the include reports its faults
				for _, match := range matches {
					names[path.Base(match)] = true
				}
			}
		}
	}
	return names
}

// addPayloads takes the runtimes that a server offers and no package holds.
func (u *unpacking) addPayloads(server *contents.Package) {
	for _, target := range server.ServedTargets() {
		platform, arch, known := postfix.ParseUpdateTarget(target)
		if !known {
			continue
		}
		packs, _ := server.Served(target)
		if entry := u.clientEntry(postfix.Entry{Target: postfix.Client, Platform: platform, Arch: arch}); !platform.IsDesktop() && !slices.Contains(u.entries, entry) {
			u.addBuilt(entry, postfix.Variant{Target: postfix.Client}.Input(u.names()), true)
			u.addManaged(entry, packs)
		}
		payloads := server.Payloads(target)
		for _, file := range payloads.Files {
			base, isRuntime := strings.CutSuffix(file.Path, platform.LibraryExt())
			variant, isNamed := clientVariant(base, u.names())
			if !isRuntime || !isNamed {
				continue
			}
			entry := u.clientEntry(postfix.Entry{Target: postfix.Client, Platform: platform, Arch: arch, Profiling: variant.Profiling, Postfix: variant.Postfix})
			if u.seen[file.SHA256] && !slices.Contains(u.entries, entry) {
				continue // the other machine of a universal runtime
			}
			u.addVariant(entry, variant, payloads)
			u.addManaged(entry, packs)
		}
	}
}

// clientEntry returns the known entry whose payloads are named as those of another, or else that one.
func (u *unpacking) clientEntry(like postfix.Entry) postfix.Entry {
	for _, entry := range u.entries {
		if entry.Target == postfix.Client && entry.UpdateTarget() == like.UpdateTarget() && entry.Postfix == like.Postfix &&
			(entry.Profiling == postfix.NoProfiling) == (like.Profiling == postfix.NoProfiling) {
			return entry
		}
	}
	return like
}

// clientVariant undoes postfix.Variant.Base. A name does not tell the two profilers apart, and neither does an update.
func clientVariant(base string, names postfix.Names) (postfix.Variant, bool) {
	variant := postfix.Variant{Target: postfix.Client}
	rest, isNamed := strings.CutPrefix(base+"_", names.Nice+"_")
	cut := func(word string) (found bool) {
		rest, found = strings.CutPrefix(rest, word+"_")
		return found
	}
	if cut(string(postfix.Headless)) {
		variant.Role = postfix.Headless
	}
	if cut("Profiling") {
		variant.Profiling = postfix.TotalProfiling
	}
	variant.OpenGL = cut("OpenGL")
	variant.Postfix = strings.TrimSuffix(rest, "_")
	return variant, isNamed && postfix.Check(variant.Postfix) == nil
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

// write fills the directory of the borrowed binaries.
func (u *unpacking) write(into *borrowed) error {
	place := func(name string) (string, error) {
		if err := safefile.CheckName(name, safefile.Host); err != nil {
			return "", fault.In(into.from.Name, err)
		}
		diskPath := filepath.Join(into.dir, binariesDir, filepath.FromSlash(name))
		return diskPath, os.MkdirAll(filepath.Dir(diskPath), 0o700)
	}
	for _, name := range u.built {
		diskPath, err := place(name)
		if err == nil {
			err = os.WriteFile(diskPath, []byte(u.BuildHash), 0o600)
		}
		if err != nil {
			return err
		}
	}
	var tasks []func() error
	for _, name := range slices.Sorted(maps.Keys(u.inputs)) {
		diskPath, err := place(name)
		if err != nil {
			return err
		}
		outcomes := u.inputs[name]
		into.outcomes[diskPath] = outcomes
		// Patching cut the name of the PDB short, so the longest that is left has room for every other.
		longest := slices.MaxFunc(outcomes, func(a, b *contents.Program) int { return len(a.File.Path) - len(b.File.Path) })
		tasks = append(tasks, func() error { return u.restore(diskPath, longest) })
	}
	for entry, pack := range u.managed {
		tasks = append(tasks, func() error {
			return u.unpackClassLibraries(pack, into.dir, func(name string) (string, error) { return place(entry.String() + "/" + name) })
		})
	}
	return parallel.Each(u.ctx, u.Jobs, len(tasks), func(i int) error { return tasks[i]() })
}

// restore writes a file of the release as the compiler left it.
func (u *unpacking) restore(diskPath string, program *contents.Program) error {
	signed := program.Image != nil && u.BinariesFrom.ownSignature(program.File) != nil
	if program.Patched == nil && !signed {
		return copyListed(u.ctx, diskPath, program.File)
	}
	packaged := diskPath + ".packaged"
	if err := copyListed(u.ctx, packaged, program.File); err != nil {
		return err
	}
	in, err := os.Open(packaged)
	if err != nil {
		return err
	}
	err = safefile.WriteInPlace(diskPath, func(out *os.File) error { return fault.In(program.File.Where, program.Restore(out, in, signed)) })
	return errors.Join(err, in.Close(), os.Remove(packaged))
}

func (u *unpacking) unpackClassLibraries(file content.File, scratch string, place func(string) (string, error)) error {
	if !file.SHA256.IsZero() { // a pack in a Web bundle is not listed
		dir, err := os.MkdirTemp(scratch, "pack")
		diskPath := filepath.Join(dir, "managed")
		if err == nil {
			err = copyListed(u.ctx, diskPath, file)
		}
		if err == nil {
			file, err = content.Stat(file.Path, diskPath)
		}
		if err != nil {
			return err
		}
	}
	return contents.ReadPack(file, func(pack *fores.Pack) error {
		for _, entry := range pack.Entries {
			if !isClassLibrary(entry) {
				continue
			}
			diskPath, err := place(entry.Path)
			if err == nil {
				err = safefile.WriteInPlace(diskPath, func(out *os.File) error {
					_, err := io.Copy(out, content.Watched(u.ctx, pack.Open(entry), nil))
					return err
				})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
