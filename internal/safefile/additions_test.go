package safefile

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestAdditionsArriveWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	before := map[string]string{"old/a": "a", "list": "a", "wall": "a file"}
	testtool.WriteTree(t, dir, before)
	add := func(names ...string) error {
		a, err := AddTo(dir)
		require.NoError(t, err)
		defer a.Close()
		_, err = AddTo(dir)
		require.ErrorIs(t, err, ErrLocked)
		for _, name := range names {
			require.NoError(t, a.AddBytes(name, []byte("new")))
		}
		return a.Commit()
	}
	require.Error(t, add("old/b", "fresh/c", "wall/d", "list"))
	assert.Equal(t, before, testtool.ReadTree(t, dir))

	testtool.WriteFile(t, filepath.Join(dir, additionsDir, "new"), "list", "from a run that was killed")
	require.NoError(t, add("old/b", "fresh/c", "fresh/d", "list"))
	assert.Equal(t, map[string]string{"old/a": "a", "old/b": "new", "fresh/c": "new", "fresh/d": "new", "list": "new", "wall": "a file"}, testtool.ReadTree(t, dir))
}
