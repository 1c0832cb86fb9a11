package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/postfix"
)

func (p *publisher) updateFrom(version, client string) {
	update, stop := p.serve(version)
	defer stop()
	update(client)
}

func (p *publisher) refuses(client, message string) {
	p.Helper()
	before := testtool.ReadTree(p, p.path(client))
	assert.Contains(p, p.run(1, "apply site %s/MyGame --key release.pub", client).stderr, message)
	assert.True(p, maps.Equal(before, testtool.ReadTree(p, p.path(client))), "nothing is changed")
}

func withProfile(name, config string) string {
	_, profile, _ := strings.Cut(siteProject, "  release:\n")
	return siteProject + "  " + name + ":\n" + strings.Replace(profile, "PublicGame", config, 1)
}

func TestAClientsSettingsTellItsProfileWhenTheSiteLacksItsRelease(t *testing.T) {
	for _, layout := range []sample.Layout{sample.Classic, sample.Current} {
		t.Run(fmt.Sprint(layout), func(t *testing.T) {
			p := newPublisher(t)
			p.project = withProfile("staging", "LocalTest") // which calls the same server
			for _, version := range []string{"1.0", "1.1"} {
				p.build(sample.Game{Layout: layout, Version: version, Settings: []string{"Story.Greeting = " + version}})
				p.run(0, "build --profile staging --output vstaging%s", version)
			}
			p.install("1.0", "player")
			p.install("staging1.0", "tester")
			p.run(0, "export site vstaging1.1 site --key release.pub")
			p.refuses("player", "nothing shows that its profile is staging")
			p.install("staging1.0", "ancient")
			assert.Equal(t, "staging", p.launch("ancient").Profile)

			require.NoError(t, os.RemoveAll(p.path("site")))
			p.run(0, "export site v1.1 site")
			p.refuses("tester", "nothing shows that its profile is release")
			p.launch("player")
			p.requireAt("1.1", "player")
		})
	}
}

func TestOnlyItsReleaseTellsAClientWhoseSettingsTwoProfilesHave(t *testing.T) {
	p := newPublisher(t)
	p.project = withProfile("beta", "PublicGame")
	p.build(withArt("1.0", "one"))
	p.build(withArt("1.1", "two"))
	p.install("1.0", "game")
	p.run(0, "export site v1.1 site")
	p.refuses("game", "nothing shows that its profile is release")
	p.run(0, "export site v1.1 site --deltas-from v1.0")
	p.launch("game")
	p.requireAt("1.1", "game")
}

func classic(version string, art []byte) sample.Game {
	return sample.Game{
		Version: version, Files: map[string][]byte{"Art/big.bin": art},
		Settings: []string{"Network.ForceCompatibilityVersion = " + sample.Compatibility},
	}
}

func TestAPackThatTheServerReplacedIsNotTakenForTheInstallers(t *testing.T) {
	p := newPublisher(t)
	for _, version := range []string{"1.0", "1.1", "1.2"} {
		p.build(classic(version, sample.Noise(version, artSize)))
	}
	p.run(0, "export site v1.1 site")

	// Two releases on, the patch would be larger than the pack.
	p.install("1.0", "updated")
	p.updateFrom("1.1", "updated")
	p.updateFrom("1.2", "updated")
	require.NoFileExists(t, p.path("updated", "Resources", "Art.patch.fores"))
	require.NoError(t, os.CopyFS(p.path("copied"), os.DirFS(p.path("updated"))))
	for _, client := range []string{"updated", "copied"} {
		p.refuses(client, "Art.fores is from no release that the site has up to 1.1")
	}

	// This one was unpacked with its archive's dates, and played while there was nothing to fetch.
	p.install("1.0", "played")
	date := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for name := range testtool.ReadTree(t, p.path("played")) {
		require.NoError(t, os.Chtimes(p.path("played", name), date, date))
	}
	testtool.WriteFile(t, p.path("played", "Resources"), postfix.PackIndex, "")
	p.launch("played")
	p.requireAt("1.1", "played")
}

func TestDeltasOrderVersionsWhoseNamesDoNot(t *testing.T) {
	p := newPublisher(t)
	from := ""
	for _, version := range []string{"fig", "date", "cherry"} {
		p.build(classic(version, append(sample.Noise("art", artSize), version...)))
		p.run(0, "export site v%s site %s", version, from)
		from = "--deltas-from v" + version
	}
	p.install("fig", "game")
	p.updateFrom("date", "game")
	require.NoError(t, os.RemoveAll(p.path("site", "date")))
	p.launch("game")
	p.requireAt("cherry", "game")
	assert.Contains(t, p.run(1, "export site vdate site --deltas-from vfig").stderr, "nothing tells that date is newer")
	p.run(0, "export site vdate site --allow-older")
	p.refuses("game", "nothing tells that date of channel stable is newer")
}

