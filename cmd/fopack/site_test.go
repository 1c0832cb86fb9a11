package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/update/launcher"
	"github.com/fopack/fopack/internal/update/site"
	"github.com/fopack/fopack/postfix"
	"github.com/fopack/fopack/signing"
)

// scriptWeb is "web DIR": it serves a directory on loopback until the script ends, and sets $WEB.
func scriptWeb(ts *testscript.TestScript, _ bool, args []string) {
	server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
	ts.Defer(server.Close)
	ts.Setenv("WEB", server.URL)
}

const (
	siteProject = sample.ProjectHead + `profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: Linux, arch: x64, pack: Raw+Zip, name: Client}
      - {target: Server, platform: Linux, arch: x64, pack: Raw}
    sign: {key: release.key}
    trust: {key: release.pub}
`
	artSize = 200_000
)

// publisher is a game's checkout, and a web server for the directory "site" in it.
type publisher struct {
	*testing.T
	dir, project, url string
	// intercept, if set, may answer a request in the server's place.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newPublisher(t *testing.T) *publisher {
	t.Parallel()
	p := &publisher{T: t, dir: t.TempDir(), project: siteProject}
	keys, err := signing.GenerateKey(nil)
	require.NoError(t, err)
	testtool.WriteTree(t, p.dir, map[string]string{"release.key": string(keys.Private), "release.pub": string(keys.Public)})
	files := http.FileServer(http.Dir(p.path("site")))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := p.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
			files.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *publisher) path(names ...string) string {
	return filepath.Join(p.dir, filepath.Join(names...))
}

func (p *publisher) run(exit int, format string, args ...any) outcome {
	p.Helper()
	return runFopack(p, p.dir, strings.Fields(fmt.Sprintf(format, args...))...).exits(p, exit)
}

// build leaves a release in the directory "v" and its version.
func (p *publisher) build(game sample.Game) {
	if game.Entries == nil {
		game.Entries = []string{"Client-Linux-x64", "Server-Linux-x64"}
	}
	require.NoError(p, os.RemoveAll(p.path("Output")))
	require.NoError(p, game.Write(p.dir))
	testtool.WriteFile(p, p.dir, "fopack.yaml", p.project)
	p.run(0, "build --output v%s", game.Version)
}

func withArt(version, edit string) sample.Game {
	return sample.Game{Version: version, Files: map[string][]byte{"Art/big.bin": sample.Noise("art", artSize), "Art/edit.txt": []byte(edit)}}
}

func (p *publisher) install(version, name string) {
	require.NoError(p, os.CopyFS(p.path(name), os.DirFS(p.path("v"+version, "Client"))))
}

func (p *publisher) launch(client string) launcher.Result {
	p.Helper()
	result, gaveUp := p.launchAnyhow(client)
	assert.False(p, gaveUp, "the deltas of the route fit")
	return result
}

func (p *publisher) launchAnyhow(client string) (result launcher.Result, gaveUpDelta bool) {
	p.Helper()
	done := p.run(0, "apply %s %s/MyGame --key release.pub --json", p.url, client)
	require.NoError(p, json.Unmarshal([]byte(done.stdout), &result))
	return result, strings.Contains(done.stderr, "in place of a delta")
}

func (p *publisher) flip(names ...string) {
	data := testtool.ReadFile(p, p.path(names...))
	data[len(data)/2] ^= 1
	require.NoError(p, os.WriteFile(p.path(names...), data, 0o644))
}

func methods(result launcher.Result) (steps []string) {
	for _, step := range result.Steps {
		steps = append(steps, step.Method+" "+step.Name)
	}
	return steps
}

