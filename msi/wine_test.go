package msi

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/format/binpatch"
)

// installFailed is Windows Installer's 1603, as a Unix exit code.
const installFailed = 1603 % 256

// standIn returns a packaged Windows binary.
func standIn(t *testing.T, kind sample.Kind, release string) string {
	t.Helper()
	binary, err := sample.StandIn("Windows-win64", kind, release)
	require.NoError(t, err)
	source := bytes.NewReader(binary.Data)
	image, err := binpatch.Scan(source, source.Size())
	require.NoError(t, err)
	var patched strings.Builder
	emptyZip := append([]byte("PK\x05\x06"), make([]byte, 18)...)
	require.NoError(t, image.Write(&patched, source, binpatch.Patch{Embedded: emptyZip, Config: []byte("A=1\n"), BuildName: "MyGame"}))
	return patched.String()
}

func release(t *testing.T, version, revision string) (string, tree) {
	t.Helper()
	p := testProduct()
	p.Version = version
	client := tree{
		"MyGame.exe": standIn(t, sample.Program, revision), "MyGame.dll": standIn(t, sample.Runtime, revision),
		"Resources/Art.fores": string(testtool.Noise(revision[0], 100_000)), "Docs/" + revision + "/notes.txt": revision,
	}
	return build(t, p, client), client.installed()
}

// selfUpdate is what a client leaves in its per-user folder after updates and interrupted ones.
// The runtime and the pack have the installed ones' sizes.
func selfUpdate(t *testing.T) tree {
	return tree{
		"MyGame.dll": standIn(t, sample.Runtime, "self-updated"), "MyGame.dll.path": `C:\elsewhere\MyGame.dll` + "\n",
		"MyGame.dll-staging": "x", "MyGame.dll-staging.fobackup": "x", "MyGame.dll.fobackup": "x", "~MyGame.dll": "x",
		"MyGame.dll.pdb": "x", "MyGame.dll.pdb-staging": "x", "MyGame.pdb": "x",
		"Resources/Art.fores": string(testtool.Noise(0, 100_000)), "Resources/Art.patch.fores": "x", "Resources/~Art.fores": "x",
		"Resources/Art.fores.fobackup": "x", "Resources/Resources.foindex": "x",
	}
}

func playersFiles() tree {
	return tree{"MyGame.log": "log", "Cache/login": "name", "Screenshots/1.png": "picture", "Resources/MyMod.fores": "mod", "overlay.dll": "tool"}
}

func (w *winePrefix) requireShortcuts(t *testing.T, name, target string) {
	t.Helper()
	shortcuts := w.shortcuts(t)
	require.ElementsMatch(t, []string{name + ".lnk", name + "/" + name + ".lnk"}, slices.Collect(maps.Keys(shortcuts)))
	// A link holds its target as a list of names.
	for _, link := range shortcuts {
		for step := range strings.SplitSeq(target, "/") {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(step)
			require.NoError(t, err)
			assert.True(t, strings.Contains(link, wide), step)
		}
	}
}

// programs returns the list of installed programs.
func (w *winePrefix) programs(t *testing.T) string {
	t.Helper()
	return w.registry(t, `HKLM\Software\Microsoft\Windows\CurrentVersion\Uninstall`)
}

func TestUnderWine(t *testing.T) {
	w := newWinePrefix(t)
	for _, scenario := range []struct {
		name string
		run  func(*testing.T, *winePrefix)
	}{
		{"install, upgrade, reinstall, downgrade, uninstall", lifeCycle},
		{"chosen folder", chosenFolder},
		{"another drive", anotherDrive},
		{"another arch", anotherArch},
		{"upgrade from wixl with a file version that fell", upgradeFromWixl},
		{"upgrade from wixl in a folder that holds other things", upgradeInSharedFolder},
		{"staging beside production", sideBySide},
		{"awkward names", awkwardNames},
	} {
		if !t.Run(scenario.name, func(t *testing.T) { scenario.run(t, w) }) {
			return // the prefix is no longer clean
		}
		require.NoError(t, os.RemoveAll(w.localAppData("MyGame")))
	}
}

