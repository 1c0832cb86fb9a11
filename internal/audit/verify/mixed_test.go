package verify

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

func bothLayouts(t *testing.T, test func(t *testing.T, layout sample.Layout)) {
	t.Run("classic", func(t *testing.T) { test(t, sample.Classic) })
	t.Run("current", func(t *testing.T) { test(t, sample.Current) })
}

// requireOnly wants one problem in the whole report.
func requireOnly(t *testing.T, report *Report, messages ...string) {
	t.Helper()
	require.Len(t, fault.Split(report.Err()), 1, "%v", report.Err())
	for _, message := range messages {
		require.ErrorContains(t, report.Err(), message)
	}
}

func TestPartsOfAnotherReleaseAreFound(t *testing.T) {
	bothLayouts(t, func(t *testing.T, layout sample.Layout) {
		variant := func(game sample.Game) built {
			game.Layout = layout
			return build(t, game, "Client Windows win64 Raw", "Client Linux x64 Raw", "Server Linux x64 Raw")
		}
		good, last := variant(sample.Game{}), variant(sample.Game{Version: "1.3.0", MetadataVersion: "last"})
		retuned := variant(sample.Game{Settings: []string{"Server.DbStorage = Other", "Network.ServerPort = 1"}})
		good.others = slices.Concat(last.open().Manifest.Binaries, retuned.open().Manifest.Binaries)
		const program = linuxServer + "/Game_Server"
		own, served := linuxServer+"/ServerResources/", linuxServer+"/Resources/"
		if layout == sample.Current {
			own, served = served, served+"Client/"
		}
		everywhere := func(b built, name string, data []byte) {
			for _, dir := range []string{served, windowsClient + "/Resources/", linuxClient + "/Resources/"} {
				b.write(dir+name, data)
			}
		}
		for want, c := range map[string]struct {
			swap func(built)
			edit func(*manifests.Release)
		}{
			program + `: is of version "1.3.0"`:                         {swap: func(b built) { b.take(last, program) }},
			program + ": gives Network.ServerPort another value":        {swap: func(b built) { b.take(retuned, program) }},
			`Metadata.fores: has metadata version "last"`:               {swap: func(b built) { everywhere(b, "Metadata.fores", last.read(served+"Metadata.fores")) }},
			"holds core/scripts.bin-server, which is for servers":       {swap: func(b built) { everywhere(b, "Core.fores", b.read(own+"Core.fores")) }},
			"ServerData.fores: is a pack that the config keeps from":    {swap: func(b built) { b.write(linuxClient+"/Resources/ServerData.fores", b.read(own+"ServerData.fores")) }},
			"Art.fores: is a copy of the server's own ServerData.fores": {swap: func(b built) { b.write(linuxClient+"/Resources/Art.fores", b.read(own+"ServerData.fores")) }},
			"x.fores: is a pack that the client does not mount":         {swap: func(b built) { b.write(linuxClient+"/x.fores", b.read(own+"ServerData.fores")) }},
			"a.fomain-server: is a server's config":                     {swap: func(b built) { b.write(linuxClient+"/Docs/a.fomain-server", []byte("A=1")) }},
			"libz.so.1: has the name of a library, and is not a PE":     {swap: func(b built) { b.write(linuxClient+"/libz.so.1", []byte("libz.so.1.2")) }},
			"z.dll: is for Windows [win32], expected":                   {swap: func(b built) { b.write(windowsClient+"/z.dll", standIn(t, "Windows-win32", sample.Companion)) }},
			"Docs/a.png: is a Git LFS pointer":                          {swap: func(b built) { b.write(linuxClient+"/Docs/a.png", []byte(testtool.LFSPointer)) }},
			"Windows has room for 200":                                  {swap: func(b built) { b.write(windowsClient+"/"+strings.Repeat("n", 250), nil) }},
			"release.json: lists the server_keys":                       {edit: func(m *manifests.Release) { m.Updater.ServerKeys = []string{strings.Repeat("ab", 32)} }},
			`release.json: lists the version "1.4.1", and the game`:     {edit: func(m *manifests.Release) { m.Version = "1.4.1" }},
			"MyGame: is for Linux [x64], expected Linux arm64":          {edit: func(m *manifests.Release) { m.Packages[1].Archs = []string{"arm64"} }},
			"is not among the binaries that release.json describes":     {edit: func(m *manifests.Release) { m.Binaries = nil }},
			"Game_Server: is a server, release.json lists a host":       {edit: eachBinary(func(b *manifests.Binary) { b.Role = manifests.Host })},
			"is not as release.json describes it: its config is at": {edit: eachBinary(func(b *manifests.Binary) {
				b.ConfigSize, b.Regions[0].Config.Offset, b.Regions[0].Config.Size = b.ConfigSize-4, b.Regions[0].Config.Offset+4, b.Regions[0].Config.Size-4
			})},
			"are not embedded resources": {edit: eachBinary(func(b *manifests.Binary) { b.Regions[0].Embedded.Size -= 5000 })},
			"the build name at offset":   {edit: eachBinary(func(b *manifests.Binary) { b.BuildName += "2" })},
			"lie outside its data":       {edit: eachBinary(func(b *manifests.Binary) { b.Regions[0].BuildName.Offset = math.MaxInt64 })},
		} {
			t.Run(want, func(t *testing.T) {
				b := good.copy(t)
				if c.swap != nil {
					c.swap(b)
					b.forge()
				} else {
					b.forge(c.edit)
				}
				report := b.verify()
				require.ErrorContains(t, report.Err(), want)
				assert.Equal(t, Rejected, report.Verdict)
			})
		}
	})
}

