package verify

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// checkOwnership keeps release.json from passing a package, or a part of one, off as included files, which nothing compares.
// It looks wherever a build puts packages: at the top of the release and of a single ZIP.
func (v *verifier) checkOwnership(t *tally) {
	manifest := v.release.Manifest
	owned, directories := map[string]bool{manifests.SBOMFile: true}, map[string]bool{}
	holders := map[string]release.Tree{".": v.scanned.tree}
	inAppDirs := map[string]bool{} // a package's own, which lie in directories at the top of a shared place
	for _, p := range manifest.Packages {
		for _, shipped := range p.Artifacts {
			if shipped.Kind == manifests.Directory {
				directories[shipped.Path+"/"] = true
				continue
			}
			if owned[shipped.Path] = true; shipped.Kind.IsShared() {
				holders[shipped.Path] = v.holderOf(shipped, v.scanned.tree)
				wrapped := slices.ContainsFunc(v.forms, func(f form) bool { return f.declared.Name == p.Name && f.Wrapped })
				for _, file := range v.release.Extract(p, shipped, holders[shipped.Path]).Files {
					inAppDirs[file.Where] = wrapped
					owned[file.Where] = owned[file.Where] || !artifact.IsContainer(file.Path)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		for _, file := range holders[name].Files {
			top, _, nested := strings.Cut(file.Path, "/")
			switch where := holders[name].Where(top + "/"); {
			case !nested && !owned[file.Where]:
				t.fail(in(file, "belongs to no package in %s, and included files lie in a directory", releaseFile))
			case nested && !directories[where]:
				directories[where] = true
				t.fail(v.reader.CheckNoPackage(holders[name].Sub(top).Filter(func(file content.File) bool { return !inAppDirs[file.Where] })))
			}
		}
	}
	for _, form := range v.forms {
		if form.is(fomain.Server) {
			form.checkOffersNothingElse(t)
		}
	}
}

// checkOffersNothingElse is for a server in a shared place. It sends all that lies among its payloads, whoever is said to own it.
func (f form) checkOffersNothingElse(t *tally) {
	dir := f.Directories.PlatformBinaries
	for _, file := range f.place.Sub(dir).Files {
		if _, owned := f.Tree.Find(path.Join(dir, file.Path)); !owned {
			t.fail(in(file, "lies among the payloads of %s, and %s does not list it as that server's", f.declared.Name, releaseFile))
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
		name := postfix.PatchOf(pack.Path)
		for _, tree := range []release.Tree{f.place, f.Resources} {
			if patch, found := tree.Find(name); found {
				t.fail(in(patch, "is a patch, which the client would mount over %s", path.Base(pack.Path)))
			}
		}
	}
	for _, runtime := range f.WithRole(contents.Runtime) {
		if staged, found := f.place.Find(runtime.File.Path + postfix.StagingSuffix); found {
			t.fail(in(staged, "is a staged update, which the host would load in place of %s", runtime.File.Path))
		}
	}
}
