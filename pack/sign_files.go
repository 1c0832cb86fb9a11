package pack

import (
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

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
		if p.mayBePrivate(listed, owners) {
			p.private[member.recipe] = true
		}
		if kind.HasTopDir {
			member.path = strings.TrimPrefix(member.path, box.topDir+"/")
		}
		box.members = append(box.members, ownedItem{member, listed.Packages})
	}
	return nil
}

// mayBePrivate passes only a client's files and the game's programs with their PDBs, since a manifest does not list what was included.
func (p *signPlanner) mayBePrivate(listed manifests.File, owners []string) bool {
	manifest := p.approved.Manifest
	stem, isPDB := strings.CutSuffix(path.Base(listed.Path), postfix.SymbolsExtension)
	return !slices.ContainsFunc(owners, func(owner string) bool {
		pkg, _ := manifest.Package(owner)
		return pkg.Target == string(postfix.Client)
	}) && !slices.ContainsFunc(manifest.Binaries, func(program manifests.Binary) bool {
		return program.SHA256 == listed.SHA256 || isPDB && contents.Stem(stem) == contents.Stem(program.Name)
	})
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
