//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
)

const everyArtifact = sample.ProjectHead + `profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: Windows, arch: win64, pack: Raw+Zip+Wix+SingleZip}
      - {target: Client, platform: Linux, arch: x64, pack: Raw+TarGz+Zip}
      - {target: Server, platform: Linux, arch: x64, pack: Raw+Tar}
    include:
      - {source: VERSION, target: Docs}
`

// writeBulkyGame writes a game whose files are cut into several chunks, and that takes a moment to build.
func writeBulkyGame(t *testing.T, dir string, layout sample.Layout) {
	var text []byte
	for line := range 200_000 {
		text = strconv.AppendInt(append(text, " tile "...), int64(line*line%9973), 10)
	}
	files := map[string][]byte{"Art/map.txt": text, "Art/music.ogg": sample.Noise("music", 2<<20), "Art/Карта #1.txt": text[:5000]}
	require.NoError(t, sample.Game{Layout: layout, Files: files, Companions: []string{"SDL3"}}.Write(dir))
	testtool.WriteFile(t, dir, "fopack.yaml", everyArtifact)
}

// stateOf describes all that lies below dir: each path with its mode, content and number of hard links.
func stateOf(t *testing.T, dir string) (state []string) {
	for name, entry := range testtool.Snapshot(t, dir) {
		line := fmt.Sprint(name, " ", entry)
		if info, err := os.Lstat(filepath.Join(dir, name)); assert.NoError(t, err) && !info.IsDir() {
			line += fmt.Sprint(" links=", info.Sys().(*syscall.Stat_t).Nlink)
		}
		state = append(state, line)
	}
	slices.Sort(state)
	return state
}

// afterShell runs fopack from a shell that has first run a script, such as "umask 077".
func afterShell(t *testing.T, dir, script string, args ...string) *exec.Cmd {
	command := fopackCommand(t, dir)
	command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", script + ` && exec fopack "$@"`, "sh"}, args...)
	return command
}

func TestSameInputsGiveTheSameRelease(t *testing.T) {
	t.Parallel()
	for _, layout := range []sample.Layout{sample.Classic, sample.Current} {
		first, second := t.TempDir(), filepath.Join(t.TempDir(), "Моя игра #2")
		writeBulkyGame(t, first, layout)
		writeBulkyGame(t, second, layout)
		require.NoError(t, filepath.WalkDir(second, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				require.NoError(t, os.Chmod(path, 0o500))
				err = os.Chtimes(path, time.Time{}, time.Unix(int64(len(path))*1e7, 0))
			}
			return err
		}))
		inputs := stateOf(t, filepath.Join(second, "Output"))

		runCommand(afterShell(t, first, "umask 022 && export TZ=UTC", "build", "--jobs", "1", "--no-cache")).exits(t, 0)
		want := stateOf(t, filepath.Join(first, "dist/release"))
		for range 2 { // the second one restores its packs from the cache
			runCommand(afterShell(t, t.TempDir(), "umask 077 && export TZ=Asia/Kathmandu FOPACK_CACHE_DIR="+first+"/cache", "build", "--jobs", "7", "-C", second)).exits(t, 0)
			assert.Equal(t, want, stateOf(t, filepath.Join(second, "dist/release")))
		}
		assert.Equal(t, inputs, stateOf(t, filepath.Join(second, "Output")))
		runFopack(t, second, "verify").exits(t, 0)
	}
}

// twoReleases is a project whose output holds an old release, and whose inputs give a new one.
type twoReleases struct {
	t        *testing.T
	dir      string
	old, new []string
	duration time.Duration // of a build
}

func newTwoReleases(t *testing.T) *twoReleases {
	r := &twoReleases{t: t, dir: t.TempDir()}
	writeBulkyGame(t, r.dir, sample.Current)
	started := time.Now()
	runFopack(t, r.dir, "build", "--no-cache").exits(t, 0)
	r.duration, r.new = time.Since(started), r.state()
	r.restoreOld()
	r.old = r.state()
	return r
}

func (r *twoReleases) state() []string { return stateOf(r.t, filepath.Join(r.dir, "dist", "release")) }

