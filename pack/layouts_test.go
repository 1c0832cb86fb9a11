package pack

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release/shareddir"
)

const usageManifest = bake + "Resources.usage.json"

func TestEveryMixOfTheFourChanges(t *testing.T) {
	t.Parallel()
	for mix := range sample.Current + 1 {
		has := func(change sample.Layout) bool { return mix&change != 0 }
		f := newFixture(t, sample.Game{Layout: mix}, rawWindowsClient, rawServer)
		switch {
		case has(sample.EmbeddedConfigs) && !has(sample.MetadataConfigs):
			f.refuses("has embedded configs for PublicGame, but not the full ones")
		case has(sample.ResourcesPath) && !has(sample.MetadataConfigs):
			f.refuses("configs are baked into the Configs pack", "Bakers = Metadata Config ClientConfig")
		case has(sample.ResourcesPath) && !has(sample.UsageManifest):
			f.refuses("stale or misplaced bake", "no Resources.usage.json")
		default:
			plan, err := Check(t.Context(), f.request)
			require.NoError(t, err)
			found := plan.Changes
			assert.Equal(t,
				[]bool{has(sample.UsageManifest), has(sample.MetadataConfigs), has(sample.EmbeddedConfigs), has(sample.ResourcesPath)},
				[]bool{found.UsageManifest, found.MetadataConfigs, found.EmbeddedConfigs, found.ResourcesPath})
			assert.Equal(t, has(sample.MetadataConfigs), f.build().Release.Compatibility == sample.Compatibility, plan.Layout)
			files := strings.Join(f.files(linuxServer), " ")
			assert.Equal(t, !has(sample.MetadataConfigs), strings.Contains(files, "MyGame_OpenGL.dll"), plan.Layout)
			assert.Equal(t, has(sample.ResourcesPath), strings.Contains(files, "Resources/Client/Art.fores"), plan.Layout)
			assert.Equal(t, !has(sample.EmbeddedConfigs), strings.Contains(f.program(windowsClient+"MyGame.exe").ConfigText, "Story.Greeting"), plan.Layout)
		}
	}
}