func TestAPatchedPackIsProvenBySignedDataAlone(t *testing.T) {
	p := newPublisher(t)
	twins := []string{"gMPflVXtwGDXbIhP73TX", "LtHf1prlU1bCeYZEdqWf"} // of one size and FNV hash
	for i, edit := range []string{"first", twins[0], twins[1]} {
		game := classic(fmt.Sprintf("1.%d", i), sample.Noise("art", artSize))
		game.Files["Art/edit.txt"], game.Files["Art/same.txt"], game.Files["Art/empty.txt"] = []byte(edit), []byte(edit), []byte{}
		p.build(game)
	}
	for _, flags := range []string{"", "--split 70kB", "--deltas-from v1.0"} {
		require.NoError(t, os.RemoveAll(p.path("site")))
		p.run(0, "export site v1.2 site %s", flags)
		for server, fetchesIt := range map[string]bool{"1.1": true, "1.2": false} {
			require.NoError(t, os.RemoveAll(p.path("game")))
			p.install("1.0", "game")
			p.updateFrom(server, "game")
			require.FileExists(t, p.path("game", "Resources", "Art.patch.fores"))
			assert.Equal(t, fetchesIt, slices.Contains(methods(p.launch("game")), "whole Art.fores"), "%s %s", server, flags)
			p.requireAt("1.2", "game")
		}
	}

	// The site says that the other twin is the right one.
	require.NoError(t, os.RemoveAll(p.path("game")))
	p.install("1.0", "game")
	p.updateFrom("1.1", "game")
	p.run(0, "export site v1.1 other --deltas-from v1.0")
	_, theirs := p.statementIn("other", "1.1")
	envelope, ours := p.statementIn("site", "1.2")
	packIn := func(version string) content.Digest {
		return sha256.Sum256(testtool.ReadFile(t, p.path("v"+version, "Client", "Resources", "Art.fores")))
	}
	ours.Contents[packIn("1.2")] = theirs.Contents[packIn("1.1")]
	var err error
	envelope.Payload, err = json.Marshal(ours)
	require.NoError(t, err)
	forged, err := json.Marshal(envelope)
	require.NoError(t, err)
	testtool.WriteFile(t, p.path("site", "history", "1.2"), site.StatementFile, string(forged))
	p.launch("game")
	p.requireAt("1.2", "game")
}

type dsseEnvelope struct {
	PayloadType string          `json:"payloadType"`
	Payload     []byte          `json:"payload"`
	Signatures  json.RawMessage `json:"signatures"`
}

func (p *publisher) statementIn(dir, version string) (envelope dsseEnvelope, statement site.Statement) {
	require.NoError(p, json.Unmarshal(testtool.ReadFile(p, p.path(dir, "history", version, site.StatementFile)), &envelope))
	require.NoError(p, json.Unmarshal(envelope.Payload, &statement))
	return envelope, statement
}

func TestARuntimeThatTheGameKeptIsRebuilt(t *testing.T) {
	p := newPublisher(t)
	for i, release := range []struct {
		logo     string
		revision int
	}{{"a", 0}, {"b", 0}, {"b", 1}, {"b", 2}} {
		game := withArt(fmt.Sprintf("1.%d", i), fmt.Sprint(i))
		game.Layout, game.Revision, game.Files["Embedded/logo.bin"] = sample.Current, release.revision, sample.Noise(release.logo, largeEmbedded)
		p.build(game)
	}
	p.run(0, "export site v1.0 site")
	p.install("1.0", "game")
	p.updateFrom("1.1", "game")
	require.NoError(t, os.CopyFS(p.path("later"), os.DirFS(p.path("game"))))

	// It has the delta's code with other embedded resources, which it fetches beside the delta.
	const first, second = "delta MyGame-1.1-to-1.2-linux-x64.fodelta", "delta MyGame-1.2-to-1.3-linux-x64.fodelta"
	p.run(0, "export site v1.2 site --deltas-from v1.1")
	p.run(0, "verify site/1.2")
	assert.Equal(t, []string{first}, methods(p.launch("game")))
	p.requireAt("1.2", "game")
	p.install("1.1", "exact")
	assert.Less(t, p.launch("exact").Fetched, int64(largeEmbedded/4))

	// It has other code than the last delta needs, and packs that are past the one before.
	p.updateFrom("1.2", "later")
	p.run(0, "export site v1.3 site --deltas-from v1.2")
	assert.Equal(t, []string{first, second}, methods(p.launch("later")))
	p.requireAt("1.3", "later")
}

func TestVerifyReadsTheHistory(t *testing.T) {
	p := newPublisher(t)
	for i, from := range []string{"", "--deltas-from v1.0", "--deltas-from v1.1"} {
		p.build(withArt(fmt.Sprintf("1.%d", i), from))
		p.run(0, "export site v1.%d site %s", i, from)
	}
	assert.Regexp(t, "history +ok +3 manifests", p.run(0, "verify %s/1.2", p.url).stdout)
	for name, data := range testtool.ReadTree(t, p.path("site", "history")) {
		p.flip("site", "history", name)
		p.run(1, "verify %s/1.2", p.url)
		testtool.WriteFile(t, p.path("site", "history"), name, data)
	}
	require.NoError(t, os.RemoveAll(p.path("site", "history")))
	assert.Contains(t, p.run(1, "verify site/1.2").stderr, filepath.Join("history", "1.1", "release.json")+": is missing")
}

func TestARouteAvoidsADroppedPackThatTheClientLacks(t *testing.T) {
	p := newPublisher(t)
	for i, from := range []string{"", "--deltas-from v1.0", "--deltas-from v1.1"} {
		game := withArt(fmt.Sprintf("1.%d", i), from)
		if i < 2 {
			game.Packs = []sample.Pack{{Name: "Event"}}
		}
		p.build(game)
		p.run(0, "export site v1.%d site %s", i, from)
	}
	for version, step := range map[string]string{"1.0": "whole Art.fores", "1.1": "delta MyGame-1.1-to-1.2-linux-x64.fodelta"} {
		p.install(version, version)
		require.NoError(t, os.Remove(p.path(version, "Resources", "Event.fores")))
		assert.Contains(t, methods(p.launch(version)), step)
		p.requireAt("1.2", version)
	}
}
