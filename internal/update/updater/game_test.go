package updater

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/install/disktest"
)

const (
	windows = "Windows-win64"
	artSize = 20_000 // of each of the ten files in Art
)

type files map[string]string

// game is one version of a small Windows game, which it writes as packages.
type game struct {
	classic       bool
	compatibility string
	metadata      string
	settings      string // only in the config that the Metadata pack carries
	art           files
}

func firstVersion(classic bool) game {
	g := game{classic: classic, compatibility: "c1", metadata: "m1", art: files{}}
	for i := range 10 {
		g = g.withArt(fmt.Sprintf("%d.bin", i), "first")
	}
	return g
}

// withArt returns the game with a file that does not compress.
func (g game) withArt(name, seed string) game {
	g.art = maps.Clone(g.art)
	g.art[name] = string(sample.Noise(name+seed, artSize))
	return g
}

func (g game) withNewRuntime() game {
	g.compatibility += "+"
	return g
}

// eachLayout runs a test on the first version of a game of each layout.
func eachLayout(t *testing.T, test func(t *testing.T, old game)) {
	t.Parallel()
	for name, classic := range map[string]bool{"classic": true, "current": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, firstVersion(classic))
		})
	}
}

func (g game) config(settings string) string {
	const packs = "[ResourcePack]\nName=Metadata\n[ResourcePack]\nName=Embedded\n[ResourcePack]\nName=Art\nClientOnly=1\n"
	if g.classic {
		return "Network.ServerPort=4000\n" + packs
	}
	return "#" + g.compatibility + "\nCommon.PlatformBinariesPath=PlatformBinaries\nCommon.ResourcesPath=Resources\n" +
		"Network.ServerPort=4000\n" + settings + packs
}

func (g game) metadataFiles(side string) files {
	all := files{"Metadata.fometa-" + side: "FMDF\x06\x00" + string([]byte{byte(len(g.metadata)), 0}) + g.metadata + "\x0f\x00Render.Contours"}
	if !g.classic {
		all["Pub.fomain-"+side] = g.config(g.settings)
	}
	return all
}

func writePack(t testing.TB, path string, members files) {
	var list []content.File
	for name, data := range members {
		list = append(list, content.Bytes(name, []byte(data)))
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	out, err := os.Create(path)
	require.NoError(t, err)
	_, err = fores.Write(t.Context(), out, list, fores.Options{Level: 1, MinGain: 5})
	require.NoError(t, err)
	require.NoError(t, out.Close())
}

func (g game) binary(t testing.TB, machine string, kind sample.Kind, buildName string) (patched, pdb string) {
	standIn, err := sample.StandIn(machine, kind, string(kind)+g.compatibility)
	require.NoError(t, err)
	embedded, err := archive.EmbeddedZip(t.Context(), []content.File{content.Bytes("e.txt", []byte("e"))}, 0)
	require.NoError(t, err)
	source := bytes.NewReader(standIn.Data)
	image, err := binpatch.Scan(source, source.Size())
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, image.Write(&out, source, binpatch.Patch{Embedded: embedded, Config: []byte(g.config("")), BuildName: buildName}))
	return out.String(), string(standIn.PDB)
}

// natives returns the files that a client and a server both have for a build name.
func (g game) natives(t testing.TB, buildName string) files {
	runtime, runtimePDB := g.binary(t, windows, sample.Runtime, buildName)
	return files{buildName + ".dll": runtime, buildName + ".dll.pdb": runtimePDB, buildName + ".pdb": "host symbols of " + g.compatibility}
}

func (g game) writeClientPacks(t testing.TB, dir string) {
	writePack(t, filepath.Join(dir, "Metadata.fores"), g.metadataFiles("client"))
	writePack(t, filepath.Join(dir, "Art.fores"), g.art)
}

// writeClient writes a client package with a program of each build name, Game by default.
func (g game) writeClient(t testing.TB, buildNames ...string) *player {
	dir := filepath.Join(t.TempDir(), "client")
	if buildNames == nil {
		buildNames = []string{"Game"}
	}
	for _, name := range buildNames {
		host, _ := g.binary(t, windows, sample.Program, name)
		testtool.WriteFile(t, dir, name+".exe", host)
		testtool.WriteTree(t, dir, g.natives(t, name))
	}
	g.writeClientPacks(t, filepath.Join(dir, "Resources"))
	p := &player{t: t, dir: dir, exe: buildNames[0] + ".exe"}
	p.runs(g)
	return p
}

func (g game) servedDir(serverDir string) string {
	if g.classic {
		return filepath.Join(serverDir, "Resources")
	}
	return filepath.Join(serverDir, "Resources", "Client")
}

func (g game) writeServer(t testing.TB, buildNames ...string) string {
	dir := t.TempDir()
	program, _ := g.binary(t, "Linux-x64", sample.Program, "Game_Server")
	testtool.WriteFile(t, dir, "Game_Server", program)
	own := "Resources"
	if g.classic {
		own = "ServerResources"
	}
	writePack(t, filepath.Join(dir, own, "Metadata.fores"), g.metadataFiles("server"))
	g.writeClientPacks(t, g.servedDir(dir))
	for _, name := range append(buildNames, "Game") {
		testtool.WriteTree(t, filepath.Join(dir, "PlatformBinaries", windows), g.natives(t, name))
	}
	return dir
}

