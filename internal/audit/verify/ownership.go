package verify

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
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

// serverOnlyPacks returns the packs that the config keeps from clients, less empty ones and those that equal a shared one.
func (v *verifier) serverOnlyPacks() map[content.Digest]content.File {
	private, shared := map[content.Digest]content.File{}, map[content.Digest]bool{}
	for _, server := range v.viewsOf(fomain.Server) {
		packs, _ := server.Packs()
		for _, file := range packs {
			name := strings.TrimSuffix(strings.TrimPrefix(file.Path, server.Directories.Server+"/"), postfix.PackExtension)
			_ = contents.ReadPack(file, func(pack *fores.Pack) error { // checkPacks reports a damaged one
				if slices.Contains(server.Config.PackFiles(fomain.Client), name) || len(pack.Entries) == 0 {
					shared[file.SHA256] = true
				}
				private[file.SHA256] = file
				return nil
			})
		}
	}
	maps.DeleteFunc(private, func(digest content.Digest, _ content.File) bool { return shared[digest] })
	return private
}

// checkNothingOfServers wants no server's config or pack among what players get. serverFiles names, for each pack
// that has any, one of the files that the baker made for servers.
func (v *verifier) checkNothingOfServers(t *tally, serverFiles map[content.Digest]string) {
	private := v.serverOnlyPacks()
	refuse := func(pack content.File) {
		if name := serverFiles[pack.SHA256]; name != "" {
			t.fail(in(pack, "holds %s, which is for servers alone, and players get this pack", name))
		} else if original, is := private[pack.SHA256]; is {
			t.fail(in(pack, "is a copy of the server's own %s, and players get this pack", path.Base(original.Path)))
		}
	}
	for _, server := range v.viewsOf(fomain.Server) {
		for _, target := range append(server.ServedTargets(), "") {
			served, _ := server.Served(target)
			for _, pack := range served {
				refuse(pack)
			}
		}
	}
	for _, client := range v.viewsOf(fomain.Client) {
		// Without a manifest, a root that was named as the client and as the server is not the client's alone.
		if slices.ContainsFunc(v.viewsOf(fomain.Server), func(server *view) bool { return server.declared.Name == client.declared.Name }) {
			continue
		}
		mounted, _ := client.Packs()
		for _, file := range slices.Concat(client.Tree.Files, mounted) {
			isMounted := slices.ContainsFunc(mounted, func(pack content.File) bool { return pack.Where == file.Where })
			isServers := func(pack fomain.Pack) bool {
				return !pack.IsFor(fomain.Client) && strings.HasSuffix("/"+file.Path, "/"+pack.Name+postfix.PackExtension)
			}
			switch {
			case fomain.IsConfigFile(file.Path) && layout.IsServerFile(file.Path):
				t.fail(in(file, "is a server's config, in a client"))
			case !postfix.IsPack(file.Path):
			case isMounted || serverFiles[file.SHA256] != "":
				refuse(file)
			case slices.ContainsFunc(client.Config.AllPacks(), isServers):
				t.fail(in(file, "is a pack that the config keeps from clients"))
			case !client.lacksFiles:
				t.fail(v.newRule(in(file, "is a pack that the client does not mount, so it may be a server's")))
			}
		}
	}
}
