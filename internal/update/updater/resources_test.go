package updater

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/update/install/disktest"
)

const (
	artBase  = "Resources/Art.fores"
	artPatch = "Resources/Art.patch.fores"
	artTemp  = "Resources/~Art.fores"
)

func TestUpToDateClientFetchesAndWritesNothing(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		server, p := &mock{}, old.writeClient(t)
		elsewhere := testtool.WriteFile(t, t.TempDir(), "Game.dll", old.withNewRuntime().natives(t, "Game")["Game.dll"])
		p.write("Game.dll.path", elsewhere+"\n") // a portable client reads no selector
		before := tree(t, p.dir)

		p.update(server.serve(t, old.offer(t)), ResourcesReady)
		assert.Empty(t, server.asked())
		outcome := p.update(old.serve(t), ResourcesReady)
		assert.Less(t, outcome.Received+outcome.Sent, int64(2000))
		assert.Equal(t, before, tree(t, p.dir))
		p.requireRuntimeOf(old)
	})
}

func TestMissingOrCorruptBaseIsFetchedWhole(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		next := old.withArt("3.bin", "second")
		offer := next.offer(t)
		server := serve(t, offer, ServerOptions{})
		for name, harm := range map[string]func(*player){
			"missing": func(p *player) { require.NoError(t, os.Remove(p.path(artBase))) },
			"header":  func(p *player) { p.flipByte(artBase, 20) },
			"payload": func(p *player) { p.flipByte(artBase, 5000) },
			"empty":   func(p *player) { p.write(artBase, "") },
		} {
			p := old.writeClient(t)
			p.update(server, ResourcesReady)
			require.FileExists(t, p.path(artPatch))
			harm(p)

			outcome := p.update(server, ResourcesReady)
			whole := served(t, offer, "Art.fores")
			assert.Equal(t, []Transfer{{"Art.fores", Whole, int64(len(whole))}}, outcome.Transfers, name)
			assert.True(t, whole == p.read(artBase), name)
			assert.NoFileExists(t, p.path(artPatch), name)
		}
	})
}

func TestOnlyTheCatalogAndChangedResourcesTravel(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p := old.writeClient(t)
		base := p.read(artBase)
		next := old.withArt("2.bin", "second").withArt("7.bin", "second")
		offer := next.offer(t)
		outcome := p.update(serve(t, offer, ServerOptions{}), ResourcesReady)
		assert.Equal(t, []Transfer{{"Art.fores", Patch, catalogSize(t, offer, "Art.fores") + 2*artSize}}, outcome.Transfers)
		p.requireContentOf(next)

		next.art = maps.Clone(next.art)
		next.art["moved.bin"] = next.art["2.bin"]
		delete(next.art, "2.bin")
		delete(next.art, "5.bin")
		offer = next.offer(t)
		outcome = p.update(serve(t, offer, ServerOptions{}), ResourcesReady)
		assert.Equal(t, catalogSize(t, offer, "Art.fores"), outcome.Fetched, "a rename and a deletion")
		p.requireContentOf(next)
		assert.True(t, base == p.read(artBase), "the base is untouched")
	})
}

func TestAdjacentRangesShareRequests(t *testing.T) {
	old := firstVersion(false)
	next := old.withArt("0.bin", "first")
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		next.art[name] = "tiny " + name
	}
	server := &mock{}
	old.writeClient(t).update(server.serve(t, next.offer(t)), ResourcesReady)
	require.Len(t, server.asked(), 2, "the catalog, and one range")
	assert.EqualValues(t, 5*len("tiny a"), server.asked()[1].Size)
}

func TestPatchAsLargeAsThePackGivesWayToANewBase(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old
		for _, want := range []Method{Patch, Whole} {
			for _, name := range []string{"0.bin", "1.bin", "2.bin", "3.bin", "4.bin", "5.bin"} {
				next = next.withArt(name, string(want))
			}
			assert.Equal(t, want, p.update(next.serve(t), ResourcesReady).Transfers[0].Method)
			p.requireContentOf(next)
		}
		assert.NoFileExists(t, p.path(artPatch))
	})
}

func TestCorruptPatchPayloadIsFetchedAgain(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old.withArt("2.bin", "second").withArt("7.bin", "second")
		offer := next.offer(t)
		server := serve(t, offer, ServerOptions{})
		p.update(server, ResourcesReady)
		p.flipByte(artPatch, 100)

		assert.Equal(t, catalogSize(t, offer, "Art.fores")+artSize, p.update(server, ResourcesReady).Fetched)
		p.requireContentOf(next)
	})
}

