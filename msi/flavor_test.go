package msi

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestAnInstallerTellsItsProduct(t *testing.T) {
	for name, change := range map[string]func(*Product){
		"plain": func(*Product) {},
		"bare": func(p *Product) {
			p.GameName, p.URIScheme, p.Icon, p.Version, p.Arch = "", "", nil, "01.2", "win32-win7"
		},
		"awkward": func(p *Product) {
			p.GameName, p.NiceName, p.MainBase, p.Arch = "Пустошь [2] 世界", "My {Game}", "My [Game]", "arm64"
		},
		"flavor":   func(p *Product) { *p = p.WithFlavor("Staging") },
		"of 0.1.0": func(p *Product) { p.alwaysRollsBack = true },
	} {
		t.Run(name, func(t *testing.T) {
			p := testProduct()
			change(&p)
			files := tree{p.MainBase + ".exe": "program", "Other.exe": "tool"}
			written := testtool.ReadFile(t, build(t, p, files))
			installer, err := Open(bytes.NewReader(written), int64(len(written)))
			require.NoError(t, err)
			told, err := installer.Product()
			require.NoError(t, err)
			assert.Equal(t, p.FileName(), told.FileName())
			assert.True(t, bytes.Equal(written, testtool.ReadFile(t, build(t, told, files))))
		})
	}
}

// Installs in the field are found by this code.
func TestAFlavorKeepsItsUpgradeCode(t *testing.T) {
	p := Product{UpgradeCode: "6ba7b810-9dad-11d1-80b4-00c04fd430c8"}
	assert.Equal(t, "068a2c7e-c887-5183-b332-5ed58b083241", p.WithFlavor("Staging").UpgradeCode)
	assert.Equal(t, p.WithFlavor("Staging").UpgradeCode, p.WithFlavor("STAGING").UpgradeCode)
}

func sideBySide(t *testing.T, w *winePrefix) {
	staged := func(version, revision string) (string, tree) {
		p := testProduct()
		p.Version = version
		client := tree{"MyGame.exe": standIn(t, sample.Program, revision), "MyGame.dll": standIn(t, sample.Runtime, revision), "Resources/Art.fores": revision}
		return build(t, p.WithFlavor("Staging"), client), client
	}
	dir, stagingDir := w.localAppData("MyGame"), w.localAppData("MyGame Staging")
	requireBoth := func(production, staging tree) {
		t.Helper()
		requireTree(t, production, tree(testtool.ReadTree(t, dir)))
		requireTree(t, staging, tree(testtool.ReadTree(t, stagingDir)))
	}
	production, files := release(t, "1.4.0", "a")
	require.Zero(t, w.msiexec(t, "/i", production))
	selfUpdate(t).write(t, dir)
	files = files.with(selfUpdate(t))
	staging, stagingFiles := staged("1.5.0", "b")
	require.Zero(t, w.msiexec(t, "/i", staging))
	requireBoth(files, stagingFiles)
	assert.Equal(t, sample.WindowsExitCode, w.run(t, filepath.Join(stagingDir, "MyGame.exe")))

	const name = "FOnline The Life After"
	shortcuts := w.shortcuts(t)
	require.ElementsMatch(t, []string{name + ".lnk", name + "/" + name + ".lnk", name + " Staging.lnk", name + " Staging/" + name + " Staging.lnk"},
		slices.Collect(maps.Keys(shortcuts)))
	root, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(`--Common.UserWritablePath "C:\users\player\AppData\Local\MyGame Staging"`)
	require.NoError(t, err)
	for link, text := range shortcuts {
		assert.Equal(t, strings.Contains(link, "Staging"), strings.Contains(text, root), link)
	}
	const local = `C:\\users\\player\\AppData\\Local\\`
	registry := w.registry(t, `HKCU\Software\Classes`)
	assert.Contains(t, registry, `\mygame\shell\open\command]`+"\n"+`@="\"`+local+`MyGame\\MyGame.exe\" --DeepLinkUri`)
	assert.Contains(t, registry, `\mygame-staging\shell\open\command]`+"\n"+`@="\"`+local+`MyGame Staging\\MyGame.exe\" --Common.UserWritablePath \"`+local+`MyGame Staging\" --DeepLinkUri`)

	// Each upgrades by itself, production to a version below staging's.
	staging, stagingFiles = staged("1.6.0", "c")
	selfUpdate(t).write(t, stagingDir)
	require.Zero(t, w.msiexec(t, "/i", staging))
	requireBoth(files, stagingFiles)
	production, files = release(t, "1.5.0", "d")
	require.Zero(t, w.msiexec(t, "/i", production))
	requireBoth(files, stagingFiles)
	programs := w.programs(t)
	assert.Equal(t, 1, strings.Count(programs, `"DisplayName"="FOnline: The Life After"`))
	assert.Equal(t, 1, strings.Count(programs, `"DisplayName"="FOnline: The Life After Staging"`))

	require.Zero(t, w.msiexec(t, "/x", staging))
	requireTree(t, files, tree(testtool.ReadTree(t, dir)))
	w.requireShortcuts(t, name, "Local/MyGame/MyGame.exe")
	assert.NotRegexp(t, `(?i)(mygame|after).staging`, w.registry(t, `HKCU\Software`))
	assert.NoDirExists(t, stagingDir)

	require.Zero(t, w.msiexec(t, "/i", staging))
	require.Zero(t, w.msiexec(t, "/x", production))
	requireTree(t, stagingFiles, tree(testtool.ReadTree(t, stagingDir)))
	w.requireShortcuts(t, name+" Staging", "Local/MyGame Staging/MyGame.exe")
	require.Zero(t, w.msiexec(t, "/x", staging))
	assert.NoDirExists(t, stagingDir)
	assert.NotRegexp(t, `(?i)mygame|FOnline`, w.registry(t, `HKCU\Software`))
}
