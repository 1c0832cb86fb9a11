package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/update/deploy"
)

// awkwardDir has all that a careless script would trip over.
const awkwardDir = `my site's "$HOME"`

func (g *serverGame) deploy(args ...string) (result deploy.Result) {
	g.Helper()
	require.NoError(g, json.Unmarshal([]byte(g.fopack(append([]string{"deploy", "--json"}, args...)...).exits(g, 0).stdout), &result))
	return result
}

// runOnce returns the version that DIR/run starts.
func (g *serverGame) runOnce(dir string) string {
	g.Helper()
	command := exec.CommandContext(g.Context(), g.path(dir, "run"))
	command.Dir = "/"
	return strings.Fields(runCommand(command).exits(g, 0).stdout)[1]
}

// installed lists all that is in DIR/releases, without the identities.
func (g *serverGame) installed(dir string) (versions []string) {
	entries, err := os.ReadDir(g.path(dir, "releases"))
	require.NoError(g, err)
	for _, entry := range entries {
		versions = append(versions, strings.Split(entry.Name(), "-")[0])
	}
	return versions
}

func TestDeployUnderARunningServer(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]sample.Layout{"classic": sample.Classic, "current": sample.Current} {
		t.Run(name, func(t *testing.T) {
			g := newServerGame(t, layout, "pack: Raw+Headless")
			g.build("1.0", "1.1", "1.2")
			g.deploy("v1.0", awkwardDir)
			server, ready := startServer(t, exec.CommandContext(t.Context(), g.path(awkwardDir, "run")))
			require.Contains(t, ready, "serving 1.0")

			next := g.deploy("v1.1", awkwardDir, "--keep", "1")
			assert.Less(t, next.TransferredBytes, int64(serverArtSize/2))
			assert.Equal(t, []string{next.Previous}, next.Running)
			assert.Contains(t, server.work(), "serving 1.0")
			server.stop()
			assert.Equal(t, "1.1", g.runOnce(awkwardDir))
			assert.True(t, g.deploy("v1.1", awkwardDir).Unchanged)

			require.NoError(t, os.RemoveAll(g.path("v1.0")))
			assert.Equal(t, "1.0", g.deploy("--rollback", awkwardDir).Version)
			assert.Equal(t, "1.0", g.runOnce(awkwardDir))
			assert.Contains(t, g.fopack("deploy", "--rollback", awkwardDir).exits(t, 1).stderr, "no earlier version")

			// The version that was rolled back is never the way back, and is the first to go.
			g.deploy("v1.2", awkwardDir, "--keep", "2")
			assert.Equal(t, []string{"1.0", "1.2"}, g.installed(awkwardDir))
			assert.Equal(t, "1.0\n1.0\n1.1\n1.0\n", string(testtool.ReadFile(t, g.path(awkwardDir, "state/Storage/records"))))
			assert.FileExists(t, g.path(awkwardDir, "state/Server.log"))
			assert.FileExists(t, g.path(awkwardDir, "state/Server_Health.txt"))
			g.fopack("verify", "--unsigned", "--server-dir", awkwardDir+"/current", "--client-dir", "v1.2/Game-Client-PublicGame-Linux").exits(t, 0)
		})
	}
}

