package verify

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/clientdir"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/web"
	"github.com/fopack/fopack/manifests"
)

// checkOwnership keeps release.json from passing a package, or a part of one, off as included files, which nothing compares.
// It looks wherever a build puts packages: at the top of the release and of a single ZIP.
func (v *verifier) checkOwnership(t *tally) {
	manifest := v.release.Manifest
	owned, directories := map[string]bool{manifests.SBOMFile: true}, map[string]bool{}
	holders := map[string]release.Tree{".": v.scanned.tree}
	for _, p := range manifest.Packages {
		for _, artifact := range p.Artifacts {
			if artifact.Kind == manifests.Directory {
				directories[artifact.Path+"/"] = true
				continue
			}
			if owned[artifact.Path] = true; artifact.Kind.IsShared() {
				holders[artifact.Path] = v.holderOf(artifact)
				for _, file := range v.release.Extract(p, artifact, holders[artifact.Path]).Files {
					owned[file.Where] = owned[file.Where] || !release.IsContainer(file.Path)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		for _, file := range holders[name].Files {
			top, _, nested := strings.Cut(file.Path, "/")
			switch where := holders[name].Where(top + "/"); {
			case !nested && !owned[file.Where]:
				t.fail(in(file, "belongs to no package in %s, and included files lie in a directory", manifests.ReleaseFile))
			case nested && !directories[where]:
				directories[where] = true
				t.fail(v.checkNoPackage(holders[name].Sub(top)))
			}
		}
	}
	for _, form := range v.forms {
		if form.is(fomain.Server) {
			form.checkOffersNothingElse(t)
		}
	}
}

// checkNoPackage lets programs be included, and packs, but not a client or a server with its packs.
func (v *verifier) checkNoPackage(dir release.Tree) error {
	if !slices.ContainsFunc(dir.Files, func(file release.File) bool { return isPack(file.Path) || file.Path == web.LoaderName }) {
		return nil
	}
	p, err := v.reader.Open(dir)
	if p.Main != nil {
		return in(p.Main.File, "is a %s with its packs, in a directory that %s lists as no package", p.Side, manifests.ReleaseFile).
			Hintf("to ship another build beside this one, include it as an archive or one directory deeper")
	}
	return err
}

// checkOffersNothingElse is for a server in a shared place. It sends all that lies among its payloads, whoever is said to own it.
func (f form) checkOffersNothingElse(t *tally) {
	dir := f.Directories.PlatformBinaries
	for _, file := range f.place.Sub(dir).Files {
		if _, owned := f.Tree.Find(path.Join(dir, file.Path)); !owned {
			t.fail(in(file, "lies among the payloads of %s, and %s does not list it as that server's", f.declared.Name, manifests.ReleaseFile))
		}
	}
}

// checkFresh refuses what an update leaves in a client, because the engine puts it in place of the files that were compared.
func (f form) checkFresh(t *tally) {
	if !f.is(fomain.Client) {
		return
	}
	packs, _ := f.Packs() // checkPacks reports missing ones
	for _, pack := range packs {
		name := strings.TrimSuffix(pack.Path, packaged.PackExtension) + packaged.PatchExtension
		for _, tree := range []release.Tree{f.place, f.Resources} {
			if patch, found := tree.Find(name); found {
				t.fail(in(patch, "is a patch, which the client would mount over %s", path.Base(pack.Path)))
			}
		}
	}
	for _, runtime := range f.WithRole(packaged.Runtime) {
		if staged, found := f.place.Find(runtime.File.Path + clientdir.StagingSuffix); found {
			t.fail(in(staged, "is a staged update, which the host would load in place of %s", runtime.File.Path))
		}
	}
}
