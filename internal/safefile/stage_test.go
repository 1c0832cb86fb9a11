package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
)

var (
	oldTree = tree{"list": "old", "sub/a": "old a"}
	newTree = tree{"list": "new", "sub/b": "new b"}
)

func bothTrees(string) ([]string, error) { return []string{"list", "sub/a", "sub/b"}, nil }

func stageTree(t *testing.T, dest string, files tree) *Staging {
	s, err := Stage(dest, StageOptions{Recorded: bothTrees})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	for name, data := range files {
		require.NoError(t, s.Add(t.Context(), content.Bytes(name, []byte(data))))
	}
	require.NoError(t, os.WriteFile(filepath.Join(s.Scratch, "pack"), nil, 0o644))
	return s
}

func commitTree(t *testing.T, dest string, files tree) {
	s := stageTree(t, dest, files)
	require.NoError(t, s.Commit())
	require.NoError(t, s.Close())
}

func TestStageCreatesThenReplaces(t *testing.T) {
	dest := filepath.Join(tempDir(t), "dist #1", "релиз")
	for _, files := range []tree{oldTree, newTree} {
		commitTree(t, dest, files)
		assert.Equal(t, files, testtool.ReadTree(t, dest))
		assert.Equal(t, []string{"релиз"}, namesIn(t, filepath.Dir(dest)))
	}
}

func TestStageOfManyFiles(t *testing.T) {
	dest, files := filepath.Join(tempDir(t), "out"), tree{}
	for i := range 600 {
		files[fmt.Sprintf("%d/%d", i%7, i)] = strconv.Itoa(i)
	}
	commitTree(t, dest, files)
	assert.Equal(t, files, testtool.ReadTree(t, dest))
}

func TestStageWithoutCommitLeavesNothing(t *testing.T) {
	dir := tempDir(t)
	require.NoError(t, stageTree(t, filepath.Join(dir, "a", "b", "out"), newTree).Close())
	assert.Empty(t, namesIn(t, dir))
}

func TestSecondStageIsRefused(t *testing.T) {
	dest := filepath.Join(tempDir(t), "out")
	first := stageTree(t, dest, newTree)
	_, err := Stage(dest, StageOptions{})
	require.ErrorIs(t, err, ErrLocked)
	commitTree(t, dest+"2", oldTree)
	require.NoError(t, first.Commit())
	assert.Equal(t, newTree, testtool.ReadTree(t, dest))
}

func TestDestinationWithOtherFilesIsRefused(t *testing.T) {
	dir := tempDir(t)
	dest := filepath.Join(dir, "out")
	commitTree(t, dest, oldTree)
	require.NoError(t, CheckDestination(dest, StageOptions{Recorded: bothTrees}))
	noRecord := func(string) ([]string, error) { return nil, fs.ErrNotExist }
	require.ErrorContains(t, CheckDestination(dest, StageOptions{Recorded: noRecord}), `"list", "sub/a"`)
	require.ErrorContains(t, CheckDestination(filepath.Join(dest, "list"), StageOptions{}), "expected a directory")

	s := stageTree(t, dest, newTree)
	testtool.WriteTree(t, dest, tree{"sub/notes.txt": "mine"})
	require.ErrorContains(t, s.Commit(), `"sub/notes.txt"`)
	require.NoError(t, s.Close())
	_, err := Stage(dest, StageOptions{Recorded: bothTrees})
	require.ErrorContains(t, err, `"sub/notes.txt"`)
	assert.Equal(t, tree{"out/list": "old", "out/sub/a": "old a", "out/sub/notes.txt": "mine"}, testtool.ReadTree(t, dir))
}

func TestCurrentDirectoryIsRefused(t *testing.T) {
	t.Chdir(tempDir(t))
	assert.ErrorContains(t, CheckDestination(".", StageOptions{}), "current directory")
}

func TestStagedNamesCannotEscape(t *testing.T) {
	s := stageTree(t, filepath.Join(tempDir(t), "out"), newTree)
	require.Error(t, s.Add(t.Context(), content.Bytes("../../x", nil)))
	assert.ErrorIs(t, s.Add(t.Context(), content.Bytes("list", nil)), fs.ErrExist)
}