func TestDroppedDownloadResumesAtTheTempsLength(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old
		for name := range old.art {
			next = next.withArt(name, "second")
		}
		offer := next.offer(t)
		catalog, size := catalogSize(t, offer, "Art.fores"), len(served(t, offer, "Art.fores"))
		p.update(cutAfter(int(catalog)+70_000).serve(t, offer), ConnectionFailed)
		p.requireContentOf(old)
		require.Len(t, p.read(artTemp), 70_000)

		assert.Equal(t, catalog+int64(size)-70_000, p.update(serve(t, offer, ServerOptions{}), ResourcesReady).Fetched)
		p.requireContentOf(next)
		assert.NoFileExists(t, p.path(artTemp))
	})
}

func TestDroppedPatchResumesAfterTheIntactPayloads(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old.withArt("1.bin", "second").withArt("4.bin", "second").withArt("8.bin", "second")
		offer := next.offer(t)
		catalog := catalogSize(t, offer, "Art.fores")
		p.update(cutAfter(int(catalog)+2*artSize+5).serve(t, offer), ConnectionFailed)
		p.requireContentOf(old)

		assert.Equal(t, catalog+artSize, p.update(serve(t, offer, ServerOptions{}), ResourcesReady).Fetched)
		p.requireContentOf(next)
	})
}

func TestLeftoverTempPacks(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		offer := old.offer(t)
		server, whole := serve(t, offer, ServerOptions{}), served(t, offer, "Art.fores")
		size, other := len(whole), served(t, old.withArt("0.bin", "other").offer(t), "Art.fores")
		for name, c := range map[string]struct {
			temp    string
			fetched int
		}{
			"of another build":   {other[:5000], size},
			"too long":           {whole + "x", size},
			"complete and wrong": {whole[:500] + "x" + whole[501:], size},
			"complete":           {whole, 0},
			"part of the header": {whole[:30], size - 30},
			"wrong in the body":  {whole[:500] + "x" + whole[501:600], 2*size - 600},
		} {
			p := old.writeClient(t)
			require.NoError(t, os.Remove(p.path(artBase)))
			p.write(artTemp, c.temp)
			assert.EqualValues(t, c.fetched, p.update(server, ResourcesReady).Fetched, name)
			p.requireContentOf(old)
		}
	})
}

func TestStrayTempsAndIdlePatchesGoAndUnlistedPacksStay(t *testing.T) {
	old := firstVersion(false)
	p := old.writeClient(t)
	p.write("Resources/Mod.fores", "a player's own")
	want := tree(t, p.dir)
	p.write(artTemp, "left over")
	p.write(artPatch, "bound to nothing")
	p.update(old.serve(t), ResourcesReady)
	assert.Equal(t, want, tree(t, p.dir))
}

func TestSecondClientWaitsForTheFirst(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old.withArt("3.bin", "second")
		server := next.serve(t)
		p.write("Game.dll.pdb-staging", "the first one's")
		p.write(artBase+".fobackup", "the first one's")
		before := tree(t, p.dir)
		first, err := safefile.LockDir(p.path("Resources"))
		require.NoError(t, err)

		impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err = p.try(impatient, server)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, before, tree(t, p.dir))

		time.AfterFunc(50*time.Millisecond, first.Unlock)
		p.update(server, ResourcesReady)
		p.requireContentOf(next)
	})
}

func TestInstalledClientWritesOnlyBelowItsRoot(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t).installed(), old.withArt("3.bin", "second").withNewRuntime()
		before, disk, server := tree(t, p.dir), p.watch(), next.serve(t)
		p.update(server, BinariesStaged)
		p.runs(next)
		p.update(server, ResourcesReady)

		require.NotEmpty(t, disk.Changes())
		for _, change := range disk.Changes() {
			assert.Contains(t, change.Path, p.root)
		}
		assert.Equal(t, before, tree(t, p.dir))
		assert.FileExists(t, p.path(artPatch))
		assert.NoFileExists(t, p.path(artBase), "the patch binds to the installed base")
		p.requireContentOf(next)
	})
}

