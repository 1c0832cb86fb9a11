package verify

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

func TestEveryLayoutPasses(t *testing.T) {
	for _, layout := range []sample.Layout{
		sample.Classic, sample.UsageManifest, sample.UsageManifest | sample.MetadataConfigs,
		sample.UsageManifest | sample.MetadataConfigs | sample.ResourcesPath, sample.Current,
	} {
		game := sample.Game{Layout: layout, Companions: []string{"SDL3", "Game_BakerLib"}}
		report := build(t, game, "Client Windows win64 Raw+Zip+Wix+Headless", "Client Linux x64 Raw+TarGz",
			"Server Linux x64 Raw+Tar+Daemon", "Server Windows win64 Zip+Service+Headless").verify()
		requirePassed(t, report, OK, "SBOM", "files", "archives", "installers", "packs", "binaries", "debug symbols", "configs",
			"served runtimes", "served packs", "metadata version")
		requirePassed(t, report, NotApplicable, "provenance", "Authenticode")
		requirePassed(t, report, NotChecked, "signature")
		assert.Regexp(t, `^PASSED, UNSIGNED: .+ 1\.4\.0, profile release, identity sha256:[0-9a-f]{64}$`, report.Headline())
		assert.Equal(t, sample.MetadataVersion, row(t, report, "metadata version").Detail)
		if layout == sample.Current {
			assert.Equal(t, Check{Name: "compatibility", Status: OK, Detail: sample.Compatibility}, row(t, report, "compatibility"))
		}
	}
}

func TestRealMainConfigsPass(t *testing.T) {
	golden := func(name string) string { return string(testtool.ReadFile(t, testtool.Golden(t, "fomain/"+name))) }
	levels := []string{"Baking.ResourcePackCompressLevel = 1", "Baking.ResourcePackMinCompressGain = 5", "Baking.BundleCompressLevel = 1"}
	for _, game := range []sample.Game{
		{MainConfig: golden("TLA.fomain"), Settings: levels},
		{MainConfig: golden("TLA-current.fomain"), Layout: sample.Current},
	} {
		b := build(t, game, "Client Windows win64 Raw+Zip", "Client Linux x64 TarGz", "Server Linux x64 Raw")
		requirePassed(t, b.verify(), OK, "packs", "configs", "served runtimes", "served packs", "metadata version")
	}
}

func TestEveryKindOfPackagePasses(t *testing.T) {
	served := []string{"served runtimes", "served packs"}
	for name, c := range map[string]struct {
		game             sample.Game
		packages         []string
		ok, inapplicable []string
	}{
		"archives alone": {packages: []string{"Client Windows win64 Wix", "Client Linux x64 Zip", "Server Linux x64 TarGz"}, ok: served},
		"one root":       {packages: []string{"Client Windows win64 Root+SingleZip+Raw", "Server Linux x64 Root+SingleZip"}, ok: served},
		"clients alone":  {packages: []string{"Client Linux x64 Raw"}, ok: []string{"packs", "binaries"}, inapplicable: append(served, "metadata version", "compatibility", "debug symbols", "archives")},
		"a server alone": {packages: []string{"Server Linux x64 Raw"}, ok: []string{"metadata version", "debug symbols"}, inapplicable: served},
		"a Lib client":   {packages: []string{"Client Windows win64 Lib+Raw", "Server Linux x64 Raw"}, ok: served},
		"a forced compatibility": {
			game:     sample.Game{Settings: []string{"Network.ForceCompatibilityVersion = forced"}},
			packages: []string{"Client Linux x64 Raw", "Server Linux x64 Raw"}, ok: []string{"compatibility"},
		},
		"managed": {game: sample.Game{Managed: true}, packages: []string{"Client Windows win64 Raw", "Client Linux x64 Raw", "Server Linux x64 Raw"}, ok: served},
		"no resources": {
			game: sample.Game{Companions: []string{"Game_BakerLib"}, Entries: []string{"Server-Windows-win64", "Client-Windows-win64", "Mapper-Windows-win64", "Baker-Windows-win64"}},
			packages: []string{
				"Server Windows win64 NoRes+Root+SingleZip", "Client Windows win64 NoRes+Root+SingleZip",
				"Mapper Windows win64 NoRes+Root+SingleZip", "Baker Windows win64 Lib+NoRes+Root+SingleZip",
			},
			ok: []string{"debug symbols"}, inapplicable: append(served, "packs", "binaries"),
		},
		"variants": {
			game:     sample.Game{Entries: []string{"Client-Windows-win64", "Client-Windows-win64-Profiling_Total", "Client-Windows-win32-Server", "Server-Windows-win64", "Server-Windows-win64-Profiling_Total"}},
			packages: []string{"Client Windows win64 TotalProfiling+OGL+Headless+Raw", "Client Windows win32 Raw Server", "Server Windows win64 TotalProfiling+Raw"}, ok: served,
		},
		"macOS": {
			game:     sample.Game{Universal: true, Entries: []string{"Client-macOS-arm64", "Server-Linux-x64"}},
			packages: []string{"Client macOS arm64 Raw+Zip", "Server Linux x64 Raw"}, ok: served,
		},
		"Android": {
			game:     sample.Game{Engine: true, Managed: true, Entries: []string{"Client-Android-arm64-v8a", "Client-Android-x86", "Server-Linux-x64"}},
			packages: []string{"Client Android arm64+x86 Raw+Zip", "Server Linux x64 Raw"}, ok: []string{"binaries", "served packs"}, inapplicable: served[:1],
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := build(t, c.game, c.packages...).verify()
			requirePassed(t, report, OK, c.ok...)
			requirePassed(t, report, NotApplicable, c.inapplicable...)
		})
	}
}

