package pack

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/engine/web"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/postfix"
)

func TestClassicTree(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{}, "Client Windows win64 Raw+OGL", "Server Windows win64 Raw+Service+Headless")
	result := f.build()
	assert.Equal(t, strings.Fields(`MyGame.dll MyGame.dll.pdb MyGame.exe MyGame.pdb
		MyGame_OpenGL.dll MyGame_OpenGL.dll.pdb MyGame_OpenGL.exe MyGame_OpenGL.pdb
		Resources/Art.fores Resources/Core.fores Resources/Metadata.fores`), f.files(windowsClient))
	const server = "Game-Server-PublicGame/"
	assert.Subset(t, f.files(server), strings.Fields(`Game_Server.exe Game_Server.pdb Game_ServerHeadless.exe Game_ServerService.exe
		Resources/Art.fores ServerResources/ServerData.fores PlatformBinaries/Linux-x64/MyGame.so PlatformBinaries/Windows-win64/MyGame.pdb`))
	assert.Equal(t, []string{"core/about.txt", "core/scripts.bin-client"}, f.packed(windowsClient+"Resources/Core.fores"))
	assert.Equal(t, []string{"core/about.txt", "core/scripts.bin-server"}, f.packed(server+"ServerResources/Core.fores"))

	baked := string(f.read(bake + "Configs/PublicGame.fomain-client"))
	assert.Equal(t, baked, f.program(windowsClient+"MyGame.exe").ConfigText)
	assert.Equal(t, "Render.ForceOpenGL=1\n"+baked, f.program(windowsClient+"MyGame_OpenGL.dll").ConfigText)
	assert.Equal(t, "MyGame_OpenGL.dll.pdb", f.program(windowsClient+"MyGame_OpenGL.dll").Image.CodeView.Path)
	assert.Equal(t, "Game_ServerService", f.program(server+"Game_ServerService.exe").BuildName)
	assert.Equal(t, sample.BuildHash, result.Release.BuildHash)
	assert.Empty(t, result.Release.Compatibility)
}

func TestWhatPackagesShareIsPlannedOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Layout: sample.Current, Packs: []sample.Pack{{Name: "Maps"}}}, "Client Windows win64 Raw+Zip", rawLinuxClient, rawServer)
	plan, err := Check(t.Context(), f.request)
	require.NoError(t, err)
	var packs, binaries []string
	for _, pack := range plan.Packs {
		packs = append(packs, strings.TrimSpace(pack.Name+" "+pack.Side))
	}
	for _, binary := range plan.Binaries {
		binaries = append(binaries, binary.Name)
	}
	assert.ElementsMatch(t, []string{"Metadata client", "Metadata server", "Core client", "Core server", "Art client", "ServerData server", "Maps"}, packs)
	assert.ElementsMatch(t, strings.Fields("MyGame.exe MyGame.dll MyGame MyGame.so Game_Server MyGame_Headless.dll MyGame_Headless.so"), binaries)
	assert.NoDirExists(t, f.path("dist"))
}

func TestToolsShareARootAndOneArchive(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		game := sample.Game{Layout: layout, Companions: []string{"Game_BakerLib"}}
		var declared []string
		for _, target := range postfix.Targets() {
			game.Entries = append(game.Entries, string(target)+"-Windows-win64")
			declared = append(declared, string(target)+" Windows win64 NoRes+Root+SingleZip")
		}
		declared[slices.Index(postfix.Targets(), postfix.Baker)] += "+Lib"
		f := newFixture(t, game, declared...)
		f.remove(bake)
		result := f.build()
		assert.Subset(t, f.files("."), strings.Fields(`dist.zip Game_BakerLib.dll Game_BakerLib.pdb Game_Mapper.exe Game_Server.pdb MyGame.dll.pdb
			Game_AnimationViewer.exe Game_ParticleViewer.exe`))
		assert.Equal(t, f.read(sample.BinariesDir+"/Baker-Windows-win64/Game_BakerLib.dll"), f.read("dist/Game_BakerLib.dll"))
		assert.Contains(t, string(f.read("dist/MyGame.dll")), "###NotPackaged###")
		shared, _ := result.Release.File("Game_BakerLib.dll")
		assert.Len(t, shared.Packages, len(declared))
	})
}