func TestInstalledMarkerSelectsThePerUserRoot(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"XDG_DATA_HOME", "LOCALAPPDATA", "HOME"} {
		t.Setenv(name, home)
	}
	old := firstVersion(false)
	p := old.writeClient(t)
	p.write("INSTALLED", "")
	outcome := p.update(old.withArt("3.bin", "second").serve(t), ResourcesReady)
	assert.Contains(t, outcome.Root, home)
	assert.Equal(t, "Game", filepath.Base(outcome.Root))
	assert.FileExists(t, filepath.Join(outcome.Root, artPatch))
}

func TestMobileAndWebClientsTakeResourcesOnly(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		next := old.withArt("3.bin", "second")
		for _, target := range []string{"Web-wasm", "Android-arm64", "iOS-arm64"} {
			p := old.writeClient(t)
			require.NoError(t, os.Remove(p.path("Game.pdb")))
			update := func(g game) (Outcome, error) {
				offer := g.offer(t)
				offer.Own[target] = offer.Own[windows]
				options := Options{Server: serve(t, offer, ServerOptions{}), Compatibility: p.compatibility, Install: p.options()}
				return Update(t.Context(), mobileClient(t, p, target), options)
			}
			outcome, err := update(next)
			require.NoError(t, err)
			require.Len(t, outcome.Transfers, 1)
			p.requireContentOf(next)

			outcome, err = update(next.withNewRuntime())
			assert.Equal(t, PlatformUnsupported, outcome.Result)
			assert.Zero(t, outcome.Fetched)
			assert.ErrorContains(t, err, "a server cannot replace a client on")
		}
	})
}

func TestSettingsTravelInTheCurrentLayout(t *testing.T) {
	next := firstVersion(false)
	p := next.writeClient(t)
	next.settings = "Game.Title=New\n"
	p.update(next.serve(t), ResourcesReady)
	next.settings = "Render.Contours=1\n" // in a group of the engine, but declared by the game
	p.update(next.serve(t), ResourcesReady)
	for _, settings := range []string{"Render.Contour=1\n", "", "AngelScript.DebuggerEnabled=1\n", "", "Network.ServerPort=5000\n", "Network.ServerPort=5000\n[ResourcePack]\nName=Music\n"} {
		next.settings = settings
		dir := next.writeServer(t)
		writePack(t, filepath.Join(next.servedDir(dir), "Music.fores"), files{})
		writePack(t, filepath.Join(dir, "Resources", "Music.fores"), files{})
		server := serve(t, next.offerOf(t, dir), ServerOptions{})
		p.update(server, SettingsRestartRequired)
		assert.Zero(t, p.update(server, ResourcesReady).Fetched)
	}

	next.settings = ""
	foreign := next.withNewRuntime().offer(t)
	foreign.Compatibility = next.compatibility
	_, err := p.try(t.Context(), serve(t, foreign, ServerOptions{}))
	assert.ErrorContains(t, err, "holds no config for this client's runtime")
}

func TestTooLittleFreeSpaceStopsBeforeTheDownload(t *testing.T) {
	old := firstVersion(false)
	offer := old.withArt("3.bin", "second").offer(t)
	p, server := old.writeClient(t), serve(t, offer, ServerOptions{})
	p.disk = &disktest.Disk{Free: artSize - 1}
	assert.Equal(t, catalogSize(t, offer, "Art.fores"), p.update(server, Failed).Fetched)
	require.NoError(t, os.Remove(p.path(artBase)))
	outcome, err := p.try(t.Context(), server)
	assert.Zero(t, outcome.Fetched)
	assert.ErrorContains(t, err, "the disk has 20 kB free")
}

func TestPredictionEqualsWhatIsFetched(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		replaced := old
		replaced.art = files{"new.txt": "all new"}
		for _, next := range []game{old, old.withArt("3.bin", "second"), old.withArt("x.bin", "").withNewRuntime(), replaced} {
			p, offer := old.writeClient(t), next.offer(t)
			require.NoError(t, os.Remove(p.path("Game.pdb")))
			pkg, err := contents.Open(openPackage(t, p.dir).Tree)
			require.NoError(t, err)
			outdated := next.compatibility != old.compatibility
			forecast, err := Predict(t.Context(), pkg.Players()[0], offer, outdated)
			require.NoError(t, err)

			var fetched []Transfer
			server := serve(t, offer, ServerOptions{})
			if outdated {
				fetched = p.update(server, BinariesStaged).Transfers
				p.runs(next)
			}
			assert.Equal(t, Forecast{append(fetched, p.update(server, ResourcesReady).Transfers...), true}, forecast)
		}
	})
}
