package updater

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/update/install/disktest"
	"github.com/fopack/fopack/internal/update/wire"
)

func transferred(outcome Outcome) (all []string) {
	for _, transfer := range outcome.Transfers {
		all = append(all, transfer.Name)
	}
	return all
}

// inUse returns a disk on which a file can be neither replaced nor moved.
func inUse(path string) *disktest.Disk {
	return &disktest.Disk{Fail: func(_ int, change disktest.Change) error {
		if change.Op == disktest.Rename && (change.Path == path || change.Path == path+"-staging") {
			return errors.New("in use")
		}
		return nil
	}}
}

func TestOutdatedClientTakesTheRuntimeFirstAndResourcesNext(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old.withArt("3.bin", "second").withNewRuntime()
		packs, server := tree(t, p.path("Resources")), next.serve(t)

		assert.Equal(t, []string{"Game.dll.pdb", "Game.dll"}, transferred(p.update(server, BinariesStaged)))
		assert.True(t, next.natives(t, "Game")["Game.dll"] == p.read("Game.dll"))
		assert.Equal(t, packs, tree(t, p.path("Resources")))
		assert.NoFileExists(t, p.path("Game.dll.path"))

		p.runs(next)
		p.update(server, ResourcesReady)
		p.requireContentOf(next)
	})
}

func TestOutdatedClientWithTheServersRuntimeFetchesNothing(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		offer := old.offer(t)
		offer.Compatibility = "one that its runtime does not have"
		assert.Zero(t, old.writeClient(t).update(serve(t, offer, ServerOptions{}), BinariesStaged).Fetched)
	})
}

func TestChangedRuntimeIsNotSentUnderTheSameString(t *testing.T) {
	old := firstVersion(true)
	p, offer := old.writeClient(t), old.withNewRuntime().offer(t)
	offer.Compatibility = old.compatibility
	assert.Zero(t, p.update(serve(t, offer, ServerOptions{}), ResourcesReady).Fetched)
	p.requireRuntimeOf(old)
}

func TestClientThatDoesNotKnowItsStringGoesByItsRuntime(t *testing.T) {
	old := firstVersion(true)
	p, next := old.writeClient(t), old.withArt("3.bin", "second").withNewRuntime()
	p.compatibility = ""
	server := next.serve(t)
	p.update(server, BinariesStaged)
	p.update(server, ResourcesReady)
	p.requireRuntimeOf(next)
	p.requireContentOf(next)
}

func TestNativeTempWithAStalePrefixIsFetchedOnceMore(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old.withNewRuntime()
		p.write("~Game.dll", "stale")
		outcome := p.update(next.serve(t), BinariesStaged)
		assert.EqualValues(t, 2*len(p.read("Game.dll"))-len("stale"), outcome.Transfers[1].Bytes)
		p.requireRuntimeOf(next)
	})
}

func TestNativeFileThatAlwaysArrivesCorruptIsNeverStaged(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old.withNewRuntime()
		p.write("Game.dll.pdb", next.natives(t, "Game")["Game.dll.pdb"])
		server := &mock{reply: func(_ wire.FileRequest, data []byte) []wire.Message {
			data[0]++
			return []wire.Message{fileData(data)}
		}}
		endpoint, size := server.serve(t, next.offer(t)), len(p.read("Game.dll"))
		assert.EqualValues(t, 2*size, p.update(endpoint, Failed).Fetched)
		assert.EqualValues(t, size, p.update(endpoint, Failed).Fetched, "throwing the leftover away was the retry")
		assert.NoFileExists(t, p.path("Game.dll-staging"))
		p.requireRuntimeOf(old)
	})
}

func TestLeftoverStagedFilesArePromotedBeforeConnecting(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old.withNewRuntime()
		p.write("Game.dll-staging", next.natives(t, "Game")["Game.dll"])
		p.write("Game.dll.pdb-staging", "symbols")
		p.write("Game_Steam.dll-staging", "another variant's")
		p.runs(next)
		p.update(next.serve(t), ResourcesReady)
		p.requireRuntimeOf(next)
		assert.Equal(t, "symbols", p.read("Game.dll.pdb"))
		assert.FileExists(t, p.path("Game_Steam.dll-staging"))
	})
}

func TestLeftoverBackupIsRestoredIfAloneAndElseDeleted(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p := old.writeClient(t)
		p.write(".fobackup", "no backup of anything")
		want := tree(t, p.dir)
		for _, name := range []string{artBase, "Game.dll"} {
			require.NoError(t, os.Rename(p.path(name), p.path(name+".fobackup")))
		}
		p.write("Resources/Metadata.fores.fobackup", "older")
		assert.Zero(t, p.update(old.serve(t), ResourcesReady).Fetched)
		assert.Equal(t, want, tree(t, p.dir))
	})
}

func TestFailedPromotionLeavesThePreviousRuntime(t *testing.T) {
	old := firstVersion(false)
	p := old.writeClient(t)
	p.write("Game.dll-staging", "new")
	want := tree(t, p.dir)
	p.disk = &disktest.Disk{Fail: func(_ int, change disktest.Change) error {
		if strings.HasSuffix(change.Path, "-staging") {
			return errors.New("refused")
		}
		return nil
	}}
	p.update(old.serve(t), ResourcesReady)
	assert.Equal(t, want, tree(t, p.dir))
}

