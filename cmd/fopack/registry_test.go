package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release/oci"
	"github.com/fopack/fopack/internal/release/oci/ocitest"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

const studioProject = sample.ProjectHead + `profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: Linux, arch: x64, pack: Raw+SingleZip, name: Game-Client-PublicGame}
      - {target: Client, platform: Linux, arch: x64, pack: Raw}
      - {target: Server, platform: Linux, arch: x64, pack: Raw+SingleZip}
    sign: {key: release.key}
    trust: {key: release.pub}
`

const musicSize = 1 << 20

// studio is a game's checkout, and a docker-registry to publish it to.
type studio struct {
	*testing.T
	dir, project string
	registry     *ocitest.Registry
	repository   string // as oras names it
}

func newStudio(t *testing.T, password string) *studio {
	t.Parallel()
	testtool.Need(t, "docker-registry")
	registry, err := ocitest.Start(t.Context(), t.TempDir(), password)
	require.NoError(t, err)
	t.Cleanup(registry.Stop)
	s := &studio{T: t, dir: t.TempDir(), project: studioProject, registry: registry, repository: registry.Host + "/studio/game"}
	keys, err := signing.GenerateKey(nil)
	require.NoError(t, err)
	testtool.WriteFile(t, s.dir, "release.key", string(keys.Private))
	testtool.WriteFile(t, s.dir, "release.pub", string(keys.Public))
	return s
}

// bake leaves a build output in which only the pack Core depends on the version.
func (s *studio) bake(version string) {
	require.NoError(s, os.RemoveAll(s.path("Output")))
	// Each distinct file costs the registry three requests and several syncs, so there is one platform only.
	require.NoError(s, sample.Game{Version: version, Entries: []string{"Client-Linux-x64", "Server-Linux-x64"}, Files: map[string][]byte{
		"Art/art/music.ogg": sample.Noise("music", musicSize), "Core/core/news.txt": []byte(version),
	}}.Write(s.dir))
	testtool.WriteFile(s, s.dir, "fopack.yaml", s.project)
}

func (s *studio) build(version string) {
	s.bake(version)
	s.run(0, "build")
}

func (s *studio) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

// run runs a command line, in which REPO stands for the repository.
func (s *studio) run(exit int, line string) outcome {
	s.Helper()
	command := fopackCommand(s, s.dir, strings.Fields(strings.ReplaceAll(line, "REPO", "oci://"+s.repository))...)
	command.Env = append(command.Env, "DOCKER_CONFIG="+s.registry.DockerConfig)
	return runCommand(command).exits(s, exit)
}

func (s *studio) transfer(line string) (result oci.Result) {
	s.Helper()
	require.NoError(s, json.Unmarshal([]byte(s.run(0, line+" --json").stdout), &result))
	return result
}

func (s *studio) oras(args ...string) string {
	return testtool.Run(s, "oras", append(args, "--plain-http", "--registry-config", filepath.Join(s.registry.DockerConfig, "config.json"))...)
}

// describe lists the files below a directory with their modes and digests.
func (s *studio) describe(dir string) (lines []string) {
	files, err := content.List(s.path(dir))
	require.NoError(s, err)
	for _, file := range files {
		info, err := os.Stat(file.Disk())
		require.NoError(s, err)
		file, err = file.Hashed()
		require.NoError(s, err)
		lines = append(lines, fmt.Sprint(file.Path, " ", info.Mode(), " ", file.SHA256))
	}
	return lines
}

// stored returns where the registry keeps the bytes of one of the built release's files.
func (s *studio) stored(name string) string {
	digest, err := content.DigestOf(bytes.NewReader(testtool.ReadFile(s, s.path("dist/release", name))))
	require.NoError(s, err)
	return filepath.Join(s.registry.Storage, "docker/registry/v2/blobs/sha256", digest.String()[:2], digest.String(), "data")
}

