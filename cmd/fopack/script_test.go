package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// cacheSecret keeps the tests from making one in the home directory.
const cacheSecret = "the secret of these tests"

// TestMain puts this binary on PATH as fopack, so that tests run the real command.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"fopack": main})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("..", "..", "testdata", "script"),
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "need": scriptNeed, "sample": scriptSample, "serve": scriptServe, "predicted": scriptPredicted,
			"flip": scriptFlip, "web": scriptWeb, "link": scriptLink, "join": scriptJoin,
			"codekey": scriptCodeKey, "icon": scriptIcon, "identity": scriptIdentity, "samefiles": scriptSameFiles, "judged": scriptJudged, "provenance": scriptProvenance,
		},
		Setup: func(env *testscript.Env) error {
			env.Setenv("FOPACK_CACHE_DIR", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("FOPACK_CACHE_SECRET", cacheSecret)
			env.Setenv("FOPACK_GOLDEN_DIR", os.Getenv("FOPACK_GOLDEN_DIR"))
			env.Values[scriptT{}] = env.T()
			return nil
		},
	})
}

type scriptT struct{}

// scriptExits is "exits CODE PROGRAM ARG...": the program must end with that code.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	if got := exitCode(ts.Exec(args[1], args[2:]...)); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}

// scriptNeed is "need TOOL...": the script skips without them, or fails in CI.
func scriptNeed(ts *testscript.TestScript, _ bool, tools []string) {
	for _, tool := range tools {
		testtool.Need(ts.Value(scriptT{}).(testing.TB), tool)
	}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

// outcome is what one run of fopack did.
type outcome struct {
	stdout, stderr string
	exit           int
}

// fopackCommand prepares the real command in dir, with a cache of its own below it. Append to its Env as needed.
func fopackCommand(t testing.TB, dir string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), "fopack", args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "FOPACK_CACHE_DIR="+filepath.Join(dir, ".cache"), "FOPACK_CACHE_SECRET="+cacheSecret, "GITHUB_STEP_SUMMARY=")
	return command
}

func runCommand(command *exec.Cmd) outcome {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	exit := exitCode(command.Run())
	return outcome{stdout.String(), stderr.String(), exit}
}

func runFopack(t testing.TB, dir string, args ...string) outcome {
	return runCommand(fopackCommand(t, dir, args...))
}

// exits requires the exit code, and shows all output if it is another.
func (o outcome) exits(t testing.TB, code int) outcome {
	t.Helper()
	require.Equal(t, code, o.exit, "stdout:\n%s\nstderr:\n%s", o.stdout, o.stderr)
	return o
}