func TestDeployKeepsWhatIsNotItsOwn(t *testing.T) {
	g := newServerGame(t, sample.Current, "pack: Raw+Headless")
	g.build("1", "2", "3")
	first := g.deploy("v1", awkwardDir)
	byHand := exec.CommandContext(t.Context(), "./Game_ServerHeadless")
	byHand.Dir = g.path(awkwardDir, "current")
	server, _ := startServer(t, byHand)
	assert.Equal(t, []string{first.Current}, g.deploy("v2", awkwardDir, "--keep", "1").Running)
	server.stop()
	assert.Contains(t, g.fopack("deploy", "v2", awkwardDir, "--keep", "1").exits(t, 0).stderr, "files that fopack did not write")
	assert.FileExists(t, g.path(awkwardDir, "releases", first.Current, "Storage/records"))

	// A log in the package does not stop a rollback. A changed pack does, and is not copied into the next version.
	g.deploy("--rollback", awkwardDir)
	g.deploy("v3", awkwardDir)
	for _, version := range []string{"1", "2", "3"} {
		packs, _ := filepath.Glob(g.path("*", "releases", version+"-*", "Resources/Client/Art.fores"))
		data := testtool.ReadFile(t, packs[0])
		data[len(data)/2]++
		require.NoError(t, os.WriteFile(packs[0], data, 0o644))
	}
	assert.Contains(t, g.fopack("deploy", "--rollback", awkwardDir).exits(t, 1).stderr, "Art.fores: has changed since it was deployed")
	assert.Contains(t, g.fopack("deploy", "v1", awkwardDir).exits(t, 1).stderr, "--allow-older")
	assert.Equal(t, "3", g.runOnce(awkwardDir))
	mended := g.deploy("v1", awkwardDir, "--allow-older")
	assert.Equal(t, first.Current+".2", mended.Current)
	assert.Greater(t, mended.TransferredBytes, int64(serverArtSize))
}

func TestDeployAfterTheCurrentVersionWasDeleted(t *testing.T) {
	g := newServerGame(t, sample.Current, "pack: Raw+Headless")
	g.build("1", "2")
	g.deploy("v1", "site")
	deleted := g.deploy("v2", "site").Current
	require.NoError(t, os.RemoveAll(g.path("site/releases", deleted)))
	mine := testtool.WriteFile(t, g.dir, "site/.fopack/backup.sh", "mine")
	assert.Contains(t, g.fopack("deploy", "v1", "site").exits(t, 1).stderr, "runs version 2", "the state is still that version's")

	again := g.deploy("v2", "site", "--keep", "1")
	assert.False(t, again.Unchanged)
	assert.Empty(t, again.Previous)
	assert.Equal(t, []string{"2"}, g.installed("site"))
	assert.Equal(t, "2", g.runOnce("site"))
	assert.FileExists(t, mine)
}

func TestDeployLinksPacksButNeverToTheWayBack(t *testing.T) {
	g := newServerGame(t, sample.Current, "pack: Raw+Headless")
	g.build("1", "2", "3", "4")
	var names []string
	pathOf := func(version int, name string) string { return g.path("site/releases", names[version-1], name) }
	shared := func(a, b int, name string) bool {
		one, err := os.Stat(pathOf(a, name))
		require.NoError(t, err)
		other, err := os.Stat(pathOf(b, name))
		require.NoError(t, err)
		return os.SameFile(one, other)
	}
	const art = "Resources/Client/Art.fores"
	for _, release := range []string{"v1", "v2", "v3"} {
		names = append(names, g.deploy(release, "site").Current)
	}
	assert.True(t, shared(1, 3, art))
	assert.False(t, shared(2, 3, art))
	assert.False(t, shared(1, 3, "Game_Server"))

	// Someone writes over a pack in use. The rollback works, and the next version gets neither those bytes nor the other copy.
	require.NoError(t, os.WriteFile(pathOf(3, art), make([]byte, len(testtool.ReadFile(t, pathOf(3, art)))), 0o644))
	assert.Equal(t, "2", g.deploy("--rollback", "site").Version)
	names = append(names, g.deploy("v4", "site", "--keep", "2").Current)
	assert.False(t, shared(2, 4, art))
	assert.True(t, bytes.Equal(testtool.ReadFile(t, g.path("v4", serverPackage, art)), testtool.ReadFile(t, pathOf(4, art))))
	assert.Equal(t, []string{"2", "3", "4"}, g.installed("site"), "one version keeps the changed file")
}