func TestSmallestCurrentGame(t *testing.T) {
	t.Parallel()
	lines := strings.NewReplacer(
		"<P>", "[ResourcePack]\nName=Metadata\n[ResourcePack]\nName=Embedded\n[ResourcePack]\nName=Art\nClientOnly=1\n",
		"<D>", "Common.PlatformBinariesPath=Bin\nCommon.ResourcesPath=Res\n", "|", "\n").Replace
	f := newFixture(t, sample.Game{DevName: "G", BuildHash: "h1", Entries: []string{"Client-Windows-win64", "Server-Linux-x64"}})
	f.remove(bake)
	f.remove(windowsEntry + "G_ClientLibHeadless.dll")
	for name, text := range map[string]string{
		"Resources.build-hash": "h1", "Resources.baking-config-hash": "k1", "Art/a.txt": "a", "Art/unused.txt": "u", "Embedded/e.txt": "e",
		"Resources.usage.json": `{"Version":1,"BuildHash":"h1","BakingConfigHash":"k1","Packs":{"Art":["a.txt"],"Embedded":["e.txt"],"Metadata":[
			"(Root).fomain-client","Metadata.fometa-client","Metadata.fometa-server",
			"Pub.fomain-client","Pub.fomain-embedded-client","Pub.fomain-embedded-server","Pub.fomain-server"]}}`,
		"Metadata/Metadata.fometa-client":     "FMDF\x06\x00\x02\x00m1",
		"Metadata/Metadata.fometa-server":     "FMDF\x06\x00\x02\x00m1",
		"Metadata/(Root).fomain-client":       "#c1|<D><P>",
		"Metadata/Pub.fomain-client":          "#c1|<D>Game.Title=Hi|<P>",
		"Metadata/Pub.fomain-embedded-client": "#c1|<D><P>",
		"Metadata/Pub.fomain-server":          "#c1|<D>Game.Title=Hi|Server.DbStorage=Memory|<P>",
		"Metadata/Pub.fomain-embedded-server": "#c1|<D>Server.DbStorage=Memory|<P>",
	} {
		f.write(bake+name, lines(text))
	}
	f.write("G.fomain", lines("<D>Baking.BakeOutput=Baking|Baking.ResourcePackCompressLevel=6|Baking.ResourcePackMinCompressGain=5|"+
		"Baking.BundleCompressLevel=6|[SubConfig]|Name=Pub|<P>"))
	game := f.request.Project
	game.MainConfig, game.DevName, game.NiceName, f.request.Profile.Config = f.path("G.fomain"), "G", "Game", "Pub"
	for _, part := range []string{rawWindowsClient, rawServer} {
		_, err := BuildPart(t.Context(), f.declare(part).request)
		require.NoError(t, err)
	}

	const client, server = "G-Client-Pub/", "G-Server-Pub-Linux/"
	assert.Equal(t, strings.Fields(`.fopack-parts.json .lf-package-modes.json
		G-Client-Pub/Game.dll G-Client-Pub/Game.dll.pdb G-Client-Pub/Game.exe G-Client-Pub/Game.pdb
		G-Client-Pub/Res/Art.fores G-Client-Pub/Res/Metadata.fores
		G-Server-Pub-Linux/Bin/Windows-win64/Game.dll G-Server-Pub-Linux/Bin/Windows-win64/Game.dll.pdb G-Server-Pub-Linux/Bin/Windows-win64/Game.pdb
		G-Server-Pub-Linux/G_Server G-Server-Pub-Linux/Res/Client/Art.fores G-Server-Pub-Linux/Res/Client/Metadata.fores
		G-Server-Pub-Linux/Res/Metadata.fores`), f.files("."))
	assert.JSONEq(t, `{"version": 1, "files": {"G-Server-Pub-Linux/G_Server": "755"}}`, string(f.read("dist/"+shareddir.ModesFile)))
	assert.Equal(t, []string{"a.txt"}, f.packed(client+"Res/Art.fores"))
	assert.Equal(t, []string{"Metadata.fometa-client", "Pub.fomain-client"}, f.packed(client+"Res/Metadata.fores"))
	assert.Equal(t, []string{"Metadata.fometa-server", "Pub.fomain-server"}, f.packed(server+"Res/Metadata.fores"))
	assert.Equal(t, lines("#c1|<D>Game.Title=Hi|<P>"), f.packedFile(client+"Res/Metadata.fores", "Pub.fomain-client"))
	for _, name := range []string{"Game.dll", "Game.dll.pdb", "Game.pdb"} {
		f.same(client+name, server+"Bin/Windows-win64/"+name)
	}
	for _, name := range []string{"Art.fores", "Metadata.fores"} {
		f.same(client+"Res/"+name, server+"Res/Client/"+name)
	}
	const head = "Common.ResourcesPath=Res|#c1|Common.PlatformBinariesPath=Bin|"
	for name, want := range map[string][2]string{
		client + "Game.exe": {"Game", head + "<P>"}, client + "Game.dll": {"Game", head + "<P>"},
		server + "G_Server": {"G_Server", head + "Server.DbStorage=Memory|<P>"},
	} {
		program := f.program(name)
		assert.Equal(t, [2]string{want[0], lines(want[1])}, [2]string{program.BuildName, program.ConfigText})
		zipped := program.Patched.EmbeddedZip
		assert.Contains(t, string(f.read("dist/" + name)[zipped.Offset:zipped.End()]), "e.txt")
	}
	f.said("pack Art: not in Resources.usage.json, so left out: unused.txt")
}

// editUsage rewrites the usage manifest in compact form, with one replacement.
func (f *fixture) editUsage(from, to string) {
	compact, err := json.Marshal(json.RawMessage(f.read(usageManifest)))
	require.NoError(f.t, err)
	f.write(usageManifest, string(compact))
	f.edit(usageManifest, from, to)
}

