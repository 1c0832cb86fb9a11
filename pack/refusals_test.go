package pack

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/signing/throwaway"
)

const clientConfig = bake + "Configs/PublicGame.fomain-client"

func TestEveryProblemIsNamedAndThePreviousReleaseStays(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot hold the path that the engine cannot mount")
	}
	f := newFixture(t, sample.Game{}, rawWindowsClient, rawLinuxClient, rawServer)
	f.build()
	f.write(windowsEntry+"Game_ClientLib.build-hash", "old")
	f.remove(windowsEntry + "Game_Client.pdb")
	f.edit(linuxEntry+"Game_Client", "###NotPackaged###", "#################")
	f.edit(bake+"Configs/PublicGame.fomain-server", "Story.Greeting=", "Story.Greeting="+strings.Repeat("x", sample.ConfigCapacity))
	f.write(bake+"Art/a:b.png", "x")
	f.edit(clientConfig, "Story.Greeting=", "Shop.ApiKey=hunter2\nStory.Greeting=")
	err := f.declare(rawWindowsClient, rawLinuxClient, rawServer, "Server Linux x64 Tar").refusal(
		`Game_ClientLib.build-hash: stale build hash "old"`,
		"Game_Client.pdb: the PDB is missing",
		"Client-Linux-x64/Game_Client: ",
		"Game_Server: ", "20000",
		"a:b.png",
		"Shop.ApiKey has a value",
		"both named Game-Server-PublicGame-Linux", "name:",
	)
	assert.NotContains(t, err.Error()+f.messages.String(), "hunter2")
	assert.Equal(t, fault.Input, fault.KindOf(err))
}

func TestOneFaultGivesOneMessage(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(f *fixture){
		"Output: the input directory does not exist": func(f *fixture) { f.remove(sample.OutputDir) },
		"Output: the input is not a directory":       func(f *fixture) { f.remove(sample.OutputDir); f.write(sample.OutputDir, "") },
		"Game_Client.build-hash: not found":          func(f *fixture) { f.remove(windowsEntry) },
		"Game_ClientLib.pdb: the PDB is missing":     func(f *fixture) { f.remove(windowsEntry + "Game_ClientLib.pdb") },
		"Resources.build-hash: not found":            func(f *fixture) { f.remove(bake) },
		`no sub-config "Public"`:                     func(f *fixture) { f.request.Profile.Config = "Public" },
		"aux.dll": func(f *fixture) {
			f.write(windowsEntry+"aux.dll", string(standIn(t, "Windows-win64", sample.Companion)))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, sample.Game{Layout: sample.Current}, "Client Windows win64 Raw+Root+SingleZip+Wix", rawServer)
			spoil(f)
			err := f.refusal(want)
			assert.Len(t, fault.Split(err), 1, err)
		})
	}
}

func TestAWrongSubConfigHidesNoOtherProblem(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{}, rawWindowsClient)
	f.request.Profile.Config = "Public"
	f.remove(windowsEntry + "Game_Client.pdb")
	f.refuses("no sub-config", "the PDB is missing")
}

func TestAFaultOfManyFilesIsCounted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Layout: sample.Current}, rawLinuxClient)
	var listed string
	for i := range 3000 {
		listed += fmt.Sprintf(`"old art/%d.png",`, i)
	}
	for i := range 30 {
		name := strings.Repeat("my file ", i) + "link"
		f.link(bake+"Art/"+name, "gone "+name)
		listed += strconv.Quote(name) + ","
	}
	f.editUsage(`"Art":[`, `"Art":["art/about.txt",`+listed)
	err := f.refusal("is not on disk", "and 2990 more like that", "leads nowhere", "and 20 more like that", "twice")
	assert.Len(t, fault.Split(err), 2*(shownAlike+1)+1)
}

func TestASharedInputIsOneProblem(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{}, "Client Windows win64 Raw+OGL", rawServer)
	f.write(windowsEntry+"Game_ClientLib.pdb", "any content")
	assert.Len(t, fault.Split(f.refusal("not a PDB")), 1)
}

