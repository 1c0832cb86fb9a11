package pack

import (
	"archive/zip"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/shareddir"
	"github.com/fopack/fopack/postfix"
)

// part makes one part in the fixture's output.
func (f *fixture) part(declared string) error {
	_, err := BuildPart(f.t.Context(), f.declare(declared).request)
	return err
}

func (f *fixture) parts(declared ...string) {
	f.t.Helper()
	for _, each := range declared {
		require.NoError(f.t, f.part(each), each)
	}
}

func (f *fixture) include(source, target string) error {
	request := f.declare().request
	request.Profile = &project.Profile{Output: request.Profile.Output, Include: []project.Include{{Source: source, Target: target}}}
	_, err := IncludePart(f.t.Context(), request, f.dir, "")
	return err
}

func TestPartsOfOneNameKeepEachOthersArtifacts(t *testing.T) {
	t.Parallel()
	game := sample.Game{BuildHash: "h1", Entries: strings.Fields("Client-Windows-win64 Client-Windows-win32 Server-Linux-x64")}
	f := newFixture(t, game)
	f.parts("Client Windows win64 Wix", "Client Windows win64 Zip", "Client Windows win32 Wix", "Server Linux x64 TarGz", "Server Linux x64 Tar")
	assert.Equal(t, strings.Fields(`.fopack-parts.json Game-Client-PublicGame.zip Game-Server-PublicGame-Linux.tar Game-Server-PublicGame-Linux.tar.gz
		MyGame-1.4.0-32.msi MyGame-1.4.0-64.msi`), f.files("."))
	assert.ErrorContains(t, f.part("Client Windows win32 Zip"), "Game-Client-PublicGame.zip was written for win64, and this part is for win32")

	// What is left of another build is stale, whichever tokens made it.
	game.BuildHash, game.Version = "h2", "1.5.0"
	require.NoError(t, game.Write(f.dir))
	f.parts("Client Windows win64 Wix", "Client Windows win32 Wix", "Server Linux x64 Tar")
	assert.Equal(t, strings.Fields(".fopack-parts.json Game-Server-PublicGame-Linux.tar MyGame-1.5.0-32.msi MyGame-1.5.0-64.msi"), f.files("."))
}

func TestAnIncludeMayLieInAPartButNotReplaceItsFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{})
	f.write("Docs/run.sh", "#!/bin/sh\n")
	assert.ErrorContains(t, f.include("Docs/*", "Docs"), "the output does not exist")
	for range 2 {
		f.parts(rawLinuxClient)
		assert.NoDirExists(t, f.path("dist/"+linuxClient+"Docs"))
		require.NoError(t, f.include("Docs/*", linuxClient+"Docs"))
		assert.Contains(t, string(f.read("dist/"+shareddir.ModesFile)), linuxClient+"Docs/run.sh")
	}
	before := f.files(".")
	assert.ErrorContains(t, f.include("Docs/*", linuxClient+"Resources"), "another part wrote")
	assert.Equal(t, before, f.files("."))
}

func TestOnlyAnInstallerPartNeedsTheVersion(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{})
	f.remove("VERSION")
	f.parts("Client Windows win64 Zip")
	require.NoError(t, f.include("Output/Baking/Art", "Art"))
	assert.ErrorContains(t, f.part("Client Windows win64 Wix+NoRes"), "$FILE{VERSION}")
}

func TestAServerPartServesTheBuildsOfItsOwnKind(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Entries: strings.Fields(`Client-Linux-x64 Client-Linux-x64-Profiling_Total Client-Linux-x64-Profiling_OnDemand
		Client-Windows-win64-Debug Server-Linux-x64 Server-Linux-x64-Profiling_OnDemand Server-Linux-x64-Debug`)})
	f.parts("Client Linux x64 Raw+OnDemandProfiling", "Server Linux x64 Raw+OnDemandProfiling", "Client Windows win64 Raw+Debug")
	f.same(linuxClient+"MyGame_Profiling.so", payloads+"Linux-x64/MyGame_Profiling.so")

	f.parts(rawServer + "+Debug")
	assert.NoDirExists(t, f.path("dist/"+payloads+"Windows-win64"))
	f.request.Profile.Expected = []project.ExpectedClient{{Platform: postfix.Windows, Arch: "win64"}}
	assert.ErrorContains(t, f.part(rawServer), "it is a Debug build")
	f.parts(rawServer + "+Debug")
	f.same(windowsClient+"MyGame.dll", payloads+"Windows-win64/MyGame.dll")
}

func TestPartsKnowTheirFilesWithAnyCache(t *testing.T) {
	f := newFixture(t, sample.Game{Layout: sample.Current, Entries: []string{"Client-Linux-x64"}})
	f.parts("Client Linux x64 Raw+Headless")
	t.Setenv("FOPACK_CACHE_DIR", t.TempDir())
	f.parts("Client Linux x64 Raw")
	assert.NotContains(t, strings.Join(f.files(linuxClient), " "), "Headless")
}

func TestAnIncludeLeavesAPackagesMembersInTheSingleZip(t *testing.T) {
	f := newFixture(t, sample.Game{Entries: []string{"Client-Linux-x64"}})
	f.parts("Client Linux x64 SingleZip")
	f.write("notes.txt", "notes")
	require.NoError(t, f.include("notes.txt", "Resources"))
	shared, err := zip.OpenReader(f.path("dist/dist.zip"))
	require.NoError(t, err)
	defer shared.Close()
	members, err := fs.Glob(shared, "Resources/*")
	require.NoError(t, err)
	assert.Subset(t, members, []string{"Resources/Art.fores", "Resources/notes.txt"})
}
