package main

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/signing"
)

// A shape is a way to write a secret into a setting. Each %s is a canary.
type shape struct{ key, value string }

var (
	valueShapes = []shape{
		{"Db", "mongodb://admin:%s@db/game"}, {"Sql", "Server=db;Password=%s"}, {"Feed", "https://feed.example/a?token=%s"},
		{"Chat", "https://chat.example/api/webhooks/12/%s"},
	}
	keyShapes = []shape{{"DbPass", "%s"}, {"Api_Key", "%s"}, {"Password", "%s'%s"}}
	// Nothing but being the server's keeps this one secret.
	noShape = shape{"Alerts", "https://alerts.example/%s"}
)

const canaryProject = sample.ProjectHead + `profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: Windows, arch: win64, pack: Raw+Zip+Wix}
      - {target: Client, platform: Linux, arch: x64, pack: Raw+TarGz}
      - {target: Server, platform: Linux, arch: x64, pack: Raw+Headless}
    include:
      - {source: Docs/*, target: Game-Client-PublicGame/Docs}
      - {source: Ops/*, target: Ops}
      - {source: Ops/*, target: Game-Server-PublicGame-Linux/Ops}
    sign: {key: "env://RELEASE_KEY"}
    trust: {key: release.pub}
  single:
    config: PublicGame
    packages:
      - {target: Client, platform: Linux, arch: x64, pack: SingleZip}
      - {target: Server, platform: Linux, arch: x64, pack: Raw}
    include: [{source: Ops/*, target: Ops}]
  hook:
    config: PublicGame
    packages: [{target: Client, platform: Windows, arch: win64, pack: Raw}]
    sign: {key: "env://RELEASE_KEY", authenticode: {hook: bin/sigstore-kms-canary}}
  plugin:
    config: PublicGame
    packages: [{target: Client, platform: Linux, arch: x64, pack: Raw}]
    sign: {key: "canary://key?pin-value=%s"}
`

// talkative stands for a hook and for a plugin. It has one password from the environment and one from a file.
const talkative = `#!/usr/bin/env bash
set -x
pin=$(cat pin.txt)
: signer -pass "$SIGN_PASSWORD" "$pin" "$DATABASE"
echo "refused $SIGN_PASSWORD and $pin for $*" >&2
echo "refused $SIGN_PASSWORD"
exit 1
`

// aviary is a game with canaries all over it, and the record of what has been run on it.
type aviary struct {
	*testing.T
	dir, channelKey string
	random          *rand.Rand
	canaries, env   []string
	ran             map[string]bool
}

// plant fills each %s with a new canary.
func (a *aviary) plant(format string) string {
	return regexp.MustCompile("%s").ReplaceAllStringFunc(format, func(string) string {
		a.canaries = append(a.canaries, fmt.Sprintf("c4%016x", a.random.Uint64()))
		return a.canaries[len(a.canaries)-1]
	})
}

func (a *aviary) write(name, text string) string { return testtool.WriteFile(a, a.dir, name, text) }

// bake gives the server a secret of each shape, with new canaries each time.
func (a *aviary) bake(game sample.Game) {
	require.NoError(a, os.RemoveAll(filepath.Join(a.dir, sample.OutputDir)))
	for _, s := range append(append([]shape{noShape}, valueShapes...), keyShapes...) {
		game.Settings = append(game.Settings, "Server."+s.key+" = "+a.plant(s.value))
	}
	if game.Files == nil {
		game.Files = map[string][]byte{}
	}
	game.Files["ServerData/db.txt"] = []byte(a.plant(valueShapes[0].value))
	game.ChannelSecret, game.Entries = a.channelKey, []string{"Client-Windows-win64", "Client-Linux-x64", "Server-Linux-x64"}
	require.NoError(a, game.Write(a.dir))
}

func (a *aviary) found(data []byte) (canaries []string) {
	for _, canary := range a.canaries {
		if bytes.Contains(data, []byte(canary)) {
			canaries = append(canaries, canary)
		}
	}
	return canaries
}

func (a *aviary) command(line string) *exec.Cmd {
	words := strings.Fields(line)
	a.ran[words[0]], a.ran[strings.Join(words[:min(len(words), 2)], " ")] = true, true
	command := fopackCommand(a, a.dir, append(words, "--verbose")...)
	command.Env = append(command.Env, a.env...)
	return command
}

