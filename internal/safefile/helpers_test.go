package safefile

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tempDir is t.TempDir with a removal that also works under Wine.
func tempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "safefile") //nolint:usetesting // see above
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, RemoveAll(dir)) })
	return dir
}

type tree map[string]string

func readTree(t *testing.T, dir string) tree {
	files := tree{}
	require.NoError(t, walk(dir, func(name string, entry fs.DirEntry) error {
		if !entry.Type().IsRegular() {
			return nil
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	}))
	return files
}

func writeTree(t *testing.T, dir string, files tree) {
	for name, data := range files {
		require.NoError(t, WriteFile(filepath.Join(dir, name), []byte(data), 0o644))
	}
}

func namesIn(t *testing.T, dir string) []string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