func TestPlainEntrysCompanionWinsOverAProfilingOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{
		Companions: []string{"Game_BakerLib", "SDL3"},
		Entries:    strings.Fields("Client-Windows-win64 Client-Windows-win64-Profiling_Total Server-Windows-win64 Server-Windows-win64-Profiling_Total"),
	}, "Client Windows win64 TotalProfiling+OGL+Raw", "Server Windows win64 TotalProfiling+Raw")
	f.build()
	assert.Equal(t, f.read(sample.BinariesDir+"/Server-Windows-win64/Game_BakerLib.dll"), f.read("dist/Game-Server-PublicGame/Game_BakerLib.dll"))
	f.same(windowsClient+"MyGame_Profiling_OpenGL.dll", "Game-Server-PublicGame/PlatformBinaries/Windows-win64/MyGame_Profiling_OpenGL.dll")
	f.said("Profiling_Total/Game_BakerLib.dll differs from", "companions: Game_BakerLib.dll, SDL3.dll")
	assert.NotContains(t, f.messages.String(), "SDL3.dll differs")
}

func TestPlayersGetTheBakerOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	const baker = "Game_BakerLib.dll"
	f := newFixture(t, sample.Game{Companions: []string{"Game_BakerLib", "SDL3"}}, rawWindowsClient)
	f.build()
	assert.Contains(t, f.files(windowsClient), "SDL3.dll")
	assert.NotContains(t, f.files(windowsClient), baker)
	f.said(baker + ", the baker, is left out")

	f.request.Profile.Include = []project.Include{{Source: windowsEntry + baker, Target: "Game-Client-PublicGame"}}
	f.build()
	assert.Contains(t, f.files(windowsClient), baker)
}

func TestAProgramsImportsTellWhetherItNeedsALibrary(t *testing.T) {
	t.Parallel()
	program := content.Bytes("MyGame.exe", standIn(t, "Windows-win64", sample.Program))
	p, host := &planner{}, item{path: program.Path, recipe: &programRecipe{input: &binary{file: program}}}
	assert.True(t, p.links(host, "KERNEL32.DLL"))
	assert.False(t, p.links(host, "Game_BakerLib.dll"))
}

func TestAStaleClientBuildStopsItsServer(t *testing.T) {
	t.Parallel()
	const steam = sample.BinariesDir + "/Client-Linux-x64-Steam"
	f := newFixture(t, sample.Game{Entries: strings.Fields("Server-Linux-x64 Client-Linux-x64 Client-Linux-x64-Steam")}, rawServer)
	f.write(steam+"/Game_ClientLib.build-hash", "old")
	f.refuses("could not update the players of Client-Linux-x64-Steam", "Game_ClientLib.build-hash: stale", "remove "+f.path(steam))
	f.remove(steam + "/Game_ClientLib.so")
	f.refuses("could not update the players of Client-Linux-x64-Steam: it has no Game_ClientLib.so")
	f.write(steam+"/Game_Client.build-hash", "old")
	f.refuses("could not update the players of Client-Linux-x64-Steam", "Game_Client.build-hash: stale")

	// Another input's build serves the same players.
	require.NoError(t, sample.Game{Entries: []string{"Client-Linux-x64-Steam"}}.Write(f.path("second")))
	f.request.Project.Inputs = append(f.request.Project.Inputs, f.path("second/Output"))
	f.build()
	assert.Contains(t, f.files(payloads), "Linux-x64/MyGame_Steam.so")
}

func TestVersionedLibrariesAreCompanions(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		f := newFixture(t, sample.Game{Layout: layout}, rawLinuxClient)
		for _, name := range []string{"libx.so.1.2", "UPPER.SO", "notes.so.txt", "libx.a", "sub/liby.so"} {
			f.write(linuxEntry+name, string(standIn(t, "Linux-x64", sample.Companion)))
		}
		f.link(linuxEntry+"libx.so", "libx.so.1.2")
		f.build()
		assert.Equal(t, strings.Fields("MyGame MyGame.so UPPER.SO libx.so libx.so.1.2"),
			slices.DeleteFunc(f.files(linuxClient), func(name string) bool { return strings.HasSuffix(name, ".fores") }))
		f.same(linuxClient+"libx.so", linuxClient+"libx.so.1.2")
	})
}

func TestEntriesAreFoundUnderTheNamesThatTheBuildWrites(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Entries: strings.Fields(`Client-Linux-x64-Debug Client-Linux-x64-Debug_Profiling_Total
		Client-Windows-win64 Client-Windows-win32-Win7`)},
		"Client Linux x64 Raw+Debug+TotalProfiling", "Client Windows win64 Raw+Headless+Lib", "Client Windows win32-win7 Raw Win7")
	f.build()
	assert.Subset(t, f.files("."), []string{linuxClient + "MyGame_Profiling.so", windowsClient + "MyGame_Headless.dll", "Game-Client-PublicGame-Win7/MyGame_Win7.exe"})
	assert.NotContains(t, f.files(windowsClient), "MyGame.exe")
}

func TestInputsAreSearchedInOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Entries: []string{"Server-Linux-x64"}}, rawLinuxClient, rawServer)
	require.NoError(t, sample.Game{Entries: []string{"Client-Linux-x64", "Client-Windows-win64"}, Files: map[string][]byte{"Art/later.txt": {1}}}.Write(f.path("second")))
	f.request.Project.Inputs = append(f.request.Project.Inputs, f.path("second/Output"))
	f.build()
	assert.NotContains(t, f.packed(linuxClient+"Resources/Art.fores"), "later.txt")
	assert.Contains(t, f.files(payloads), "Windows-win64/MyGame.dll")
}

func TestDebugBuildsAreNeverServedUnasked(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Entries: strings.Fields(`Server-Linux-x64 Client-Linux-x64-Debug Client-Linux-x64 Client-Linux-arm64-San_Address
		Client-Linux-x64-Profiling_Total`)}, rawServer)
	f.write(sample.BinariesDir+"/Client-Linux-x64-Profiling_Total/Game_Client.build-hash", "old")
	f.write(sample.BinariesDir+"/Client-Linux-x64--X/Game_Client.build-hash", sample.BuildHash)
	f.write(windowsEntry+"never-compiled.txt", "")
	f.build()
	assert.Equal(t, []string{"Linux-x64/MyGame.so", "Linux-x64/MyGame_Headless.so"}, f.files(payloads))
	f.said("Client-Linux-x64-Debug: it is a Debug build", "San_Address build", "stale build hash", "Client-Linux-x64--X", "Client-Windows-win64")
	releaseRuntime := f.read("dist/" + payloads + "Linux-x64/MyGame.so")

	f.declare(rawServer, "Client Linux x64 Raw+Debug").build()
	f.same(linuxClient+"MyGame.so", payloads+"Linux-x64/MyGame.so")
	assert.NotEqual(t, releaseRuntime, f.read("dist/"+payloads+"Linux-x64/MyGame.so"))

	f.declare(rawServer, "Client Linux x64 Raw+Debug", "Client Linux x64 Raw - Other").refuses("both ask the server for Linux-x64/MyGame")
}

// A client asks for the files whose names start with the build name that is patched into it.
func TestEveryClientThatCanBeDeclaredHasAPayload(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		random := rand.New(rand.NewPCG(uint64(layout), 1))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		for range 12 {
			platform := postfix.Platform(pick("Windows", "Windows", "Linux", "macOS"))
			arch := platform.Archs()[random.IntN(len(platform.Archs()))]
			tokens := "Raw" + pick("", "+Headless") + pick("", "+TotalProfiling", "+OnDemandProfiling") + pick("", "+Debug")
			if platform == postfix.Windows {
				tokens += pick("", "", "+Lib")
				if layout == sample.Classic {
					tokens += pick("", "+OGL")
				}
			}
			suffix := pick("", "Steam", "Epic-EU")
			declared := fmt.Sprint("Client ", platform, " ", arch, " ", tokens, " ", suffix)
			pkg, err := project.Declaration{Target: "Client", Platform: string(platform), Arch: string(arch), Pack: tokens, Postfix: suffix}.Parse()
			require.NoError(t, err)
			planned := plannedPackage{Package: pkg}
			game := sample.Game{Layout: layout, Entries: []string{"Server-Linux-x64"}}
			for _, variant := range planned.variants() {
				game.Entries = append(game.Entries, planned.entry(arch, variant.Profiling).String())
			}
			slices.Sort(game.Entries)
			game.Entries = slices.Compact(game.Entries)
			f := newFixture(t, game, declared, rawServer)
			client := f.build().Release.Packages[0].Name + "/"
			asked := 0
			for _, name := range f.files(client) {
				if strings.HasSuffix(name, platform.LibraryExt()) {
					runtime := f.program(client + name)
					assert.Contains(t, f.files(payloads), runtime.UpdateTargets[0]+"/"+runtime.BuildName+platform.LibraryExt(), declared)
					asked++
				}
			}
			assert.Len(t, planned.variants(), asked, declared)
		}
	})
}