func TestEqualServersAreComparedWithClientsOnce(t *testing.T) {
	const second = "Game-Server-PublicGame"
	packages := []string{"Client Linux x64 Raw", "Server Linux x64 Raw", "Server Windows win64 Raw"}
	b := build(t, sample.Game{}, packages...)
	assert.Equal(t, "1 client file equal to the server's payloads", row(t, b.verify(), "served runtimes").Detail)

	b.take(build(t, sample.Game{Files: map[string][]byte{"Art/new.txt": []byte("new")}}, packages...), second+"/Resources/Art.fores")
	b.forge()
	requireOnly(t, b.verify(), second+"/Resources/Art.fores: differs from")
}

func TestWebPacksAreReadOutOfTheirBundles(t *testing.T) {
	testtool.Need(t, "python3")
	if _, err := os.Stat("/usr/share/emscripten/tools/file_packager.py"); err != nil {
		testtool.Missing(t, "emscripten")
	}
	game := sample.Game{Layout: sample.Current, Engine: true, Entries: []string{"Client-Web-wasm", "Server-Linux-x64"}}
	b := build(t, game, "Client Web wasm Raw", "Server Linux x64 Raw")
	requirePassed(t, b.verify(), OK, "binaries", "served packs", "compatibility")

	const bundle = "Game-Client-PublicGame-Web/Resources-0.data"
	data := b.read(bundle)
	data[len(data)/3] ^= 1
	b.write(bundle, data)
	b.forge()
	requireFailed(t, b.verify(), "packs", "Game-Client-PublicGame-Web/Resources.js/")
}

func TestAnAPKIsOpened(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for Gradle is a shell script")
	}
	testtool.Need(t, "zip")
	t.Setenv("FO_ANDROID_HOME", t.TempDir())
	game := sample.Game{Layout: sample.Current, Engine: true, Entries: []string{"Client-Android-arm64-v8a", "Server-Linux-x64"}}
	game.Settings = []string{"Android.Keystore = " + testtool.WriteFile(t, t.TempDir(), "upload.jks", "store"), "Android.KeyAlias = upload"}
	t.Setenv("FO_ANDROID_RELEASE_STORE_PASSWORD", "one")
	t.Setenv("FO_ANDROID_RELEASE_KEY_PASSWORD", "two")
	b := build(t, game, "Client Android arm64 Raw+Apk", "Server Linux x64 Raw")
	requirePassed(t, b.verify(), OK, "archives", "served packs")

	game.Files = map[string][]byte{"Art/new.txt": []byte("new")}
	b.take(build(t, game, "Server Linux x64 Raw"), linuxServer+"/Resources/Client/Art.fores")
	b.forge()
	requireFailed(t, b.verify(), "served packs", ".apk/assets/Resources/Art.fores")
}

func TestNarrowedChecksArePartial(t *testing.T) {
	b := build(t, sample.Game{}, "Client Windows win64 Raw+SingleZip", "Client Linux x64 Raw", "Server Linux x64 Raw+SingleZip")
	b.remove(linuxServer, "release.zip")
	requireFailed(t, b.verify(), "files", linuxServer+"/Game_Server: is missing")

	report := b.verifyWith(Options{Selection: manifests.Selection{WithoutServer: true}})
	requirePassed(t, report, NotChecked, "served runtimes", "served packs", "metadata version")
	assert.Equal(t, []string{windowsClient, linuxClient}, report.Packages)
	assert.Contains(t, report.Headline(), "PASSED, UNSIGNED, PARTIAL: ")

	only := Options{Selection: manifests.Selection{Packages: []string{linuxClient}}}
	b.remove(windowsClient)
	requirePassed(t, b.verifyWith(only), OK, "binaries")
	b.write(linuxServer+"/extra", nil)
	requireFailed(t, b.verifyWith(only), "files", linuxServer+"/extra: is not listed")
}