// run runs a command line for its text and for its JSON, and returns the text. An @ in the line differs between the two.
func (a *aviary) run(exit int, line string) (text string) {
	a.Helper()
	for i, form := range []string{" --json", ""} {
		ran := runCommand(a.command(strings.ReplaceAll(line, "@", strconv.Itoa(i))+form)).exits(a, exit)
		text = ran.stdout + ran.stderr
		assert.Empty(a, a.found([]byte(text)), "%s%s:\n%s", line, form, text)
	}
	return text
}

var base64Text = regexp.MustCompile(`"[A-Za-z0-9+/]{80,}`)

// search returns the files that hold a canary, with archives, installers, packs, embedded resources and signed payloads decoded.
func (a *aviary) search(name string, data []byte) (holders []string) {
	if len(a.found(data)) > 0 {
		holders = append(holders, name)
	}
	r := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	inside := func(member string, data io.Reader) error {
		decoded, err := io.ReadAll(data)
		holders = append(holders, a.search(name+"/"+member, decoded)...)
		return err
	}
	switch {
	case artifact.IsContainer(name):
		_, err := release.Members(a.Context(), name, r, func(member content.File, data io.Reader) error { return inside(member.Path, data) })
		require.NoError(a, err)
	case bytes.HasPrefix(data, []byte(fores.Magic)):
		pack, err := fores.Open(r, r.Size())
		require.NoError(a, err)
		for _, entry := range pack.Entries {
			require.NoError(a, inside(entry.Path, pack.Open(entry)))
		}
	case strings.Contains(filepath.Base(name), ".json"):
		for _, text := range base64Text.FindAll(data, -1) {
			_ = inside("payload", base64.NewDecoder(base64.RawStdEncoding, bytes.NewReader(text[1:]))) // not all such text is base64
		}
	default:
		if patched := contents.ReadProgram(filepath.Base(name), r, contents.Known{}).Patched; patched != nil {
			require.NoError(a, inside("Embedded.zip", io.NewSectionReader(r, patched.EmbeddedZip.Offset, patched.EmbeddedZip.Size)))
		}
	}
	return holders
}

// holders searches the files and directories that a pattern matches.
func (a *aviary) holders(pattern string) (holders []string) {
	matches, _ := filepath.Glob(filepath.Join(a.dir, pattern))
	require.NotEmpty(a, matches, pattern)
	for _, match := range matches {
		require.NoError(a, filepath.WalkDir(match, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				holders = append(holders, a.search(path, testtool.ReadFile(a, path))...)
			}
			return err
		}))
	}
	return holders
}

func newAviary(t *testing.T, seed uint64) (_ *aviary, releaseKey string) {
	a := &aviary{T: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 0)), ran: map[string]bool{}}
	a.channelKey = hex.EncodeToString(testtool.Noise(byte(seed), 32))
	pair, err := signing.GenerateKey(nil)
	require.NoError(t, err)
	a.canaries = append(a.canaries, a.channelKey, strings.Split(string(pair.Private), "\n")[2])
	a.env = []string{
		"RELEASE_KEY=" + string(pair.Private), a.plant("SIGN_PASSWORD=%s'%s \"%s"), a.plant("DATABASE=postgres://me:%s@db/game"), "FOPACK_KEY_PASSWORD=",
		"GITHUB_STEP_SUMMARY=" + filepath.Join(a.dir, "summary.md"), "DOCKER_CONFIG=" + t.TempDir(),
		"PATH=" + filepath.Join(a.dir, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
	testtool.WriteTree(t, a.dir, map[string]string{
		"fopack.yaml": a.plant(canaryProject), "release.pub": string(pair.Public), "channel.key": a.channelKey, "pin.txt": a.plant("%s'%s"),
		"Docs/manual.txt": "Keep your password safe.", "Ops/db.env": a.plant("DB_PASSWORD=%s\nALERTS=" + noShape.value),
	})
	require.NoError(t, os.Chmod(a.write("bin/sigstore-kms-canary", talkative), 0o755))
	return a, string(pair.Private)
}

// FOPACK_SEED gives other canaries.
func TestNoCanaryGetsOut(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the hook is a shell script")
	}
	testtool.Need(t, "bash")
	seed, _ := strconv.ParseUint(os.Getenv("FOPACK_SEED"), 10, 64)
	for name, layout := range map[string]sample.Layout{"classic": sample.Classic, "current": sample.Current} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, releaseKey := newAviary(t, seed)
			a.refusesWhatPlayersWouldGet(layout, releaseKey)
			a.runsEveryCommand(layout)
			a.requireRun("", commands())
		})
	}
}

