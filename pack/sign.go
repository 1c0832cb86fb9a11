package pack

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/cache"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/appdir"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// unrecordedLevel compresses the archives of a release that does not say how hard they were compressed.
const unrecordedLevel = 6

// Sign replaces the profile's output with a signed copy of a finished release, or leaves it as it was.
// It reads none of the project's inputs.
func Sign(ctx context.Context, request Request, approved *Finished) (_ *Result, err error) {
	request.Unsigned, request.BinariesFrom = false, nil
	p := &signPlanner{planner: newPlanner(ctx, request), approved: approved, code: map[content.Digest]*programRecipe{}, taken: map[takenKey]*takenRecipe{}}
	if err := p.planSigning(); err != nil {
		return nil, err
	}
	staging, err := p.stage()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()

	build := startBuilding(ctx, &p.plan, staging)
	p.layOut(build)
	if err := build.wait(); err != nil {
		return nil, err
	}
	signed, err := p.signedManifest(build)
	if err != nil {
		return nil, err
	}
	return build.commit(ctx, signed, approved)
}

// signPlanner plans from a release's manifest, which lists every file and every member.
type signPlanner struct {
	*planner
	approved *Finished

	code  map[content.Digest]*programRecipe // nil for a file that takes no signature
	taken map[takenKey]*takenRecipe
	loose []ownedItem
	boxes []finishedBox
}

type takenKey struct {
	digest content.Digest
	packed bool
}

// finishedBox is an archive or an installer of the approved release.
type finishedBox struct {
	container
	listed manifests.File
	file   content.File
	kept   *takenRecipe // set if none of its files changes
}

func (p *signPlanner) planSigning() error {
	from := p.approved
	if p.Profile.Sign == nil {
		return fault.Usagef("%s: the profile %s has no sign, so there is no key to sign with", p.Project.Path, p.Profile.Name).
			Hintf("add sign.key to it, or choose another with --profile; 'fopack keygen' makes a key")
	}
	if !p.checkSameGame(from) || p.fail(p.checkProfile()) {
		return p.foldedProblems()
	}
	unlocked := p.openReleaseSigner()
	var err error
	p.cache, err = cache.Open(cache.Options{Disabled: p.NoCache, Reporter: p.Report})
	p.fail(err)
	p.takeSettings()
	p.planFiles()
	p.openCodeSigners()
	p.keepSignatures()
	p.checkAppDirs(p.loose)
	for i := range p.boxes {
		p.planBox(&p.boxes[i])
	}
	p.checkApart(from)
	p.checkDestination()
	p.fail(unlocked())
	if len(p.problems) == 0 {
		size := content.TotalSize(from.Files)
		p.needSpace(func(func(recipe) int64) int64 { return size })
	}
	return errors.Join(p.foldedProblems(), p.ctx.Err())
}

// checkProfile keeps one profile's keys from vouching for a release that is configured as another.
func (p *signPlanner) checkProfile() error {
	manifest := p.approved.Manifest
	for _, field := range [][3]string{{"sub-config", manifest.Config, p.Profile.Config}, {"flavor", manifest.Flavor, p.Profile.Flavor}} {
		if field[1] != field[2] {
			return fault.Inputf("%s: was built by the profile %.80s with the %s %.80q, and the profile %s has %q",
				p.approved.Name, manifest.Profile, field[0], field[1], p.Profile.Name, field[2]).
				Hintf("choose its own profile with --profile; 'fopack build --binaries-from' turns it into a release of another")
		}
	}
	if manifest.Profile == p.Profile.Name {
		return nil
	}
	// The result is a release of this profile, so it must be one that this profile could have built.
	hint := "build it with 'fopack build --unsigned --profile " + p.Profile.Name + "'"
	declared := make([]string, len(p.Profile.Packages))
	for i, pkg := range p.Profile.Packages {
		declared[i] = p.packageName(pkg, p.Profile.Config)
	}
	if built := slices.Concat(manifest.PackageNames(), manifest.Omitted); !slices.Equal(slices.Sorted(slices.Values(built)), slices.Sorted(slices.Values(declared))) {
		return fault.Inputf("%s: was built by the profile %.80s with the packages %.400s, and the profile %s has %s",
			p.approved.Name, manifest.Profile, strings.Join(built, ", "), p.Profile.Name, strings.Join(declared, ", ")).Hintf("%s", hint)
	}
	if len(manifest.Updater.ServerKeys) == 0 && p.anyPackage(hasResources) {
		return fault.Inputf("%s: its clients pin no key in %s, so they could never connect", p.approved.Name, fomain.PinsKey).Hintf("%s", hint)
	}
	return nil
}

