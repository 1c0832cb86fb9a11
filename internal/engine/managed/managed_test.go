package managed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
)

type game struct{ bake, windows, linux string }

func newGame(t testing.TB) game {
	dir := t.TempDir()
	require.NoError(t, sample.Game{Managed: true, Entries: []string{"Client-Windows-win64", "Client-Linux-x64"}}.Write(dir))
	binaries := filepath.Join(dir, sample.BinariesDir)
	return game{filepath.Join(dir, sample.BakeDir), filepath.Join(binaries, "Client-Windows-win64"), filepath.Join(binaries, "Client-Linux-x64")}
}

func (g game) rebuild(t *testing.T, dropped string) ([]content.File, error) {
	baked, err := content.List(filepath.Join(g.bake, "Core"))
	require.NoError(t, err)
	runtime, err := Open(g.windows)
	if err != nil {
		return nil, err
	}
	return runtime.Rebuild(slices.DeleteFunc(baked, func(f content.File) bool { return strings.Contains(f.Path, dropped) }))
}

func TestRebuildTakesWhatTheScriptsReachFromTheEntry(t *testing.T) {
	g := newGame(t)
	for dropped, want := range map[string][]string{
		"-server":     {"System.Collections", "System.Private.CoreLib", "System.Runtime", "mscorlib"},
		"-client":     {"System.Net.Http", "System.Private.CoreLib", "System.Runtime", "mscorlib"},
		"Assemblies/": {"System.Private.CoreLib", "mscorlib"},
	} {
		files, err := g.rebuild(t, dropped)
		require.NoError(t, err)
		var libraries []string
		var manifest, wantManifest string
		for _, file := range files {
			data, err := file.ReadAll()
			require.NoError(t, err)
			if inside, ok := strings.CutPrefix(file.Path, Dir+"/"); inside == manifestName {
				manifest = string(data)
			} else if ok {
				libraries = append(libraries, stem(file))
				assert.Equal(t, testtool.ReadFile(t, g.windows, file.Path), data)
				wantManifest += fmt.Sprintf("%s  %s\n", file.SHA256, inside)
			}
		}
		assert.Equal(t, want, libraries)
		assert.Equal(t, wantManifest, manifest)
		assert.True(t, slices.ContainsFunc(files, func(f content.File) bool { return f.Path == "core/about.txt" }))
	}
}

func TestBadRuntimesAreNamed(t *testing.T) {
	without := func(name string) func(string) string {
		return func(text string) string { return regexp.MustCompile(`.*`+name+`.*\n`).ReplaceAllString(text, "") }
	}
	for want, edit := range map[string]func(string) string{
		"runtime.manifest: missing or empty":       func(string) string { return "" },
		"runtime.manifest:7: expected a SHA-256":   func(text string) string { return text + "abc  lib/netcoreapp/A.dll\n" },
		"System.Xml.dll is listed twice":           func(text string) string { return text + text },
		"System.Json.dll is listed but missing":    func(text string) string { return strings.Replace(text, "Xml", "Json", 1) },
		"System.Private.CoreLib.dll is not listed": without("CoreLib"),
		"needs the assembly System.Collections":    without("Collections"),
		"System.Runtime.dll: its SHA-256 is": func(text string) string {
			return without("Runtime")(text) + strings.Repeat("0", 64) + "  lib/netcoreapp/System.Runtime.dll"
		},
	} {
		g := newGame(t)
		testtool.WriteFile(t, g.windows, Dir+"/"+manifestName, edit(string(testtool.ReadFile(t, g.windows, Dir, manifestName))))
		_, err := g.rebuild(t, "-server")
		assert.ErrorContains(t, err, want)
	}
}

func TestManifestAsSavedOnWindows(t *testing.T) {
	g := newGame(t)
	clean, err := Open(g.windows)
	require.NoError(t, err)
	text := string(testtool.ReadFile(t, g.windows, Dir, manifestName))
	testtool.WriteFile(t, g.windows, Dir+"/"+manifestName, "\ufeff"+strings.ReplaceAll(text, "\n", " \r\n\r"))
	saved, err := Open(g.windows)
	require.NoError(t, err)
	assert.NoError(t, clean.CheckSame(saved))

	other, err := Open(g.linux)
	require.NoError(t, err)
	assert.ErrorContains(t, clean.CheckSame(other), "differ")
}