func TestResumeKeepsStagedFiles(t *testing.T) {
	dir := tempDir(t)
	dest := filepath.Join(dir, "out")
	s, err := Stage(dest, StageOptions{Resume: true})
	require.NoError(t, err)
	require.NoError(t, s.Add(t.Context(), content.Bytes("wanted", []byte("half"))))
	require.NoError(t, s.Add(t.Context(), content.Bytes("stale/file", nil)))
	require.NoError(t, s.Close())
	assert.NoDirExists(t, dest)

	s, err = Stage(dest, StageOptions{Resume: true})
	require.NoError(t, err)
	require.NoError(t, s.Prune(func(name string) bool { return name == "wanted" }))
	require.NoError(t, s.Commit())
	require.NoError(t, s.Close())
	assert.Equal(t, tree{"out/wanted": "half"}, testtool.ReadTree(t, dir))
	assert.Equal(t, []string{"wanted"}, namesIn(t, dest))
}

func noExchange(string, string) error { return errors.ErrUnsupported }

func TestFailedRenameKeepsOldTree(t *testing.T) {
	for failing := 1; failing <= 3; failing++ {
		dir := tempDir(t)
		dest := filepath.Join(dir, "out")
		commitTree(t, dest, oldTree)
		s, calls := stageTree(t, dest, newTree), 0
		s.exchange = noExchange
		s.rename = func(from, to string) error {
			if calls++; calls == failing {
				return errors.New("disk fault")
			}
			return Rename(from, to)
		}
		require.ErrorContains(t, s.Commit(), "disk fault")
		assert.Equal(t, oldTree, testtool.ReadTree(t, dest))
		require.NoError(t, s.Close())
		assert.Equal(t, []string{"out"}, namesIn(t, dir))
	}
}

// dieDuringCommit is the child process of TestKillAtEveryStep.
func dieDuringCommit(t *testing.T, dest string, steps int, canExchange bool) {
	step := func() {
		if steps--; steps < 0 {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
	}
	s := stageTree(t, dest, newTree)
	s.rename = func(from, to string) error { defer step(); return Rename(from, to) }
	s.exchange = func(a, b string) error { defer step(); return exchange(a, b) }
	if !canExchange {
		s.exchange = noExchange
	}
	step()
	require.NoError(t, s.Commit())
	steps = 0
	step()
}

func TestKillAtEveryStep(t *testing.T) {
	if dest := os.Getenv("KILL_DEST"); dest != "" {
		steps, _ := strconv.Atoi(os.Getenv("KILL_STEPS"))
		dieDuringCommit(t, dest, steps, os.Getenv("KILL_EXCHANGE") == "true")
	}
	for _, canExchange := range []bool{true, false} {
		var results []string
		for steps := range 5 {
			dir := tempDir(t)
			dest := filepath.Join(dir, "out")
			commitTree(t, dest, oldTree)
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKillAtEveryStep$")
			child.Env = append(os.Environ(), "KILL_DEST="+dest, fmt.Sprint("KILL_STEPS=", steps), fmt.Sprint("KILL_EXCHANGE=", canExchange))
			output, err := child.CombinedOutput()
			require.Error(t, err)
			require.Empty(t, string(output))
			if canExchange && Host == Linux {
				assert.DirExists(t, dest)
			}
			require.NoError(t, os.MkdirAll(dest, 0o755), "as a script does before it builds")

			require.NoError(t, stageTree(t, dest, nil).Close())
			got := testtool.ReadTree(t, dest)
			assert.True(t, maps.Equal(got, oldTree) || maps.Equal(got, newTree), "after %d steps: %v", steps, got)
			assert.Equal(t, []string{"out"}, namesIn(t, dir))
			results = append(results, got["list"])
		}
		assert.Equal(t, []string{"old", "new"}, slices.Compact(results))
	}
}

func TestAFileSavedJustBeforeTheSwapIsKept(t *testing.T) {
	dir := tempDir(t)
	dest := filepath.Join(dir, "out")
	commitTree(t, dest, oldTree)
	s := stageTree(t, dest, newTree)
	s.rename = func(from, to string) error {
		if to == s.ready {
			testtool.WriteFile(t, dest, "late.db", "mine")
		}
		return Rename(from, to)
	}
	require.ErrorContains(t, s.Commit(), "what it held is kept in")
	require.NoError(t, s.Close())
	assert.Equal(t, newTree, testtool.ReadTree(t, dest))
	kept, _ := filepath.Glob(dest + ".replaced-*/late.db")
	assert.Len(t, kept, 1)
}
