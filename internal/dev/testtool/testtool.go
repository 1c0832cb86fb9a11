// Package testtool finds the outside tools and data that tests use as judges.
package testtool

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Need returns the path of a tool. Without it the test skips, or fails when CI is set.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		Missing(t, tool)
	}
	return path
}

// Missing ends a test that lacks something: it skips, or fails when CI is set.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI must run this test", what)
	}
	t.Skipf("%s is not installed", what)
}

// Run runs a tool, requires it to succeed, and returns all that it printed.
func Run(t testing.TB, tool string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), Need(t, tool), args...).CombinedOutput()
	require.NoError(t, err, "%s %q:\n%s", tool, args, output)
	return string(output)
}

// Golden returns the path of a file written by the engine, below FOPACK_GOLDEN_DIR. Without that variable the test skips.
func Golden(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("FOPACK_GOLDEN_DIR")
	if dir == "" {
		t.Skip("FOPACK_GOLDEN_DIR is not set")
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}

// Large skips a test that needs gigabytes, unless FOPACK_LARGE_TESTS is set.
func Large(t testing.TB) {
	t.Helper()
	if os.Getenv("FOPACK_LARGE_TESTS") == "" {
		t.Skip("FOPACK_LARGE_TESTS is not set")
	}
}

// WriteFile writes a file below dir, with its parent directories, and returns its path.
func WriteFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, filepath.FromSlash(name))
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// ReadFile returns a file's bytes, and requires that it exists.
func ReadFile(t testing.TB, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}
