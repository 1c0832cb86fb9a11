package verify

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/manifests"
)

// drop takes a package out of the manifest, and leaves its files listed.
func drop(name string) func(*manifests.Release) {
	return func(m *manifests.Release) {
		m.Packages = slices.DeleteFunc(m.Packages, func(p manifests.Package) bool { return p.Name == name })
		forget := func(file *manifests.File) {
			file.Packages = slices.DeleteFunc(file.Packages, func(owner string) bool { return owner == name })
		}
		for i := range m.Files {
			file := &m.Files[i]
			if forget(file); !slices.ContainsFunc(m.Packages, func(p manifests.Package) bool {
				return slices.ContainsFunc(p.Artifacts, func(a manifests.Artifact) bool { return a.Path == file.Path })
			}) {
				file.Members = nil
			}
			for j := range file.Members {
				forget(&file.Members[j])
			}
		}
	}
}

func TestAPackageCannotPassAsIncludedFiles(t *testing.T) {
	const unowned = ": belongs to no package"
	for tokens, message := range map[string]string{
		"Raw":       linuxServer + "/Game_Server: is a server with its packs",
		"TarGz":     linuxServer + ".tar.gz" + unowned,
		"Root":      "Game_Server" + unowned,
		"SingleZip": "release.zip/Game_Server" + unowned,
	} {
		b := build(t, sample.Game{}, "Client Windows win64 Root+SingleZip", "Server Linux x64 "+tokens)
		b.forge(drop(linuxServer))
		requireFailed(t, b.verify(), "files", message)
	}
}

func TestASharedRootHidesNothing(t *testing.T) {
	const served = "PlatformBinaries/Windows-win64/"
	good := build(t, sample.Game{}, "Client Windows win64 Root", "Client Linux x64 Zip", "Server Linux x64 Root")

	b := good.copy(t)
	b.write(served+"Art.fores", b.read("Resources/Core.fores"))
	b.forge()
	requireFailed(t, b.verify(), "files", served+"Art.fores: lies among the payloads")

	b = good.copy(t)
	b.write("Resources/Art.patch.fores", nil)
	b.forge()
	requireFailed(t, b.verify(), "binaries", "Art.patch.fores: is a patch")

	b = good.copy(t)
	b.forge(drop(linuxClient), func(m *manifests.Release) {
		i := slices.IndexFunc(m.Files, func(file manifests.File) bool { return file.Path == linuxClient+".zip" })
		m.Files[i].Packages = []string{windowsClient}
	})
	requireFailed(t, b.verify(), "files", linuxClient+".zip: belongs to no package")
}

func TestProgramsAndOtherBuildsMayBeIncluded(t *testing.T) {
	b := build(t, sample.Game{}, "Client Windows win64 Raw+SingleZip", "Server Linux x64 Raw",
		"include: [{source: Output/Binaries/Server-*/*, target: Tools}, {source: Output/Binaries/Client-*, target: Builds}]")
	old := build(t, sample.Game{Revision: 1}, "Client Windows win64 Raw+Zip")
	require.NoError(t, os.CopyFS(b.path("Old"), os.DirFS(old.dir)))
	b.write("Mods/Art.fores", old.read(windowsClient+"/Resources/Art.fores"))
	b.forge()
	requirePassed(t, b.verify(), OK, "files", "served runtimes")
}

func TestDeclaredArchsDoNotNarrowAUniversalClient(t *testing.T) {
	game := sample.Game{Universal: true, Entries: []string{"Client-macOS-arm64", "Server-Linux-x64"}}
	b := build(t, game, "Client macOS arm64 Raw", "Server Linux x64 Raw")
	game.Revision = 1
	newer := build(t, game, "Server Linux x64 Raw")
	const payloads = linuxServer + "/PlatformBinaries/macOS-"
	b.write(payloads+"x64/MyGame.dylib", newer.read(payloads+"arm64/MyGame.dylib"))
	b.forge()
	requireFailed(t, b.verify(), "served runtimes", payloads+"x64/MyGame.dylib: differs")
}

func TestAnUnknownKindOfArtifactIsCheckedByItsDigest(t *testing.T) {
	t.Parallel()
	b := build(t, sample.Game{Layout: sample.Current}, "Client Linux x64 Raw", "Server Linux x64 Raw")
	b.write("Game.snap", []byte("one"))
	b.forge(func(m *manifests.Release) {
		m.Packages[0].Artifacts = append(m.Packages[0].Artifacts, manifests.Artifact{Kind: "snap", Path: "Game.snap"})
		m.Files[slices.IndexFunc(m.Files, func(file manifests.File) bool { return file.Path == "Game.snap" })].Packages = []string{m.Packages[0].Name}
	})
	report := b.verify()
	requirePassed(t, report, NotChecked, "other artifacts")
	assert.True(t, report.Partial)

	b.write("Game.snap", []byte("two"))
	requireFailed(t, b.verify(), "files", "Game.snap")
}
