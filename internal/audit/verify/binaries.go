package verify

import (
	"cmp"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/android"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/wire"
	"github.com/fopack/fopack/postfix"
)

// The tokens that lower what a manifest asks for. They never lower what the files ask for.
const (
	noResToken = "NoRes"
	libToken   = "Lib"
)

// checkBinaries wants each of the game's programs to be what its place says.
func (v *verifier) checkBinaries() Check {
	var t tally
	for _, view := range v.views {
		view.checkPrograms(&t)
		for _, program := range view.gamePrograms() {
			if view.needsPatches() {
				t.compared++
				t.fail(v.checkPatched(program, view))
			}
			t.fail(errors.Join(checkImage(program), view.checkPlatform(program)))
		}
		t.fail(v.newRule(errors.Join(view.checkCompanions(), view.checkImports(), v.checkPaths(view))))
		if view.is(fomain.Server) {
			view.checkPayloadDirectories(&t)
		}
		for _, payload := range view.payloads {
			t.compared++
			t.fail(errors.Join(v.checkPatched(payload.Program, view), checkImage(payload.Program), payload.check()))
		}
	}
	for _, form := range v.forms {
		form.checkFresh(&t)
	}
	return t.result("binaries", count(t.compared, "binary")+" patched, each with its own name", v.lacking("package with resources"))
}

// needsPatches is false only if nothing suggests that the package has resources.
func (w *view) needsPatches() bool {
	return w.Main != nil || slices.ContainsFunc(w.Tree.Files, func(file content.File) bool { return postfix.IsPack(file.Path) }) ||
		w.declared.Tokens != nil && !slices.Contains(w.declared.Tokens, noResToken)
}

// gamePrograms leaves out the companions. The engine's library is no companion where it has brought its PDB.
func (w *view) gamePrograms() []*contents.Program {
	return slices.DeleteFunc(slices.Clone(w.Programs), func(program *contents.Program) bool {
		_, hasPDB := w.Tree.Find(contents.Stem(program.File.Path) + postfix.SymbolsExtension)
		return program.Role == contents.Companion && (!program.HasMarkers() || !hasPDB || w.needsPatches())
	})
}

// checkPrograms wants the programs that the package needs to be there.
func (w *view) checkPrograms(t *tally) {
	where := strings.TrimSuffix(w.Tree.Where(""), "/")
	if where == "" {
		where = w.Tree.Name
	}
	switch target := w.declared.Target; {
	case len(w.gamePrograms()) == 0 && (w.needsPatches() || !slices.ContainsFunc(w.Programs, (*contents.Program).HasMarkers)):
		t.fail(w.noProgram(where))
	case w.is(fomain.Client) && target != clientTarget, w.is(fomain.Server) && target != serverTarget:
		t.failf("%s: is a %s, expected a %s", fault.Path(w.Main.File.Where), w.Side, strings.ToLower(target))
	}
	for _, host := range w.WithRole(contents.Host) {
		t.fail(w.checkHost(host))
	}
	for _, runtime := range w.WithRole(contents.Runtime) {
		if runtime.Image == nil || !runtime.IsDesktop() {
			continue
		}
		t.fail(checkExport(runtime))
		if w.HostOf(runtime) == nil && !w.standsAlone(runtime) {
			host := contents.Stem(runtime.File.Path) + runtime.Image.Platform().ExecutableExt()
			t.failf("%s: is missing, and nothing else loads %s", fault.Path(w.Tree.Where(host)), runtime.File.Path)
		}
	}
}

func (w *view) noProgram(where string) error {
	problem := fault.Inputf("%s: holds no program of the game", fault.Path(where))
	if below := w.Tree.WithoutTopDirectory(); below.Where("") != w.Tree.Where("") && w.artifact.Kind == "" {
		return problem.Hintf("its files are all in %s", below.Where(""))
	}
	return problem
}