func TestBadScriptsAreNamed(t *testing.T) {
	g := newGame(t)
	scripts := filepath.Join(g.bake, "Core", "Assemblies")
	require.NoError(t, os.Rename(filepath.Join(scripts, "Game.Shared.dll"), filepath.Join(scripts, "Renamed.dll")))
	testtool.WriteFile(t, scripts, "Native.dll", string(testtool.ReadFile(t, g.windows, "Game_ClientLib.dll")))
	_, err := g.rebuild(t, "-server")
	assert.ErrorContains(t, err, `Renamed.dll: holds the assembly "Game.Shared"`)
	assert.ErrorContains(t, err, "Native.dll: not a .NET assembly")
	assert.ErrorContains(t, err, "Game.Client.dll: needs the assembly Game.Shared")
}

func TestFindPack(t *testing.T) {
	g := newGame(t)
	dirOf := func(pack string) string { return filepath.Join(g.bake, pack) }
	for want, packs := range map[string][]string{"Core": {"Art", "Core"}, "": {"Art", "Metadata"}} {
		got, err := FindPack(packs, dirOf)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	testtool.WriteFile(t, dirOf("Art"), Dir+"/"+manifestName, "x")
	_, err := FindPack([]string{"Art", "Core"}, dirOf)
	assert.ErrorContains(t, err, "Art and Core each have")
	_, err = FindPack([]string{"Art"}, dirOf)
	assert.ErrorContains(t, err, "System.Private.CoreLib.dll: missing or empty")
}

// Libraries that are compiled ahead of time for Linux have a machine number of their own.
func TestReadyToRunMachineIsAccepted(t *testing.T) {
	data := testtool.ReadFile(t, newGame(t).linux, Dir, libraryDir+"System.Xml.dll")
	binary.LittleEndian.PutUint16(data[binary.LittleEndian.Uint32(data[0x3c:])+4:], 0xfd1d)
	found, err := readAssembly(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	assert.Equal(t, assembly{"System.Xml", []string{"mscorlib", "System.Runtime"}}, found)
}

func TestRealAssembliesAgreeWithMonodis(t *testing.T) {
	testtool.Need(t, "monodis")
	paths, err := filepath.Glob("/usr/lib/mono/4.5/*.dll")
	require.NoError(t, err)
	if len(paths) == 0 {
		testtool.Missing(t, "Mono's class libraries")
	}
	name := regexp.MustCompile(`(?m)^\s*Name[=:]\s*(\S+)$`)
	for _, path := range paths {
		var want []string
		for _, table := range []string{"--assembly", "--assemblyref"} {
			for _, match := range name.FindAllStringSubmatch(testtool.Run(t, "monodis", table, path), -1) {
				want = append(want, match[1])
			}
		}
		data := testtool.ReadFile(t, path)
		found, err := readAssembly(bytes.NewReader(data), int64(len(data)))
		require.NoError(t, err, path)
		assert.Equal(t, want, append([]string{found.name}, found.references...), path)
	}
	t.Logf("compared %d assemblies", len(paths))
}

func FuzzReadAssembly(f *testing.F) {
	f.Add(testtool.ReadFile(f, newGame(f).linux, Dir, libraryDir+"System.Runtime.dll"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if found, err := readAssembly(bytes.NewReader(data), int64(len(data))); err == nil {
			assert.True(t, bytes.Contains(data, []byte(found.name+"\x00")))
		}
	})
}

func FuzzManifest(f *testing.F) {
	f.Add(strings.Repeat("0", 64) + "  lib/netcoreapp/System.Private.CoreLib.dll\r\n")
	files := []content.File{content.Bytes(libraryDir+coreLibrary+".dll", nil)}
	f.Fuzz(func(t *testing.T, text string) {
		if runtime := (&Runtime{libraries: map[string]library{}}); runtime.parseManifest(text, files) == nil {
			assert.Len(t, runtime.libraries, 1)
		}
	})
}
