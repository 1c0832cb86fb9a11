package pack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/demo"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/signing"
)

// Names in the release of a default sample game.
const (
	windowsClient = "Game-Client-PublicGame/"
	linuxClient   = "Game-Client-PublicGame-Linux/"
	linuxServer   = "Game-Server-PublicGame-Linux/"
	payloads      = linuxServer + "PlatformBinaries/"

	windowsEntry = sample.BinariesDir + "/Client-Windows-win64/"
	linuxEntry   = sample.BinariesDir + "/Client-Linux-x64/"
	bake         = sample.BakeDir + "/"

	rawWindowsClient = "Client Windows win64 Raw"
	rawLinuxClient   = "Client Linux x64 Raw"
	rawServer        = "Server Linux x64 Raw"
)

func TestMain(m *testing.M) {
	if log := os.Getenv(signerVariable); log != "" {
		if err := signMachO(os.Args[1], log); err != nil {
			panic(err)
		}
		return
	}
	cacheDir, err := os.MkdirTemp("", "fopack-cache")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cacheDir)
	_ = os.Setenv("FOPACK_CACHE_DIR", cacheDir)
	_ = os.Setenv("FOPACK_CACHE_SECRET", "the secret of these tests")
	game := filepath.Join(cacheDir, "example")
	if err := errors.Join(demo.Write(game, demo.Current), os.Setenv("GAME_DIR", game)); err != nil {
		panic(err)
	}
	m.Run()
}

// fixture is a sample game on disk, and a request to build it. It is also the request's reporter.
type fixture struct {
	progress.Silent
	t       *testing.T
	dir     string
	request Request

	mu       sync.Mutex
	messages strings.Builder
}

// newFixture declares packages as "Target Platform arch tokens [postfix [name]]", where "-" is no postfix.
func newFixture(t *testing.T, game sample.Game, packages ...string) *fixture {
	f := &fixture{t: t, dir: t.TempDir()}
	require.NoError(t, game.Write(f.dir))
	f.request = Request{
		Project: &project.File{
			Path: f.path(project.FileName), MainConfig: f.path("Game.fomain"), DevName: "Game", NiceName: "MyGame",
			Inputs: project.List{f.path(sample.OutputDir)}, Engine: f.path("Engine"),
		},
		Profile: &project.Profile{Name: "release", Config: "PublicGame", Output: f.path("dist")},
		NoCache: true, Report: f,
	}
	return f.declare(packages...)
}

func (f *fixture) declare(packages ...string) *fixture {
	f.request.Profile.Packages = nil
	for _, text := range packages {
		w := append(strings.Fields(text), "", "")
		parsed, err := project.Declaration{Target: w[0], Platform: w[1], Arch: w[2], Pack: w[3], Postfix: strings.Trim(w[4], "-"), Name: w[5]}.Parse()
		require.NoError(f.t, err)
		f.request.Profile.Packages = append(f.request.Profile.Packages, parsed)
	}
	return f
}

func (f *fixture) Warnf(format string, args ...any) { f.Infof("warning: "+format, args...) }

func (f *fixture) Infof(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fmt.Fprintf(&f.messages, format+"\n", args...)
}

func (f *fixture) said(wanted ...string) {
	f.t.Helper()
	for _, want := range wanted {
		assert.Contains(f.t, f.messages.String(), want)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

func (f *fixture) read(name string) []byte { return testtool.ReadFile(f.t, f.path(name)) }

func (f *fixture) write(name, text string) { testtool.WriteFile(f.t, f.dir, name, text) }

func (f *fixture) remove(name string) { require.NoError(f.t, os.RemoveAll(f.path(name))) }

func (f *fixture) edit(name, from, to string) {
	f.t.Helper()
	text := string(f.read(name))
	require.Contains(f.t, text, from, name)
	f.write(name, strings.Replace(text, from, to, 1))
}

func (f *fixture) link(name, target string) {
	f.remove(name)
	if err := os.Symlink(target, f.path(name)); err != nil {
		f.t.Skipf("no symbolic links here: %v", err)
	}
}

// signs makes the profile one that signs.
func (f *fixture) signs() *fixture {
	pair, err := signing.GenerateKey(nil)
	require.NoError(f.t, err)
	f.write("keys/release.key", string(pair.Private))
	f.request.Profile.Sign = &project.Sign{Key: f.path("keys/release.key")}
	return f
}

// build builds the release, and has verify judge it.
func (f *fixture) build() *Result {
	f.t.Helper()
	result, err := Build(f.t.Context(), f.request)
	require.NoError(f.t, err)
	built, err := release.Open(f.t.Context(), f.request.Profile.Output)
	require.NoError(f.t, err)
	defer built.Close()
	report, err := verify.Release(f.t.Context(), built, verify.Options{Policy: verify.Policy{Unsigned: true}, Reporter: progress.Silent{}})
	require.NoError(f.t, err)
	require.NoError(f.t, report.Err())
	return result
}

// refuses requires that the build names each problem, and changes nothing on disk.
func (f *fixture) refuses(wanted ...string) {
	f.t.Helper()
	_ = f.refusal(wanted...)
}

func (f *fixture) refusal(wanted ...string) error {
	f.t.Helper()
	before := testtool.Snapshot(f.t, f.dir)
	_, err := Build(context.Background(), f.request)
	require.Error(f.t, err)
	text := err.Error()
	for _, problem := range fault.Split(err) {
		text += "\n" + fault.HintOf(problem)
	}
	for _, want := range wanted {
		assert.Contains(f.t, filepath.ToSlash(text), want)
	}
	assert.Equal(f.t, before, testtool.Snapshot(f.t, f.dir))
	return err
}

// files lists the files below a directory of the release.
func (f *fixture) files(dir string) []string {
	return slices.Sorted(maps.Keys(testtool.Snapshot(f.t, f.path("dist/"+dir)).Files()))
}

func (f *fixture) same(first, second string) {
	f.t.Helper()
	assert.True(f.t, bytes.Equal(f.read("dist/"+first), f.read("dist/"+second)), "%s differs from %s", first, second)
}

func (f *fixture) program(name string) *contents.Program {
	program, err := contents.OpenProgram(f.path("dist/"+name), contents.Hints{})
	require.NoError(f.t, err)
	return program
}

func (f *fixture) openPack(name string) *fores.Pack {
	data := f.read("dist/" + name)
	pack, err := fores.Open(bytes.NewReader(data), int64(len(data)))
	require.NoError(f.t, err)
	return pack
}

// packed lists the paths in a pack of the release.
func (f *fixture) packed(name string) (paths []string) {
	for _, entry := range f.openPack(name).Entries {
		paths = append(paths, entry.Path)
	}
	return paths
}

func (f *fixture) packedFile(name, path string) string {
	pack := f.openPack(name)
	entry, found := pack.Lookup(path)
	require.True(f.t, found, path)
	data, err := io.ReadAll(pack.Open(entry))
	require.NoError(f.t, err)
	return string(data)
}

func inBothLayouts(t *testing.T, test func(t *testing.T, layout sample.Layout)) {
	t.Parallel()
	t.Run("classic", func(t *testing.T) { test(t, sample.Classic) })
	t.Run("current", func(t *testing.T) { test(t, sample.Current) })
}

func standIn(t *testing.T, machine string, kind sample.Kind) []byte {
	binary, err := sample.StandIn(machine, kind, "")
	require.NoError(t, err)
	return binary.Data
}
