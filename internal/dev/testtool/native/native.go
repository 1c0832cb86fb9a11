// Package native links small libraries for tests, with clang and lld and no SDK.
package native

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// Library compiles C for x64 and links it as the library that the extension of path says: .dll, .dylib or else ELF.
// EXPORT marks a function to export. The arguments go to the linker. A DLL gets its import library beside it, as path + ".lib".
func Library(t testing.TB, path, source string, link ...string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("libraries are linked on Linux only")
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, name := testtool.WriteFile(t, t.TempDir(), "source.c", source), filepath.Base(path)
	object := strings.TrimSuffix(file, ".c") + ".o"
	export := `__attribute__((visibility("default")))`
	triple := cmp.Or(map[string]string{".dll": "x86_64-pc-windows-msvc", ".dylib": "x86_64-apple-macos11"}[filepath.Ext(path)], "x86_64-linux-gnu")
	linker := []string{"ld.lld", "-shared", "-soname", name, "-o", path}
	switch filepath.Ext(path) {
	case ".dll":
		export, linker = "__declspec(dllexport)", []string{"lld-link", "/dll", "/noentry", "/nodefaultlib", "/Brepro", "/out:" + path, "/implib:" + path + ".lib"}
	case ".dylib":
		linker = []string{"lld", "-flavor", "darwin", "-dylib", "-arch", "x86_64", "-platform_version", "macos", "11.0", "11.0", "-install_name", "@rpath/" + name, "-o", path}
	}
	compile := []string{"--target=" + triple, "-DEXPORT=" + export, "-w", "-std=gnu89", "-ffreestanding", "-fno-stack-protector", "-c", file, "-o", object}
	if filepath.Ext(path) != ".dll" {
		compile = append(compile, "-fPIC")
	}
	testtool.Run(t, "clang", compile...)
	testtool.Run(t, linker[0], append(append(linker[1:], object), link...)...)
	return path
}
