package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo"
	"github.com/fopack/fopack/internal/dev/testtool"
)

// An example that names an internal package does not compile in another module.
func TestExamplesRunInAnotherModule(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	outside, game := t.TempDir(), t.TempDir()
	require.NoError(t, demo.Write(game, demo.Current))
	requirements := strings.Replace(string(testtool.ReadFile(t, root, "go.mod")), "module "+module, "module example.com/user", 1)
	testtool.WriteTree(t, outside, map[string]string{
		"go.mod": fmt.Sprintf("%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, module, root),
		"go.sum": string(testtool.ReadFile(t, root, "go.sum")),
	})
	public := []string{"fores", "manifests", "msi", "pack", "postfix", "signing"}
	for _, name := range public {
		testtool.WriteFile(t, outside, name+"/example_test.go", string(testtool.ReadFile(t, root, name, "example_test.go")))
	}
	command := exec.CommandContext(t.Context(), "go", "test", "-v", "-vet=off", "./...")
	command.Dir, command.Env = outside, append(os.Environ(), "GAME_DIR="+game, "GOWORK=off", "GOFLAGS=-mod=mod")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Equal(t, len(public), strings.Count(string(output), "--- PASS: Example"), "%s", output)
}