func (a *aviary) requireRun(parent string, commands []*cli.Command) {
	for _, command := range commands {
		assert.True(a, a.ran[parent+command.Name], "add 'fopack %s' to runsEveryCommand", parent+command.Name)
		a.requireRun(command.Name+" ", command.Subcommands)
	}
}

func (a *aviary) refusesWhatPlayersWouldGet(layout sample.Layout, releaseKey string) {
	encoded := base64.StdEncoding.EncodeToString([]byte(releaseKey))
	files := map[string]string{
		"tls.PEM": releaseKey, "id_ecdsa": releaseKey, "ci.txt": "RELEASE_KEY=" + encoded, "channel.txt": "key: " + a.channelKey,
		"cluster.yaml": "data:\n  key: " + encoded, "Game.txt": "ServerNetwork.ChannelSecretKey = " + a.channelKey,
	}
	game, refused := sample.Game{Layout: layout, Files: map[string][]byte{}}, []string{}
	for extension, shapes := range map[string][]shape{".txt": valueShapes, ".env": keyShapes} {
		for _, s := range shapes {
			game.Settings, refused = append(game.Settings, "Stats."+s.key+" = "+a.plant(s.value)), append(refused, "Stats."+s.key+" has a value")
			files[s.key+extension] = s.key + "=" + a.plant(s.value)
		}
	}
	for name, text := range files {
		game.Files["Art/"+name], refused = []byte(text), append(refused, "Art/"+name+":", "Docs/planted/"+name+":")
		a.write("Docs/planted/"+name, text)
	}
	a.bake(game)
	for _, command := range []string{"check", "build"} {
		text := a.run(1, command+" --profile release")
		for _, cause := range refused {
			assert.Contains(a, text, cause)
		}
	}
	assert.NoDirExists(a, filepath.Join(a.dir, "dist"))
	require.NoError(a, os.RemoveAll(filepath.Join(a.dir, "Docs/planted")))
}

