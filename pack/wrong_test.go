package pack

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/postfix"
)

// checkRefuses requires that check, which opens no asset but the few that may be pointers, names the problem.
func (f *fixture) checkRefuses(want string) {
	f.t.Helper()
	_, err := Check(f.t.Context(), f.request)
	require.ErrorContains(f.t, err, want)
}

func (f *fixture) includes(source, target string) {
	f.request.Profile.Include = append(f.request.Profile.Include, project.Include{Source: source, Target: strings.TrimSuffix(target, "/")})
}

func TestCheckRefusesWhatALaterCommandWould(t *testing.T) {
	packs := func(names ...string) (game sample.Game) {
		for _, name := range names {
			game.Packs = append(game.Packs, sample.Pack{Name: name})
		}
		return game
	}
	replace := func(name, machine string, kind sample.Kind) func(*fixture) {
		return func(f *fixture) { f.write(name, string(standIn(f.t, machine, kind))) }
	}
	include := func(name, text, target string) func(*fixture) {
		return func(f *fixture) { f.write("More/"+name, text); f.includes("More/*", target) }
	}
	const pointer = testtool.LFSPointer
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		for want, c := range map[string]struct {
			game  sample.Game
			spoil func(*fixture)
		}{
			`"~Extra" cannot be served`:                {game: packs("~Extra")},
			`"X.Patch" cannot be served`:               {game: packs("X.Patch")},
			`"Art" and "UI/Art" have one file name`:    {game: packs("UI/Art")},
			"a.png: is a Git LFS pointer":              {game: sample.Game{Files: map[string][]byte{"Art/a.png": []byte(pointer)}}},
			"e.png: is a Git LFS pointer":              {game: sample.Game{Files: map[string][]byte{"Embedded/e.png": []byte(pointer)}}},
			"z.dll: is a Git LFS pointer":              {spoil: func(f *fixture) { f.write(windowsEntry+"z.dll", pointer) }},
			"Game_Client.exe: is a Git LFS pointer":    {spoil: func(f *fixture) { f.write(windowsEntry+"Game_Client.exe", pointer) }},
			"manual.pdf: is a Git LFS pointer":         {spoil: include("manual.pdf", pointer, "Docs")},
			"is for Linux [arm64], expected Linux x64": {spoil: replace(linuxEntry+"Game_Client", "Linux-arm64", sample.Program)},
			"Game_Client: is a library":                {spoil: replace(linuxEntry+"Game_Client", "Linux-x64", sample.Runtime)},
			"does not export":                          {spoil: replace(linuxEntry+"Game_ClientLib.so", "Linux-x64", sample.Library)},
			"z.dll: is for Windows [win32], expected":  {spoil: replace(windowsEntry+"z.dll", "Windows-win32", sample.Companion)},
			"z.dll: is for Windows [win64], expected":  {spoil: replace(linuxEntry+"z.dll", "Windows-win64", sample.Companion)},
			"a.fores: ":                                {spoil: include("a.fores", "no pack", "Docs")},
			"b.fores: is named like a resource pack":   {spoil: include("b.fores", "", linuxClient+"Mods")},
			"would lie among the update payloads":      {spoil: include("notes.txt", "", payloads+"Linux-x64")},
			"-staging: would be taken for a part of":   {spoil: include("MyGame.so-staging", "", linuxClient)},
			"would be taken for one of the game's":     {spoil: include("Game_Mapper", "#!/bin/sh", linuxClient)},
			"a.fomain-server: is a server's config":    {spoil: include("a.fomain-server", "", linuxClient+"Docs")},
			"Windows has room for 200":                 {spoil: include(strings.Repeat("n", 245), "", windowsClient+"Docs")},
			"more than 128 directories deep":           {spoil: include(strings.Repeat("d/", 128)+"a", "", linuxClient)},
			"and this profile has no such package":     {spoil: include("a.txt", "", "Game-Client-LocalTest/Docs")},
			"would look for My.so and miss My.Game.so": {spoil: func(f *fixture) { f.request.Project.NiceName = "My.Game" }},
			`GameVersion is "1.4.1", but`:              {spoil: func(f *fixture) { f.write("VERSION", "1.4.1\n") }},
			`ServerHost is "10.0.0.1", but`:            {spoil: func(f *fixture) { f.edit("Game.fomain", "127.0.0.1", "10.0.0.1") }},
			"Server.DbStorage is not what":             {spoil: func(f *fixture) { f.edit("Game.fomain", "JSON Storage", "Mongo secret") }},
			"cannot tell which clients the server must": {spoil: func(f *fixture) {
				f.write("Other/Binaries", "")
				f.request.Project.Inputs = append(f.request.Project.Inputs, f.path("Other"))
			}},
			"would lack the expected update macOS-arm64": {spoil: func(f *fixture) {
				f.request.Profile.Expected = []project.ExpectedClient{{Platform: postfix.MacOS, Arch: "arm64"}}
			}},
			"is a client with its packs": {spoil: func(f *fixture) {
				f.build()
				require.NoError(f.t, os.Rename(f.path("dist"), f.path("old")))
				f.includes("old/"+linuxClient+"*", "Old")
			}},
			"expected 1 to 256": {spoil: func(f *fixture) {
				for i := range 256 {
					next := f.request.Profile.Packages[1]
					next.Name = fmt.Sprint("Copy", i)
					f.request.Profile.Packages = append(f.request.Profile.Packages, next)
				}
			}},
		} {
			t.Run(want, func(t *testing.T) {
				t.Parallel()
				c.game.Layout = layout
				f := newFixture(t, c.game, rawWindowsClient, rawLinuxClient, rawServer)
				if c.spoil != nil {
					c.spoil(f)
				}
				f.checkRefuses(want)
			})
		}
	})
}

func TestAPackedConfigWithCRLFIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{Layout: sample.Current}, rawLinuxClient)
	const config = bake + "Metadata/PublicGame.fomain-client"
	f.write(config, strings.ReplaceAll(string(f.read(config)), "\n", "\r\n"))
	f.checkRefuses("has CRLF line ends")
}

func TestTheVersionIsTheOneThatTheGameSays(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sample.Game{}, "Client Windows win64 Wix")
	f.remove("VERSION")
	f.edit("Game.fomain", "BundleCompressLevel = 6", "BundleCompressLevel = 1")
	assert.Equal(t, sample.Version, f.build().Release.Version)
}

func TestLitterNeverShipsAndStopsNothing(t *testing.T) {
	inBothLayouts(t, func(t *testing.T, layout sample.Layout) {
		litter := []string{".DS_Store", "._about.txt", "Thumbs.db", "Desktop.ini", "__MACOSX/a.txt", "._libSDL.so"}
		game := sample.Game{Layout: layout}
		clean := newFixture(t, game, rawLinuxClient, rawServer)
		game.Files = map[string][]byte{}
		for _, name := range litter {
			game.Files["Art/art/"+name] = []byte("litter")
		}
		f := newFixture(t, game, rawLinuxClient, rawServer)
		for _, each := range []*fixture{clean, f} {
			each.write("Docs/a.txt", "a")
			each.includes("Docs/*", "Docs")
			each.includes("Docs", linuxClient)
		}
		want := clean.build().Identity
		for _, dir := range []string{linuxEntry, "Docs/", sample.BinariesDir + "/", bake, "dist/", "dist/" + linuxClient} {
			for _, name := range litter {
				f.write(dir+name, "litter")
			}
		}
		assert.Equal(t, want, f.build().Identity)
		assert.Empty(t, f.build().LeftOut)
	})
}

func TestAnEmbeddedPackThatFitsWithZlibFits(t *testing.T) {
	t.Parallel()
	// Its matches reach from one chunk into the one before, which zlib takes and the usual encoder does not.
	table := bytes.Repeat(testtool.Noise(1, 16<<10), 150)
	files := []content.File{content.Bytes("table", table)}
	plain, err := archive.EmbeddedZip(t.Context(), files, 0)
	require.NoError(t, err)
	require.Greater(t, len(plain), sample.EmbeddedCapacity)
	newFixture(t, sample.Game{Files: map[string][]byte{"Embedded/table": table}}, rawLinuxClient, rawServer).build()
}
