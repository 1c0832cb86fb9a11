package updater

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/update/install"
)

// backdate gives a file the one time that every file of a reproducible archive has.
func (p *player) backdate(name string) {
	past := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	require.NoError(p.t, os.Chtimes(p.path(name), past, past))
}

func TestPacksThatPassedAreNotHashedAgainUntilTheyChange(t *testing.T) {
	old := firstVersion(false)
	p, server := old.writeClient(t), old.serve(t)
	p.cacheDir = t.TempDir()
	p.backdate(artBase)
	p.update(server, ResourcesReady)

	p.flipByte(artBase, 5000)
	p.backdate(artBase)
	assert.Zero(t, p.update(server, ResourcesReady).Fetched, "the same size and time are trusted")
	require.NoError(t, os.Chtimes(p.path(artBase), time.Time{}, time.Now().Add(-time.Hour)))
	assert.NotZero(t, p.update(server, ResourcesReady).Fetched)
	p.requireContentOf(old)
}

func TestRotThatTheCacheMissesIsNotCarriedIntoAPatch(t *testing.T) {
	old := firstVersion(false)
	p, next := old.writeClient(t), old.withArt("9.bin", "second")
	p.cacheDir = t.TempDir()
	p.backdate(artBase)
	p.update(old.serve(t), ResourcesReady)
	p.flipByte(artBase, 5000)
	p.backdate(artBase)

	assert.Equal(t, Patch, p.update(next.serve(t), ResourcesReady).Transfers[0].Method)
	p.requireContentOf(next)
}

func TestRotInWhatMountingReadsIsFoundDespiteTheCache(t *testing.T) {
	old := firstVersion(false)
	next := old.withArt("9.bin", "second")
	server := next.serve(t)
	for _, name := range []string{artBase, artPatch} {
		for _, at := range []int{10, -10, -100} { // the header, the end, the catalog
			p := old.writeClient(t)
			p.cacheDir = t.TempDir()
			p.update(server, ResourcesReady)
			p.backdate(name)
			require.Zero(t, p.update(server, ResourcesReady).Fetched)

			size := len(p.read(name))
			p.flipByte(name, (at+size)%size)
			p.backdate(name)
			assert.NotZero(t, p.update(server, ResourcesReady).Fetched, "%s at %d", name, at)
			p.requireContentOf(next)
		}
	}
}

func TestDamagedCacheChangesNothing(t *testing.T) {
	old := firstVersion(false)
	p, server := old.writeClient(t), old.serve(t)
	p.cacheDir = t.TempDir()
	for _, text := range []string{"", "null", "[1]", `{"Art.fores":{"base_catalog":-5,"patch_catalog":9}}`, ""} {
		assert.Zero(t, p.update(server, ResourcesReady).Fetched)
		for name := range tree(t, p.cacheDir) {
			require.NoError(t, os.WriteFile(filepath.Join(p.cacheDir, name), []byte(text), 0o600))
		}
	}
}

// A catalog of long, similar paths costs a server little to send.
func TestCatalogsDoNotPileUpInMemory(t *testing.T) {
	const packs, catalogSize = 20, 1 << 20
	p, members := firstVersion(false).writeClient(t), files{}
	for i := range 1024 {
		members[fmt.Sprint(strings.Repeat("x", catalogSize/1024), i)] = ""
	}
	writePack(t, p.path("large"), members)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	held, before := p.launched(), heap()
	defer held.Close()
	for i := range packs {
		name := fmt.Sprint(i, ".fores")
		p.write("Resources/"+name, p.read("large"))
		require.Equal(t, install.Intact, held.Health(t.Context(), name))
	}
	assert.Less(t, heap()-before, int64(packs*catalogSize/4))
}