func TestCheckWritesNothing(t *testing.T) {
	f := newFixture(t, sample.Game{}, "Client Windows win64 Raw+Wix", rawServer).signs()
	publisher, err := new(throwaway.Credential).Issue(throwaway.CodeSigning("publisher"), nil)
	require.NoError(t, err)
	key, err := publisher.KeyPEM()
	require.NoError(t, err)
	f.write("keys/code.key", string(key))
	f.write("keys/code.pem", string(publisher.ChainPEM()))
	f.request.Profile.Sign.Authenticode = &project.Authenticode{
		Key: f.path("keys/code.key"), Certificate: f.path("keys/code.pem"), Timestamp: project.List{project.NoTimestamp},
	}
	t.Setenv("FOPACK_CACHE_DIR", f.path("cache"))
	f.request.NoCache = false
	before := testtool.Snapshot(t, f.dir)
	_, err = Check(t.Context(), f.request)
	require.NoError(t, err)
	assert.Equal(t, before, testtool.Snapshot(t, f.dir))
}

func TestBadInputs(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil func(f *fixture)
		want  string
	}{
		"no main config":    {func(f *fixture) { f.remove("Game.fomain") }, "Game.fomain: the main config is missing"},
		"ZIP generation":    {func(f *fixture) { f.edit("Game.fomain", "ResourcePackMinCompressGain", "ZipCompressLevel") }, "ZIP generation"},
		"bad level":         {func(f *fixture) { f.edit("Game.fomain", "BundleCompressLevel = 6", "BundleCompressLevel = 12") }, `BundleCompressLevel is "12"`},
		"no VERSION":        {func(f *fixture) { f.remove("VERSION"); f.declare("Client Linux x64 Raw+NoRes") }, "Common.GameVersion has $FILE{VERSION}"},
		"empty VERSION":     {func(f *fixture) { f.write("VERSION", "\r\n"); f.declare("Client Linux x64 Raw+NoRes") }, "GameVersion is $FILE{VERSION}, which is empty"},
		"empty main config": {func(f *fixture) { f.write("Game.fomain", "\n") }, "Game.fomain: the file is empty"},
		"CR line ends":      {func(f *fixture) { f.write("Game.fomain", "A = 1\rB = 2\r") }, "lines end in CR alone"},
		"two versions":      {func(f *fixture) { f.write("VERSION", "1.0\n2.0\n"); f.declare("Client Linux x64 Raw+NoRes") }, "expected one line"},
		"no sub-config":     {func(f *fixture) { f.request.Profile.Config = "Public" }, `no sub-config "Public"`},
		"no bake":           {func(f *fixture) { f.remove(bake) }, "Baking/Resources.build-hash: not found"},
		"other hash":        {func(f *fixture) { f.request.BuildHash = "abc" }, "Resources.build-hash: stale build hash"},
		"empty hash":        {func(f *fixture) { f.write(windowsEntry+"Game_Client.build-hash", " \n") }, "Game_Client.build-hash: is empty"},
		"no entry":          {func(f *fixture) { f.remove(windowsEntry) }, "Client-Windows-win64/Game_Client.build-hash: not found"},
		"no runtime":        {func(f *fixture) { f.remove(windowsEntry + "Game_ClientLib.dll") }, "Game_ClientLib.dll: file does not exist"},
		"unhashed runtime": {
			func(f *fixture) { f.remove(windowsEntry + "Game_ClientLib.build-hash") }, "so the build of Game_ClientLib is unknown",
		},
		"another link's PDB": {
			func(f *fixture) {
				f.write(windowsEntry+"Game_Client.pdb", string(f.read(windowsEntry+"Game_ClientLib.pdb")))
			}, "is from another link",
		},
		"not a binary":  {func(f *fixture) { f.write(windowsEntry+"Game_Client.exe", "version https://git-lfs") }, "Game_Client.exe: not a PE"},
		"no config":     {func(f *fixture) { f.remove(clientConfig) }, "PublicGame.fomain-client: the baked config is missing"},
		"empty config":  {func(f *fixture) { f.write(clientConfig, "") }, "the baked config is empty"},
		"stale packs":   {func(f *fixture) { f.edit(clientConfig, "Name=Art", "Name=Sprites") }, "lists the client packs"},
		"stale folders": {func(f *fixture) { f.edit(clientConfig, "ClientResources=Resources", "ClientResources=Data") }, `gives the directory "Data"`},
		"no pack":       {func(f *fixture) { f.remove(bake + "Art") }, "Art: the pack's directory is missing"},
		"empty pack":    {func(f *fixture) { f.remove(bake + "Art/art"); f.write(bake+"Art/x-server", "x") }, "the pack has no files for the client"},
		"large Embedded": {
			func(f *fixture) { f.write(bake+"Embedded/big", string(sample.Noise("", sample.EmbeddedCapacity))) }, "move files from the Embedded pack",
		},
		"metadata of two bakes": {
			func(f *fixture) {
				f.edit(bake+"Metadata/Metadata.fometa-server", sample.MetadataVersion, "0123456789abcdef")
			}, "the server would refuse to start",
		},
		"name that reads as unpackaged":      {func(f *fixture) { f.request.Project.NiceName = "NotPackagedGame" }, "NotPackaged"},
		"name that Windows cannot hold":      {func(f *fixture) { f.request.Project.NiceName = "con" }, "con.exe"},
		"directory that Windows cannot hold": {func(f *fixture) { f.declare("Client Windows win64 Raw - nul") }, `"nul"`},
		"case twins in the root": {
			func(f *fixture) {
				f.write(linuxEntry+"mygame.dll", "x")
				f.declare("Client Windows win64 Root", "Client Linux x64 Root")
			}, "mygame.dll",
		},
		"case twins":            {func(f *fixture) { f.write(windowsEntry+"MYGAME.dll", "x") }, "MYGAME.dll"},
		"link out of the bake":  {func(f *fixture) { f.link(bake+"Art/v", f.path("VERSION")) }, "Art/v: links to"},
		"link out of the entry": {func(f *fixture) { f.link(windowsEntry+"v.dll", f.path("VERSION")) }, "v.dll: links to"},
		"output in the bake":    {func(f *fixture) { f.request.Profile.Output = f.path(bake + "Art/out") }, "the output lies inside the input"},
		"someone else's output": {func(f *fixture) { f.write("dist/thesis.txt", "x") }, "thesis.txt"},
		"a version too high for MSI": {
			func(f *fixture) { f.write("VERSION", "2027.1.2"); f.declare("Client Windows win64 Wix+NoRes") }, "msi_version",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, sample.Game{}, rawWindowsClient, rawServer)
			test.spoil(f)
			f.refuses(test.want)
		})
	}
}

