package web

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/toolchain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

func newSource(t *testing.T, settings string) Source {
	dir := filepath.Join(t.TempDir(), "моя игра @ #1")
	require.NoError(t, sample.Game{Engine: true, Entries: []string{}}.Write(dir))
	return Source{
		Engine: filepath.Join(dir, sample.EngineDir), Names: postfix.Names{Dev: "Game", Nice: "MyGame"},
		Settings: toolchain.Settings{Section: &fomain.Parse(settings).Section, Path: filepath.Join(dir, "Game.fomain")},
	}
}

func newSite(t *testing.T) *Site {
	if _, err := findPackager(); err != nil {
		testtool.Missing(t, "Emscripten's file_packager.py")
	}
	testtool.Need(t, "node")
	site, err := Prepare(newSource(t, ""))
	require.NoError(t, err)
	return site
}

func texts(t *testing.T, files []content.File) map[string]string {
	byPath := map[string]string{}
	for _, file := range files {
		data, err := file.ReadAll()
		require.NoError(t, err)
		byPath[file.Path] = string(data)
	}
	return byPath
}

func TestPageDefaults(t *testing.T) {
	files, err := newSource(t, "Web.BackgroundColor =\nWeb.LoadingImage =").pageFiles()
	require.NoError(t, err)
	require.Len(t, files, 1)
	for _, want := range []string{
		"<title>MyGame</title>", "background: rgb(0, 0, 0);", `src="data:," style="display:none;"`, `src="Resources.js"`, `src="Game_Client.js"`,
	} {
		assert.Contains(t, texts(t, files)["index.html"], want)
	}
}

func TestUsersTextStaysTextInThePage(t *testing.T) {
	source := newSource(t, "Web.BackgroundColor = \"#102030\"\nWeb.LoadingImage = Art\\Logo.PNG")
	source.Names, source.WebServer = postfix.Names{Dev: `R&D "1" #2`, Nice: `</title>$MAINJS$ & 'Co'`}, true
	testtool.WriteFile(t, filepath.Dir(source.Engine), "Art/Logo.PNG", "image")
	list, err := source.pageFiles()
	require.NoError(t, err)
	files := texts(t, list)
	assert.Equal(t, "image", files["web-loading-image.png"])
	assert.Contains(t, files["web-server.py"], "http.server")
	for _, want := range []string{
		"<title>&lt;/title&gt;$MAINJS$ &amp; &#39;Co&#39;</title>", "background: #102030;",
		`src="web-loading-image.png" style=""`, `src="R%26D%20%221%22%20%232_Client.js"`,
	} {
		assert.Contains(t, files["index.html"], want)
	}
}

func TestEveryProblemIsNamed(t *testing.T) {
	source := newSource(t, "Web.BackgroundColor = red}</style>\nWeb.LoadingImage = gone.png")
	testtool.WriteFile(t, source.Engine, "BuildTools/web/default-index.html", "$TITLE$ $NEW_THING$")
	_, err := source.pageFiles()
	assert.Len(t, fault.Split(err), 3)
	for _, want := range []string{"expected a CSS colour", "gone.png, which does not exist", "unknown placeholder $NEW_THING$"} {
		assert.ErrorContains(t, err, want)
	}
	source.Engine = ""
	_, err = Prepare(source)
	assert.ErrorContains(t, err, "the engine's templates are not there")
}

func TestHexColourThatIsReadAsACommentIsRefused(t *testing.T) {
	for line, refused := range map[string]bool{"#102030\r": true, "#fff # white": true, "# black by default": false} {
		settings := "A.B = 1\nWeb.BackgroundColor = " + line + "\n"
		source := newSource(t, settings)
		require.NoError(t, os.WriteFile(source.Settings.Path, []byte(settings), 0o644))
		if _, err := source.pageFiles(); refused {
			assert.ErrorContains(t, err, `line 2: Web.BackgroundColor is empty, because "#" starts a comment`)
		} else {
			assert.NoError(t, err)
		}
	}
}

func TestPackLargerThanABundleIsRefused(t *testing.T) {
	_, err := fillBundles([]content.File{{Path: "Resources/Art.fores", Size: 300 << 20}}, MaxBundleSize)
	assert.ErrorContains(t, err, "Resources/Art.fores: 300 MiB is too large for the Web, where a bundle holds 256 MiB")
}

func somePacks() []content.File {
	return []content.File{
		content.Bytes("Res/Texts @ 'дом'.fores", bytes.Repeat([]byte("many words "), 30_000)),
		content.Bytes("Res/Core.fores", append(sample.Noise("core", 5000), make([]byte, 5000)...)),
		content.Bytes("Res/Art.fores", sample.Noise("art", 300_001)),
	}
}