func (p *signPlanner) takeSettings() {
	manifest := p.approved.Manifest
	p.BuildHash, p.Compatibility, p.bundleLevel = manifest.BuildHash, manifest.Compatibility, unrecordedLevel
	if manifest.BundleLevel != nil {
		p.bundleLevel = min(max(*manifest.BundleLevel, 0), maxLevel)
	}
	// Only the signing hook is taken from a main config that is there.
	text, _ := content.ReadText(p.Project.MainConfig)
	main := fomain.Parse(text)
	p.game = game{path: p.Project.MainConfig, main: main, settings: &main.Section, name: manifest.Game, version: manifest.Version}
	p.sources = append(p.sources, p.approved.asSource("approved"))
}

// planFiles takes loose files first, so that no member is unpacked which also lies beside its archive.
func (p *signPlanner) planFiles() {
	manifest := p.approved.Manifest
	artifacts := map[string]manifests.Artifact{}
	for _, pkg := range manifest.Packages {
		for _, listed := range pkg.Artifacts {
			artifacts[listed.Path] = listed
		}
	}
	for _, listed := range manifest.Files {
		file, found := p.approved.Find(listed.Path)
		switch form := artifacts[listed.Path]; {
		case listed.Path == manifests.SBOMFile:
		case !found:
			p.fail(fault.Inputf("%s: %s is missing, and only a whole release can be signed", p.approved.Name, listed.Path))
		case form.Path != "" && form.Kind.IsFile():
			box := container{Writer: artifact.Writer{Artifact: form}, owners: listed.Packages, flavor: manifest.Flavor}
			p.boxes = append(p.boxes, finishedBox{container: box, listed: listed, file: file})
		default:
			file.Packed = postfix.IsPack(file.Path)
			p.loose = append(p.loose, ownedItem{p.takenItem(file, listed, listed.Packages), listed.Packages})
		}
	}
	for i := range p.boxes {
		p.fail(p.planMembers(&p.boxes[i]))
	}
}

func (p *signPlanner) planMembers(box *finishedBox) error {
	kind, known := artifact.Of(box.Artifact)
	if !known {
		return fault.Unavailablef("%s: is a %.80s, which this fopack cannot look into for code to sign", box.Path, box.Artifact.Kind).Hintf("use a newer fopack")
	}
	if box.Kind = kind; len(box.listed.Members) == 0 {
		return nil
	}
	source, err := p.approved.Source(box.file)
	if err != nil {
		return err
	}
	members, err := release.Members(p.ctx, box.file.Where, source, nil)
	if err != nil {
		return err
	}
	if kind.HasTopDir {
		box.topDir, _, _ = strings.Cut(box.listed.Members[0].Path, "/")
	}
	for _, listed := range box.listed.Members {
		file, found := members.Find(listed.Path)
		if !found {
			return fault.Inputf("%s: is missing", members.Where(listed.Path))
		}
		if kind.Installer && listed.Path == postfix.InstalledMarker {
			continue
		}
		// A ZIP shows which of its members the build stored.
		if file.Packed = postfix.IsPack(file.Path); path.Ext(box.Path) == ".zip" && p.bundleLevel > 0 {
			file.Packed = !file.Deflated
		}
		owners := box.owners
		if kind.Name.IsShared() {
			owners = listed.Packages
		}
		member := p.takenItem(file, listed, owners)
		if kind.HasTopDir {
			member.path = strings.TrimPrefix(member.path, box.topDir+"/")
		}
		box.members = append(box.members, ownedItem{member, listed.Packages})
	}
	return nil
}

// takenItem gives equal bytes one recipe, so that they are signed once.
func (p *signPlanner) takenItem(file content.File, listed manifests.File, owners []string) item {
	file.SHA256, file.Runs = listed.SHA256, listed.Mode == manifests.ModeExecutable
	planned := item{path: listed.Path, executable: file.Runs}
	if p.mayBeCode(file, owners) {
		if _, seen := p.code[file.SHA256]; !seen {
			p.code[file.SHA256] = p.finishedProgram(file)
		}
		if program := p.code[file.SHA256]; program != nil {
			planned.recipe = program
			return planned
		}
	}
	key := takenKey{file.SHA256, file.Packed}
	if p.taken[key] == nil {
		p.taken[key] = &takenRecipe{file}
	}
	planned.recipe = p.taken[key]
	return planned
}

// mayBeCode picks the files that a build looks at for signing. A macOS program is the one that no extension tells.
func (p *signPlanner) mayBeCode(file content.File, owners []string) bool {
	if len(owners) > 0 {
		if pkg, _ := p.approved.Manifest.Package(owners[0]); !postfix.Platform(pkg.Platform).IsDesktop() {
			return false
		}
	}
	return isNamedAsCode(file.Path) || file.Runs
}

func isNamedAsCode(name string) bool {
	return slices.Contains([]string{".exe", ".dll", ".dylib"}, strings.ToLower(path.Ext(name)))
}