func TestOutputsThatWouldOverwriteEachOther(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Entries: strings.Fields(`Client-Windows-win64 Client-Windows-win32 Client-Linux-x64 Client-Linux-x64-Steam
		Client-Linux-x64-Profiling_Total Client-Linux-x64-Profiling_OnDemand`)})
	f.declare("Client Windows win32+win64 Raw").refuses("outputs clash: MyGame.exe would be written from both")
	f.declare("Client Linux x64 Raw+TotalProfiling+OnDemandProfiling").refuses("outputs clash: MyGame_Profiling would")
	f.declare(rawWindowsClient, "Client Windows win32 Raw").refuses("both named Game-Client-PublicGame")
	f.declare(rawLinuxClient, rawLinuxClient+" Steam").refuses("both named Game-Client-PublicGame-Linux")
	f.declare("Client Windows win64 Root", "Client Windows win32 Root - Old").refuses("outputs clash: MyGame.dll")
	f.declare("Client Windows win64 SingleZip", "Client Windows win32 SingleZip - Old").refuses("dist.zip: outputs clash")
	f.declare("Client Windows win64 Wix", "Client Windows win64 Wix - Again").refuses("MyGame-1.4.0-64.msi")
	f.declare("Client Windows win64 Raw - release.json").refuses("release.json")

	f.declare("Client Windows win64 Wix", "Client Windows win32 Wix - Old", rawLinuxClient, rawLinuxClient+" Steam Steam").build()
}

func TestInstallersForOneMachineReplaceEachOtherOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Entries: []string{"Client-Windows-win64", "Client-Windows-win64-Steam"}},
		"Client Windows win64 Wix", "Client Windows win64 Wix Steam Steam")
	f.refuses("MyGame-1.4.0-64.msi and MyGame_Steam-1.4.0-64.msi", "would remove the other", "replaces: ["+f.request.Profile.Name+"]")
	f.request.Profile.Replaces = project.List{f.request.Profile.Name}
	f.build()
}

func TestAClientThatCouldNeverConnect(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		for pins, want := range map[string]string{"": "is empty", "abc": "is malformed", strings.Repeat("ab", 32): "the public half of"} {
			f := newFixture(t, sample.Game{Layout: layout, Settings: []string{"ClientNetwork.ChannelServerKeys = " + pins}}, rawLinuxClient)
			if pins == "" {
				f.build()
				f.said("warning: ", "could never connect", want)
			} else {
				f.refuses("could never connect", want)
			}
			assert.NotContains(t, f.signs().refusal("could never connect", want).Error(), sample.ChannelSecret)
		}
	})
}