func lifeCycle(t *testing.T, w *winePrefix) {
	dir := w.localAppData("MyGame")
	first, files := release(t, "1.4.0", "a")
	sign(t, first)
	require.Zero(t, w.msiexec(t, "/i", first))
	requireTree(t, files, tree(testtool.ReadTree(t, dir)))
	assert.Equal(t, sample.WindowsExitCode, w.run(t, filepath.Join(dir, "MyGame.exe")))
	w.requireShortcuts(t, "FOnline The Life After", "Local/MyGame/MyGame.exe")
	const escapedDir = `C:\\users\\player\\AppData\\Local\\MyGame\\`
	registry := w.registry(t, `HKCU\Software`)
	for _, want := range []string{
		`\Software\MyGame]` + "\n" + `"InstallLocation"="` + escapedDir + `"`,
		`\Software\Classes\mygame]` + "\n" + `@="URL:mygame Protocol"` + "\n" + `"URL Protocol"=""`,
		`\mygame\shell\open\command]` + "\n" + `@="\"` + escapedDir + `MyGame.exe\" --DeepLinkUri \"%1\""`,
		`\Microsoft\FOnline: The Life After]` + "\n" + `"DesktopInstalled"=dword:00000001` + "\n" + `"StartMenuInstalled"=dword:00000001`,
		`\Software\FOnline: The Life After\Components]` + "\n" + `"ApplicationFiles0"=dword:00000001`,
	} {
		assert.True(t, strings.Contains(registry, want), want)
	}

	playersFiles().write(t, dir)
	newer, newerFiles := release(t, "1.5.0", "b")
	rebuilt, rebuiltFiles := release(t, "1.5.0", "c")
	for _, step := range []struct {
		name, installer string
		want            tree
	}{{"upgrade", newer, newerFiles}, {"same version", rebuilt, rebuiltFiles}, {"same installer", rebuilt, rebuiltFiles}} {
		t.Log(step.name)
		selfUpdate(t).write(t, dir)
		require.Zero(t, w.msiexec(t, "/i", step.installer))
		requireTree(t, step.want.with(playersFiles()), tree(testtool.ReadTree(t, dir)))
	}

	require.Equal(t, installFailed, w.msiexec(t, "/i", first))
	requireTree(t, rebuiltFiles.with(playersFiles()), tree(testtool.ReadTree(t, dir)))
	programs := w.programs(t)
	assert.Equal(t, 1, strings.Count(programs, `"DisplayName"="FOnline: The Life After"`))
	assert.Contains(t, programs, `"DisplayVersion"="1.5.0"`)

	selfUpdate(t).write(t, dir)
	require.Zero(t, w.msiexec(t, "/x", rebuilt))
	requireTree(t, playersFiles(), tree(testtool.ReadTree(t, dir)))
	assert.NoDirExists(t, filepath.Join(dir, "Docs"))
	assert.Empty(t, w.shortcuts(t))
	assert.NoDirExists(t, filepath.Join(w.startMenu(), "FOnline The Life After"))
	assert.NotRegexp(t, `(?i)mygame|FOnline`, w.registry(t, `HKCU\Software`))
}

func chosenFolder(t *testing.T, w *winePrefix) {
	dir, userDir := filepath.Join(w.Drive, "Games", "Chosen"), w.localAppData("MyGame")
	first, files := release(t, "1.4.0", "a")
	require.Zero(t, w.msiexec(t, "/i", first, `INSTALLDIR=C:\Games\Chosen`))
	requireTree(t, files, tree(testtool.ReadTree(t, dir)))
	assert.NoDirExists(t, userDir)

	newer, files := release(t, "1.5.0", "b")
	for _, step := range []string{"silent upgrade", "reinstall"} {
		t.Log(step)
		selfUpdate(t).with(playersFiles()).write(t, userDir)
		require.Zero(t, w.msiexec(t, "/i", newer))
		requireTree(t, files, tree(testtool.ReadTree(t, dir)))
		requireTree(t, playersFiles(), tree(testtool.ReadTree(t, userDir)))
	}
	w.requireShortcuts(t, "FOnline The Life After", "Games/Chosen/MyGame.exe")

	require.Zero(t, w.msiexec(t, "/x", newer))
	assert.NoDirExists(t, dir)
	requireTree(t, playersFiles(), tree(testtool.ReadTree(t, userDir)))
}

