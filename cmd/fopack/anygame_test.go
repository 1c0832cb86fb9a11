package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/fomain"
)

// randomGame draws games and profiles, many of them with something that a user should not do.
type randomGame struct {
	*rand.Rand
	sample.Game
	packages, includes []string
}

func (g *randomGame) pick(options ...string) string { return options[g.IntN(len(options))] }

// mostly returns the usual choice, or now and then an odd one.
func (g *randomGame) mostly(usual string, odd ...string) string {
	if g.IntN(5) > 0 {
		return usual
	}
	return g.pick(odd...)
}

func (g *randomGame) drawBake() {
	g.Layout = []sample.Layout{sample.Classic, sample.Current, sample.UsageManifest, sample.UsageManifest | sample.MetadataConfigs}[g.IntN(4)]
	g.NiceName = g.mostly("MyGame", "My_Server", "My.Game", "Моя игра", "X_Mapper", "FO", "~Game", "Game_Server", "My..Game", "Game-staging")
	g.Managed, g.Universal, g.Files = g.IntN(6) == 0, g.IntN(2) == 0, map[string][]byte{}
	for _, name := range slices.Compact([]string{g.mostly("Music", "~Extra", "X.Patch", "UI/Art", "UI/Icons", "art", "aux", "Client/Art"), g.mostly("Maps", "a.b", "Звук", "x-server", "Maps.fores", "MyGame")}) {
		g.Packs = append(g.Packs, sample.Pack{Name: name, Only: fomain.Side(g.pick("", "", "client", "server"))})
	}
	g.Files["Core/"+g.mostly("a.txt", "Thumbs.db", "x.fomain-server", "Other.fomain-client", "sub-server/a")] = sample.Noise("a", g.IntN(500))
	dirKey := "Baking.ClientResources"
	if g.Layout == sample.Current {
		dirKey = "Common.ResourcesPath"
	}
	g.Settings = []string{dirKey + " = " + g.mostly("Resources", "Data/Packs", "PlatformBinaries", "ServerResources", "MyGame"), g.mostly("A.B = 1", "Network.DisableZlibCompression = True")}
	if g.IntN(3) == 0 {
		g.Companions = []string{g.pick("SDL3", "Game_BakerLib", "MyGame_Headless", "MyGame")}
	}
	if g.IntN(3) == 0 {
		g.Data = []string{sample.NameArray, sample.EmbeddedArray, sample.ConfigArray, g.pick("", "####", "Loading")}
	}
}

func (g *randomGame) drawPackage(target string) (dir string) {
	machine := g.pick("Windows-win64", "Linux-x64", "Windows-win32", "Linux-arm64")
	if target == "Client" {
		machine = g.mostly(machine, "macOS-arm64")
	}
	platform, arch, _ := strings.Cut(machine, "-")
	suffix := g.mostly("", "Steam", "v1.2")
	tokens := []string{g.mostly("Raw", "Root", "SingleZip", "Zip"), g.pick("Zip", "Raw", "Headless", "Headless")}
	switch odd := g.IntN(8); {
	case odd < 2 && platform != "Windows":
		tokens = append(tokens, "TarGz")
	case odd < 3 && platform == "Windows" && target == "Client":
		tokens = append(tokens, g.pick("Wix", "Lib", "OGL"))
	case odd == 3 && target == "Client":
		tokens = append(tokens, "NoRes")
	}
	dir = fmt.Sprint(target, len(g.packages))
	g.Entries = append(g.Entries, strings.TrimSuffix(target+"-"+machine+"-"+suffix, "-"))
	g.packages = append(g.packages, fmt.Sprintf("{target: %s, platform: %s, arch: %s, pack: %s, postfix: '%s', name: %s}", target, platform, arch, strings.Join(tokens, "+"), suffix, dir))
	return dir
}

func (g *randomGame) write(t *testing.T, dir string) {
	g.drawBake()
	targets := []string{"Docs", g.drawPackage("Server"), g.drawPackage("Client")}
	if g.IntN(2) == 0 {
		g.drawPackage("Client")
	}
	for i := range g.IntN(3) {
		name := g.mostly("readme.txt", "a.fores", "Art.patch.fores", "INSTALLED", "run_Server", "x.dll", "MyGame.pdb", "a.zip", "MyGame.so-staging", ".DS_Store")
		testtool.WriteFile(t, dir, fmt.Sprint("More", i, "/", name), "#!/bin/sh\n")
		target := path.Join(g.pick(targets...), g.mostly("", "Resources", "PlatformBinaries/Linux-x64", "Docs"))
		g.includes = append(g.includes, fmt.Sprintf("{source: More%d/*, target: %s}", i, g.mostly(target, "PlatformBinaries", "Resources")))
	}
	require.NoError(t, g.Write(dir))
	testtool.WriteFile(t, dir, "fopack.yaml", fmt.Sprintf("{main_config: Game.fomain, dev_name: Game, nice_name: '%s', inputs: Output, "+
		"profiles: {release: {config: PublicGame, packages: [%s], include: [%s]}}}", g.NiceName, strings.Join(g.packages, ", "), strings.Join(g.includes, ", ")))
}

// FOPACK_GAMES raises the number of games, for a longer search.
func TestWhateverCheckAcceptsBuildsVerifiesAndUpdates(t *testing.T) {
	t.Parallel()
	games, _ := strconv.Atoi(cmp.Or(os.Getenv("FOPACK_GAMES"), "60"))
	var updated atomic.Int64
	t.Cleanup(func() {
		assert.True(t, t.Failed() || updated.Load() > int64(games/8), "only %d games got as far as an update", updated.Load())
	})
	for seed := range games {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			dir, game := t.TempDir(), &randomGame{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			game.write(t, dir)
			t.Logf("%s\n%v %v", testtool.ReadFile(t, dir, "fopack.yaml"), game.Packs, game.Settings)
			if checked := runFopack(t, dir, "check"); checked.exit != 0 {
				require.Contains(t, []int{1, 2}, checked.exit, checked.stderr)
				require.NotContains(t, checked.stderr, "panic")
				return
			}
			runFopack(t, dir, "build", "--output", "old").exits(t, 0)
			game.Revision, game.Compatibility, game.Files["Art/new.txt"] = 1, "next", []byte("new")
			require.NoError(t, game.Write(dir))
			runFopack(t, dir, "build").exits(t, 0)
			runFopack(t, dir, "verify").exits(t, 0)
			if slices.ContainsFunc(game.packages[1:], func(p string) bool { return !strings.Contains(p, "NoRes") && !strings.Contains(p, "Lib") }) {
				runFopack(t, dir, "rehearse", "old", "dist/release", "--unsigned").exits(t, 0)
				updated.Add(1)
			}
		})
	}
}
