package testtool

import (
	"crypto/sha256"
	"io/fs"
	"maps"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// WriteTree writes files below dir, each with its text.
func WriteTree(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		WriteFile(t, dir, name, text)
	}
}

// ReadTree returns the text of each regular file below dir, by its slash path.
func ReadTree(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for name := range Snapshot(t, dir).Files() {
		files[name] = string(ReadFile(t, dir, name))
	}
	return files
}

// State is all that lies below a directory, by slash path.
type State map[string]Entry

// Entry has a digest if it is a regular file.
type Entry struct {
	Mode   fs.FileMode
	SHA256 [sha256.Size]byte
}

// Snapshot takes the state of dir, and follows no link.
func Snapshot(t testing.TB, dir string) State {
	t.Helper()
	state := State{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, found fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := found.Info()
		require.NoError(t, err)
		entry := Entry{Mode: info.Mode()}
		if entry.Mode.IsRegular() {
			entry.SHA256 = sha256.Sum256(ReadFile(t, dir, name))
		}
		state[name] = entry
		return nil
	}))
	return state
}

// Files leaves out all but regular files.
func (s State) Files() State {
	files := maps.Clone(s)
	maps.DeleteFunc(files, func(_ string, entry Entry) bool { return !entry.Mode.IsRegular() })
	return files
}