func openPackage(t testing.TB, dir string) *release.Release {
	r, err := release.Open(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

func (g game) offerOf(t testing.TB, dir string) *Offer {
	offer, err := OpenOffer(t.Context(), openPackage(t, dir))
	require.NoError(t, err)
	if g.classic {
		require.Empty(t, offer.Compatibility)
		offer.Compatibility = g.compatibility
	}
	return offer
}

func (g game) offer(t testing.TB) *Offer { return g.offerOf(t, g.writeServer(t)) }

func (g game) serve(t testing.TB) Endpoint { return serve(t, g.offer(t), ServerOptions{}) }

func listen(t testing.TB) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func serve(t testing.TB, offer *Offer, options ServerOptions) Endpoint {
	options.Secret, options.Grace = channelkey.Generate(), cmp.Or(options.Grace, 1)
	server, err := NewServer(offer, options)
	require.NoError(t, err)
	listener, stopped := listen(t), make(chan struct{})
	go func() {
		server.Serve(t.Context(), listener)
		close(stopped)
	}()
	t.Cleanup(func() { <-stopped; server.Close() })
	return Endpoint{Address: listener.Addr().String(), Keys: []channelkey.Public{options.Secret.Public()}}
}

// player is a client on disk, and how it is launched.
type player struct {
	t             testing.TB
	dir, exe      string
	root          string
	compatibility string
	disk          install.Disk
	cacheDir      string
}

// runs tells a classic client its compatibility string, which only the engine can read from a binary.
func (p *player) runs(g game) {
	if g.classic {
		p.compatibility = g.compatibility
	}
}

func (p *player) installed() *player {
	p.root = filepath.Join(p.t.TempDir(), "root")
	return p
}

// path is where the player's updates put a file.
func (p *player) path(name string) string { return filepath.Join(cmp.Or(p.root, p.dir), name) }

func (p *player) read(name string) string { return string(testtool.ReadFile(p.t, p.path(name))) }

func (p *player) write(name, data string) { testtool.WriteFile(p.t, cmp.Or(p.root, p.dir), name, data) }

func (p *player) flipByte(name string, at int) {
	data := []byte(p.read(name))
	data[at] ^= 0xff
	p.write(name, string(data))
}

func (p *player) client() install.Client {
	client, err := install.Locate(filepath.Join(p.dir, p.exe))
	require.NoError(p.t, err)
	return client
}

func (p *player) options() install.Options {
	return install.Options{Root: p.root, CacheDir: p.cacheDir, Disk: cmp.Or[install.Disk](p.disk, install.Scratch{})}
}

func (p *player) try(ctx context.Context, server Endpoint) (Outcome, error) {
	return Update(ctx, p.client(), Options{Server: server, Compatibility: p.compatibility, Install: p.options()})
}

// update launches the client and requires the result.
func (p *player) update(server Endpoint, want Result) Outcome {
	p.t.Helper()
	outcome, err := p.try(p.t.Context(), server)
	require.Equal(p.t, want, outcome.Result, "error: %v", err)
	require.Equal(p.t, want == ResourcesReady || want == BinariesStaged || want == SettingsRestartRequired, err == nil, "error: %v", err)
	return outcome
}

// launched returns the install as the next launch finds it. The caller closes it.
func (p *player) launched() *install.Install {
	held, err := p.client().Open(p.t.Context(), install.Options{Root: p.root, Disk: install.Scratch{}})
	require.NoError(p.t, err)
	return held
}

// pack returns the digests of a pack's files, as the engine would read them.
func (p *player) pack(name string) files {
	held := p.launched()
	defer held.Close()
	pair, err := held.Pair(name)
	require.NoError(p.t, err)
	all := files{}
	for _, entry := range pair.Entries {
		digest, err := content.DigestOf(pair.Open(entry))
		require.NoError(p.t, err)
		all[entry.Path] = digest.String()
	}
	return all
}

// digests keeps the messages of failed comparisons short.
func (f files) digests() files {
	all := files{}
	for name, data := range f {
		digest, _ := content.DigestOf(strings.NewReader(data))
		all[name] = digest.String()
	}
	return all
}

func (p *player) requireContentOf(g game) {
	p.t.Helper()
	require.Equal(p.t, g.art.digests(), p.pack("Art.fores"))
	require.Equal(p.t, g.metadataFiles("client").digests(), p.pack("Metadata.fores"))
}

func (p *player) runtime() string {
	held := p.launched()
	defer held.Close()
	return string(testtool.ReadFile(p.t, held.RuntimePath))
}

func (p *player) requireRuntimeOf(g game) {
	p.t.Helper()
	name := p.client().Host.BuildName
	require.True(p.t, g.natives(p.t, name)[name+".dll"] == p.runtime(), "the runtime is not that of %s", g.compatibility)
}

// watch records the changes of the launches that follow.
func (p *player) watch() *disktest.Disk {
	disk := &disktest.Disk{}
	p.disk = disk
	return disk
}

func tree(t testing.TB, dir string) files { return files(testtool.ReadTree(t, dir)).digests() }

// served returns the bytes of an offered file.
func served(t testing.TB, offer *Offer, name string) string {
	for _, file := range offer.Files(windows) {
		if file.Path == name {
			data, err := file.ReadAtMost(1 << 30)
			require.NoError(t, err)
			return string(data)
		}
	}
	require.FailNow(t, name+" is not offered")
	return ""
}

func catalogSize(t testing.TB, offer *Offer, name string) int64 {
	header, err := fores.ParseHeader([]byte(served(t, offer, name)))
	require.NoError(t, err)
	return int64(header.IndexStoredSize)
}

// mobileClient is a client of a platform that has no host.
func mobileClient(t testing.TB, p *player, target string) install.Client {
	client := p.client()
	host := *client.Host
	host.Role, host.UpdateTargets = contents.Runtime, []string{target}
	client.Host = &host
	client.Target = target
	return client
}

func readAll(t testing.TB, r io.Reader) []byte {
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	return data
}
