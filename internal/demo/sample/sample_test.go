package sample

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/fomain"
)

func written(t *testing.T, game Game) map[string]string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, game.Write(dir))
	list, err := content.List(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, file := range list {
		files[file.Path] = string(testtool.ReadFile(t, file.Disk()))
	}
	return files
}

func TestRevisionChangesOnlyRuntimes(t *testing.T) {
	entries := []string{"Client-Windows-win32", "Client-macOS-arm64", "Client-Android-x86", "Client-Web-wasm", "Baker-Linux-arm"}
	old, changed := written(t, Game{Entries: entries}), []string{}
	for name, data := range written(t, Game{Entries: entries, Revision: 1}) {
		if old[name] != data && !strings.Contains(name, "Headless") {
			changed = append(changed, filepath.Base(name))
		}
	}
	assert.ElementsMatch(t, []string{
		"Game_ClientLib.dll", "Game_ClientLib.pdb", "Game_Client.dll", "Game_ClientLib.dylib", "Game_Client.dylib",
	}, changed)
}

func TestClassicBake(t *testing.T) {
	files := written(t, Game{Settings: []string{"Network.ServerPort = 5"}, Files: map[string][]byte{"Art/art/noise.bin": nil}})
	client := fomain.Parse(files[BakeDir+"/Configs/PublicGame.fomain-client"])
	assert.Equal(t, Version, client.Get("Common.GameVersion"))
	assert.Equal(t, "5", client.Get("Network.ServerPort"))
	assert.Empty(t, client.Secrets(client.SecretRule()))
	assert.Equal(t, []string{"Metadata", "Core", "Art"}, client.PackFiles(fomain.Client))
	assert.Contains(t, files[BakeDir+"/Configs/(Root).fomain-server"], ChannelSecret)
	assert.NotContains(t, files, BakeDir+"/Art/art/noise.bin")
	assert.NotContains(t, files, BakeDir+"/Resources.usage.json")
}

func TestCurrentBake(t *testing.T) {
	files := written(t, Game{Layout: Current})
	full, embedded := files[BakeDir+"/Metadata/LocalTest.fomain-client"], files[BakeDir+"/Metadata/LocalTest.fomain-embedded-client"]
	assert.True(t, strings.HasPrefix(embedded, "#"+Compatibility+"\n"))
	assert.Contains(t, full, "Story.Greeting=")
	assert.NotContains(t, embedded, "Story.Greeting=")
	assert.Contains(t, files[BakeDir+"/Resources.usage.json"], `"LocalTest.fomain-client"`)
}

func TestBakeForARealMainConfig(t *testing.T) {
	text := testtool.ReadFile(t, testtool.Golden(t, "fomain/TLA-current.fomain"))
	files := written(t, Game{Layout: Current, DevName: "TLA", MainConfig: string(text)})
	baked := files[BakeDir+"/Metadata/PublicGame.fomain-embedded-server"]
	assert.Len(t, fomain.Parse(baked).AllPacks(), 18)
	assert.Less(t, len(baked), ConfigCapacity)
}