func (w *view) checkPlatform(program *contents.Program) error {
	if program.Image == nil || w.declared.Platform == "" {
		return nil
	}
	found := program.Image.Platform()
	if program.IsAndroid() {
		found = postfix.Android
	}
	if string(found) != w.declared.Platform {
		return in(program.File, "is for %s, %s lists %s", found, releaseFile, w.declared.Platform)
	}
	_, archs := w.machines()
	if program.IsAndroid() {
		archs = []postfix.Arch{postfix.Arch(path.Base(path.Dir(program.File.Path)))}
	}
	return fault.In(program.File.Where, contents.CheckMachine(program.Image, found, archs...))
}

// machines returns what the package is said to run on or, without a manifest, what its first program does.
func (w *view) machines() (platform postfix.Platform, archs []postfix.Arch) {
	if w.declared.Platform == "" && w.Main != nil && w.Main.IsDesktop() {
		return w.Main.Image.Platform(), w.Main.Image.Archs()
	}
	for _, arch := range w.declared.Archs {
		archs = append(archs, postfix.Arch(arch))
	}
	return postfix.Platform(w.declared.Platform), archs
}

func (w *view) checkCompanions() error {
	platform, archs := w.machines()
	if w.declared.Platform == "" && len(archs) > 1 {
		archs = nil // nothing says for which of a universal program's machines the package is meant
	}
	var problems []error
	for _, companion := range w.WithRole(contents.Companion) {
		problems = append(problems, fault.In(companion.File.Where, contents.CheckCompanion(companion.File.Path, companion, platform, archs...)))
	}
	return errors.Join(problems...)
}

func (w *view) checkImports() error {
	if len(w.WithRole(contents.Companion)) == 0 {
		return nil
	}
	return fault.In(cmp.Or(w.declared.Name, w.Tree.Name), loader.NewDirectory(w.Tree.Files).CheckSymbols(w.Started()))
}

func (v *verifier) checkPaths(w *view) error {
	folder := ""
	if v.release != nil {
		folder = v.release.Manifest.NiceName
	}
	platform, _ := w.machines()
	return fault.In(w.declared.Name, contents.CheckPaths(w.Tree.Paths(), platform, folder))
}

func (w *view) checkHost(host *contents.Program) error {
	if host.Image == nil {
		return nil
	}
	if err := contents.CheckHostName(host.File.Path, host.Image.Platform()); err != nil {
		return fault.In(host.File.Where, err)
	}
	name := contents.Stem(host.File.Path) + host.Image.Platform().LibraryExt()
	i := slices.IndexFunc(w.Programs, func(program *contents.Program) bool { return program.File.Path == name })
	if i < 0 {
		return fault.Inputf("%s: is missing, and %s cannot start without it", fault.Path(w.Tree.Where(name)), fault.Path(host.File.Where))
	}
	runtime := w.Programs[i].Image
	platform, archs := host.Image.Platform(), host.Image.Archs()
	if runtime != nil && !slices.ContainsFunc(archs, func(arch postfix.Arch) bool { return runtime.RunsOn(platform, arch) }) {
		return in(w.Programs[i].File, "is for %s %s, and its host for %s %s", runtime.Platform(), runtime.Archs(), platform, archs)
	}
	return nil
}

// standsAlone reports a Windows library that ships in place of a program. A packager leaves its PDB name as it was.
func (w *view) standsAlone(library *contents.Program) bool {
	if library.Role == contents.Companion {
		return true
	}
	image := library.Image
	return library.Role == contents.Runtime && image != nil && image.CodeView != nil && image.CodeView.Path != library.File.Path+postfix.SymbolsExtension &&
		w.HostOf(library) == nil && (w.declared.Tokens == nil || slices.Contains(w.declared.Tokens, libToken))
}

func checkExport(runtime *contents.Program) error {
	if runtime.Image == nil || runtime.ExportsRuntime && runtime.Image.Library {
		return nil
	}
	return in(runtime.File, "is not a library that exports %s, so no host can load it", postfix.RuntimeExport)
}