// anotherDrive sees when rollback is off. Wine has no Config.Msi, so it cannot show the errors that this spares Windows.
func anotherDrive(t *testing.T, w *winePrefix) {
	drive := t.TempDir()
	require.NoError(t, os.Symlink(drive, filepath.Join(w.Drive, "..", "dosdevices", "d:")))
	turnsRollbackOff := func(verb, installer string, properties ...string) bool {
		require.Zero(t, w.msiexec(t, verb, installer, append(properties, "/l*v", `C:\install.log`)...))
		return strings.Contains(string(testtool.ReadFile(t, w.Drive, "install.log")), ": DisableRollback.")
	}
	first, _ := release(t, "1.4.0", "a")
	newer, files := release(t, "1.5.0", "b")
	for folder, dir := range map[string]string{`D:\Games\MyGame`: filepath.Join(drive, "Games", "MyGame"), `D:\`: drive} {
		assert.False(t, turnsRollbackOff("/i", first, "INSTALLDIR="+folder), "a first install removes nothing")
		assert.True(t, turnsRollbackOff("/i", newer))
		requireTree(t, files, tree(testtool.ReadTree(t, dir)))
		assert.True(t, turnsRollbackOff("/x", newer))
		assert.Empty(t, testtool.ReadTree(t, drive))
	}

	require.Zero(t, w.msiexec(t, "/i", first, `INSTALLDIR=D:\MyGame`))
	assert.True(t, turnsRollbackOff("/i", newer, `INSTALLDIR=c:\Moved`))
	assert.Empty(t, testtool.ReadTree(t, drive))
	assert.False(t, turnsRollbackOff("/x", newer))

	require.Zero(t, w.msiexec(t, "/i", first))
	assert.False(t, turnsRollbackOff("/i", newer, `INSTALLDIR=D:\MyGame`), "a failed move brings the old release back")
	require.Zero(t, w.msiexec(t, "/x", newer))
}

func anotherArch(t *testing.T, w *winePrefix) {
	narrow := testProduct()
	narrow.Arch = "win32"
	require.Zero(t, w.msiexec(t, "/i", build(t, narrow, tree{"MyGame.exe": "host", "only32.dll": "x"})))
	wide := build(t, testProduct(), testClient())
	require.Zero(t, w.msiexec(t, "/i", wide))
	requireTree(t, testClient().installed(), tree(testtool.ReadTree(t, w.localAppData("MyGame"))))
	require.Zero(t, w.msiexec(t, "/x", wide))
}

// versionedDLL returns one of Wine's libraries with another major file version.
func (w *winePrefix) versionedDLL(t *testing.T, major byte) string {
	library := testtool.ReadFile(t, w.Drive, "windows", "system32", "version.dll")
	at := bytes.LastIndex(library, []byte("\xBD\x04\xEF\xFE\x00\x00\x01\x00")) // VS_FIXEDFILEINFO
	require.Positive(t, at)
	library[at+10] = major
	return string(library)
}

func upgradeFromWixl(t *testing.T, w *winePrefix) {
	dir := w.localAppData("MyGame")
	old, oldFiles := buildWithWixl(t, w.versionedDLL(t, 9))
	require.Zero(t, w.msiexec(t, "/i", old))
	requireTree(t, oldFiles, tree(testtool.ReadTree(t, dir)))

	selfUpdate(t).write(t, dir)
	client := testClient().with(tree{"sound.dll": w.versionedDLL(t, 2)})
	newer := build(t, testProduct(), client)
	require.Zero(t, w.msiexec(t, "/i", newer))
	requireTree(t, client.installed(), tree(testtool.ReadTree(t, dir)))
	w.requireShortcuts(t, "FOnline The Life After", "MyGame.exe")
	assert.NotContains(t, w.programs(t), "Old Game")

	tree{"sound.dll": w.versionedDLL(t, 9)}.write(t, dir)
	require.Zero(t, w.msiexec(t, "/i", newer))
	requireTree(t, client.installed(), tree(testtool.ReadTree(t, dir)))

	require.Zero(t, w.msiexec(t, "/x", newer))
	assert.NoDirExists(t, dir)
}

func upgradeInSharedFolder(t *testing.T, w *winePrefix) {
	dir := filepath.Join(w.Drive, "Shared")
	others := playersFiles().with(tree{"Other.exe": "x", "Other.dll": "x", "Other.dll.path": "x", "Docs/mine.txt": "x"})
	others.write(t, dir)
	old, oldFiles := buildWithWixl(t, "sound")
	require.Zero(t, w.msiexec(t, "/i", old, `INSTALLDIR=C:\Shared`))
	// The old installer's own removal looks in the default folder, and so misses these.
	others = others.with(tree{"sound.dll": oldFiles["sound.dll"], "Resources/Retired.fores": oldFiles["Resources/Retired.fores"]})

	newer := build(t, testProduct(), testClient())
	require.Zero(t, w.msiexec(t, "/i", newer))
	requireTree(t, testClient().installed().with(others), tree(testtool.ReadTree(t, dir)))

	require.Zero(t, w.msiexec(t, "/x", newer))
	requireTree(t, others, tree(testtool.ReadTree(t, dir)))
}

func awkwardNames(t *testing.T, w *winePrefix) {
	cyrillic := testProduct()
	cyrillic.GameName, cyrillic.NiceName, cyrillic.MainBase, cyrillic.Arch = "Пустошь: Начало", "Пустошь", "Пустошь", "win32"
	awkward, awkwardClient := awkwardProduct()
	for _, game := range []struct {
		Product
		client   tree
		shortcut string
	}{
		{cyrillic, tree{"Пустошь.exe": "host", "Ресурсы/Карта.fores": "pack"}, "Пустошь Начало"},
		{awkward, awkwardClient, "Игра 荒野 [ProductCode] {x} R&D #1"},
	} {
		installer, dir := build(t, game.Product, game.client), w.localAppData(game.NiceName)
		require.Zero(t, w.msiexec(t, "/i", installer))
		requireTree(t, game.client.installed(), tree(testtool.ReadTree(t, dir)))
		w.requireShortcuts(t, game.shortcut, game.MainBase+".exe")
		registry := w.registry(t, `HKCU\Software`)
		for _, want := range []string{
			`\Software\` + game.NiceName + "]\n\"InstallLocation\"",
			`\Software\` + strings.ReplaceAll(game.GameName, `\`, "_") + `\Components]`,
			game.NiceName + `\\` + game.MainBase + `.exe\" --DeepLinkUri`,
			`"ProductName"="` + strings.ReplaceAll(game.GameName, `\`, `\\`) + `"`,
		} {
			assert.True(t, strings.Contains(registry, want), want)
		}
		require.Zero(t, w.msiexec(t, "/x", installer))
		assert.NoDirExists(t, dir)
	}
}
