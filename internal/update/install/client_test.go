package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/release/contents"
)

// Whole updates of an install are tested in package updater.

func clientOf(dir, name, buildName, target, config string) Client {
	host := &contents.Program{BuildName: buildName, UpdateTargets: []string{target}, Config: fomain.Parse(config)}
	return Client{Dir: dir, Name: name, Host: host, Target: target}
}

func TestNativeNames(t *testing.T) {
	linux := clientOf("", "My", "Game", "Linux-x64", "")
	for offered, want := range map[string]string{
		"Game.so": "My.so", "Game.so.debug": "My.so.debug", "dir/Game.so": "My.so",
		"Game_Steam.so": "", "game.so": "", "Gamer.so": "", "Game": "", "Game.so.path": "",
	} {
		local, mine := linux.NativeName(offered)
		assert.Equal(t, want, local, offered)
		assert.Equal(t, want != "", mine, offered)
	}
	_, mine := clientOf("", "Game", "Game", "Android-arm64", "").NativeName("Game.so")
	assert.False(t, mine)
}

func TestUserDataDirOfEachSystem(t *testing.T) {
	for _, c := range []struct{ system, environment, want string }{
		{"windows", "LOCALAPPDATA=local APPDATA=roaming HOME=home", "local"},
		{"windows", "APPDATA=roaming", "roaming"},
		{"darwin", "HOME=home XDG_DATA_HOME=xdg", "home/Library/Application Support"},
		{"linux", "HOME=home XDG_DATA_HOME=xdg", "xdg"},
		{"linux", "HOME=home", "home/.local/share"},
		{"linux", "", ""},
	} {
		environment := fomain.Parse(strings.ReplaceAll(c.environment, " ", "\n"))
		dir, err := userDataDir(c.system, environment.Get)
		assert.Equal(t, c.want, filepath.ToSlash(dir))
		assert.Equal(t, c.want == "", err != nil)
	}
}

func TestGameNameIsNeverGuessed(t *testing.T) {
	base := t.TempDir()
	for _, made := range []string{"Known_Game/Resources", "Two/Resources", "Two_Games/Resources", "Steam/steamapps"} {
		require.NoError(t, os.MkdirAll(filepath.Join(base, made), 0o755))
	}
	for buildName, want := range map[string]string{
		"Game": "Game", "Game_Headless_Steam": "Game", "My_Game_OpenGL": "My_Game", "Known_Game_Steam": "Known_Game",
		"Game_Steam": "", "Two_Games": "", "Steam_Wars": "",
	} {
		name, found := gameName(buildName, base, "Resources")
		assert.Equal(t, want, name, buildName)
		assert.Equal(t, want != "", found, buildName)
	}
}

func TestConfigCannotPutPacksOutsideTheInstall(t *testing.T) {
	parent := t.TempDir()
	for _, dir := range []string{"../elsewhere", filepath.Join(parent, "elsewhere")} {
		_, err := clientOf(filepath.Join(parent, "game"), "Game", "Game", "Linux-x64", "Common.ResourcesPath="+dir).Open(t.Context(), Options{})
		assert.ErrorContains(t, err, "the resource directory of Game")
	}
	assert.NoDirExists(t, filepath.Join(parent, "elsewhere"))
}

func TestLocateRefusesWhatIsNoPackagedClient(t *testing.T) {
	unpackaged, err := sample.StandIn("Linux-x64", sample.Program, "")
	require.NoError(t, err)
	for want, data := range map[string]string{"not a PE, ELF": "#!/bin/sh", "not a packaged engine binary": string(unpackaged.Data)} {
		_, err := Locate(testtool.WriteFile(t, t.TempDir(), "Game", data))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParseSelector(f *testing.F) {
	f.Add("/root/Game.so\n")
	f.Add("/a/Game.so\n/b/Game.so")
	f.Fuzz(func(t *testing.T, text string) {
		if path, valid := parseSelector(text, "Game.so"); valid {
			assert.Equal(t, "Game.so", filepath.Base(path))
			assert.True(t, filepath.IsAbs(path))
		}
	})
}
