package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
)

// strace counts calls for each thread, so the fault is tied to a path: the first call of a kind that touches it.
func (g *serverGame) withFault(calls, fault, path string, args ...string) outcome {
	command := fopackCommand(g, g.dir, args...)
	traced := exec.CommandContext(g.Context(), testtool.Need(g, "strace"), append([]string{
		"-f", "-o", os.DevNull, "-P", path, "-e", "trace=" + calls, "-e", "inject=" + calls + ":" + fault, command.Path,
	}, args...)...)
	traced.Dir, traced.Env = command.Dir, command.Env
	return runCommand(traced)
}

func TestDeploySurvivesAFaultAtEachStep(t *testing.T) {
	g := newServerGame(t, sample.Current, "pack: Raw+Headless")
	g.build("1", "2", "3")
	oldest := g.deploy("v1", "start").Current
	g.deploy("v2", "start")
	g.runOnce("start")
	newest := g.deploy("v3", "other").Current
	const renames = "rename,renameat,renameat2"
	for i, step := range []struct {
		calls, path, current string
		takesRoom            bool
	}{
		{"link,linkat", "releases/.incoming/Resources/Client/Art.fores", "2", false},
		{"write", "releases/.incoming/Game_ServerHeadless", "2", true},
		{"fsync", "releases/.incoming/Resources/Client/Art.fores", "2", false},
		{renames, ".fopack/" + newest + ".json", "2", true},
		{renames, "releases/.incoming", "2", false},
		{renames, ".fopack/history", "2", true},
		{renames, ".fopack/next", "2", true},
		{renames, "releases/.outgoing", "3", true},
		{"unlinkat", "releases/.outgoing/Resources", "3", false},
		{"unlinkat", ".fopack/" + oldest + ".sh", "3", false},
	} {
		for _, fault := range []string{"signal=KILL", "error=ENOSPC"} {
			if fault == "error=ENOSPC" && !step.takesRoom {
				continue
			}
			dir, what := fmt.Sprint("site", i, fault[0]), fmt.Sprint(fault, " at ", step)
			testtool.Run(t, "cp", "-a", g.path("start"), g.path(dir))
			got := g.withFault(step.calls, fault, g.path(dir, step.path), "deploy", "v3", g.path(dir), "--keep", "2")
			switch {
			case fault == "signal=KILL":
				require.Equal(t, -1, got.exit, what)
			case step.current == "2":
				assert.Contains(t, got.exits(t, 3).stderr, "no space left", what)
				assert.NoDirExists(t, g.path(dir, "releases/.incoming"), what)
			default:
				got.exits(t, 0)
			}
			assert.Equal(t, step.current, g.runOnce(dir), what)

			g.deploy("v3", dir, "--keep", "2")
			assert.Equal(t, []string{"2", "3"}, g.installed(dir), what)
			assert.Equal(t, "2", g.deploy("--rollback", dir).Version, what)
			assert.Equal(t, "2\n"+step.current+"\n", string(testtool.ReadFile(t, g.path(dir, "state/Storage/records"))), what)
		}
	}
}

func TestDeployOnAFullDisk(t *testing.T) {
	g := newServerGame(t, sample.Current, "pack: Raw+Headless")
	g.build("1", "2", "3")
	require.NoError(t, os.Mkdir(g.path("disk"), 0o755))
	output := testtool.Run(t, "bwrap", "--dev-bind", "/", "/", "--size", "8000000", "--tmpfs", g.path("disk"), "--chdir", g.dir, "sh", "-ec", `
		fopack deploy v1 disk && fopack deploy v2 disk && disk/run
		cat /dev/zero >disk/filler || :
		fopack deploy v3 disk || echo "exit $?"
		fopack deploy --rollback disk
		rm disk/filler
		disk/run && cat disk/state/Storage/records`)
	assert.Contains(t, output, "of disk space")
	assert.Contains(t, output, "exit 3")
	assert.True(t, strings.HasSuffix(output, "\n2\n1\n"), output)
}
