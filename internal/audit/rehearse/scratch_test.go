package rehearse

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestOnlyTheScratchOfADeadRunIsRemoved(t *testing.T) {
	parent := t.TempDir()
	living, removeLiving, err := makeScratch(parent)
	require.NoError(t, err)
	// A killed run leaves its files, and its lock ends with it.
	dead := filepath.Dir(testtool.WriteFile(t, parent, scratchPrefix+"1/"+lockedMarker, ""))
	testtool.WriteFile(t, dead, "0/client/MyGame", "a copy")
	users := testtool.WriteFile(t, parent, scratchPrefix+"notes/monday.txt", "not ours")

	_, remove, err := makeScratch(parent)
	require.NoError(t, err)
	remove()
	assert.NoDirExists(t, dead)
	assert.FileExists(t, users)
	assert.DirExists(t, living)
	removeLiving()
	assert.NoDirExists(t, living)
}
