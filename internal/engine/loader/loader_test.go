package loader

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/dev/testtool/native"
	"github.com/fopack/fopack/internal/format/binpatch"
)

func TestOnlyWhatAMachineMayLackIsBeyond(t *testing.T) {
	old := Expectations{
		Libraries: []SystemLibrary{{Name: "libc.so.6"}, {Name: "api-ms-win-crt-heap-l1-1-0.dll"}, {Name: "d3d12.dll", Delayed: true}},
		Versions:  []Version{{Of: "GLIBC", Least: "2.9"}, {Of: "GLIBCXX", Least: "3.4.30"}, {Of: "macOS", Least: "11.0"}},
	}
	more := Expectations{
		Libraries: []SystemLibrary{{Name: "libm.so.6"}, {Name: "api-ms-win-crt-math-l1-1-0.dll"}, {Name: "kernel32.dll"}, {Name: "d3d12.dll"}, {Name: "libz.so.1"}},
		Versions: []Version{
			{Of: "GLIBC", Least: "2.10"}, {Of: "GLIBCXX", Least: "3.4.9"}, {Of: "macOS", Least: "11"}, {Of: "ZLIB", Least: "1.2", library: "libz.so.1"},
		},
	}.Beyond(old)
	assert.Equal(t, Expectations{[]SystemLibrary{{Name: "d3d12.dll"}, {Name: "libz.so.1"}}, []Version{{Of: "GLIBC", Least: "2.10"}}}, more)
}

func TestVersionsThatCameTogetherAreOneDemand(t *testing.T) {
	needing := func(cxx, gcc string) Expectations {
		needs := []binpatch.Need{{Name: "libstdc++.so.6", Versions: strings.Fields(cxx)}, {Name: "libgcc_s.so.1", Versions: []string{gcc}}}
		return ExpectationsOf([]*Module{{Binary: &Binary{}, Linkage: binpatch.Linkage{Needs: needs}}})
	}
	old := needing("GLIBCXX_3.4.30 CXXABI_1.3.9", "GCC_3.0")
	assert.Empty(t, needing("GLIBCXX_3.4.30 CXXABI_1.3.13", "GCC_4.2.0").Beyond(old))
	assert.Equal(t, "[GCC 12.0.0 GLIBCXX 3.4.33]", fmt.Sprint(needing("GLIBCXX_3.4.30 CXXABI_1.3.15", "GCC_12.0.0").Beyond(old).Versions))
}

func TestAWeakSymbolStillNeedsItsVersion(t *testing.T) {
	library := func(versions string) string {
		dir := t.TempDir()
		return native.Library(t, filepath.Join(dir, "libchat.so"), "EXPORT int chat(void) { return 1; } EXPORT int wave(void) { return 1; }",
			"--version-script", testtool.WriteFile(t, dir, "map", versions))
	}
	older, newer := library("CHAT_1 { global: chat; local: *; };"), library("CHAT_1 { global: chat; }; CHAT_2 { global: wave; };")
	game := native.Library(t, filepath.Join(t.TempDir(), "game.so"),
		"__attribute__((weak)) int wave(void); EXPORT int play(void) { return wave ? wave() : chat(); }", newer)
	require.NoError(t, checkGame(t, game, newer))
	require.EqualError(t, checkGame(t, game, older), "game.so: imports CHAT_2, which the package's libchat.so lacks")
}

// An ELF file does not say which library a symbol is from.
func TestALibraryIsBlamedOnlyForItsOwnSymbols(t *testing.T) {
	dir := t.TempDir()
	graphics := native.Library(t, filepath.Join(dir, "libGL.so.1"), "EXPORT int glClear(void) { return 1; }")
	shipped := native.Library(t, filepath.Join(dir, "libSDL3.so"), "EXPORT int SDL_Init(void) { return 1; }")
	check := func(calls string) error {
		return checkGame(t, native.Library(t, filepath.Join(dir, "game.so"), "EXPORT int play(void) { return "+calls+"; }", shipped, graphics), shipped)
	}
	require.NoError(t, check("SDL_Init() + glClear()"))
	require.EqualError(t, check("SDL_Init() + glClear() + SDL_Later()"), "game.so: imports SDL_Later, which the package's libSDL3.so lacks")
}

func TestASystemLibraryMayHaveASymbolWithoutAVersion(t *testing.T) {
	dir := t.TempDir()
	shipped := native.Library(t, filepath.Join(dir, "libicuuc.so"), "EXPORT int uprv_free(void) { return 1; }")
	zlib := native.Library(t, filepath.Join(dir, "libz.so.1"), "EXPORT int deflate(void) { return 1; } EXPORT int deflateBound(void) { return 1; }",
		"--version-script", testtool.WriteFile(t, dir, "map", "ZLIB_1.2.0 { global: deflateBound; };"))
	sibling := native.Library(t, filepath.Join(dir, "libicutu.so"), "EXPORT int uprv_mkdir(void) { return 1; }")
	for system, calls := range map[string]string{zlib: "deflate() + deflateBound()", sibling: "uprv_mkdir()"} {
		game := native.Library(t, filepath.Join(dir, "game.so"), "EXPORT int play(void) { return uprv_free() + "+calls+"; }", shipped, system)
		assert.NoError(t, checkGame(t, game, shipped), system)
	}
}

func TestALibraryIsDelayedOnlyIfNoPlainImportLeadsToIt(t *testing.T) {
	dir := t.TempDir()
	library := func(name, calls string, link ...string) string {
		source := "void __delayLoadHelper2(void) {} EXPORT int " + name + "(void) { return " + calls + "; }"
		return native.Library(t, filepath.Join(dir, name+".dll"), source, link...) + ".lib"
	}
	chat := library("chat", "codec()", library("codec", "sound()", library("sound", "1")))
	voice := library("voice", "chat()", chat)
	require.NoError(t, os.Remove(filepath.Join(dir, "sound.dll")))
	for delayed, link := range map[bool][]string{true: {"/delayload:voice.dll"}, false: nil} {
		library("game", "chat() + voice()", append(link, chat, voice, "/delayload:chat.dll")...)
		files, err := content.List(dir)
		require.NoError(t, err)
		expected, err := NewDirectory(files).Expectations([]Program{{Path: "game.dll"}})
		require.NoError(t, err)
		assert.Equal(t, []SystemLibrary{{Name: "sound.dll", NeededBy: "codec.dll", Delayed: delayed}}, expected.Libraries)
	}
}

func checkGame(t *testing.T, paths ...string) error {
	var files []content.File
	for _, path := range paths {
		file, err := content.Stat(filepath.Base(path), path)
		require.NoError(t, err)
		files = append(files, file)
	}
	return NewDirectory(files).CheckSymbols([]Program{{Path: files[0].Path}})
}
