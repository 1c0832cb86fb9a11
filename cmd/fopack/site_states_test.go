package main

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/site"
)

// answers makes the web server give a status for each path that has a text in it.
func (p *publisher) answers(status int, text string) {
	intercept := func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, text) {
			return false
		}
		w.WriteHeader(status)
		return true
	}
	p.intercept.Store(&intercept)
}

func TestAnotherBuildOfAVersionOnTheSiteIsUpdated(t *testing.T) {
	p := newPublisher(t)
	p.project = withProfile("staging", "LocalTest")
	p.build(sample.Game{Version: "1.0", Revision: 1, Settings: []string{"Story.Greeting = early"}})
	p.run(0, "build --profile staging --output vstaging")
	p.install("1.0", "player")
	p.install("staging", "tester")
	for _, version := range []string{"1.0", "1.1"} {
		p.build(sample.Game{Version: version})
		p.run(0, "export site v%s site", version)
	}
	p.refuses("tester", "nothing shows that its profile is release")
	p.launch("player")
	p.requireAt("1.1", "player")
}

func TestAProfileForOtherSystemsIsNoTwin(t *testing.T) {
	p := newPublisher(t)
	p.project = siteProject + `  servers:
    config: PublicGame
    packages: [{target: Server, platform: Linux, arch: x64, pack: Raw}, {target: Client, platform: Windows, arch: win64, pack: Raw}]
    sign: {key: release.key}
`
	p.build(withArt("1.0", "one"))
	p.build(withArt("1.1", "two"))
	p.install("1.0", "game")
	p.run(0, "export site v1.1 site")
	p.launch("game")
	p.requireAt("1.1", "game")
}

// The game's updater brings a runtime first, and that one passes over the config in the old packs.
func TestPacksThatTheRuntimePassesOverStillTellTheirVersion(t *testing.T) {
	p := newPublisher(t)
	for i, version := range []string{"1.0", "1.1", "1.2", "1.3"} {
		game := withArt(version, version)
		game.Layout, game.Revision, game.Compatibility = sample.Current, i, strings.Repeat(version[2:], 16)
		p.build(game)
	}
	p.run(0, "export site v1.2 site")
	p.install("1.0", "behind")
	for _, version := range []string{"1.1", "1.1", "1.2"} {
		p.updateFrom(version, "behind")
	}
	p.launch("behind")
	p.requireAt("1.2", "behind")

	p.install("1.0", "ahead")
	p.updateFrom("1.3", "ahead")
	p.updateFrom("1.3", "ahead")
	require.NoError(t, os.Remove(p.path("ahead", "MyGame.so")))
	p.refuses("ahead", "is at version 1.3, and channel stable has the older 1.2")
}

func TestARuntimeWithAStrayByteIsReplaced(t *testing.T) {
	p := newPublisher(t)
	for _, version := range []string{"1.0", "1.1"} {
		game := withArt(version, version)
		game.Layout = sample.Current
		p.build(game)
	}
	p.run(0, "export site v1.1 site --deltas-from v1.0")
	p.install("1.0", "game")
	sound := testtool.ReadFile(t, p.path("game", "MyGame.so"))
	var err error
	for at := 0; at < len(sound) && !errors.Is(err, binpatch.ErrAmbiguous); at += 499 {
		damaged := slices.Clone(sound)
		damaged[at] ^= 1
		_, err = contents.OpenProgram(testtool.WriteFile(t, p.path("game"), "MyGame.so", string(damaged)), contents.Hints{})
	}
	require.ErrorIs(t, err, binpatch.ErrAmbiguous, "some stray byte hides where the config starts")
	assert.Equal(t, []string{"delta MyGame-1.0-to-1.1-linux-x64.fodelta", "whole MyGame.so"}, methods(p.launch("game")))
	p.requireAt("1.1", "game")
}

func TestAGameThatMovedItsServer(t *testing.T) {
	p := newPublisher(t)
	for _, version := range []string{"1.0", "1.1", "1.2"} {
		p.build(sample.Game{Version: version, Settings: []string{"ClientNetwork.ServerHost = v" + version + ".example"}})
		p.install(version, version)
	}
	p.run(0, "export site v1.1 site")
	p.run(0, "export site v1.2 site")
	p.launch("1.1")
	p.requireAt("1.2", "1.1")
	p.refuses("1.0", "calls the server v1.0.example")
	p.run(0, "apply site 1.0/MyGame --key release.pub --profile release")
	p.requireAt("1.2", "1.0")
}

func TestAHostThatFailsOrForbids(t *testing.T) {
	p := newPublisher(t)
	p.project = withProfile("beta", "PublicGame") // so that only the history tells the profile
	p.build(withArt("1.0", "one"))
	p.build(withArt("1.1", "two"))
	p.run(0, "export site v1.1 site --deltas-from v1.0")
	p.install("1.0", "game")

	p.answers(http.StatusServiceUnavailable, "/history/")
	assert.Contains(t, p.run(3, "apply %s game/MyGame --key release.pub", p.url).stderr, "the server answers 503")
	// A bucket says so of a file that it lacks.
	p.answers(http.StatusForbidden, "/history/")
	assert.Contains(t, p.run(1, "apply %s game/MyGame --key release.pub", p.url).stderr, "nothing shows that its profile")
	p.answers(http.StatusForbidden, ".fodelta")
	result, gaveUp := p.launchAnyhow("game")
	assert.True(t, gaveUp)
	assert.Contains(t, methods(result), "whole Art.fores")
	p.requireAt("1.1", "game")
}

func TestASiteTakesOneGame(t *testing.T) {
	p := newPublisher(t)
	p.build(sample.Game{Version: "1.0"})
	p.build(sample.Game{Version: "3.0"})
	p.project = strings.Replace(p.project, "nice_name: MyGame", "nice_name: Other", 1)
	p.build(sample.Game{Version: "2.0"})
	p.run(0, "export site v1.0 site")
	before := testtool.ReadTree(t, p.path("site"))
	assert.Contains(t, p.run(1, "export site v2.0 site").stderr, "channel stable has the game MyGame, and this release is of Other")
	assert.Contains(t, p.run(1, "export site v3.0 site --deltas-from v2.0").stderr, "is of the game Other")
	assert.Equal(t, before, testtool.ReadTree(t, p.path("site")))
	p.run(0, "export site v2.0 site --allow-older")
}

func TestAnIndexOfCountlessEntriesIsNotDecoded(t *testing.T) {
	dir := t.TempDir()
	testtool.WriteFile(t, dir, site.IndexFile, `{"fopack_site": 1, "deltas": [{}`+strings.Repeat(",{}", 1<<20)+"]}")
	source, err := site.At(dir)
	require.NoError(t, err)
	_, err = source.Index(t.Context())
	assert.ErrorContains(t, err, "has more than 131072 entries")
}