func TestPackagesWithoutAManifest(t *testing.T) {
	packages := []string{"Client Windows win64 Raw+Wix", "Server Linux x64 Raw+TarGz"}
	b, next := build(t, sample.Game{}, packages...), build(t, sample.Game{Revision: 1}, packages...)
	check := func(client, server string) *Report {
		var sides [2][]release.Tree
		for i, path := range []string{client, server} {
			tree, err := built{t: t, dir: path}.open().Package(t.Context(), path)
			require.NoError(t, err)
			sides[i] = []release.Tree{tree}
		}
		report, err := Packages(t.Context(), sides[0], sides[1], Options{Policy: b.policy})
		require.NoError(t, err)
		return report
	}
	requirePassed(t, check(b.path("MyGame-1.4.0-64.msi"), b.path(linuxServer+".tar.gz")), OK, "packs", "served runtimes", "served packs")
	requireFailed(t, check(b.path(windowsClient), next.path(linuxServer)), "served runtimes", "MyGame.dll: differs from")
	requireFailed(t, check(b.path(linuxServer), b.path(windowsClient)), "binaries", "Game_Server: is a server, expected a client")
	requireFailed(t, check(t.TempDir(), b.path(linuxServer)), "binaries", "holds no program of the game")

	withMapper := sample.Game{Entries: []string{"Client-Windows-win64", "Server-Linux-x64", "Mapper-Windows-win64"}}
	shared := build(t, withMapper, "Client Windows win64 Root", "Server Linux x64 Root", "Mapper Windows win64 NoRes+Root")
	shared.remove(manifests.ReleaseFile)
	requirePassed(t, check(shared.dir, shared.dir), OK, "served runtimes")
}

func TestABareZipIsHeldToItsChecksums(t *testing.T) {
	b := build(t, sample.Game{}, "Client Linux x64 Zip")
	bare := built{t: t, dir: b.path(linuxClient + ".zip")}
	require.NoError(t, bare.open().CheckArchive(t.Context()))
	b.replace(linuxClient+".zip", "FORS", "FORZ")
	assert.ErrorContains(t, bare.open().CheckArchive(t.Context()), "CRC")
}

func TestTrustAndIdentity(t *testing.T) {
	key, trust := releaseKey(t)
	_, stranger := releaseKey(t)
	b := build(t, sample.Game{}, "Client Linux x64 Raw", "sign: {key: '"+key+"'}")
	identity := b.open().Identity

	b.policy = Policy{Trust: trust, Expect: identity}
	requirePassed(t, b.verify(), OK, "signature", "provenance", "identity")
	require.NoError(t, Authenticate(b.open(), b.policy))
	assert.NotContains(t, b.verify().Headline(), "UNSIGNED")

	b.policy.Expect = content.Digest{1}
	requireFailed(t, b.verify(), "identity", "release.json: the identity is sha256:"+identity.String())

	b.policy = Policy{Trust: stranger}
	requireFailed(t, b.verify(), "signature", "release.json.sigstore.json: not signed by the trusted signer")
	assert.Error(t, Authenticate(b.open(), b.policy))

	b.policy = Policy{}
	report := b.verify()
	assert.Equal(t, NotVerified, report.Verdict)
	assert.Equal(t, NotChecked, row(t, report, "signature").Status)
	assert.Equal(t, OK, row(t, report, "packs").Status, "the other checks still run")

	b.policy = Policy{Trust: trust}
	b.take(build(t, sample.Game{Version: "1.5.0"}, "Client Linux x64 Raw", "sign: {key: '"+key+"'}"), manifests.ProvenanceFile)
	requireFailed(t, b.verify(), "provenance", "about another release")

	b.forge()
	requireFailed(t, b.verify(), "signature", "release.json.sigstore.json: is missing")
}

func TestLinksAndModes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	b := build(t, sample.Game{}, "Client Linux x64 Raw", "Server Linux x64 Raw")
	require.NoError(t, os.Chmod(b.path(linuxClient+"/MyGame"), 0o644))
	requireFailed(t, b.verify(), "files", linuxClient+"/MyGame: has mode 644")
	require.NoError(t, os.Chmod(b.path(linuxServer+"/Game_Server"), 0o644))
	report := b.verify()
	requirePassed(t, report, OK, "files")
	assert.Contains(t, row(t, report, "files").Detail, "lost their modes")

	const library = linuxClient + "/MyGame.so"
	require.NoError(t, os.Chmod(b.path(library), 0o755))
	require.NoError(t, os.Chmod(b.path(manifests.ReleaseFile), 0o755))
	requireFailed(t, b.verify(), "files", library+": has mode 755")
	require.NoError(t, os.Chmod(b.path(library), 0o644|os.ModeSetuid))
	requireFailed(t, b.verify(), "files", library+": is a link, a special file or set-user-ID")

	outside := filepath.Join(t.TempDir(), "MyGame.so")
	require.NoError(t, os.Rename(b.path(library), outside))
	require.NoError(t, os.Symlink(outside, b.path(library)))
	requireFailed(t, b.verify(), "files", library+": is a link")
}

func TestInterruptionGivesNoVerdict(t *testing.T) {
	b := build(t, sample.Game{}, "Client Linux x64 Raw+TarGz")
	stopped, stop := context.WithCancel(t.Context())
	stop()
	report, err := Release(stopped, b.open(), Options{Policy: b.policy})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Nil(t, report)
}
