package binpatch_test

import (
	"bytes"
	"debug/elf"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/dev/testtool/native"
	"github.com/fopack/fopack/internal/format/binpatch"
)

func linkageOf(t *testing.T, data []byte) binpatch.Linkage {
	t.Helper()
	all, err := scan(t, data).Linkage(bytes.NewReader(data))
	require.NoError(t, err)
	return all[0]
}

func imported(library, name, version string, weak bool) binpatch.Import {
	return binpatch.Import{Symbol: binpatch.Symbol{Name: name, Version: version}, Library: library, Weak: weak}
}

const (
	chatSource = "EXPORT int chat(void) { return 1; } EXPORT int wave(void) { return 2; }"
	gameSource = "int chat(void); __attribute__((weak_import)) int wave(void); EXPORT int play(void) { return chat() + wave(); }"
)

func TestELFLinkage(t *testing.T) {
	dir := t.TempDir()
	chat := native.Library(t, filepath.Join(dir, "libchat.so.1"), chatSource,
		"--version-script", testtool.WriteFile(t, dir, "versions", "CHAT_2 { global: chat; };"))
	library := linkageOf(t, testtool.ReadFile(t, chat))
	assert.Equal(t, "libchat.so.1", library.Name)
	assert.Equal(t, []string{"CHAT_2"}, library.Versions)
	assert.ElementsMatch(t, []binpatch.Symbol{{Name: "chat", Version: "CHAT_2"}, {Name: "wave"}}, library.Exports)

	for _, hash := range []string{"gnu", "sysv"} {
		path := native.Library(t, filepath.Join(dir, "game.so"), gameSource, chat, "-rpath", "$ORIGIN:/opt", "--hash-style="+hash)
		game := linkageOf(t, testtool.ReadFile(t, path))
		assert.Equal(t, []binpatch.Need{{Name: "libchat.so.1", Versions: []string{"CHAT_2"}}}, game.Needs)
		assert.Equal(t, []string{"$ORIGIN", "/opt"}, game.RunPaths)
		assert.False(t, game.InheritedRunPaths)
		assert.ElementsMatch(t, []binpatch.Import{imported("libchat.so.1", "chat", "CHAT_2", false), imported("", "wave", "", true)}, game.Imports)

		testtool.Run(t, "llvm-objcopy", "--strip-sections", path)
		assert.Equal(t, game, linkageOf(t, testtool.ReadFile(t, path)), "without sections, hashed in the %s way", hash)
	}
}

func TestLinkageOfARealProgramIsWhatGoReads(t *testing.T) {
	path := testtool.Need(t, "lld")
	file, err := elf.Open(path)
	if err != nil {
		t.Skip("programs are not ELF here")
	}
	defer file.Close()
	want, err := file.ImportedSymbols()
	require.NoError(t, err)
	require.NotEmpty(t, want)
	got := linkageOf(t, testtool.ReadFile(t, path))
	assert.Contains(t, got.Interpreter, "/ld-")
	assert.NotEmpty(t, got.MinOS)
	imports := map[binpatch.Import]bool{}
	for _, symbol := range got.Imports {
		imports[symbol] = true
	}
	for _, symbol := range want {
		assert.True(t, imports[imported(symbol.Library, symbol.Name, symbol.Version, false)], symbol)
	}
}

