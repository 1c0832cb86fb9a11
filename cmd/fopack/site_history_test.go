package main

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
)

// largeEmbedded is more than a delta carries whole.
const largeEmbedded = 20_000

// history is a game that changes at random from one release to the next.
type history struct {
	random *rand.Rand
	game   sample.Game
}

func (h *history) next(number int) sample.Game {
	g := &h.game
	g.Version = fmt.Sprintf("1.%d", number)
	for range h.random.IntN(4) {
		name := fmt.Sprintf("%s/%d.bin", []string{"Art", "Core"}[h.random.IntN(2)], h.random.IntN(6))
		if g.Files[name] = sample.Noise(name+g.Version, 500); h.random.IntN(4) == 0 {
			delete(g.Files, name)
		}
	}
	if number == 0 || h.random.IntN(4) == 0 {
		g.Files["Embedded/logo.bin"] = sample.Noise(g.Version, largeEmbedded)
	}
	if number == 0 || h.random.IntN(3) == 0 { // so that the game's updater replaces the pack and does not patch it
		g.Files["Core/all.bin"] = sample.Noise("all"+g.Version, 5000)
	}
	switch h.random.IntN(6) {
	case 0:
		g.Revision++
	case 1:
		g.Revision++
		g.Compatibility = fmt.Sprintf("%016d", number)
	case 2:
		if g.Packs = append(g.Packs, sample.Pack{Name: fmt.Sprintf("Extra%d", number)}); len(g.Packs) > 2 {
			g.Packs = g.Packs[1:]
		}
	}
	// The classic layout has it nowhere else.
	g.Settings = []string{"Network.ForceCompatibilityVersion = " + cmp.Or(g.Compatibility, sample.Compatibility)}
	return *g
}

// FOPACK_HISTORIES tries more than one in each layout.
func TestOneApplyEndsAnyHistory(t *testing.T) {
	count, _ := strconv.Atoi(os.Getenv("FOPACK_HISTORIES"))
	for seed := range max(2, count) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			playHistory(newPublisher(t), rand.New(rand.NewPCG(uint64(seed), 21)), []sample.Layout{sample.Classic, sample.Current}[seed%2])
		})
	}
}

func playHistory(p *publisher, random *rand.Rand, layout sample.Layout) {
	const releases = 20
	h := history{random, withArt("", "")}
	h.game.Layout = layout
	// The site never has the first release, and its oldest client never does anything.
	p.build(h.next(0))
	p.install("1.0", "ancient")
	p.install("1.0", "since1.0")
	clients := []string{"since1.0"}
	var launches, misfits, artByDelta int
	for number := 1; number <= releases; number++ {
		game, from := h.next(number), ""
		p.build(game)
		for _, back := range []int{1, 4} {
			if number > back && random.IntN(8) > 0 {
				from += fmt.Sprintf(" --deltas-from v1.%d", number-back)
			}
		}
		p.run(0, "export site v%s site%s", game.Version, from)
		if number > 8 { // the publisher retires old versions
			require.NoError(p, os.RemoveAll(p.path("site", fmt.Sprintf("1.%d", number-8))))
		}
		if number == releases/2+1 {
			clients = append(clients, "since"+game.Version)
			p.install(game.Version, "since"+game.Version)
		}
		update, stop := p.serve(game.Version)
		probe := func(client string) {
			name := client + "-at-" + game.Version
			require.NoError(p, os.CopyFS(p.path(name), os.DirFS(p.path(client))))
			if random.IntN(8) == 0 {
				p.flip(name, []string{"Resources/Core.fores", "Resources/Metadata.fores", "MyGame.so"}[random.IntN(3)])
			}
			patch := func() []byte { data, _ := os.ReadFile(p.path(name, "Resources", "Art.patch.fores")); return data }
			before := patch()
			result, gaveUp := p.launchAnyhow(name)
			if launches++; gaveUp {
				misfits++
			}
			if !slices.Contains(methods(result), "whole Art.fores") && !bytes.Equal(before, patch()) {
				artByDelta++
			}
			p.requireAt(game.Version, name)
			require.Equal(p, "fetched 0 bytes\nResourcesReady\n", update(name), name)
		}
		for _, client := range clients {
			p.act(random, client, number, update)
			probe(client)
		}
		if number%10 == 0 {
			probe("ancient")
		}
		stop()
	}
	assert.Positive(p, artByDelta, "whole files would pass every other check")
	assert.Less(p, misfits, launches/4, "a delta is given up only where it borrows from a pack that is damaged or gone")
}

// act is what a player does while a release is out, which may be nothing.
func (p *publisher) act(random *rand.Rand, client string, number int, update func(string) string) {
	switch random.IntN(7) {
	case 0:
		p.launchAnyhow(client)
	case 1, 2: // one start of the game, which may leave it with the new runtime and the old packs
		update(client)
	case 3:
		update(client)
		update(client)
	case 4:
		p.run(0, "delta v1.%d/Client v1.%d/Client by-hand.fodelta --key release.key", number-1, number)
		done := runFopack(p, p.dir, "apply", "by-hand.fodelta", client+"/MyGame", "--key", "release.pub")
		require.Contains(p, []int{0, 1}, done.exit, "it fits or it is refused: %s", done.stderr)
	}
}

// requireAt compares the client's runtime and the files in its packs with a release's.
func (p *publisher) requireAt(version, client string) {
	p.Helper()
	released := p.path("v"+version, "Client")
	require.Equal(p, packContents(p.T, released, released), packContents(p.T, released, p.path(client)), client)
	require.True(p, bytes.Equal(testtool.ReadFile(p, released, "MyGame.so"), testtool.ReadFile(p, p.path(client, "MyGame.so"))), client)
}
