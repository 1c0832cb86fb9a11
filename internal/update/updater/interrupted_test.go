package updater

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/install/disktest"
)

// journey is a launch that is broken at each of its changes to the disk in turn.
type journey struct {
	old, next game
	result    Result
	// start, if set, brings the client to where the journey begins.
	start func(*player)
}

func journeys(t *testing.T, old game) map[string]journey {
	patched := old.withArt("1.bin", "second").withArt("8.bin", "second")
	patchedServer := patched.serve(t)
	withPatch := func(p *player) { p.update(patchedServer, ResourcesReady) }
	replaced := old
	replaced.art = files{}
	replaced = replaced.withArt("a.bin", "").withArt("b.bin", "").withArt("c.bin", "")
	return map[string]journey{
		"first patch":   {old, patched, ResourcesReady, nil},
		"second commit": {patched, patched.withArt("2.bin", "third").withArt("5.bin", "third"), ResourcesReady, withPatch},
		"new base":      {patched, replaced, ResourcesReady, withPatch},
		"runtime":       {old, old.withNewRuntime(), BinariesStaged, nil},
	}
}

func TestKilledAtEveryChange(t *testing.T) { breakEverywhere(t, disktest.KilledAt) }

func TestDiskFullAtEveryChange(t *testing.T) { breakEverywhere(t, disktest.FullAt) }

func breakEverywhere(t *testing.T, breakAt func(int) *disktest.Disk) {
	eachLayout(t, func(t *testing.T, first game) {
		shipped := first.writeClient(t)
		for name, j := range journeys(t, first) {
			offer := j.next.offer(t)
			server := serve(t, offer, ServerOptions{})
			for _, installed := range []bool{false, true} {
				fresh := func(t *testing.T) *player {
					p := *shipped
					p.t, p.dir = t, t.TempDir()
					require.NoError(t, os.CopyFS(p.dir, os.DirFS(shipped.dir)))
					if installed {
						p.installed()
					}
					if j.start != nil {
						j.start(&p)
					}
					return &p
				}
				undisturbed := fresh(t)
				disk := undisturbed.watch()
				total := undisturbed.update(server, j.result).Fetched
				for n, change := range disk.Changes() {
					t.Run(fmt.Sprintf("%s installed=%t %d %s", name, installed, n, change.Op), func(t *testing.T) {
						p := fresh(t)
						refetched := j.breakAndFinish(p, server, breakAt(n)) - total
						assert.LessOrEqual(t, refetched, catalogSize(t, offer, "Art.fores"), "only the catalog may come again")
						j.requireSameFiles(p, undisturbed)
					})
				}
			}
		}
	})
}

// breakAndFinish returns the bytes that the broken launch made safe, plus those that later ones fetched.
func (j journey) breakAndFinish(p *player, server Endpoint, disk *disktest.Disk) int64 {
	t := p.t
	before := j.safeBytes(p)
	p.disk = disk
	if _, err := p.try(t.Context(), server); err != nil && !strings.Contains(err.Error(), disktest.ErrKilled.Error()) {
		assert.Equal(t, fault.Unavailable, fault.KindOf(err), "%v", err)
	}
	p.disk = nil
	kept := j.safeBytes(p) - before

	require.Contains(t, []files{j.old.art.digests(), j.next.art.digests()}, p.pack("Art.fores"))
	want := j.result
	if p.runtime() != j.old.natives(t, "Game")["Game.dll"] {
		p.requireRuntimeOf(j.next)
		return 0 // a new runtime is selected last of all, so nothing is left to do
	}
	return kept + p.update(server, want).Fetched
}

// safeBytes counts the served bytes that lie on the disk and that a launch can check.
func (j journey) safeBytes(p *player) (total int64) {
	read := func(name string) string {
		data, _ := os.ReadFile(p.path(name))
		return string(data)
	}
	for name, data := range j.next.art {
		if data != j.old.art[name] && strings.Contains(read(artPatch)+read(artBase), data) {
			total += int64(len(data))
		}
	}
	for name, data := range j.next.natives(p.t, "Game") {
		if read(name) == data || read(name+"-staging") == data {
			total += int64(len(data))
		}
		total += int64(len(read("~" + name)))
	}
	return total + int64(len(read(artTemp)))
}

// requireSameFiles shows that nothing is left of the interruption.
func (journey) requireSameFiles(p, undisturbed *player) {
	p.launched().Close()
	got, want := tree(p.t, p.path(".")), tree(p.t, undisturbed.path("."))
	if _, selected := want["Game.dll.path"]; selected {
		assert.Equal(p.t, p.path("Game.dll")+"\n", p.read("Game.dll.path"))
		want["Game.dll.path"] = got["Game.dll.path"]
	}
	assert.Equal(p.t, want, got)
}

func TestEveryCommitIsSyncedBeforeItCounts(t *testing.T) {
	first := firstVersion(false)
	for name, want := range map[string]string{
		"first patch": "write sync write sync sync", // the catalog, the footer, the directory
		"new base":    "write sync rename remove",
		"runtime":     "write sync rename rename",
	} {
		j, p := journeys(t, first)[name], first.writeClient(t)
		if j.start != nil {
			j.start(p)
		}
		disk := p.watch()
		p.update(j.next.serve(t), j.result)
		var ops []string
		for _, change := range disk.Changes() {
			ops = append(ops, string(change.Op))
		}
		assert.Regexp(t, want+"$", strings.Join(ops, " "), name)
	}
}