func TestAChangedByteAnywhereOnASiteFails(t *testing.T) {
	p := newPublisher(t)
	for i, flags := range []string{"", "--split 150kB --deltas-from v1.0", "--deltas-from v1.0 v1.1"} {
		p.build(withArt(fmt.Sprintf("1.%d", i), flags))
		p.run(0, "export site v1.%d site %s", i, flags)
	}
	for _, version := range []string{"1.0", "1.1", "1.2"} {
		p.run(0, "verify %s/%s", p.url, version)
		for name := range testtool.ReadTree(t, p.path("site", version)) {
			if version != "1.1" && !strings.HasPrefix(name, "MyGame") {
				continue // the records are alike in every version
			}
			p.flip("site", version, name)
			p.run(1, "verify %s/%s", p.url, version)
			p.flip("site", version, name)
		}
	}
	served := testtool.ReadTree(t, p.path("site"))
	for name, data := range served {
		assert.NotContains(t, data, sample.ChannelSecret, name)
		assert.NotContains(t, name, "Server")
	}
}

func TestASiteIsNotStartedAmongOtherFiles(t *testing.T) {
	p := newPublisher(t)
	p.build(sample.Game{Version: "1.0"})
	testtool.WriteTree(t, p.dir, map[string]string{"keys/channel.key": "secret", "pages/CNAME": "example.com"})
	assert.Contains(t, p.run(2, "export site v1.0 keys").stderr, "holds channel.key")
	assert.Len(t, testtool.ReadTree(t, p.path("keys")), 1)
	p.run(0, "export site v1.0 pages")
}

func TestThePageKeepsTextAsText(t *testing.T) {
	p := newPublisher(t)
	p.build(sample.Game{Version: "1.0", Settings: []string{`Common.GameName = <script>"Пустошь" & co</script>`}})
	p.run(0, "export site v1.0 site")
	page := string(testtool.ReadFile(t, p.path("site", "index.html")))
	assert.Contains(t, page, "<h1>&lt;script&gt;&#34;Пустошь&#34; &amp; co&lt;/script&gt;</h1>")
	for _, link := range regexp.MustCompile(`<a [^>]*href="([^"]+)"`).FindAllStringSubmatch(page, -1) {
		assert.FileExists(t, p.path("site", link[1]))
	}
}

func TestTheLauncherTakesTheCheapestRoute(t *testing.T) {
	p := newPublisher(t)
	for i, from := range []string{"", "--deltas-from v1.0", "--deltas-from v1.1", "--deltas-from v1.1 v1.2"} {
		p.build(withArt(fmt.Sprintf("1.%d", i), from))
		p.run(0, "export site v1.%d site %s", i, from)
	}
	const direct = "delta MyGame-1.1-to-1.3-linux-x64.fodelta"
	p.install("1.0", "chain")
	busy := func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(direct, path.Base(r.URL.Path)) {
			return false
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	}
	p.intercept.Store(&busy)
	p.run(3, "apply %s chain/MyGame --key release.pub", p.url)
	p.intercept.Store(nil)
	assert.Equal(t, []string{"delta MyGame-1.0-to-1.1-linux-x64.fodelta", direct}, methods(p.launch("chain")))

	p.install("1.1", "damaged")
	p.flip("damaged", "Resources", "Core.fores")
	assert.Equal(t, []string{"whole Core.fores", direct}, methods(p.launch("damaged")))

	p.install("1.1", "gutted")
	require.NoError(t, os.Remove(p.path("gutted", "MyGame.so")))
	assert.Equal(t, []string{direct, "whole MyGame.so"}, methods(p.launch("gutted")))

	require.NoError(t, errors.Join(os.RemoveAll(p.path("site", "1.1")), os.Remove(p.path("site", "1.3", "downloads.json"))))
	p.install("1.0", "ancient")
	assert.Equal(t, []string{"whole Art.fores", "whole MyGame.so"}, methods(p.launch("ancient")))
}