func (a *aviary) runsEveryCommand(layout sample.Layout) {
	const client, server = "/Game-Client-PublicGame", "/Game-Server-PublicGame-Linux"
	const engine = " -maincfg Game.fomain -input Output -output parts@"
	listener := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer listener.Close()
	repository := "oci://" + listener.Listener.Addr().String() + "/game"
	expand := strings.NewReplacer("REPO", repository, "TRUST", "--key release.pub", "CLIENT", client, "SERVER", server).Replace

	a.bake(sample.Game{Layout: layout, Version: "1.0.0"})
	a.run(0, "build --profile release --output old")
	a.bake(sample.Game{Layout: layout, Version: "1.1.0", Files: map[string][]byte{"Art/news.txt": []byte("news")}})
	for _, dir := range []string{"fresh0/", "fresh1/"} {
		a.write(dir+"CMakeLists.txt", "SetOptionValues(FO_MAIN_CONFIG Game.fomain FO_DEV_NAME Game FO_NICE_NAME MyGame)\n"+
			"DefinePackage(Public CONFIG PublicGame BINARY Client Linux x64 Raw)\n")
		a.write(dir+"Game.fomain", string(testtool.ReadFile(a, a.dir, "Game.fomain")))
	}
	configs := map[sample.Layout]string{sample.Classic: "ServerResources/Configs.fores", sample.Current: "Resources/Metadata.fores"}[layout]
	for _, line := range []string{
		"check --profile release", "build --profile release --output new", "verify new TRUST",
		"inspect new", "inspect newSERVER", "inspect newSERVER/Game_Server", "inspect newSERVER/" + configs, "inspect newCLIENT/MyGame.exe",
		"diff old new --html diff@.html", "diff oldSERVER newSERVER", "diff oldSERVER/" + configs + " newSERVER/" + configs,
		"rehearse old new --old-compatibility " + sample.Compatibility + " --new-compatibility " + sample.Compatibility,
		"publish new REPO:v@ TRUST", "promote REPO:v@ stable TRUST --without-server", "pull REPO:stable pulled@ TRUST --without-server", "list REPO",
		"delta oldCLIENT newCLIENT update@.fodelta --key env://RELEASE_KEY", "inspect update0.fodelta",
		"package -buildhash " + sample.BuildHash + " -devname Game -nicename MyGame -target Server -platform Linux -arch x64 -pack Raw -config PublicGame" + engine,
		"package include -maincfg Game.fomain -input . -source Ops/* -output parts@ -target Ops -singlezip none.zip",
		"pack create Ops ops@.fores", "pack list ops0.fores", "pack verify ops0.fores", "pack extract ops0.fores ops@",
		"keygen keys/channel@ --channel", "completion bash", "demo demo@", "cache clean",
		"init -C fresh@", "sign new --output signed@", "deploy new deployed@ TRUST",
		"export site new site@ TRUST --deltas-from old", "export symbols new symbols@ TRUST",
		"export steam new steam@ TRUST --app 1000 --depot Game-Client-PublicGame=1001",
	} {
		a.run(0, expand(line))
	}
	for _, copy := range []string{"applied0", "applied1", "updated0", "updated1"} {
		require.NoError(a, os.CopyFS(filepath.Join(a.dir, copy), os.DirFS(filepath.Join(a.dir, "old"+client))))
	}
	a.run(0, "apply update0.fodelta applied@/MyGame.exe --key release.pub")
	a.servesAnUpdate("new" + server)

	assert.Contains(a, a.run(3, "build --profile hook"), "refused ********")
	assert.Contains(a, a.run(3, "build --profile plugin"), "refused ********")
	assert.Contains(a, a.run(1, "build --profile single"), "db.env:1")
	// With no secret that a pattern finds, the archive is built, and publish must not take it for a client.
	a.write("Ops/db.env", a.plant(noShape.value))
	a.run(0, "build --profile single")
	for _, line := range []string{"publish dist/single REPO:single --unsigned", "export site dist/single single --unsigned"} {
		assert.Contains(a, a.run(1, expand(line)), "Ops/db.env")
	}

	for _, public := range []string{
		"new" + client + "*", "new/*.json*", "new/SHA256SUMS", "new" + server + "/PlatformBinaries",
		"signed?" + client + "*", "fresh?/fopack.yaml", "site?", "steam?", "pulled?", "applied?", "updated?", "update?.fodelta", "diff?.html", "summary.md",
	} {
		assert.Empty(a, a.holders(public))
	}
	// The search does find what is there, and a server has its own sub-config alone.
	private := strings.Join(a.holders("new"+server), "\n")
	assert.Contains(a, private, "ServerData.fores/db.txt")
	assert.Contains(a, private, "PublicGame.fomain-server")
	assert.NotContains(a, private, "LocalTest")
	for _, line := range []string{"diff old new", "inspect new" + server + "/Game_Server"} {
		shown := runCommand(a.command(line+" --show-server-values")).exits(a, 0).stdout
		assert.Regexp(a, "alerts.example/c4", shown)
		assert.Empty(a, a.found(regexp.MustCompile(`alerts.example/\w+`).ReplaceAll([]byte(shown), nil)))
	}
}

func (a *aviary) servesAnUpdate(server string) {
	serve := a.command("serve " + server + " --listen 127.0.0.1:0 --secret-key channel.key --json --compatibility " + sample.Compatibility)
	var said bytes.Buffer
	serve.Stderr = &said
	stdout, err := serve.StdoutPipe()
	require.NoError(a, err)
	require.NoError(a, serve.Start())
	var started serveResult
	var printed bytes.Buffer
	output := bufio.NewReader(io.TeeReader(stdout, &printed))
	require.NoError(a, json.NewDecoder(output).Decode(&started))
	a.run(0, "update updated@/MyGame.exe --compatibility "+sample.Compatibility+" --server "+started.Address+" --server-key "+started.ServerKey)
	require.NoError(a, serve.Process.Signal(os.Interrupt))
	_, _ = io.Copy(io.Discard, output)
	require.NoError(a, serve.Wait())
	assert.Empty(a, a.found(append(printed.Bytes(), said.Bytes()...)))
}
