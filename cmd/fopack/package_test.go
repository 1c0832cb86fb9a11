//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/shareddir"
)

// These are the packages of a real game.
func TestInitAndBuildGiveTheFilesThatPackageGives(t *testing.T) {
	t.Parallel()
	for _, layout := range []sample.Layout{sample.Classic, sample.Current} {
		openGL := map[sample.Layout]string{sample.Classic: "+OGL"}[layout]
		packages := map[string][]string{
			"Dev": {
				"Server Windows win64 NoRes+Root+SingleZip", "Client Windows win64 NoRes+Root+SingleZip",
				"Mapper Windows win64 NoRes+Root+SingleZip", "Baker Windows win64 Lib+NoRes+Root+SingleZip",
			},
			"Test":      {"Client Windows win64 TotalProfiling" + openGL + "+Raw", "Server Windows win64 TotalProfiling+Raw"},
			"LinuxTest": {"Client Linux x64 Raw", "Server Linux x64 Raw"},
		}
		dir := t.TempDir()
		require.NoError(t, sample.Game{Layout: layout, Companions: []string{"Game_BakerLib"}, Entries: strings.Fields(`
			Server-Windows-win64 Client-Windows-win64 Mapper-Windows-win64 Baker-Windows-win64 Client-Linux-x64 Server-Linux-x64
			Client-Windows-win64-Profiling_Total Server-Windows-win64-Profiling_Total`)}.Write(dir))
		cmake := "SetOptionValues(FO_MAIN_CONFIG Game.fomain FO_DEV_NAME Game FO_NICE_NAME MyGame FO_OUTPUT_PATH Output)\n"
		for name, parts := range packages {
			cmake += fmt.Sprintf("DefinePackage(%s CONFIG LocalTest BINARY %s)\n", name, strings.Join(parts, " BINARY "))
		}
		testtool.WriteFile(t, dir, "CMakeLists.txt", cmake)
		runFopack(t, dir, "init").exits(t, 0)

		for name, parts := range packages {
			built, packaged := filepath.Join(dir, "built", "Game-"+name), filepath.Join(dir, "Output", "Game-"+name)
			runFopack(t, dir, "build", "--profile", name, "--output", built).exits(t, 0)
			runFopack(t, dir, "verify", built, "--unsigned").exits(t, 0)
			for _, part := range parts {
				packagePart(t, dir, packaged, part).exits(t, 0)
			}
			packageFiles := func(root string) []string {
				return slices.DeleteFunc(stateOf(t, root)[1:], func(line string) bool {
					return strings.HasPrefix(line, "release.") || strings.HasPrefix(line, "SHA256SUMS") || strings.HasPrefix(line, shareddir.ModesFile) ||
						strings.HasPrefix(line, release.LedgerFile)
				})
			}
			assert.Equal(t, packageFiles(built), packageFiles(packaged), name)
		}
		runFopack(t, dir, "verify", "--unsigned", "--client-dir", "Output/Game-Test/Game-Client-LocalTest", "--server-dir", "Output/Game-Test/Game-Server-LocalTest").exits(t, 0)
	}
}