func TestTheLauncherBelievesOnlyWhatIsSigned(t *testing.T) {
	p := newPublisher(t)
	p.build(withArt("1.0", "one"))
	p.build(withArt("1.1", "not for players"))
	p.run(0, "export site v1.1 other --deltas-from v1.0")
	p.build(withArt("1.1", "two"))
	p.run(0, "export site v1.1 site --deltas-from v1.0")
	// The site offers a genuine delta to another release, and a changed pack.
	const name = "MyGame-1.0-to-1.1-linux-x64.fodelta"
	planted := testtool.ReadFile(t, p.path("other", "1.1", name))
	index, err := site.At(p.path("site", "1.1"))
	require.NoError(t, err)
	hints, err := index.Index(t.Context())
	require.NoError(t, err)
	hints.Deltas[0].Size, hints.Deltas[0].SHA256 = int64(len(planted)), sha256.Sum256(planted)
	encoded, err := json.Marshal(hints)
	require.NoError(t, err)
	testtool.WriteTree(t, p.path("site", "1.1"), map[string]string{name: string(planted), site.IndexFile: string(encoded)})
	pack := fmt.Sprintf("%x", sha256.Sum256(testtool.ReadFile(t, p.path("v1.1", "Client", "Resources", "Art.fores"))))
	p.flip("site", "files", pack)
	p.install("1.0", "game")
	refused := p.run(1, "apply %s game/MyGame --key release.pub", p.url)
	assert.Contains(t, refused.stderr, "was not made for the release")
	assert.Regexp(t, "Art.fores: .*is damaged or was changed", refused.stderr)
	after := testtool.ReadTree(t, p.path("game"))
	for name, data := range testtool.ReadTree(t, p.path("v1.0", "Client")) {
		assert.True(t, data == after[name], name)
	}
	assert.NoFileExists(t, p.path("game", "Resources", "Art.patch.fores"))
}

func TestTheLauncherIsNotFooledByTheEnginesHash(t *testing.T) {
	p := newPublisher(t)
	twins := []string{"gMPflVXtwGDXbIhP73TX", "LtHf1prlU1bCeYZEdqWf"} // of one size and FNV hash
	for i, twin := range twins {
		p.build(withArt(fmt.Sprintf("1.%d", i), twin))
		p.run(0, "export site v1.%d site", i)
	}
	p.install("1.0", "game")
	assert.Contains(t, methods(p.launch("game")), "whole Art.fores")
	assert.Empty(t, p.launch("game").Steps)
}

func TestTheLauncherKeepsWhatTheServerBrought(t *testing.T) {
	p := newPublisher(t)
	for _, version := range []string{"1.0", "1.1", "1.2", "1.3"} {
		game := withArt(version, version)
		game.Layout, game.Settings = sample.Classic, []string{"Network.ForceCompatibilityVersion = " + sample.Compatibility}
		p.build(game)
	}
	p.install("1.0", "game")
	update, stop := p.serve("1.2")
	update("game")
	stop()
	// The runtime still says 1.0. It makes no difference whether the site has that release.
	for _, flags := range []string{"", "--deltas-from v1.0"} {
		p.run(0, "export site v1.1 site %s", flags)
		assert.Contains(t, p.run(1, "apply site game/MyGame --key release.pub").stderr, "Art.fores is from no release that the site has up to 1.1")
	}
	p.run(0, "export site v1.2 site")
	p.run(0, "export site v1.3 site")
	require.NoError(t, os.RemoveAll(p.path("site", "1.2")))
	assert.Contains(t, methods(p.launch("game")), "whole Art.fores")
}

func TestAnExportIntoTheJSONFilesAloneKeepsTheDeltas(t *testing.T) {
	p := newPublisher(t)
	p.build(withArt("1.0", "one"))
	p.build(withArt("1.1", string(sample.Noise("two", artSize))))
	p.run(0, "export site v1.1 site --channel beta --deltas-from v1.0 --split 150kB")
	uploaded := testtool.ReadTree(t, p.path("site"))
	require.Contains(t, uploaded, "1.1/MyGame-1.0-to-1.1-linux-x64.fodelta.002")
	for name, data := range uploaded {
		if path.Ext(name) == ".json" {
			testtool.WriteFile(t, p.path("job"), name, data)
		}
	}
	p.run(0, "export site v1.1 job")
	for _, name := range []string{"1.1/" + site.IndexFile, "1.1/SHA256SUMS"} {
		assert.Equal(t, uploaded[name], string(testtool.ReadFile(t, p.path("job", name))))
	}
}