func TestPELinkage(t *testing.T) {
	dir := t.TempDir()
	chat := native.Library(t, filepath.Join(dir, "chat.dll"), "int chat(void) { return 1; } int wave(void) { return 2; }", "/export:chat,@3", "/export:wave,@7,NONAME")
	late := native.Library(t, filepath.Join(dir, "late.dll"), "EXPORT int late(void) { return 1; }")
	assert.ElementsMatch(t, []binpatch.Symbol{{Name: "chat"}, {Name: "#3"}, {Name: "#7"}}, linkageOf(t, testtool.ReadFile(t, chat)).Exports)

	game := linkageOf(t, testtool.ReadFile(t, native.Library(t, filepath.Join(dir, "game.dll"),
		"void __delayLoadHelper2(void) {} EXPORT int play(void) { return chat() + wave() + late(); }",
		chat+".lib", late+".lib", "/delayload:late.dll", "/subsystem:windows,6.2")))
	assert.Equal(t, []binpatch.Need{{Name: "chat.dll"}, {Name: "late.dll", Delayed: true}}, game.Needs)
	assert.ElementsMatch(t, []binpatch.Import{
		imported("chat.dll", "chat", "", false), imported("chat.dll", "#7", "", false), imported("late.dll", "late", "", false),
	}, game.Imports)
	assert.Equal(t, "6.2", game.MinOS)
}

func TestMachOLinkage(t *testing.T) {
	dir := t.TempDir()
	chat := native.Library(t, filepath.Join(dir, "libchat.dylib"), chatSource+`void binder(void) __asm__("dyld_stub_binder"); EXPORT void binder(void) {}`)
	extra := native.Library(t, filepath.Join(dir, "libextra.dylib"), "EXPORT int extra(void) { return 1; }")
	game := linkageOf(t, testtool.ReadFile(t, native.Library(t, filepath.Join(dir, "game.dylib"), gameSource, chat, "-weak_library", extra, "-rpath", "@loader_path")))
	assert.Equal(t, "@rpath/game.dylib", game.Name)
	assert.Equal(t, "11.0", game.MinOS)
	assert.Equal(t, []string{"@loader_path"}, game.RunPaths)
	assert.Equal(t, []binpatch.Need{{Name: "@rpath/libchat.dylib"}, {Name: "@rpath/libextra.dylib", Weak: true}}, game.Needs)
	assert.Subset(t, game.Imports, []binpatch.Import{imported("@rpath/libchat.dylib", "chat", "", false), imported("@rpath/libchat.dylib", "wave", "", true)})
	assert.Equal(t, []binpatch.Symbol{{Name: "play"}}, game.Exports)
}

func TestLinkageOfEveryMachine(t *testing.T) {
	for _, machine := range machines[:len(machines)-1] {
		assert.Contains(t, linkageOf(t, standIn(t, machine, sample.Runtime)).Exports, binpatch.Symbol{Name: "FO_QueryClientRuntimeExports"}, machine)
	}
	assert.Contains(t, linkageOf(t, standIn(t, "Windows-win32", sample.Program)).Imports, imported("kernel32.dll", "ExitProcess", "", false))
}

func FuzzLinkage(f *testing.F) {
	for _, machine := range machines[:len(machines)-1] {
		f.Add(standIn(f, machine, sample.Companion))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if image, err := binpatch.Open(bytes.NewReader(data), int64(len(data))); err == nil {
			if all, err := image.Linkage(bytes.NewReader(data)); err == nil {
				require.Len(t, all, len(image.Slices))
			}
		}
	})
}

func TestCodeDigestTellsCodeFromConfig(t *testing.T) {
	digest := func(data []byte) [32]byte {
		patched, err := scan(t, data).ReadPatched(bytes.NewReader(data))
		require.NoError(t, err)
		sum, err := patched.CodeDigest(bytes.NewReader(data))
		require.NoError(t, err)
		return sum
	}
	for _, machine := range machines {
		built, bumped := standIn(t, machine, sample.Program), goodPatch(t)
		bumped.Config, bumped.Embedded = []byte("Common.GameVersion=2\n"+config), zipOf(t, []byte("another font"))
		first := digest(apply(t, built, goodPatch(t)))
		assert.Equal(t, first, digest(apply(t, built, bumped)), machine)

		rebuilt, err := sample.StandIn(machine, sample.Program, "other")
		require.NoError(t, err)
		assert.NotEqual(t, first, digest(apply(t, rebuilt.Data, goodPatch(t))), machine)
	}
}