func TestManagedPacksFollowTheirPlatform(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		f := newFixture(t, sample.Game{Layout: layout, Managed: true}, rawWindowsClient, rawLinuxClient, rawServer)
		f.build()
		f.same(windowsClient+"Resources/Core.fores", payloads+"Windows-win64/Core.fores")
		f.same(linuxClient+"Resources/Core.fores", payloads+"Linux-x64/Core.fores")
		const coreLib = "ManagedRuntime/lib/netcoreapp/System.Private.CoreLib.dll"
		assert.Equal(t, string(f.read(windowsEntry+coreLib)), f.packedFile(windowsClient+"Resources/Core.fores", coreLib))
		assert.NotEqual(t, f.read(windowsEntry+coreLib), f.read(linuxEntry+coreLib))

		f.write(linuxEntry+coreLib, string(f.read(windowsEntry+coreLib)))
		f.refuses("Client-Linux-x64/" + coreLib)
	})
}

func TestAndroidProjectHoldsEveryArch(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		f := newFixture(t, sample.Game{Layout: layout, Engine: true, Entries: strings.Fields("Client-Android-arm64-v8a Client-Android-armeabi-v7a Server-Linux-x64")},
			"Client Android arm+arm64+arm32 Raw+Zip", rawServer)
		f.build()
		assert.Subset(t, f.files("Game-Client-PublicGame-Android"),
			strings.Fields("app/libs/arm64-v8a/libmain.so app/libs/armeabi-v7a/libmain.so app/src/main/assets/Resources/Art.fores"))
		f.request.Project.Engine = ""
		f.refuses("templates in the engine's checkout")
	})
}

func TestBundleLevelAppliesToArchivesAndNotToTheEmbeddedZip(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{}, "Client Linux x64 Raw+Zip")
	embedded := func(level int) (zipSize int, embeddedSize int64) {
		f.request.BundleLevel = &level
		f.build()
		return len(f.read("dist/Game-Client-PublicGame-Linux.zip")), f.program(linuxClient + "MyGame").Patched.EmbeddedZip.Size
	}
	storedZip, storedEmbedded := embedded(0)
	smallZip, smallEmbedded := embedded(9)
	assert.Greater(t, storedZip, len(f.read("dist/"+linuxClient+"MyGame"))+len(f.read("dist/"+linuxClient+"MyGame.so")))
	assert.Less(t, smallZip, storedZip/2)
	assert.Equal(t, smallEmbedded, storedEmbedded)
}

func TestIncludesReachTheRootAndTheSharedArchive(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{}, "Client Linux x64 SingleZip")
	f.write("Docs/en/guide.txt", "guide")
	f.write("Tools/deep/run.sh", "#!/bin/sh\n")
	f.request.Profile.Include = []project.Include{{Source: "Docs/*", Target: "Help"}, {Source: "**/*.sh", Target: "Help/bin"}}
	archive, _ := f.build().Release.File("dist.zip")
	assert.Equal(t, []string{"bin/run.sh", "en/guide.txt"}, f.files("Help"))
	script, found := archive.Member("Help/bin/run.sh")
	assert.True(t, found)
	assert.Equal(t, "755", script.Mode)

	f.request.Profile.Include = []project.Include{{Source: "None/*", Target: "A"}, {Source: "di*", Target: "B"}}
	f.refuses("include None/*: nothing matches", "may not match the output")
}

func TestAnIncludeInAPackagesDirectoryJoinsThePackage(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{}, "Client Windows win64 Raw+Zip+Wix", rawServer)
	f.write("Docs/README.txt", "read me")
	f.request.Profile.Include = []project.Include{{Source: "Docs/*", Target: path.Clean(windowsClient)}}
	built := f.build().Release
	assert.Contains(t, f.files(windowsClient), "README.txt")
	for _, name := range []string{"Game-Client-PublicGame.zip", "MyGame-1.4.0-64.msi"} {
		container, _ := built.File(name)
		_, found := container.Member("README.txt")
		assert.True(t, found, name)
	}
	f.write("Docs/MyGame.pdb", "x")
	f.write("Docs/installed", "x")
	f.refuses("outputs clash: MyGame.pdb", "a file named INSTALLED")
}

func TestAPackTooLargeForTheWebIsNamedByCheck(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Entries: []string{"Client-Web-wasm"}}, "Client Web wasm Raw")
	f.request.PackLevel = new(0)
	require.NoError(t, os.Truncate(f.path(bake+"Art/art/noise.bin"), 2*web.MaxBundleSize))
	f.request.Project.Engine = "" // so that no Emscripten is needed
	_, err := Check(t.Context(), f.request)
	assert.ErrorContains(t, err, "the engine's checkout")
	f.said("Resources/Art.fores will be about 512 MiB")
}
