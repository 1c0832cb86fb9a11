package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/dev/testtool/wine"
)

// A host runs fopack in a directory, and requires it to succeed.
type host func(t *testing.T, dir string, args ...string)

func thisHost(t *testing.T, dir string, args ...string) { runFopack(t, dir, args...).exits(t, 0) }

// demoDigests has the host write the demo and build it unsigned, and lists every file as sha256sum does.
func demoDigests(t *testing.T, fopack host, layout string) []string {
	dir := t.TempDir()
	fopack(t, dir, "demo", ".", "--layout", layout)
	fopack(t, dir, "build", "--unsigned", "--no-cache", "--output", "unsigned")
	files, err := content.List(filepath.Join(dir, "unsigned"))
	require.NoError(t, err)
	var lines []string
	for _, file := range files {
		file, err := file.Hashed()
		require.NoError(t, err)
		lines = append(lines, fmt.Sprintf("%s  %s", file.SHA256, file.Path))
	}
	return lines
}

func forEachLayout(t *testing.T, test func(t *testing.T, layout string)) {
	for _, layout := range []string{"classic", "current"} {
		t.Run(layout, func(t *testing.T) { test(t, layout) })
	}
}

func TestDemoHasThePinnedDigests(t *testing.T) {
	t.Parallel()
	forEachLayout(t, func(t *testing.T, layout string) {
		pinned, got := filepath.Join("..", "..", "testdata", "digests", layout+".sha256"), demoDigests(t, thisHost, layout)
		if os.Getenv("FOPACK_UPDATE") != "" {
			require.NoError(t, os.WriteFile(pinned, []byte(strings.Join(got, "\n")+"\n"), 0o644))
		}
		want := strings.FieldsFunc(string(testtool.ReadFile(t, pinned)), func(r rune) bool { return r == '\n' || r == '\r' })
		assert.ElementsMatch(t, want, got, "if the change is meant: FOPACK_UPDATE=1 go test ./cmd/fopack -run PinnedDigests")
	})
}

func crossBuild(t *testing.T, goos, goarch string) string {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("builds fopack for another host, and runs it on Linux")
	}
	program := filepath.Join(t.TempDir(), "fopack.exe")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	output, err := build.CombinedOutput()
	require.NoError(t, err, string(output))
	return program
}

func requireSameDemoAsHere(t *testing.T, other host) {
	forEachLayout(t, func(t *testing.T, layout string) {
		assert.ElementsMatch(t, demoDigests(t, thisHost, layout), demoDigests(t, other, layout))
	})
}

func TestArm64BuildGivesTheSameBytes(t *testing.T) {
	t.Parallel()
	testtool.Need(t, "qemu-aarch64")
	program := crossBuild(t, "linux", "arm64")
	requireSameDemoAsHere(t, func(t *testing.T, dir string, args ...string) {
		testtool.Run(t, "qemu-aarch64", append([]string{program, "-C", dir}, args...)...)
	})
}

func TestWindowsBuildUnderWine(t *testing.T) {
	t.Parallel()
	testtool.Need(t, "wine")
	testtool.Need(t, "lld-link")
	program := crossBuild(t, "windows", "amd64")
	prefix := wine.NewPrefix(t)
	prefix.AllowGoPrograms(t)
	fopack := func(t *testing.T, dir string, args ...string) {
		code, output := prefix.Run(t, append([]string{program, "-C", "Z:" + dir}, args...)...)
		require.Zero(t, code, output)
	}
	requireSameDemoAsHere(t, fopack)

	// Windows has its own code for locks, and cannot replace a file that is open.
	t.Run("replacing files", func(t *testing.T) {
		dir := t.TempDir()
		fopack(t, dir, "demo", ".")
		fopack(t, dir, "build", "--output", `dist\old`)
		testtool.WriteFile(t, dir, "Output/Baking/Art/art/about.txt", "news")
		fopack(t, dir, "build")
		fopack(t, dir, "verify")
		fopack(t, dir, "rehearse", `dist\old`, `dist\release`)
		left, err := filepath.Glob(filepath.Join(dir, "dist", "*"))
		require.NoError(t, err)
		assert.Len(t, left, 2)
	})
}