func eachBinary(edit func(*manifests.Binary)) func(*manifests.Release) {
	return func(m *manifests.Release) {
		for i := range m.Binaries {
			m.Binaries[i].Regions = slices.Clone(m.Binaries[i].Regions)
			edit(&m.Binaries[i])
		}
	}
}

func TestAClassicServerOfABakeThatLackedASettingIsFound(t *testing.T) {
	b := build(t, sample.Game{Settings: []string{"Server.NoStart = True"}}, "Server Linux x64 Raw")
	last := build(t, sample.Game{}, "Server Linux x64 Raw")
	b.others = last.open().Manifest.Binaries
	b.take(last, linuxServer+"/Game_Server")
	b.forge()
	requireOnly(t, b.verify(), "Game_Server: has another config than", "Configs.fores/PublicGame.fomain-server")
}

func TestAPackedConfigWithCRLFIsFound(t *testing.T) {
	b := build(t, sample.Game{Layout: sample.Current}, "Client Linux x64 Raw")
	name := b.path(linuxClient + "/Resources/Metadata.fores")
	out, err := os.Create(name)
	require.NoError(t, err)
	config := content.Bytes("PublicGame.fomain-client", []byte("#"+sample.Compatibility+"\r\nCommon.ResourcesPath=Resources\r\n"))
	_, err = fores.Write(t.Context(), out, []content.File{config}, fores.Options{})
	require.NoError(t, errors.Join(err, out.Close()))
	b.forge()
	requireFailed(t, b.verify(), "configs", "has CRLF line ends")
}