func (v *verifier) checkPatched(program *contents.Program, w *view) error {
	if program.Image == nil {
		return nil // checkImage says why
	}
	// Gradle strips the library that it puts into an APK.
	needsRecord := v.release != nil && v.release.Manifest.RecordsBinaries() && !isRearranged(w.artifact.Path)
	err := v.checkPatches(program)
	if err == nil && needsRecord && program.Record == nil {
		err = fault.Inputf("is not among the binaries that %s describes", releaseFile)
	}
	return fault.In(program.File.Where, cmp.Or(err, program.CheckRole()))
}

func (v *verifier) checkPatches(program *contents.Program) error {
	switch {
	case errors.Is(program.Problem, binpatch.ErrNotPatched):
		return fault.Inputf("is not patched: it holds no config, build name or embedded resources")
	case program.Problem != nil:
		return program.Problem
	}
	if err := v.checkBuildName(program); err != nil {
		return err
	}
	source, err := program.File.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	zip := program.Patched.EmbeddedZip
	return fault.In("embedded resources", archive.Walk(v.ctx, io.NewSectionReader(source, zip.Offset, zip.Size), zip.Size, archive.Zip,
		func(member archive.Member, data io.Reader) error {
			if !content.MayBePointer(member.Size) {
				return nil
			}
			return fault.In(member.Path, content.CheckNoPointer(data))
		}))
}

func (v *verifier) checkBuildName(program *contents.Program) error {
	name := contents.Stem(program.File.Path)
	if program.IsAndroid() {
		if v.release == nil {
			return nil // its file name does not tell the name that it should carry
		}
		name = android.BuildName(postfix.Names{Dev: v.release.Manifest.DevName})
	}
	if !slices.Contains(program.BuildNames, name) {
		return fault.Inputf("has the build name %s, expected %q%s",
			contents.DescribeNames(program.BuildNames), name, content.LookAlikesOf(program.BuildNames).Note(name))
	}
	return program.CheckBuildName()
}

func checkImage(program *contents.Program) error {
	switch {
	case program.Image == nil:
		return asDamage(fault.In(program.File.Where, program.Problem))
	case program.Image.Format == binpatch.MachO:
		return program.File.Examine(func(r *io.SectionReader) error { return program.Image.CheckPageHashes(r) })
	}
	return nil
}

func (p payload) check() error {
	platform, arch, known := postfix.ParseUpdateTarget(p.target)
	if p.Image != nil && known && !p.Image.RunsOn(platform, arch) {
		return in(p.File, "is for %s %s, and is served to %s", p.Image.Platform(), p.Image.Archs(), p.target)
	}
	return errors.Join(fault.In(p.File.Where, wire.CheckName(p.File.Path)), checkExport(p.Program))
}

// checkPayloadDirectories wants nothing there that would stop the server, or reach a client by mistake.
func (w *view) checkPayloadDirectories(t *tally) {
	t.fail(w.CheckNoSubdirectories())
	for _, target := range w.ServedTargets() {
		platform, _, known := postfix.ParseUpdateTarget(target)
		files := w.Payloads(target)
		for _, file := range files.Files {
			runtime := contents.Stem(strings.TrimSuffix(file.Path, postfix.SymbolsExtension)) + platform.LibraryExt()
			_, hasRuntime := files.Find(runtime)
			switch {
			case !known:
				t.fail(in(file, "%s is no update target, so no client asks for it", target))
			case strings.Contains(file.Path, "/"):
			case path.Ext(file.Path) == postfix.SymbolsExtension && !hasRuntime:
				t.failf("%s: is missing, but its PDB %s is there", fault.Path(files.Where(runtime)), file.Path)
			case path.Ext(file.Path) != postfix.SymbolsExtension && file.Path != runtime:
				t.fail(in(file, "is neither a runtime, a PDB nor one of the client's packs"))
			}
		}
	}
}
