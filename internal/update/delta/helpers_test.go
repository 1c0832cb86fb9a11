package delta

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/install"
	"github.com/fopack/fopack/internal/update/install/disktest"
	"github.com/fopack/fopack/signing"
)

// files holds the content of a client's packs, by "<Pack>/<path>".
type files map[string]string

// with returns a copy in which changes are made; "-" removes a file.
func (f files) with(changes files) files {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	maps.DeleteFunc(changed, func(_, text string) bool { return text == "-" })
	return changed
}

func (f files) byPack() map[string][]content.File {
	packs := map[string][]content.File{}
	for name, text := range f {
		pack, path, _ := strings.Cut(name, "/")
		packs[pack] = append(packs[pack], content.Bytes(path, []byte(text)))
	}
	return packs
}

func noise(seed string, size int) string { return string(sample.Noise(seed, size)) }

// A build is a Windows client package.
type build struct {
	files    files
	runtime  string   // tells one runtime from another
	programs []string // Game, if empty
	level    int

	version, compatibility string
	logo                   string // the embedded resources
}

func (b build) write(t testing.TB) string {
	dir := t.TempDir()
	config := "Baking.ClientResources=Resources\n"
	if b.version != "" {
		config += "Common.GameVersion=" + b.version + "\n"
	}
	if b.compatibility != "" {
		config = "#" + b.compatibility + "\n" + config
	}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "Resources"), 0o755))
	packs := b.files.byPack()
	for _, name := range slices.Sorted(maps.Keys(packs)) {
		config += "[ResourcePack]\nName=" + name + "\n"
		out, err := os.Create(filepath.Join(dir, "Resources", name+".fores"))
		require.NoError(t, err)
		_, err = fores.Write(t.Context(), out, packs[name], fores.Options{Level: b.level, MinGain: fores.DefaultMinGain})
		require.NoError(t, errors.Join(err, out.Close()))
	}
	if b.programs == nil {
		b.programs = []string{"Game"}
	}
	for _, name := range b.programs {
		b.writeProgram(t, dir, name, sample.Program, "host", config)
		b.writeProgram(t, dir, name, sample.Runtime, b.runtime, config)
	}
	return dir
}

func (b build) writeProgram(t testing.TB, dir, name string, kind sample.Kind, identity, config string) {
	standIn, err := sample.StandIn("Windows-win64", kind, identity)
	require.NoError(t, err)
	source := bytes.NewReader(standIn.Data)
	image, err := binpatch.Scan(source, source.Size())
	require.NoError(t, err)
	embedded, err := archive.EmbeddedZip(t.Context(), []content.File{content.Bytes("logo.txt", []byte("logo"+b.logo))}, 0)
	require.NoError(t, err)
	var patched strings.Builder
	require.NoError(t, image.Write(&patched, source, binpatch.Patch{Embedded: embedded, Config: []byte(config), BuildName: name}))
	binary, symbols := name+".exe", name+".pdb"
	if kind == sample.Runtime {
		binary, symbols = name+".dll", name+".dll.pdb"
	}
	testtool.WriteFile(t, dir, binary, patched.String())
	testtool.WriteFile(t, dir, symbols, string(standIn.PDB))
}

func newKey(t testing.TB) *signing.Key {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	key, err := signing.NewKey(private)
	require.NoError(t, err)
	return key
}

func treeOf(t testing.TB, dir string) release.Tree {
	r, err := release.Open(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	return r.Tree
}

// A made is a delta and the packages that it lies between.
type made struct {
	*Created
	path, oldDir, newDir string
	key                  *signing.Key
}

func makeDelta(t testing.TB, old, updated build) made {
	m := made{path: filepath.Join(t.TempDir(), "update.fodelta"), oldDir: old.write(t), newDir: updated.write(t), key: newKey(t)}
	var err error
	m.Created, err = Create(t.Context(), treeOf(t, m.oldDir), treeOf(t, m.newDir), m.path, CreateOptions{Key: m.key, Reporter: progress.Silent{}})
	require.NoError(t, err)
	return m
}

func copyOf(t testing.TB, dir string) string {
	to := t.TempDir()
	require.NoError(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func (m made) try(t testing.TB, dir string, options ApplyOptions) (*Applied, error) {
	if options.Reporter = (progress.Silent{}); options.Key == nil {
		options.Key = m.key.Public()
	}
	options.Disk = cmp.Or[install.Disk](options.Disk, &disktest.Disk{})
	return Apply(t.Context(), m.path, filepath.Join(dir, "Game.exe"), options)
}

// apply returns how each file was written.
func (m made) apply(t testing.TB, dir string) map[string]Method {
	applied, err := m.try(t, dir, ApplyOptions{})
	require.NoError(t, err)
	methods := map[string]Method{}
	for _, written := range applied.Written {
		methods[written.Name] = written.Method
	}
	return methods
}

// A view is what the engine finds when it starts a client.
type view struct {
	files   files
	hashes  map[string]fores.Hash
	runtime string
}

func viewOf(t testing.TB, dir, root string) view {
	client, err := install.Locate(filepath.Join(dir, "Game.exe"))
	require.NoError(t, err)
	held, err := client.Open(t.Context(), install.Options{Root: root})
	require.NoError(t, err)
	defer held.Close()
	v := view{files{}, map[string]fores.Hash{}, string(testtool.ReadFile(t, held.RuntimePath))}
	for _, name := range held.Settings().Packs {
		require.Equal(t, install.Intact, held.Health(t.Context(), name), name)
		pair, err := held.Pair(name)
		require.NoError(t, err)
		v.hashes[name] = pair.Header.ContentHash
		for _, e := range pair.Entries {
			data, err := io.ReadAll(pair.Open(e))
			require.NoError(t, err)
			v.files[strings.TrimSuffix(name, ".fores")+"/"+e.Path] = string(data)
		}
	}
	return v
}

// requireUpdated checks a client against the new package, and that nothing is left lying about.
func (m made) requireUpdated(t testing.TB, dir, root string) {
	want, got := viewOf(t, m.newDir, ""), viewOf(t, dir, root)
	require.Equal(t, want.hashes, got.hashes)
	require.True(t, maps.Equal(want.files, got.files), "the packs hold other files")
	require.True(t, want.runtime == got.runtime, "the runtime differs")
	for name := range testtool.Snapshot(t, cmp.Or(root, dir)).Files() {
		require.NotRegexp(t, `~|-staging|fobackup`, name)
	}
}