// mountScript runs a loader as the client would, with Emscripten's own LZ4, and prints the hash of each file that it mounts.
const mountScript = `
const fs = require('fs'), crypto = require('crypto'), vm = require('vm');
globalThis.require = require;
globalThis.assert = require('assert');
vm.runInThisContext(fs.readFileSync(process.argv[2], 'utf8'));
process.chdir(process.argv[3]);
const nothing = () => {};
globalThis.Module = {calledRun: true, FS_createPath: nothing, addRunDependency: nothing, removeRunDependency: nothing, LZ4: {
  loadPackage({metadata, compressedData: c}) {
    const all = Buffer.concat(c.offsets.map((at, i) => {
      const stored = c.data.subarray(at, at + c.sizes[i]), out = new Uint8Array(2048);
      return c.successes[i] ? out.subarray(0, MiniLZ4.uncompress(stored, out)) : stored;
    }));
    for (const f of metadata.files) console.log(f.filename, crypto.createHash('sha256').update(all.subarray(f.start, f.end)).digest('hex'));
  }}};
vm.runInThisContext(fs.readFileSync('Resources.js', 'utf8'));
`

func TestBundlesAreRepeatableAndTheLoaderMountsThem(t *testing.T) {
	site := newSite(t)
	site.bundleSize = 400_000
	build := func(jobs int) map[string]string {
		files, err := site.Build(t.Context(), t.TempDir(), []content.File{content.Bytes("Game_Client.js", nil)}, somePacks(), jobs)
		require.NoError(t, err)
		return texts(t, files)
	}
	files, dir := build(1), t.TempDir()
	require.True(t, assert.ObjectsAreEqual(files, build(2)), "two builds differ")
	var names []string
	for name, text := range files {
		names = append(names, name)
		testtool.WriteFile(t, dir, name, text)
	}
	assert.ElementsMatch(t, []string{"index.html", "Game_Client.js", LoaderName, "Resources-0.data", "Resources-1.data"}, names)

	codec := filepath.Join(filepath.Dir(site.packager.script), "..", "third_party", "mini-lz4.js")
	mounted := testtool.Run(t, "node", testtool.WriteFile(t, t.TempDir(), "mount.js", mountScript), codec, dir)
	bundles, err := ParseLoader([]byte(files[LoaderName]))
	require.NoError(t, err)
	want := texts(t, somePacks())
	for _, bundle := range bundles {
		assert.EqualValues(t, len(files[bundle.Name]), bundle.Size)
		for _, member := range bundle.Files {
			pack, err := content.Bytes("", []byte(want[member.Path])).Hashed()
			require.NoError(t, err)
			assert.Contains(t, mounted, fmt.Sprintln("/"+member.Path, pack.SHA256))
			got, err := io.ReadAll(bundle.Open(strings.NewReader(files[bundle.Name]), member))
			require.NoError(t, err)
			assert.True(t, want[member.Path] == string(got), member.Path)
			delete(want, member.Path)
		}
	}
	assert.Empty(t, want)
}

func TestFailingPackagerShowsItsOutput(t *testing.T) {
	testtool.Need(t, "python3")
	workspace := t.TempDir()
	t.Setenv("FO_WORKSPACE", workspace)
	testtool.WriteFile(t, workspace, "emsdk/upstream/emscripten/tools/file_packager.py", "raise SystemExit('node is too old')")
	site, err := Prepare(newSource(t, ""))
	require.NoError(t, err)
	scratch := t.TempDir()
	_, err = site.Build(t.Context(), scratch, nil, somePacks(), 1)
	assert.ErrorContains(t, err, "node is too old")
	assert.Equal(t, fault.Unavailable, fault.KindOf(err))
	left, _ := os.ReadDir(scratch)
	assert.Empty(t, left)
}

// One LZ4 chunk of 2048 times "a", then the stored chunk "tail".
const (
	smallLoader = `var compressedData = {"offsets":[0,18],"sizes":[18,4],"successes":[1,0]};
loadPackage({"files": [{"filename": "/R/a", "start": 0, "end": 2040}, {"filename": "/R/b", "start": 2040, "end": 2052}]});`
	smallBundle = "\x1fa\x01\x00\xff\xff\xff\xff\xff\xff\xff\xee\x50aaaaa" + "tail"
)

func TestReadAcrossChunks(t *testing.T) {
	bundles, err := ParseLoader([]byte(smallLoader))
	require.NoError(t, err)
	bundle := bundles[0]
	assert.NoError(t, iotest.TestReader(bundle.Open(strings.NewReader(smallBundle), bundle.Files[1]), []byte("aaaaaaaatail")))
	_, err = io.ReadAll(bundle.Open(strings.NewReader(smallBundle[:20]), bundle.Files[1]))
	assert.ErrorContains(t, err, "cut off")
}

func TestBadLoadersAreRefused(t *testing.T) {
	for _, edit := range [][2]string{{"/R/a", "/../a"}, {"2052", "9999"}, {"[0,18]", "[0,17]"}, {"[1,0]", "[1]"}, {"loadPackage", "x"}, {"2040}", "-1}"}} {
		_, err := ParseLoader([]byte(strings.Replace(smallLoader, edit[0], edit[1], 1)))
		assert.ErrorContains(t, err, "the loader of Resources-0.data", edit)
	}
}

func FuzzLoader(f *testing.F) {
	f.Add([]byte(smallLoader), []byte(smallBundle))
	f.Fuzz(func(t *testing.T, loader, data []byte) {
		bundles, _ := ParseLoader(loader)
		for _, bundle := range bundles {
			for _, member := range bundle.Files {
				if size, err := io.Copy(io.Discard, bundle.Open(bytes.NewReader(data), member)); err == nil {
					assert.Equal(t, member.End-member.Start, size)
				}
			}
		}
	})
}
