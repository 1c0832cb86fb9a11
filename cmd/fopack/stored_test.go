package main

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
)

// Each archive here has what one version of fopack left on its users' disks: two releases, a download site,
// a client that the launcher has updated, a server's host and the output of "fopack package".
const (
	storedDir       = "../../testdata/stored"
	storedExtension = ".tar.zst"
	storedClient    = "Game-Client-PublicGame-Linux"
	storedTrust     = " --key stored/release.pub --authenticode-roots stored/root.pem"
	storedProject   = sample.ProjectHead + `profiles:
  public:
    config: PublicGame
    packages:
      - {target: Client, platform: Linux, arch: x64, pack: Raw+TarGz}
      - {target: Server, platform: Linux, arch: x64, pack: Raw+Headless}`
)

func TestStoredFilesStillOpen(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("a server's host has symbolic links")
	}
	archives, err := filepath.Glob(filepath.Join(storedDir, "*"+storedExtension))
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		for name, open := range map[string]func(storedGame){
			"releases": storedGame.openReleases, "site": storedGame.openSite, "launcher": storedGame.openLauncher,
			"server": storedGame.openServer, "parts": storedGame.openParts,
		} {
			t.Run(filepath.Base(archive)+"/"+name, func(t *testing.T) {
				t.Parallel()
				g := storedGame{t, t.TempDir()}
				g.unpack(archive)
				open(g)
			})
		}
	}
}

func (g storedGame) openReleases() {
	verified := g.fopack(0, "verify stored/release --expect "+g.read("stored/approved.txt")+storedTrust)
	assert.Regexp(g, `(?s)\ntimestamps +ok.*\nPASSED: MyGame 1\.5\.0`, verified)
	verified = g.fopack(0, "verify stored/staging --unsigned")
	assert.Regexp(g, `(?s)\ninstallers +ok.*\nPASSED.*PARTIAL`, verified)
	assert.NotContains(g, verified, "could not look inside")

	g.prepareNext()
	g.fopack(0, "build --profile public --binaries-from stored/release --output next")
	assert.Contains(g, g.fopack(0, "diff stored/release next"), "core/news.txt")
}

func (g storedGame) openSite() {
	for _, version := range []string{"1.4.0", "1.5.0"} {
		assert.Regexp(g, "PASSED.*MyGame "+version, g.fopack(0, "verify stored/site/"+version+" --key stored/release.pub"))
	}
	g.prepareNext()
	g.fopack(0, "build --profile public --output next")
	g.fopack(0, "export site next stored/site --profile public --channel next --deltas-from stored/site/1.5.0")
	assert.Contains(g, g.read("stored/site/index.html"), "1.6.0", "the page is still taken for fopack's own")

	const apply = "apply stored/site stored/old-client/MyGame --key trusted.pub --json"
	for _, step := range [][2]string{{"stable", "stored/release"}, {"next", "next"}} {
		applied := g.fopack(0, apply+" --channel "+step[0])
		assert.Contains(g, applied, `"method": "delta"`)
		assert.Contains(g, applied, g.identity(step[1]))
	}
}

// A new site has no history, so only the launcher's own note tells the client's profile.
func (g storedGame) openLauncher() {
	g.prepareNext()
	g.write("fopack.yaml", strings.Replace(g.read("fopack.yaml"), "public:", "beta:", 1))
	g.fopack(0, "build --profile beta --output next")
	g.fopack(0, "export site next site --profile beta")
	const apply = "apply site stored/launched-client/MyGame --key trusted.pub"
	assert.Contains(g, g.fopack(1, apply), "has profile public")
	assert.Contains(g, g.fopack(0, apply+" --profile beta"), "1.6.0")
}

func (g storedGame) openServer() {
	g.prepareNext()
	g.fopack(0, "build --profile public --output next")
	g.fopack(0, "deploy next stored/server --profile public")
	for _, version := range []string{"1.5.0", "1.4.0"} {
		g.fopack(0, "deploy --rollback stored/server")
		current, err := os.Readlink(g.path("stored/server/current"))
		require.NoError(g, err)
		assert.Contains(g, current, version)
	}
}

func (g storedGame) openParts() {
	require.FileExists(g, g.path("stored/parts/MyGame-1.4.0-64.msi"))
	g.bake("1.6.0")
	g.fopack(0, "package "+storedPart("1.6.0"))
	assert.FileExists(g, g.path("stored/parts/MyGame-1.6.0-64.msi"))
	assert.NoFileExists(g, g.path("stored/parts/MyGame-1.4.0-64.msi"), "the record says that this part wrote it")
}

func storedPart(version string) string {
	return "-maincfg Game.fomain -devname Game -nicename MyGame -config PublicGame -input Output -output stored/parts" +
		" -target Client -platform Windows -arch win64 -pack Wix -buildhash hash-of-" + version
}

// storedGame is a project whose directory "stored" is the archive's.
type storedGame struct {
	*testing.T
	dir string
}

func (g storedGame) path(name string) string { return filepath.Join(g.dir, name) }

func (g storedGame) read(name string) string { return string(testtool.ReadFile(g, g.dir, name)) }

func (g storedGame) write(name, text string) { testtool.WriteFile(g, g.dir, name, text) }

func (g storedGame) identity(release string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(g.read(release+"/release.json"))))
}

// fopack requires an exit code, and returns all that was printed.
func (g storedGame) fopack(code int, line string) string {
	g.Helper()
	command := fopackCommand(g, g.dir, strings.Fields(line)...)
	command.Env = append(command.Env, "FOPACK_KEY_PASSWORD=")
	result := runCommand(command).exits(g, code)
	return result.stdout + result.stderr
}

func (g storedGame) bake(version string) {
	require.NoError(g, sample.Game{
		Layout: sample.Current, Version: version, BuildHash: "hash-of-" + version,
		Entries: []string{"Client-Windows-win64", "Client-Linux-x64", "Client-macOS-arm64", "Server-Linux-x64"},
		Files:   map[string][]byte{"Core/core/news.txt": append(sample.Noise("news", 4000), version...)},
	}.Write(g.dir))
}

// prepareNext bakes the game's next version. It gets a new key, since the archive has no private one.
func (g storedGame) prepareNext() {
	g.bake("1.6.0")
	g.fopack(0, "keygen next")
	g.write("trusted.pub", g.read("stored/release.pub")+g.read("next.pub"))
	g.write("fopack.yaml", storedProject+"\n    sign: {key: next.key}\n    trust: {key: trusted.pub}\n")
}

func (g storedGame) unpack(archive string) {
	decoder, err := zstd.NewReader(bytes.NewReader(testtool.ReadFile(g, archive)))
	require.NoError(g, err)
	defer decoder.Close()
	require.NoError(g, os.Mkdir(g.path("stored"), 0o755))
	root, err := os.OpenRoot(g.path("stored"))
	require.NoError(g, err)
	defer root.Close()
	for reader := tar.NewReader(decoder); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(g, err)
		data, err := io.ReadAll(reader)
		require.NoError(g, err)
		switch mode := header.FileInfo().Mode().Perm(); header.Typeflag {
		case tar.TypeDir:
			err = root.MkdirAll(header.Name, mode)
		case tar.TypeSymlink:
			err = root.Symlink(header.Linkname, header.Name)
		default:
			err = root.WriteFile(header.Name, data, mode)
		}
		require.NoError(g, err)
	}
}