// finishedProgram returns nil for a file that takes no signature.
func (p *signPlanner) finishedProgram(file content.File) *programRecipe {
	var read *contents.Program
	err := file.Read(func(r *content.Reader) error {
		read = contents.ReadProgram(file.Path, r.SectionReader, contents.KnownOf(file, p.approved.Manifest))
		return nil
	})
	if p.fail(err) || read.Image == nil || read.Image.Format != binpatch.PE && read.Image.Format != binpatch.MachO {
		return nil
	}
	name := path.Base(file.Path)
	program := &programRecipe{input: &binary{file: file, image: read.Image}, name: name, shipped: &shipped{file: file, signature: p.approved.ownSignature(file)}}
	isOwn := read.Role != contents.Companion || read.HasMarkers() || strings.HasPrefix(name, p.Project.DevName+"_")
	program.foreign = !isOwn && (program.shipped.signature == nil || p.leavesThirdParties())
	p.programs = append(p.programs, program)
	return program
}

// keepSignatures spares the files that the same certificate has signed, as when only the release key changes.
func (p *signPlanner) keepSignatures() {
	for _, program := range p.programs {
		program.shipped.keep = !program.foreign && p.wouldSignAlike(program.shipped.signature)
		if p.signers.code == nil && program.input.image.Format == binpatch.PE && !program.foreign && program.shipped.signature == nil {
			p.warnf("the profile %s has no sign.authenticode, so the Windows programs stay unsigned", p.Profile.Name)
		}
	}
}

// checkAppDirs refuses to sign a file whose digest an AppDir lists.
func (p *signPlanner) checkAppDirs(items []ownedItem) {
	for _, planned := range items {
		if program, isCode := planned.recipe.(*programRecipe); isCode && p.changesSignature(program) && strings.Contains(planned.path, appdir.Suffix+"/") {
			p.fail(fault.Inputf("%s: is to be signed, and fopack cannot make its AppDir again without the game's inputs", planned.path).
				Hintf("make this release with a 'fopack build' that signs"))
		}
	}
}

func (p *signPlanner) planBox(box *finishedBox) {
	p.checkAppDirs(box.members)
	changes := slices.ContainsFunc(box.members, func(member ownedItem) bool {
		program, isCode := member.recipe.(*programRecipe)
		return isCode && p.changesSignature(program)
	})
	changes = changes || box.Kind.Sealed && p.signers.macOS != nil
	if !changes && (!box.Kind.Installer || p.signers.code == nil || p.wouldSignAlike(p.approved.ownSignature(box.file))) {
		box.kept = &takenRecipe{box.file}
		return
	}
	source, err := p.approved.Source(box.file)
	if err == nil {
		box.Writer, err = box.Kind.Again(box.Artifact, source)
	}
	p.fail(fault.In(box.Path, err))
}

func (p *signPlanner) layOut(build *builder) {
	for _, planned := range p.loose {
		if taken, isTaken := planned.recipe.(*takenRecipe); isTaken && taken.file.Where == planned.path {
			build.homes[taken] = item{path: planned.path, executable: taken.file.Runs}
		}
	}
	for _, box := range p.boxes {
		if box.kept != nil {
			build.homes[box.kept] = item{path: box.Path, executable: box.file.Runs}
		}
	}
	for _, box := range p.boxes {
		build.work.Go(func() error {
			if box.kept == nil {
				return build.writeContainer(box.container)
			}
			build.note(box.listed)
			_, err := box.kept.make(build)
			return err
		})
	}
	build.work.Go(func() error { return build.writeAllLoose(p.loose) })
}

// signedManifest is the approved one with what signing has changed.
func (p *signPlanner) signedManifest(build *builder) (*manifests.Release, error) {
	approved := p.approved.Manifest
	signed := *approved
	signed.Profile, signed.Files = p.Profile.Name, build.written
	signed.Binaries, signed.IDs = slices.Clone(approved.Binaries), slices.Clone(approved.IDs)
	signed.Signers.Release, signed.Approved = nil, nil
	if p.approved.Signed {
		signed.Approved = slices.Clone(approved.Approved)
	}
	signed.Approved = append(signed.Approved, p.approved.Identity)
	signed.Signers.Authenticode = cmp.Or(build.pinned, approved.Signers.Authenticode)
	made := map[content.Digest]content.File{} // by the digest that it had
	for _, program := range p.programs {
		if !p.changesSignature(program) {
			continue
		}
		file, err := build.start(program)()
		if err != nil {
			return nil, err
		}
		made[program.shipped.file.SHA256] = file
	}
	for i, id := range signed.IDs {
		signed.IDs[i].SHA256 = cmp.Or(made[id.SHA256].SHA256, id.SHA256)
	}
	signed.IDs = manifests.SortIDs(signed.IDs)
	for i, described := range signed.Binaries {
		file, isCode := made[described.SHA256]
		if !isCode {
			continue
		}
		signed.Binaries[i].SHA256 = file.SHA256
		// A signing hook may do more than sign.
		if err := file.Read(func(r *content.Reader) error {
			return contents.ReadProgram(described.Name, r.SectionReader, contents.Known{Record: &signed.Binaries[i]}).Problem
		}); err != nil {
			return nil, fault.Inputf("%s: once signed, it %w", described.Name, err)
		}
	}
	signed.Sort()
	return &signed, nil
}
