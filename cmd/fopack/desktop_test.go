package main

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// TestDesktopScripts gives its scripts stand-ins that this machine can run, in $BUILT.
func TestDesktopScripts(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the stand-in client is for Linux on x64")
	}
	built := t.TempDir()
	compile := func(output, source string, args ...string) {
		testtool.Run(t, "cc", append([]string{"-w", "-o", filepath.Join(built, output), filepath.Join("..", "..", "testdata", "standin", source)}, args...)...)
	}
	compile("libfriend.so.1.2", "standin.c", "-DCOMPANION", "-shared", "-fPIC", "-Wl,-soname,libfriend.so.1")
	compile("libextra.so.1", "standin.c", "-DCOMPANION", "-shared", "-fPIC", "-Wl,-soname,libextra.so.1")
	compile("client", "client.c", filepath.Join(built, "libfriend.so.1.2"), "-lm", "-ldl")
	compile("runtime", "appimage.c")
	marked := testtool.ReadFile(t, built, "runtime")
	copy(marked[8:], "AI\x02")
	require.NoError(t, os.WriteFile(filepath.Join(built, "runtime"), marked, 0o755))

	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("..", "..", "testdata", "desktop"),
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "need": scriptNeed, "sample": scriptSample, "serve": scriptServe, "flip": scriptFlip, "icon": scriptIcon,
			"link": scriptLink,
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("FOPACK_CACHE_DIR", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("FOPACK_CACHE_SECRET", cacheSecret)
			env.Setenv("FOPACK_KEY_PASSWORD", "")
			env.Setenv("BUILT", built)
			env.Values[scriptT{}] = env.T()
			return nil
		},
	})
}