// restoreOld is also the next run after a fault, which must leave no litter.
func (r *twoReleases) restoreOld() {
	testtool.WriteFile(r.t, r.dir, "VERSION", sample.Version+"\r\n") // it is included, too
	runFopack(r.t, r.dir, "build").exits(r.t, 0)
	testtool.WriteFile(r.t, r.dir, "VERSION", sample.Version+"\n")
	r.requireNoLitter()
}

func (r *twoReleases) requireNoLitter() {
	beside, err := os.ReadDir(filepath.Join(r.dir, "dist"))
	require.NoError(r.t, err)
	require.Len(r.t, beside, 1, "%v", beside)
}

func TestASignalLeavesTheOldOrTheNewRelease(t *testing.T) {
	t.Parallel()
	r := newTwoReleases(t)
	const steps = 6
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		for step := range time.Duration(steps) {
			build := fopackCommand(t, r.dir, "build", "--no-cache")
			require.NoError(t, build.Start())
			timer := time.AfterFunc(r.duration*(step+1)/steps, func() { _ = build.Process.Signal(signal) })
			exit, state := exitCode(build.Wait()), r.state()
			timer.Stop()
			switch exit {
			case 0:
				require.Equal(t, r.new, state)
			case 130:
				require.Equal(t, r.old, state)
				r.requireNoLitter()
			default:
				require.Equal(t, -1, exit, "only the signal itself may end the build")
				require.True(t, slices.Equal(state, r.old) || slices.Equal(state, r.new), "%v left a mixed release", signal)
			}
			if exit != 130 {
				r.restoreOld()
			}
		}
	}
}

// A limit on the size of files fails the writing of a binary, a pack and an archive in turn.
func TestAFailedWriteLeavesTheOldRelease(t *testing.T) {
	t.Parallel()
	r := newTwoReleases(t)
	largestPack := len(testtool.ReadFile(t, r.dir, "dist/release/Game-Client-PublicGame/Resources/Art.fores"))
	for _, limit := range []int{0, 50_000, 1 << 20, largestPack + 1024} {
		failed := runCommand(afterShell(t, r.dir, "ulimit -f "+strconv.Itoa(limit/512), "build", "--no-cache")).exits(t, 3)
		assert.Contains(t, failed.stderr, "file too large")
		assert.Equal(t, r.old, r.state())
		r.requireNoLitter()
	}
}

func TestTooLittleSpaceIsFoundBeforeAnythingIsWritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeBulkyGame(t, dir, sample.Current)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "dist"), 0o755))
	onSmallDisk := func(size, script string) outcome {
		command := afterShell(t, dir, "mount -t tmpfs -o size="+size+" small dist && "+script, "build", "--no-cache")
		command.Path, command.Args = testtool.Need(t, "unshare"), append([]string{"unshare", "--map-root-user", "--mount"}, command.Args...)
		return runCommand(command)
	}
	if probe := onSmallDisk("1m", "exit 0"); probe.exit != 0 {
		t.Skipf("no private mounts here: %s", probe.stderr)
	}
	assert.Regexp(t, `needs about \d+ MB of disk space, and 8.4 MB is free`, onSmallDisk("8m", "true").exits(t, 3).stderr)
	// The files add up to 41 MB before compression, so only an estimate lets this build start.
	onSmallDisk("34m", "true").exits(t, 0)
}

func TestTwoBuildsIntoOneOutput(t *testing.T) {
	t.Parallel()
	r := newTwoReleases(t)
	outcomes := make(chan outcome)
	const builds = 3
	for range builds {
		go func() { outcomes <- runFopack(t, r.dir, "build") }()
	}
	var exits []int
	for range builds {
		ended := <-outcomes
		if exits = append(exits, ended.exit); ended.exit != 0 {
			assert.Equal(t, 3, ended.exit, ended.stderr)
			assert.Contains(t, ended.stderr, "in use by another process")
		}
	}
	assert.Contains(t, exits, 0)
	assert.Equal(t, r.new, r.state())
	r.requireNoLitter()
}