func TestRegistryRoundTrip(t *testing.T) {
	for name, password := range map[string]string{"open": "", "with login": "hunter2"} {
		t.Run(name, func(t *testing.T) {
			s := newStudio(t, password)
			s.build("1.0")
			publish := "publish dist/release --with-server "
			if password == "" {
				assert.Contains(t, s.run(1, publish+"REPO:1.0").stderr, "can be read without a login")
				publish += "--allow-public "
			}
			assert.Contains(t, s.run(0, publish+"REPO:1.0").stdout, "\nPUBLISHED: ")
			assert.Contains(t, s.run(0, publish+"REPO:1.0").stdout, "\nALREADY PUBLISHED: ")
			s.run(0, "pull REPO:1.0 copy")
			assert.Equal(t, s.describe("dist/release"), s.describe("copy"))
			assert.Equal(t, s.run(0, "verify copy").stdout, s.run(0, "verify REPO:1.0").stdout)

			s.oras("pull", "-o", s.path("notice"), s.repository+":1.0")
			assert.Contains(t, string(testtool.ReadFile(t, s.path("notice"), "STORED-IN-PIECES.txt")), "--whole-files")
			s.run(0, publish+"REPO:1.0-files --whole-files")
			s.oras("pull", "-o", s.path("by-oras"), s.repository+":1.0-files")
			s.run(0, "verify by-oras")
			if password != "" {
				testtool.WriteFile(t, s.registry.DockerConfig, "config.json", "{}")
				assert.Contains(t, s.run(3, "pull REPO:1.0 other").stderr, "docker login "+s.registry.Host)
			}
		})
	}
}

func TestSecondReleaseTravelsAsItsChanges(t *testing.T) {
	s := newStudio(t, "hunter2")
	s.project = strings.ReplaceAll(s.project, "+SingleZip", "")
	s.build("1.9")
	first := s.transfer("publish dist/release REPO:1.9 --with-server")
	assert.InDelta(t, 1.25*musicSize, first.TransferredBytes, 0.25*musicSize, "three packages share the music")
	assert.Empty(t, s.transfer("promote REPO:1.9 stable").Replaced)
	s.run(0, "pull REPO:stable live")

	s.build("1.10")
	assert.Contains(t, s.run(1, "publish dist/release REPO:1.9 --with-server").stderr, "the tag points at "+first.Digest)
	assert.Less(t, s.transfer("publish dist/release REPO:1.10 --with-server").TransferredBytes, int64(musicSize/2))
	assert.Contains(t, s.run(0, "promote REPO:1.10 stable").stdout, "replaced     "+first.Pinned)
	assert.Less(t, s.transfer("pull REPO:stable live").TransferredBytes, int64(musicSize/2))
	assert.Equal(t, s.describe("dist/release"), s.describe("live"))

	assert.Contains(t, s.run(1, "promote REPO:1.10 1.9").stderr, "never moves")
	assert.Regexp(t, `\nstable +channel .* 1\.10 .*\n1\.10 +version .*\n1\.9 +version `, s.run(0, "list REPO").stdout)
	assert.Contains(t, s.run(0, "list REPO --json").stdout, `"others": []`)

	s.run(0, "promote "+first.Pinned+" stable")
	assert.Contains(t, s.run(1, "pull REPO:stable live").stderr, "--allow-older")
	assert.Equal(t, first.Identity, s.transfer("pull REPO:stable live --allow-older").Identity)
	s.run(0, "verify live --expect "+first.Identity.String())
}

func TestServerIsNotPublishedByDefault(t *testing.T) {
	s := newStudio(t, "hunter2")
	s.build("1.0")
	published := s.run(0, "publish dist/release REPO:1.0 --whole-files")
	assert.Contains(t, published.stdout, "PUBLISHED, PARTIAL")
	assert.Contains(t, published.stderr, "only client packages")
	assert.NotRegexp(t, `Server|\.zip`, s.oras("manifest", "fetch", s.repository+":1.0"))
	assert.NoFileExists(t, s.stored("release.zip"))

	for _, line := range []string{"verify REPO:1.0", "pull REPO:1.0 copy", "promote REPO:1.0 stable", "verify copy", "publish copy REPO:mirror"} {
		s.run(1, line)
		assert.Contains(t, s.run(0, line+" --without-server").stdout, "PARTIAL", line)
	}
	s.run(0, "pull REPO:1.0 one --without-server --package Game-Client-PublicGame")
	s.run(0, "verify one --without-server --package Game-Client-PublicGame")
	assert.Less(t, len(s.describe("one")), len(s.describe("copy")))
}