func TestUsageManifestChecks(t *testing.T) {
	t.Parallel()
	const art, packs = `"Art":[`, `"Packs":{`
	type spoiled struct {
		from, to string
		prepare  func(f *fixture)
	}
	for want, test := range map[string]spoiled{
		"malformed JSON":                         {art, `"Art":[,`, nil},
		"malformed JSON: text follows":           {packs, `"Packs":{}} {`, nil},
		`unknown field "Extra"`:                  {packs, `"Extra":1,` + packs, nil},
		`unknown field "packs"`:                  {packs, `"packs":{`, nil},
		`key "Art" is repeated`:                  {art, `"Art":[],` + art, nil},
		`key "deep" is repeated`:                 {packs, `"Reasons":[{"deep":1,"deep":2}],` + packs, nil},
		`Version is "1.0"`:                       {`"Version":1`, `"Version":1.0`, nil},
		"Version is true":                        {`"Version":1`, `"Version":true`, nil},
		`Version is "1", expected`:               {`"Version":1`, `"Version":"1"`, nil},
		`BuildHash is "x5a3e`:                    {`"BuildHash":"`, `"BuildHash":"x`, nil},
		"BuildHash is missing or empty":          {sample.BuildHash, "", nil},
		`BakingConfigHash is "x`:                 {`"BakingConfigHash":"`, `"BakingConfigHash":"x`, nil},
		"baking-config-hash: is empty":           {art, art, func(f *fixture) { f.write(bake+"Resources.baking-config-hash", "\n") }},
		"a path of pack Art is not a string":     {art, art + "7,", nil},
		"pack Extra is not an array":             {packs, packs + `"Extra":null,`, nil},
		`pack name "../Art" is not a plain`:      {packs, packs + `"../Art":[],`, nil},
		`"art//x", which is not a plain`:         {art, art + `"art//x",`, nil},
		`"/x", which is not a plain`:             {art, art + `"/x",`, nil},
		`"c:x", which is not a plain`:            {art, art + `"c:x",`, nil},
		`"a\x00", which is not a plain`:          {art, art + `"a\u0000",`, nil},
		`lists "art/about.txt" twice`:            {art, art + `"art/about.txt",`, nil},
		"art/About.txt differs in case":          {art, art, func(f *fixture) { f.rename(bake+"Art/art/about.txt", bake+"Art/art/About.txt") }},
		"not on disk; ART differs in case":       {art, art, func(f *fixture) { f.rename(bake+"Art/art", bake+"Art/ART") }},
		"is missing; Art differs in case":        {packs, packs + `"art":[],`, nil},
		"Undeclared: the pack's directory is":    {packs, packs + `"Undeclared":[],`, nil},
		"Extra: the pack is not a directory":     {packs, packs + `"Extra":[],`, func(f *fixture) { f.write(bake+"Extra", "") }},
		"Extra: links to":                        {packs, packs + `"Extra":[],`, func(f *fixture) { f.link(bake+"Extra", f.path(linuxEntry)) }},
		`"gone", which is not on disk`:           {`"ServerData":[`, `"ServerData":["gone",`, nil},
		`"art", which is a directory`:            {art, art + `"art",`, nil},
		"Art/other: links to":                    {art, art + `"other",`, func(f *fixture) { f.link(bake+"Art/other", "../Core/core/about.txt") }},
		`Packs lacks "Art"`:                      {art, `"Unused":[`, func(f *fixture) { f.rename(bake+"Art", bake+"Unused") }},
		"does not list PublicGame.fomain-client": {`"PublicGame.fomain-client",`, "", nil},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, sample.Game{Layout: sample.Current, Entries: []string{"Client-Linux-x64"}}, rawLinuxClient)
			if test.prepare != nil {
				test.prepare(f)
			}
			f.editUsage(test.from, test.to)
			f.refuses(want)
		})
	}
}

func (f *fixture) rename(from, to string) { require.NoError(f.t, os.Rename(f.path(from), f.path(to))) }

func TestUsageManifestSelectsTheFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Layout: sample.Current}, rawLinuxClient)
	f.write(bake+"Core/.listed", "x")
	f.editUsage(`"Core":[`, `"Core":[".listed",`)
	f.editUsage(`"art/about.txt","art/noise.bin"`, "")
	f.editUsage(`"embedded/about.txt"`, "")
	f.write(usageManifest, "\ufeff"+string(f.read(usageManifest)))
	f.build()
	assert.Contains(t, f.packed(linuxClient+"Resources/Core.fores"), ".listed")
	assert.Len(t, f.read("dist/"+linuxClient+"Resources/Art.fores"), 80)
	assert.EqualValues(t, 22, f.program(linuxClient+"MyGame").Patched.EmbeddedZip.Size)
	f.said("warning: pack Art is empty on the client side", "pack Art: not in Resources.usage.json, so left out: art")
}