func TestOneDamagedFileIsOneProblem(t *testing.T) {
	bothLayouts(t, func(t *testing.T, layout sample.Layout) {
		key, trust := releaseKey(t)
		b := build(t, sample.Game{Layout: layout, Companions: []string{"SDL3"}},
			"Client Windows win64 Raw+Zip+Wix+SingleZip", "Client Linux x64 Raw+Headless", "Server Linux x64 Raw+TarGz",
			"sign: {key: '"+key+"'}", "include: [{source: VERSION, target: Docs}]")
		b.policy = Policy{Trust: trust}
		files := b.open().Manifest.Files
		for _, file := range files {
			good := b.read(file.Path)
			flipped, configured := slices.Clone(good), bytes.ReplaceAll(good, []byte("Name=Core"), []byte("Name=Gone"))
			flipped[len(good)/2] ^= 1
			for how, data := range map[string][]byte{"flipped": flipped, "cut": good[:len(good)/3], "configured": configured, "removed": nil} {
				if data == nil {
					require.NoError(t, os.Rename(b.path(file.Path), b.path("../away")))
				} else if b.write(file.Path, data); bytes.Equal(data, good) {
					continue
				}
				problems := fault.Split(b.verify().Err())
				require.Len(t, problems, 1, "%s %s:\n%v", how, file.Path, errors.Join(problems...))
				require.Equal(t, file.Path, subjectOf(problems[0]), how)
				said := problems[0].Error() + strings.Join(fault.ConsequencesOf(problems[0]), "\n")
				for _, other := range files {
					require.True(t, strings.HasPrefix(file.Path, other.Path) || !strings.Contains(said, other.Path), "%s blames %s", said, other.Path)
				}
				if data == nil {
					require.NoError(t, os.Rename(b.path("../away"), b.path(file.Path)))
				}
				b.write(file.Path, good)
			}
		}
		b.replace(manifests.ReleaseFile, files[0].SHA256.String(), strings.Repeat("ab", 32))
		requireOnly(t, b.verify(), "release.json: changed after it was signed")
	})
}

func TestIndependentDamageIsReportedApart(t *testing.T) {
	b := build(t, sample.Game{}, "Client Windows win64 Raw", "Server Linux x64 Raw")
	b.write(windowsClient+"/MyGame.dll", []byte("x"))
	b.remove(linuxServer + "/Resources/Art.fores")
	report := b.verify()
	require.Len(t, row(t, report, "files").Problems, 2, "%v", report.Err())
	assert.Len(t, fault.Split(report.Err()), 2)
	assert.Contains(t, row(t, report, "files").Consequences,
		Consequence{windowsClient + "/MyGame.dll", "so its package lacks a sound binary"})
	assert.Equal(t, NotChecked, row(t, report, "packs").Status)
}

func TestMoreDamageThanIsShownBlamesNoIntactFile(t *testing.T) {
	var game sample.Game
	for i := range maxProblems + 10 {
		game.Packs = append(game.Packs, sample.Pack{Name: fmt.Sprint("Extra", i)})
	}
	b := build(t, game, "Client Linux x64 Raw+Zip")
	for _, pack := range game.Packs {
		b.remove(linuxClient + "/Resources/" + pack.Name + ".fores")
	}
	report := b.verify()
	requireFailed(t, report, "files", "files: 10 more problems")
	assert.Equal(t, NotChecked, row(t, report, "archives").Status)
	assert.Len(t, fault.Split(report.Err()), maxProblems+1)
}

func TestAFileInAnotherUnicodeFormIsOneProblem(t *testing.T) {
	b := build(t, sample.Game{Packs: []sample.Pack{{Name: "Café"}}}, "Client Linux x64 Raw")
	require.NoError(t, os.Rename(b.path(linuxClient+"/Resources/Café.fores"), b.path(linuxClient+"/Resources/Cafe\u0301.fores")))
	requireOnly(t, b.verify(), "Unicode normalisation")
}

func TestAColonInAPathHidesNoDamage(t *testing.T) {
	b := build(t, sample.Game{}, "Client Linux x64 Raw")
	b.remove(linuxClient+"/Resources/Art.fores", linuxClient+"/Resources/Core.fores")
	tree, err := b.open().Package(t.Context(), linuxClient)
	require.NoError(t, err)
	report, err := Packages(t.Context(), []release.Tree{release.NewTree("try: 2", "try: 2/", tree.Files, nil)}, nil, Options{Policy: b.policy})
	require.NoError(t, err)
	assert.Equal(t, "try: 2/Resources/Core.fores, and 1 more problem", row(t, report, "packs").Detail)
}