func TestRefusalsLeaveNoTagAndNoFile(t *testing.T) {
	s := newStudio(t, "hunter2")
	s.build("1.0")
	s.run(0, "publish dist/release REPO:1.0 --with-server --whole-files")
	s.refusesWithoutTrust()
	s.refusesDamage()
	s.refusesForgedProvenance()
}

func (s *studio) refusesWithoutTrust() {
	defer testtool.WriteFile(s, s.dir, "fopack.yaml", s.project)
	stranger, err := signing.GenerateKey(nil)
	require.NoError(s, err)
	testtool.WriteFile(s, s.dir, "stranger.pub", string(stranger.Public))
	require.NoError(s, os.Remove(s.path("fopack.yaml")))
	for _, line := range []string{"publish dist/release REPO:new", "pull REPO:1.0 copy", "promote REPO:1.0 stable"} {
		s.run(3, line)
		s.run(1, line+" --key stranger.pub")
		s.run(1, line+" --key release.pub --expect "+strings.Repeat("1", 64))
	}
	assert.NoDirExists(s, s.path("copy"))
	assert.ElementsMatch(s, []string{"1.0", "fopack-probe"}, strings.Fields(s.oras("repo", "tags", s.repository)))
	assert.Contains(s, s.run(0, "pull REPO:1.0 unsigned --unsigned").stdout, "PULLED, UNSIGNED")
}

func flipMiddleByte(t *testing.T, path string) {
	data := testtool.ReadFile(t, path)
	data[len(data)/2] ^= 1
	require.NoError(t, os.WriteFile(path, data, fs.ModePerm))
}

func (s *studio) refusesDamage() {
	flipMiddleByte(s.T, s.stored("Game-Client-PublicGame/Resources/Art.fores"))
	for _, line := range []string{"verify REPO:1.0", "pull REPO:1.0 copy", "promote REPO:1.0 stable"} {
		assert.Regexp(s, `Art\.fores: .*wrong bytes`, s.run(1, line).stderr)
	}
	assert.NoDirExists(s, s.path("copy"))

	flipMiddleByte(s.T, s.path("dist/release/Game-Server-PublicGame-Linux/Game_Server"))
	assert.Contains(s, s.run(1, "publish dist/release REPO:clients").stderr, "Game_Server")
	assert.ElementsMatch(s, []string{"1.0", "fopack-probe"}, strings.Fields(s.oras("repo", "tags", s.repository)))
}

func (s *studio) refusesForgedProvenance() {
	forged := testtool.ReadFile(s, s.path("dist/release", manifests.ProvenanceFile))
	require.NoError(s, os.RemoveAll(s.path("dist/release")))
	s.build("1.1")
	testtool.WriteFile(s, s.path("dist/release"), manifests.ProvenanceFile, string(forged))
	testtool.Need(s, "oras")
	push := exec.CommandContext(s.Context(), "sh", "-c", "oras push --plain-http "+s.repository+":1.1 $(find * -type f)")
	push.Dir, push.Env = s.path("dist/release"), append(os.Environ(), "DOCKER_CONFIG="+s.registry.DockerConfig)
	runCommand(push).exits(s, 0)
	assert.Contains(s, s.run(1, "pull REPO:1.1 copy").stderr, manifests.ProvenanceFile)
}

func TestReadingCommandsFetchOnlyWhatTheyNeed(t *testing.T) {
	s := newStudio(t, "hunter2")
	s.build("1.0")
	s.run(0, "publish dist/release REPO:1.0 --with-server --whole-files")
	s.build("1.1")
	s.run(0, "publish dist/release REPO:1.1 --with-server")
	s.run(0, "rehearse REPO:1.1 REPO:1.1")

	// Reading all of the music pack would now fail.
	flipMiddleByte(t, s.stored("Game-Client-PublicGame/Resources/Art.fores"))
	assert.Contains(t, s.run(0, "inspect REPO:1.0").stdout, "Game-Client-PublicGame")
	assert.Contains(t, s.run(0, "diff REPO:1.0 REPO:1.1").stdout, "Core")
}

func TestRegistryThatIsDown(t *testing.T) {
	s := newStudio(t, "hunter2")
	s.registry.Stop()
	assert.Contains(t, s.run(3, "pull REPO:1.0 copy --unsigned").stderr, "cannot reach the registry")
	assert.Contains(t, s.run(2, "pull REPO copy --unsigned").stderr, "REPOSITORY:TAG")
}
