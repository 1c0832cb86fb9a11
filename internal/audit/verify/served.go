package verify

import (
	"cmp"
	"crypto/sha256"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// checkServedRuntimes wants the runtime and PDBs that a player installs to be those that the server would send.
func (v *verifier) checkServedRuntimes() Check {
	var (
		t    tally
		note string
	)
	v.pairs(func(client, server *view) {
		for _, library := range client.Programs {
			isRuntime := library.Role == contents.Runtime && library.IsDesktop()
			for _, target := range client.targetsOf(library, server) {
				payloads := server.Payloads(target)
				switch _, served := payloads.Find(library.File.Path); {
				case target == "":
				case isRuntime && served && client.standsAlone(library):
					note = ", a Lib client but for its PDB's name"
					v.compareServedLib(&t, client.Tree, payloads, library)
				// A library is compared by its name too, in case it was swapped for one that looks like a companion.
				case isRuntime, served && library.Role == contents.Companion:
					compareServed(&t, client.Tree, payloads, library.File)
				}
			}
		}
	})
	detail := count(t.compared, "client file") + " equal to the server's payloads" + note
	return t.result("served runtimes", detail, v.unpaired("no client loads a runtime"))
}

// compareServedLib is for a library that ships without a host. It keeps the linker's PDB name, and its payload gets
// a new one, so both are compared as they would be with that name and no signature.
func (v *verifier) compareServedLib(t *tally, client, payloads release.Tree, library *contents.Program) {
	name := library.File.Path
	served, _ := payloads.Find(name)
	var digests [2]content.Digest
	for i, program := range []*contents.Program{library, v.reader.Program(payloads, served)} {
		if program.Image == nil {
			return // checkBinaries reports it
		}
		hash := sha256.New()
		t.fail(program.File.Examine(func(r *io.SectionReader) error {
			return program.Image.Write(hash, r, binpatch.Patch{PDBName: name + postfix.SymbolsExtension})
		}))
		digests[i] = content.Digest(hash.Sum(nil))
	}
	if t.compared++; digests[0] != digests[1] {
		t.fail(differs(served, library.File))
	}
	ownPDB, isInstalled := client.Find(contents.Stem(name) + postfix.SymbolsExtension)
	if servedPDB, isServed := payloads.Find(name + postfix.SymbolsExtension); isInstalled && isServed {
		if t.compared++; servedPDB.SHA256 != ownPDB.SHA256 {
			t.fail(differs(servedPDB, ownPDB))
		}
	}
}

func compareServed(t *tally, client, payloads release.Tree, runtime content.File) {
	stem := contents.Stem(runtime.Path)
	for _, name := range []string{runtime.Path, runtime.Path + postfix.SymbolsExtension, stem + postfix.SymbolsExtension} {
		installed, isInstalled := client.Find(name)
		served, isServed := payloads.Find(name)
		switch {
		case !isInstalled && !isServed:
			continue
		case !isServed:
			t.failf("%s: is missing, so the server cannot update %s", fault.Path(payloads.Where(name)), fault.Path(installed.Where))
		case !isInstalled:
			t.failf("%s: is missing, but the server sends %s", fault.Path(client.Where(name)), fault.Path(served.Where))
		case served.SHA256 != installed.SHA256:
			t.fail(differs(served, installed))
		}
		t.compared++
	}
}

// targetsOf leaves out the slices of a universal binary that are neither declared nor served.
func (w *view) targetsOf(program *contents.Program, server *view) []string {
	targets := w.TargetsOf(program)
	meant := slices.DeleteFunc(slices.Clone(targets), func(target string) bool {
		_, arch, _ := postfix.ParseUpdateTarget(target)
		return !slices.Contains(w.declared.Archs, string(arch)) && !slices.Contains(server.ServedTargets(), target)
	})
	if len(meant) == 0 {
		return targets
	}
	return meant
}

// checkServedPacks wants a fresh install to have exactly the packs that its update target is served.
func (v *verifier) checkServedPacks() Check {
	var t tally
	v.pairs(func(client, server *view) {
		packs, _ := client.Packs() // checkPacks reports missing ones
		installed := map[string]content.File{}
		for _, pack := range slices.Backward(packs) {
			installed[path.Base(pack.Path)] = pack
		}
		if own, offered := client.Config.PackFiles(fomain.Client), server.Config.PackFiles(fomain.Client); !slices.Equal(own, offered) {
			t.failf("%s: mounts the packs %q, and %s serves %q", client.configSource(), own, server.configSource(), offered)
		}
		for _, target := range client.updateTargets(server) {
			served, _ := server.Served(target)
			for _, file := range served {
				if own, found := installed[path.Base(file.Path)]; found {
					t.compared++
					if own.SHA256 != file.SHA256 {
						t.fail(differs(file, own))
					}
				}
			}
		}
	})
	return t.result("served packs", count(t.compared, "client pack")+" equal to the server's", v.unpaired("the clients have no packs"))
}

// updateTargets lists a client's. One for a machine that the engine does not know is served the common packs.
func (w *view) updateTargets(server *view) (targets []string) {
	for _, runtime := range w.WithRole(contents.Runtime) {
		targets = append(targets, w.targetsOf(runtime, server)...)
	}
	if slices.Sort(targets); len(targets) == 0 {
		return []string{""}
	}
	return slices.Compact(targets)
}

// checkMetadata wants one metadata version in a server, in what it serves to each target, and in each client.
func (v *verifier) checkMetadata() Check {
	var (
		t      tally
		agreed string
	)
	servers := whole(v.viewsOf(fomain.Server))
	if len(servers) == 0 {
		v.checkClientsMetadata(&t)
	}
	for _, server := range servers {
		packs, _ := server.Packs()
		own, ownFile, err := server.MetadataVersion(fomain.Server, packs)
		if t.fail(err); err != nil {
			continue
		}
		agreed = own
		compare := func(holder *view, dir string, packs []content.File) {
			version, file, err := holder.MetadataVersion(fomain.Client, packs)
			if version != "" || own != "" {
				t.compared++
			}
			if err == nil && version != own {
				err = fault.Inputf("%s: has %s, and %s has %s", fault.Path(cmp.Or(file.Where, holder.Resources.Where(dir))), describeVersion(version),
					fault.Path(cmp.Or(ownFile.Where, server.Tree.Where(server.Directories.Server))), describeVersion(own)).
					Hintf("package clients and servers from one bake")
			}
			t.fail(err)
		}
		for _, target := range append(server.ServedTargets(), "") {
			served, _ := server.Served(target)
			compare(server, server.Directories.Served, served)
		}
		for _, client := range whole(v.clientsOf(server)) {
			installed, _ := client.Packs()
			compare(client, client.Directories.Client, installed)
		}
	}
	return t.result("metadata version", agreed, v.unpaired("no pack holds metadata"))
}

// checkClientsMetadata holds clients to each other, where no server says which version is right.
func (v *verifier) checkClientsMetadata(t *tally) {
	var (
		agreed string
		first  content.File
	)
	for _, client := range whole(v.viewsOf(fomain.Client)) {
		installed, _ := client.Packs()
		version, file, err := client.MetadataVersion(fomain.Client, installed)
		switch t.fail(err); {
		case version == "":
		case agreed == "":
			agreed, first = version, file
		case version != agreed:
			t.fail(in(file, "has %s, and %s has %s", describeVersion(version), fault.Path(first.Where), describeVersion(agreed)))
		}
	}
}

func describeVersion(version string) string {
	if version == "" {
		return "no metadata"
	}
	return `metadata version "` + strings.ToValidUTF8(version[:min(len(version), 80)], "?") + `"`
}