func TestDeploySources(t *testing.T) {
	g := newServerGame(t, sample.Classic, "pack: TarGz+Zip+Headless")
	g.build("1")
	testtool.Run(t, "tar", "-cf", g.path("v1.tar"), "-C", g.dir, "v1")
	for i, args := range [][]string{{"v1"}, {"v1.tar"}, {"v1/" + serverPackage + ".zip", "--unsigned"}, {"v1/" + serverPackage + ".tar.gz", "--unsigned"}} {
		dir := fmt.Sprint("site", i)
		assert.Equal(t, i > 1, g.deploy(append(args, dir)...).Unsigned)
		assert.Equal(t, "1", g.runOnce(dir))
	}
	require.NoError(t, os.RemoveAll(g.path("site0/state")))
	assert.Contains(t, runCommand(exec.CommandContext(t.Context(), g.path("site0/run"))).exits(t, 1).stderr, "cannot write to it")
	testtool.WriteFile(t, g.dir, "taken/run", "mine")
	project := strings.Replace(string(testtool.ReadFile(t, g.path("fopack.yaml"))), "  release:", "  staging:", 1)
	testtool.WriteFile(t, g.dir, "fopack.yaml", project)
	g.fopack("build", "--profile", "staging", "--output", "staged").exits(t, 0)
	g.write("1")
	g.deploy("v1/"+serverPackage+".zip", "site1", "--unsigned")
	for _, refused := range []struct {
		args, says string
		exit       int
	}{
		{"v1/" + serverPackage + ".zip new", "no signature", 3},
		{"v1 new --expect " + strings.Repeat("1", 64), "identity", 1},
		{"v1 new --package Game-Client-PublicGame-Linux", "no Linux server package", 2},
		{"v1 new --keep 0", "at least 1", 2},
		{"v1 v1/new", "only reads", 2},
		{"v1 site1/current", "is part of the deployment", 2},
		{"v1 site1/state/new", "is part of the deployment", 2},
		{"staged site1 --key release.pub", "holds the state of profile release", 1},
		{"v1 taken", "did not write", 1},
		{"--rollback new", "nothing has been deployed", 1},
		{"--rollback site0 --keep 1", "does not go with", 2},
	} {
		assert.Contains(t, g.fopack(strings.Fields("deploy "+refused.args)...).exits(t, refused.exit).stderr, refused.says)
	}
	assert.NoDirExists(t, g.path("new"))
}

func TestDeployRefusesAChangedPackage(t *testing.T) {
	g := newServerGame(t, sample.Classic, "pack: Raw+Headless")
	g.build("1", "2")
	g.deploy("v1", awkwardDir)
	pack := g.path("v2", serverPackage, "ServerResources/ServerData.fores")
	require.NoError(t, os.WriteFile(pack, make([]byte, len(testtool.ReadFile(t, pack))), 0o644))
	assert.Contains(t, g.fopack("deploy", "v2", awkwardDir).exits(t, 1).stderr, "ServerData.fores: has SHA-256")
	require.NoError(t, os.Remove(pack))
	assert.Contains(t, g.fopack("deploy", "v2", awkwardDir).exits(t, 1).stderr, "ServerData.fores: is missing")
	assert.Equal(t, []string{"1"}, g.installed(awkwardDir))
}

func TestDeployFetchesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	for name, published := range map[string][]string{"Raw+Zip": {"--whole-files"}, "TarGz": nil, "Image": nil} {
		t.Run(name, func(t *testing.T) {
			g := newServerGame(t, sample.Current, "pack: Headless+"+name)
			repository := "oci://" + g.startRegistry().Host + "/game:"
			for _, version := range []string{"1", "2"} {
				g.build(version)
				g.fopack(append([]string{"publish", "v" + version, repository + version, "--with-server"}, published...)...).exits(t, 0)
			}
			assert.Greater(t, g.deploy(repository+"1", awkwardDir).TransferredBytes, int64(serverArtSize))
			assert.Less(t, g.deploy(repository+"2", awkwardDir).TransferredBytes, int64(serverArtSize/2))
			assert.Equal(t, "2", g.runOnce(awkwardDir))
		})
	}
}

func TestADeployedConfigIsClosedToOtherUsers(t *testing.T) {
	g := newServerGame(t, sample.Current, "pack: Raw+Headless")
	g.build("1")
	require.NoError(t, os.MkdirAll(g.path("site/releases"), 0o755))
	g.deploy("v1", "site")
	info, err := os.Stat(g.path("site/releases"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o750), info.Mode().Perm())
}