func TestCurrentConfigs(t *testing.T) {
	t.Parallel()
	const full, embedded = bake + "Metadata/PublicGame.fomain-client", bake + "Metadata/PublicGame.fomain-embedded-client"
	const resources = "Common.ResourcesPath=Resources"
	for want, spoil := range map[string]func(f *fixture){
		"fomain-embedded-server: the baked config is missing": func(f *fixture) { f.remove(bake + "Metadata/PublicGame.fomain-embedded-server") },
		"fomain-embedded-client: the baked config is empty":   func(f *fixture) { f.write(embedded, "") },
		`is "../x", expected a plain relative path`:           func(f *fixture) { f.edit(full, resources, "Common.ResourcesPath=../x") },
		`is "/x", expected a plain relative path`:             func(f *fixture) { f.edit(full, resources, "Common.ResourcesPath=/x") },
		`is "$TARGET_ENV{X}", expected a plain`:               func(f *fixture) { f.edit(full, resources, "Common.ResourcesPath=$TARGET_ENV{X}") },
		"Common.ResourcesPath is empty":                       func(f *fixture) { f.edit(full, resources, "") },
		`Common.ResourcesPath is "Other", but "Resources"`:    func(f *fixture) { f.edit(embedded, resources, "Common.ResourcesPath=Other") },
		`the compatibility version is "c2"`:                   func(f *fixture) { f.edit(embedded, sample.Compatibility, "c2") },
		`fomain-server: the compatibility string is "00c0`:    func(f *fixture) { f.edit(full, sample.Compatibility, "c2") },
		`expected "given"`:                                    func(f *fixture) { f.request.Compatibility = "given" },
		"Baking.ClientResources is rejected":                  func(f *fixture) { f.edit("Game.fomain", "Auth.", "Baking.ClientResources = R\nAuth.") },
		"Common.PlatformBinariesPath is missing":              func(f *fixture) { f.edit("Game.fomain", "Common.PlatformBinariesPath", "# ") },
		"this engine has no OpenGL variant":                   func(f *fixture) { f.declare("Client Windows win64 Raw+OGL") },
		"fomain-client: Story.Token has a value":              func(f *fixture) { f.edit(full, "Story.Greeting", "Story.Token") },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, sample.Game{Layout: sample.Current}, rawWindowsClient, rawServer)
			spoil(f)
			f.refuses(want)
		})
	}
}

func TestDirectoriesObeyTheSubConfig(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		f := newFixture(t, sample.Game{Layout: layout}, rawLinuxClient, rawServer)
		override := "Baking.ClientResources = Data/Packs\nBaking.PlatformBinaries = Updates"
		if layout == sample.Current {
			override = "Common.ResourcesPath = Data/Packs\nCommon.PlatformBinariesPath = Updates"
		}
		f.edit("Game.fomain", "Name = PublicGame", "Name = PublicGame\n"+override)
		require.NoError(t, sample.Game{Layout: layout, MainConfig: string(f.read("Game.fomain"))}.Write(f.dir))
		f.build()
		assert.Subset(t, f.files("."), []string{linuxClient + "Data/Packs/Art.fores", linuxServer + "Updates/Linux-x64/MyGame.so"})
	})
}

func TestNoOtherConfigReachesAClientPack(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		f := newFixture(t, sample.Game{Layout: layout, Files: map[string][]byte{
			"Core/Staging.fomain-client": []byte("A=1"), "Core/PublicGame.fomain-server": []byte("A=1"), "Core/x/Staging.fomain-embedded-client": []byte("A=1"),
		}}, rawLinuxClient, rawServer)
		f.build()
		assert.Equal(t, []string{"core/about.txt", "core/scripts.bin-client"}, f.packed(linuxClient+"Resources/Core.fores"))
		f.said("pack Core: other sub-configs are kept away from players: Staging.fomain-client")
	})
}

func TestAServerOnlyMetadataPackIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Layout: sample.Current}, rawLinuxClient)
	f.edit("Game.fomain", "Name = Metadata", "Name = Metadata\nServerOnly = True")
	require.NoError(t, sample.Game{Layout: sample.Current, MainConfig: string(f.read("Game.fomain"))}.Write(f.dir))
	f.refuses("the Metadata pack is not a client pack, so the client would get no game settings")
}

func TestRealMainConfigs(t *testing.T) {
	t.Parallel()
	golden := func(name string) string { return string(testtool.ReadFile(t, testtool.Golden(t, "fomain/"+name))) }
	packages := []string{"Client Windows win64 Raw+Zip", "Client Linux x64 TarGz", rawServer}

	classic := sample.Game{MainConfig: golden("TLA.fomain")}
	newFixture(t, classic, packages...).refuses("ZIP generation")
	classic.Settings = []string{"Baking.ResourcePackCompressLevel = 1", "Baking.ResourcePackMinCompressGain = 5", "Baking.BundleCompressLevel = 1"}
	assert.Equal(t, "FOnline: The Life After", newFixture(t, classic, packages...).build().Release.Game)

	current := sample.Game{Layout: sample.Current, MainConfig: golden("TLA-current.fomain")}
	f := newFixture(t, current, packages...).signs()
	f.request.Profile.Config = "LocalTest"
	f.build()
	assert.Len(t, f.files("Game-Client-LocalTest/Resources"), 15)

	current.Settings = []string{"AiControl.Token = abc"}
	newFixture(t, current, packages...).refuses("AiControl.Token has a value")
}
