package verify

import (
	"bytes"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// requireNamed wants exit code 1 and the file's name, even where the release no longer opens.
func (b built) requireNamed(name, what string) {
	r, err := release.Open(b.t.Context(), b.dir)
	if err == nil {
		defer r.Close()
		var report *Report
		if report, err = Release(b.t.Context(), r, Options{Policy: b.policy}); err == nil {
			err = report.Err()
		}
	}
	require.ErrorContains(b.t, err, name, "%s %s", what, name)
	require.Equal(b.t, fault.Input, fault.KindOf(err), "%s %s", what, name)
}

func TestChangingRemovingOrAddingAnyFileFails(t *testing.T) {
	key, trust := releaseKey(t)
	b := build(t, sample.Game{Layout: sample.Current}, "Client Windows win64 Raw+Zip+Wix", "Client Linux x64 TarGz", "Server Linux x64 Raw",
		"sign: {key: '"+key+"'}", "include: [{source: VERSION, target: Docs}]")
	b.policy = Policy{Trust: trust}
	requirePassed(t, b.verify(), OK, "signature")

	dirs := map[string]bool{}
	for _, name := range b.open().Manifest.Written() {
		good := b.read(name)
		changed, at := slices.Clone(good), len(good)/2
		// Only a bundle's signed content counts.
		for _, field := range []string{`"signature":"`, `"payload":"`} {
			if start := bytes.Index(good, []byte(field)); start >= 0 {
				at = start + len(field) + 20
			}
		}
		changed[at] ^= 1
		b.write(name, changed)
		b.requireNamed(name, "changing")
		b.remove(name)
		b.requireNamed(name, "removing")
		b.write(name, good)
		dirs[path.Dir(name)] = true
	}
	for dir := range dirs {
		extra := path.Join(dir, ".extra")
		b.write(extra, nil)
		b.requireNamed(extra, "adding")
		b.remove(extra)
	}
	requirePassed(t, b.verify(), OK, "files")
}

func TestAnUnsignedManifestIsHeldToItsChecksums(t *testing.T) {
	b := build(t, sample.Game{}, "Client Linux x64 Raw")
	b.replace(manifests.ReleaseFile, `"1.4.0"`, `"1.4.1"`)
	requireFailed(t, b.verify(), "files", "SHA256SUMS: does not follow from release.json")
	b.forge()
	b.write(manifests.BundleFile, []byte("{}"))
	requireFailed(t, b.verify(), "files", manifests.BundleFile+": is not listed")
}

func standIn(t *testing.T, machine string, kind sample.Kind) []byte {
	binary, err := sample.StandIn(machine, kind, "foreign")
	require.NoError(t, err)
	return binary.Data
}

func TestARewrittenManifestHidesNothing(t *testing.T) {
	const (
		runtime, host   = windowsClient + "/MyGame.dll", windowsClient + "/MyGame.exe"
		payload         = windowsServed + "/MyGame.dll"
		headless        = windowsServed + "/MyGame_Headless.dll"
		linuxPayload    = linuxServer + "/PlatformBinaries/Linux-x64/MyGame.so"
		clientArt       = windowsClient + "/Resources/Art.fores"
		servedArt       = linuxServer + "/Resources/Client/Art.fores"
		clientMetadata  = windowsClient + "/Resources/Metadata.fores"
		servedMetadata  = linuxServer + "/Resources/Client/Metadata.fores"
		serversMetadata = linuxServer + "/Resources/Metadata.fores"
	)
	variant := func(game sample.Game) built {
		game.Layout = sample.Current
		return build(t, game, "Client Windows win64 Raw+Zip", "Client Linux x64 Raw", "Server Linux x64 Raw+Headless")
	}
	good, newer := variant(sample.Game{}), variant(sample.Game{Revision: 1, Files: map[string][]byte{"Art/new.txt": []byte("new")}})
	rebaked := variant(sample.Game{MetadataVersion: "other", Files: map[string][]byte{"Embedded/new.txt": []byte("new")}})
	recompiled := variant(sample.Game{Compatibility: "0000000000000bad"})
	elsewhere := variant(sample.Game{Settings: []string{"Game.Motto = Elsewhere"}})

	for _, other := range []built{newer, rebaked, recompiled} {
		good.others = append(good.others, other.open().Manifest.Binaries...)
	}
	for name, c := range map[string]struct {
		swap           func(b built)
		edit           func(*manifests.Release)
		keepZip        bool
		check, message string
	}{
		"a newer payload":          {swap: func(b built) { b.take(newer, payload, payload+".pdb") }, check: "served runtimes", message: payload + ": differs from " + runtime},
		"a newer Linux payload":    {swap: func(b built) { b.take(newer, linuxPayload) }, check: "served runtimes", message: linuxPayload + ": differs from"},
		"a newer client runtime":   {swap: func(b built) { b.take(newer, runtime, runtime+".pdb") }, check: "served runtimes", message: runtime},
		"a newer ZIP":              {swap: func(b built) { b.take(newer, windowsClient+".zip") }, keepZip: true, check: "served runtimes", message: windowsClient + ".zip/MyGame.dll"},
		"a ZIP with another host":  {swap: func(b built) { b.write(host, append(b.read(host), 0)) }, keepZip: true, check: "archives", message: ".zip/MyGame.exe: differs from " + host},
		"no payload":               {swap: func(b built) { b.remove(payload, payload+".pdb", windowsServed+"/MyGame.pdb") }, check: "served runtimes", message: payload + ": is missing"},
		"no served host PDB":       {swap: func(b built) { b.remove(windowsServed + "/MyGame.pdb") }, check: "served runtimes", message: "MyGame.pdb: is missing"},
		"a payload renamed":        {swap: func(b built) { b.write(headless, b.read(payload)) }, check: "binaries", message: headless + `: has the build name "MyGame"`},
		"a payload of an old bake": {swap: func(b built) { b.take(rebaked, headless) }, check: "configs", message: headless + ": has other embedded resources"},
		"a payload for Windows":    {swap: func(b built) { b.write(linuxPayload, b.read(payload)) }, check: "binaries", message: "is served to Linux-x64"},
		"a sidecar":                {swap: func(b built) { b.write(payload+".sha256", nil) }, check: "binaries", message: payload + ".sha256: is neither"},
		"a subdirectory":           {swap: func(b built) { b.write(windowsServed+"/old/a", nil) }, check: "binaries", message: "stops the server"},
		"an unpatched pair": {
			swap: func(b built) {
				data := standIn(t, "Windows-win64", sample.Runtime)
				b.write(runtime, data)
				b.write(payload, data)
			},
			check: "binaries", message: runtime + ": is not patched",
		},
		"a pair that looks like a companion": {
			swap: func(b built) {
				data := standIn(t, "Windows-win64", sample.Companion)
				b.write(runtime, data)
				b.write(payload, data)
			},
			check: "binaries", message: runtime + ": is not a library that exports",
		},
		"a client that claims NoRes": {
			swap: func(b built) {
				b.write(linuxClient+"/MyGame", standIn(t, "Linux-x64", sample.Program))
				b.write(linuxClient+"/MyGame.so", standIn(t, "Linux-x64", sample.Runtime))
			},
			edit:  func(m *manifests.Release) { m.Packages[1].Tokens = []string{"Raw", "NoRes"} },
			check: "binaries", message: linuxClient + "/MyGame: is not patched",
		},
		"a server that claims to be a tool": {
			swap: func(built) {}, edit: func(m *manifests.Release) { m.Packages[2].Target = "Mapper" }, check: "binaries", message: "is a server, expected a mapper",
		},
		"a script for a host":   {swap: func(b built) { b.write(linuxClient+"/MyGame", []byte("#!/bin/sh\n")) }, check: "binaries", message: linuxClient + "/MyGame: not a PE, ELF"},
		"a script for a server": {swap: func(b built) { b.write(linuxServer+"/Game_ServerHeadless", []byte("#!/bin/sh\n")) }, check: "binaries", message: "Game_ServerHeadless: not a PE, ELF"},
		"a server renamed":      {swap: func(b built) { b.write(linuxServer+"/Game_ServerHeadless", b.read(linuxServer+"/Game_Server")) }, check: "binaries", message: `has the build name "Game_Server"`},
		"no runtime":            {swap: func(b built) { b.remove(runtime) }, check: "binaries", message: runtime + ": is missing"},
		"no host":               {swap: func(b built) { b.remove(host) }, check: "binaries", message: host + ": is missing"},
		"no export": {
			swap: func(b built) {
				b.replace(runtime, postfix.RuntimeExport, "FO_QueryClientRuntimeExportZ")
				b.write(payload, b.read(runtime))
			},
			check: "binaries", message: "exports " + postfix.RuntimeExport,
		},
		"PDBs of another build": {swap: func(b built) { b.take(newer, runtime+".pdb", payload+".pdb") }, check: "debug symbols", message: runtime + ".pdb: is {"},
		"no PDB":                {swap: func(b built) { b.remove(windowsClient + "/MyGame.pdb") }, check: "debug symbols", message: "MyGame.pdb: is missing"},
		"another PDB name":      {swap: func(b built) { b.replace(host, "MyGame.pdb", "MyGamz.pdb") }, check: "debug symbols", message: `names the PDB "MyGamz.pdb"`},
		"a newer served pack":   {swap: func(b built) { b.take(newer, servedArt) }, check: "served packs", message: servedArt + ": differs from " + clientArt},
		"a target's own pack":   {swap: func(b built) { b.write(windowsServed+"/Art.fores", newer.read(servedArt)) }, check: "served packs", message: windowsServed + "/Art.fores: differs"},
		"no pack":               {swap: func(b built) { b.remove(clientArt) }, check: "packs", message: clientArt + ": is missing"},
		"a damaged pack everywhere": {
			swap: func(b built) {
				data := b.read(clientArt)
				data[len(data)/2] ^= 1
				for _, name := range []string{clientArt, servedArt, linuxClient + "/Resources/Art.fores"} {
					b.write(name, data)
				}
			},
			check: "packs", message: "Art.fores: ",
		},
		"other server metadata":       {swap: func(b built) { b.take(rebaked, serversMetadata) }, check: "metadata version", message: serversMetadata + ` has metadata version "other"`},
		"other metadata for a target": {swap: func(b built) { b.write(windowsServed+"/Metadata.fores", rebaked.read(servedMetadata)) }, check: "metadata version", message: windowsServed + "/Metadata.fores: has"},
		"a config for another build":  {swap: func(b built) { b.take(recompiled, clientMetadata) }, check: "configs", message: `is for compatibility "0000000000000bad"`},
		"a server of another build": {
			swap: func(b built) {
				b.take(recompiled, serversMetadata, linuxServer+"/Game_Server", linuxServer+"/Game_ServerHeadless")
			},
			check: "compatibility", message: `has "0000000000000bad"`,
		},
		"another listed compatibility": {swap: func(built) {}, edit: func(m *manifests.Release) { m.Compatibility = "x" }, check: "compatibility", message: `release.json lists "x"`},
		"a client with other settings": {swap: func(b built) { b.take(elsewhere, clientMetadata) }, check: "compatibility", message: "would change at its first update"},
		"the server's config served":   {swap: func(b built) { b.write(servedMetadata, b.read(serversMetadata)) }, check: "compatibility", message: "hands the server's config"},
		"the server's config shipped":  {swap: func(b built) { b.write(clientMetadata, b.read(serversMetadata)) }, check: "configs", message: "is a server's config, in a client's pack"},
		"a staged runtime":             {swap: func(b built) { b.write(runtime+"-staging", newer.read(runtime)) }, check: "binaries", message: runtime + "-staging: is a staged update"},
		"another listed platform":      {swap: func(built) {}, edit: func(m *manifests.Release) { m.Packages[0].Platform = "Web" }, check: "binaries", message: "is for Windows, release.json lists Web"},
		"a ZIP that claims to be an APK": {
			swap: func(b built) {
				b.write(host, append(b.read(host), 0))
				require.NoError(b.t, os.Rename(b.path(windowsClient+".zip"), b.path("a.apk")))
			},
			edit: func(m *manifests.Release) {
				m.Packages[0].Artifacts[1] = manifests.Artifact{Kind: "apk", Path: "a.apk"}
			},
			keepZip: true, check: "archives", message: "a.apk/MyGame.exe: differs from " + host,
		},
		"a payload of another build": {swap: func(b built) { b.take(recompiled, headless) }, check: "compatibility", message: headless + `: is built for compatibility "0000000000000bad"`},
		"the installer's marker":     {swap: func(b built) { b.write(windowsClient+"/INSTALLED", nil) }, check: "installers", message: "INSTALLED: only an installer"},
	} {
		t.Run(name, func(t *testing.T) {
			b := good.copy(t)
			c.swap(b)
			if !c.keepZip {
				b.rezip(windowsClient)
			}
			if c.edit == nil {
				c.edit = func(*manifests.Release) {}
			}
			b.forge(c.edit)
			report := b.verify()
			assert.Equal(t, OK, row(t, report, "files").Status, "the forgery is whole")
			requireFailed(t, report, c.check, c.message)
		})
	}
}

func TestMembersAreHeldToTheManifest(t *testing.T) {
	b := build(t, sample.Game{}, "Client Windows win64 Wix", "Client Linux x64 TarGz")
	b.forge(func(m *manifests.Release) {
		for i := range m.Files {
			members := m.Files[i].Members
			members[1].SHA256[0] ^= 1
			members[2].Path += ".moved"
		}
		m.Files[0].Members[0].Mode = manifests.ModePlain
	})
	report := b.verify()
	for _, check := range []string{"archives", "installers"} {
		for _, message := range []string{": has SHA-256 ", ".moved: is missing", ": is not listed"} {
			requireFailed(t, report, check, message)
		}
	}
	requireFailed(t, report, "archives", "/MyGame: has mode 755")
}