func TestNoSecretReachesPlayers(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		// A server alone still carries the client's config, in its payloads.
		f := newFixture(t, sample.Game{Layout: layout, Settings: []string{"Story.MapToken = abc", "Server.DbPassword = hunter2"}}, rawServer)
		f.refuses("Story.MapToken has a value", "public_settings")
		f.request.Project.PublicSettings = project.List{"Story.MapToken"}
		f.build()
		f.said("the server package holds Server.DbPassword")
		assert.NotContains(t, f.messages.String(), "hunter2")

		copied := sample.Game{Layout: layout, Files: map[string][]byte{"Art/Game.fomain": []byte("Server.DbPassword = hunter2")}}
		newFixture(t, copied, rawLinuxClient).refuses("Art/Game.fomain: Server.DbPassword has a value")
	})
}

func TestAnIncludedPrivateKeyStopsTheBuild(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{}, rawLinuxClient).signs()
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(t, err)
	publisher, err := new(throwaway.Credential).Issue(throwaway.CodeSigning("publisher"), nil)
	require.NoError(t, err)
	store, err := pkcs12.Modern.Encode(publisher.Key, publisher.Chain[0], nil, "password")
	require.NoError(t, err)
	encode := base64.StdEncoding.EncodeToString
	f.write("Docs/certificate.der", string(publisher.Chain[0].Raw))
	f.write("Docs/manual.txt", "A key starts with -----BEGIN PRIVATE KEY----- and is secret.")
	f.request.Profile.Include = []project.Include{{Source: "Docs", Target: "Extra"}}
	f.build()
	for name, text := range map[string]string{
		"notes.txt": "old key:\r\n" + string(f.read("keys/release.key")), "key.der": string(der), "channel.txt": sample.ChannelSecret + "\n",
		"code.PFX": "x", "code.pfx.bak": string(store), "code.b64": encode(store) + "\r\n", "pem.b64": encode(f.read("keys/release.key")),
	} {
		f.write("Docs/"+name, text)
		f.refuses(name + ": is a private key")
		f.remove("Docs/" + name)
	}
}

func TestOdditiesInPacksAreReported(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Files: map[string][]byte{"Art/.git/HEAD": {1}, "Art/art/.hidden": {1}, "Art/caf\u00e9": {1}, "Art/cafe\u0301": {2}}}, rawLinuxClient)
	f.build()
	f.said("names that start with a dot are left out: .git, art/.hidden")
	if runtime.GOOS == "linux" {
		f.said("warning: pack Art: ")
		assert.Equal(t, []string{"art/about.txt", "art/noise.bin", "cafe\u0301", "caf\u00e9"}, f.packed(linuxClient+"Resources/Art.fores"))
	}
}

func TestMarkersAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{BuildHash: "h1", Version: "1.2"}, rawLinuxClient)
	want := f.build().Identity
	f.write(bake+"Resources.build-hash", "\xff\xfeh\x001\x00\r\x00\n\x00")
	f.write(linuxEntry+"Game_Client.build-hash", "\ufeffh1 \r\n")
	f.write("VERSION", "\xff\xfe1\x00.\x002\x00\r\x00\n\x00")
	for _, name := range []string{"Game.fomain", clientConfig} {
		f.write(name, "\ufeff"+strings.ReplaceAll(string(f.read(name)), "\n", "\r\n"))
	}
	f.request.BuildHash = "h1\r"
	assert.Equal(t, want, f.build().Identity)
}

// interferer changes an input once planning is over.
type interferer struct {
	progress.Silent
	change func()
}

func (i interferer) Start(string, int64) progress.Task {
	i.change()
	return i
}

func TestAnInputThatChangesDuringTheBuildIsAnError(t *testing.T) {
	t.Parallel()
	for _, name := range []string{bake + "Art/art/about.txt", linuxEntry + "Game_ClientLib.build-hash"} {
		f := newFixture(t, sample.Game{}, rawLinuxClient)
		f.build()
		before := testtool.Snapshot(t, f.path("dist"))
		f.request.Report = interferer{change: func() { _ = os.WriteFile(f.path(name), []byte("edited"), 0o644) }}
		_, err := Build(t.Context(), f.request)
		assert.ErrorContains(t, err, path.Base(name)+": changed while fopack was working")
		assert.Equal(t, before, testtool.Snapshot(t, f.path("dist")))
	}
}
