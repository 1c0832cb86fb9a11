package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestKeygenKeepsItsKeyOutOfGit(t *testing.T) {
	t.Parallel()
	testtool.Need(t, "git")
	dir := t.TempDir()
	runFopack(t, dir, "keygen", "--channel", "outside/key").exits(t, 0)
	assert.NoFileExists(t, dir+"/outside/.gitignore")

	dir = t.TempDir()
	testtool.Run(t, "git", "init", "--quiet", dir)
	testtool.WriteFile(t, dir, ".gitignore", "*.log\r\nknown.key")
	for _, prefix := range []string{"known", "top", "keys/new/release", "keys/new/#[a] !b"} {
		runFopack(t, dir, "keygen", "--channel", prefix).exits(t, 0)
	}
	assert.Equal(t, "*.log\r\nknown.key\r\n/top.key\r\n", string(testtool.ReadFile(t, dir, ".gitignore")))
	ready := testtool.Run(t, "git", "-C", dir, "add", "--all", "--dry-run")
	assert.NotContains(t, ready, ".key")
	assert.Equal(t, 4, strings.Count(ready, ".pub"))

	testtool.WriteFile(t, dir, "wide/.gitignore", "\xff\xfea\x00\n\x00")
	assert.Contains(t, runFopack(t, dir, "keygen", "--channel", "wide/key").exits(t, 1).stderr, "UTF-16")
	assert.NoFileExists(t, dir+"/wide/key.key")
}
