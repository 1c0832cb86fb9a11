package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/fomain"
)

// writeRealGame fills the configs and metadata that the engine's own baker wrote with stand-ins for all else.
func writeRealGame(t *testing.T, dir string) (subConfigs []string) {
	golden := testtool.Golden(t, "tla-bake")
	mainConfig := string(testtool.ReadFile(t, golden, "TLA.fomain"))
	game := sample.Game{
		DevName: "TLA", MainConfig: mainConfig, Files: map[string][]byte{},
		Version:   strings.TrimSpace(string(testtool.ReadFile(t, golden, "VERSION"))),
		BuildHash: string(testtool.ReadFile(t, golden, "Baking", "Resources.build-hash")),
		Data:      []string{sample.NameArray, sample.EmbeddedArray, sample.ConfigArray},
	}
	baked, err := content.List(filepath.Join(golden, "Baking"))
	require.NoError(t, err)
	for _, file := range baked {
		game.Files[file.Path], err = file.ReadAll()
		require.NoError(t, err)
	}
	require.NoError(t, game.Write(dir))

	subConfigs = append(fomain.Parse(mainConfig).SubConfigs(), fomain.RootConfig)
	text := "main_config: TLA.fomain\ndev_name: TLA\nnice_name: FOnlineTLA\ninputs: Output\nprofiles:\n"
	for _, name := range subConfigs {
		text += fmt.Sprintf("  %[1]s:\n    config: %[1]s\n    packages:\n", name) +
			"      - {target: Client, platform: Windows, arch: win64, pack: Raw+OGL+Zip}\n" +
			"      - {target: Client, platform: Linux, arch: x64, pack: Raw+Headless+Zip}\n" +
			"      - {target: Server, platform: Linux, arch: x64, pack: Raw+Headless+Zip}\n"
	}
	testtool.WriteFile(t, dir, "fopack.yaml", text)
	return subConfigs
}

func TestARealBakeBuildsAndVerifiesUntilItIsStale(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range writeRealGame(t, dir) {
		assert.Contains(t, runFopack(t, dir, "build", "--profile", name).exits(t, 0).stdout, "FOnline: The Life After 0.3.9")
		assert.NotContains(t, runFopack(t, dir, "verify", "--profile", name).exits(t, 0).stderr, "warning")
	}
	mainConfig := string(testtool.ReadFile(t, dir, "TLA.fomain"))
	testtool.WriteFile(t, dir, "TLA.fomain", strings.ReplaceAll(mainConfig, "ServerHost = 127.0.0.1", "ServerHost = 127.0.0.2"))
	assert.Contains(t, runFopack(t, dir, "build", "--profile", "PublicGame").exits(t, 1).stderr, `ClientNetwork.ServerHost is "127.0.0.2"`)
	testtool.WriteFile(t, dir, "TLA.fomain", mainConfig)
	testtool.WriteFile(t, dir, "VERSION", "0.3.10\n")
	assert.Contains(t, runFopack(t, dir, "build", "--profile", "PublicGame").exits(t, 1).stderr, `was baked with "0.3.9"`)
}