func TestTheLauncherResumes(t *testing.T) {
	for _, flags := range []string{"", "--split 150kB"} {
		t.Run(flags, func(t *testing.T) {
			p := newPublisher(t)
			p.build(withArt("1.0", "one"))
			p.build(withArt("1.1", "two"))
			p.run(0, "export site v1.1 site %s", flags)
			p.install("1.0", "game")
			const arrived = 120_000
			breakLink := func(w http.ResponseWriter, r *http.Request) bool {
				data, _ := os.ReadFile(p.path("site", r.URL.Path))
				if !strings.HasPrefix(r.URL.Path, "/files/") || len(data) <= arrived {
					return false
				}
				// This server knows no ranges either.
				w.Header().Set("Content-Length", fmt.Sprint(len(data)))
				_, _ = io.CopyN(w, bytes.NewReader(data), arrived)
				return true
			}
			p.intercept.Store(&breakLink)
			assert.Contains(t, p.run(3, "apply %s game/MyGame --key release.pub", p.url).stderr, "cannot be fetched")
			p.intercept.Store(nil)
			pack := testtool.ReadFile(t, p.path("v1.1", "Client", "Resources", "Art.fores"))
			assert.Contains(t, p.launch("game").Steps, launcher.Step{Name: "Art.fores", Method: "whole", Bytes: int64(len(pack) - arrived)})
			assert.True(t, bytes.Equal(pack, testtool.ReadFile(t, p.path("game", "Resources", "Art.fores"))))
		})
	}
}

// serve starts the game's server on a release. update is one start of a client, and returns what that prints.
func (p *publisher) serve(version string) (update func(client string) string, stop func()) {
	testtool.WriteFile(p, p.dir, "channel.key", sample.ChannelSecret)
	command := fopackCommand(p, p.dir, "serve", "v"+version, "--listen", "127.0.0.1:0", "--secret-key", "channel.key", "--json")
	stdout, err := command.StdoutPipe()
	require.NoError(p, err)
	require.NoError(p, command.Start())
	var answer json.RawMessage
	var started serveResult
	require.NoError(p, errors.Join(json.NewDecoder(stdout).Decode(&answer), json.Unmarshal(answer, &started)))
	require.NotEmpty(p, started.Address, "%s", answer)
	return func(client string) string {
		return p.run(0, "update %s/MyGame --server %s --server-key %s", client, started.Address, started.ServerKey).stdout
	}, func() { _, _ = command.Process.Kill(), command.Wait() }
}

// packContents decodes, with their patches, those of a client's packs that a released one has.
func packContents(t *testing.T, released, client string) map[string]content.Digest {
	names, err := filepath.Glob(filepath.Join(released, "Resources", "*.fores"))
	require.NoError(t, err)
	require.NotEmpty(t, names)
	digests := map[string]content.Digest{}
	for _, name := range names {
		name = filepath.Join(client, "Resources", filepath.Base(name))
		data := testtool.ReadFile(t, name)
		patch, _ := os.ReadFile(postfix.PatchOf(name))
		base, err := fores.Open(bytes.NewReader(data), int64(len(data)))
		require.NoError(t, err)
		pair, err := fores.Mount(base, bytes.NewReader(patch), int64(len(patch)))
		require.NoError(t, err)
		for _, entry := range pair.Entries {
			digests[filepath.Base(name)+"/"+entry.Path], err = content.DigestOf(pair.Open(entry))
			require.NoError(t, err)
		}
	}
	return digests
}