func TestLoadedRuntimeIsMovedAsideWhenItCannotBeReplaced(t *testing.T) {
	old := firstVersion(false)
	p, next := old.writeClient(t), old.withNewRuntime()
	p.disk = &disktest.Disk{Fail: func(_ int, change disktest.Change) error {
		if _, err := os.Stat(p.path("Game.dll")); err == nil && change.Path == p.path("Game.dll-staging") {
			return errors.New("loaded")
		}
		return nil
	}}
	p.update(next.serve(t), BinariesStaged)
	assert.True(t, next.natives(t, "Game")["Game.dll"] == p.read("Game.dll"))
	assert.NoFileExists(t, p.path("Game.dll.fobackup"))
}

func TestFirstNativeUpdateOfAnInstalledClientWritesTheSelector(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t).installed(), old.withNewRuntime()
		server := next.serve(t)
		p.update(server, BinariesStaged)
		assert.Equal(t, p.path("Game.dll")+"\n", p.read("Game.dll.path"))
		p.requireRuntimeOf(next)
		p.runs(next)
		p.update(server, ResourcesReady)
	})
}

func TestBadSelectorFallsBackToTheInstalledRuntime(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t).installed(), old.withNewRuntime()
		runtime, live := next.natives(t, "Game")["Game.dll"], p.path("Game.dll")
		testtool.WriteTree(t, p.root, files{"Game.dll": runtime, "Other.dll": runtime, "dir/Game.dll/file": ""})
		for _, selector := range []string{
			"", live + strings.Repeat(" ", 4096), "Game.dll", live + "\n" + live, p.path("Other.dll"), p.path("gone/Game.dll"), p.path("dir/Game.dll"),
		} {
			p.write("Game.dll.path", selector)
			p.requireRuntimeOf(old)
		}

		staged := testtool.WriteFile(t, t.TempDir(), "Game.dll-staging", runtime)
		p.write("Game.dll.path", " "+strings.TrimSuffix(staged, "-staging")+"\r\n")
		p.requireRuntimeOf(next)
		assert.NoFileExists(t, staged)
	})
}

func TestRuntimeInUseStaysStagedUntilALaterLaunch(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		second := old.withNewRuntime()
		p, third := old.writeClient(t).installed(), second.withNewRuntime()
		p.update(second.serve(t), BinariesStaged)
		p.runs(second)

		p.disk = inUse(p.path("Game.dll"))
		server := third.serve(t)
		p.update(server, BinariesStaged)
		assert.True(t, second.natives(t, "Game")["Game.dll"] == p.read("Game.dll"))
		assert.Zero(t, p.update(server, BinariesStaged).Fetched, "the staged file is not fetched again")

		p.disk = nil
		p.runs(third)
		p.update(server, ResourcesReady)
		p.requireRuntimeOf(third)
	})
}

func TestEachVariantTakesOnlyItsOwnRuntime(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		next := old.withNewRuntime()
		server := serve(t, next.offerOf(t, next.writeServer(t, "Game_Steam")), ServerOptions{})
		for mine, other := range map[string]string{"Game": "Game_Steam", "Game_Steam": "Game"} {
			p := old.writeClient(t, mine, other)
			assert.Equal(t, []string{mine + ".dll.pdb", mine + ".dll"}, transferred(p.update(server, BinariesStaged)))
			p.requireRuntimeOf(next)
			p.exe = other + ".exe"
			p.requireRuntimeOf(old)
		}
	})
}

func TestRenamedExecutableGetsTheRuntimeUnderItsOwnName(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, next := old.writeClient(t), old.withNewRuntime()
		require.NoError(t, os.Rename(p.path("Game.exe"), p.path("My.exe")))
		p.exe = "My.exe"
		p.update(next.serve(t), BinariesStaged)
		for name, data := range next.natives(t, "Game") {
			assert.True(t, data == p.read(strings.Replace(name, "Game", "My", 1)), name)
		}
		assert.True(t, old.natives(t, "Game")["Game.dll"] == p.read("Game.dll"))
	})
}

func TestHostSymbolsAreFetchedOnlyWhenMissingAndRuntimeSymbolsOnlyWithARuntime(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		p, same, newer := old.writeClient(t), old.serve(t), old.withNewRuntime().serve(t)
		require.NoError(t, errors.Join(os.Remove(p.path("Game.pdb")), os.Remove(p.path("Game.dll.pdb"))))
		assert.Equal(t, []string{"Game.pdb"}, transferred(p.update(same, ResourcesReady)))
		assert.Equal(t, []string{"Game.dll.pdb", "Game.dll"}, transferred(p.update(newer, BinariesStaged)))
		assert.Equal(t, "host symbols of c1", p.read("Game.pdb"))

		p = old.writeClient(t)
		require.NoError(t, os.Remove(p.path("Game.pdb")))
		assert.Contains(t, transferred(p.update(newer, BinariesStaged)), "Game.pdb")
	})
}

func TestOutdatedClientWithoutAServedRuntime(t *testing.T) {
	eachLayout(t, func(t *testing.T, old game) {
		next := old.withNewRuntime()
		assert.Zero(t, old.writeClient(t, "Game_Steam").update(next.serve(t), ServerMissingNativeUpdate).Fetched)

		dir := next.writeServer(t)
		require.NoError(t, os.RemoveAll(filepath.Join(dir, "PlatformBinaries")))
		old.writeClient(t).update(serve(t, next.offerOf(t, dir), ServerOptions{}), ServerMissingNativeUpdate)
	})
}
