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
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// serverOnlyPacks returns the packs that the config keeps from clients, less empty ones and those that equal a shared one.
func (v *verifier) serverOnlyPacks() map[content.Digest]content.File {
	private, shared := map[content.Digest]content.File{}, map[content.Digest]bool{}
	for _, server := range v.viewsOf(fomain.Server) {
		packs, _ := server.Packs()
		forClients := packFilesOf(server.Config, true)
		for _, file := range packs {
			name := strings.TrimPrefix(file.Path, server.Directories.Server+"/")
			_ = contents.ReadPack(file, func(pack *fores.Pack) error { // checkPacks reports a damaged one
				if forClients[name] || len(pack.Entries) == 0 {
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

// packFilesOf returns the file names of the packs that clients get, or of those that they do not.
func packFilesOf(config *fomain.Config, forClients bool) map[string]bool {
	names := map[string]bool{}
	for _, pack := range config.AllPacks() {
		if pack.IsFor(fomain.Client) == forClients {
			names[pack.Name+postfix.PackExtension] = true
		}
	}
	return names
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
	serverNames := map[string]bool{}
	for _, server := range v.viewsOf(fomain.Server) {
		serverNames[server.declared.Name] = true
		for _, target := range append(server.ServedTargets(), "") {
			served, _ := server.Served(target)
			for _, pack := range served {
				refuse(pack)
			}
		}
	}
	for _, client := range v.viewsOf(fomain.Client) {
		// Without a manifest, a root that was named as the client and as the server is not the client's alone.
		if serverNames[client.declared.Name] {
			continue
		}
		mounted, _ := client.Packs()
		isMounted, withheld := map[string]bool{}, slices.Collect(maps.Keys(packFilesOf(client.Config, false)))
		for _, pack := range mounted {
			isMounted[pack.Where] = true
		}
		for _, file := range slices.Concat(client.Tree.Files, mounted) {
			switch {
			case fomain.IsConfigFile(file.Path) && layout.IsServerFile(file.Path):
				t.fail(in(file, "is a server's config, in a client"))
			case !postfix.IsPack(file.Path):
			case isMounted[file.Where] || serverFiles[file.SHA256] != "":
				refuse(file)
			case slices.ContainsFunc(withheld, func(name string) bool { return strings.HasSuffix("/"+file.Path, "/"+name) }):
				t.fail(in(file, "is a pack that the config keeps from clients"))
			case !client.lacksFiles:
				t.fail(v.newRule(in(file, "is a pack that the client does not mount, so it may be a server's")))
			}
		}
	}
}
