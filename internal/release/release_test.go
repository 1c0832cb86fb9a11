package release

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
)

func packageFiles() []content.File {
	pack := content.Bytes("Resources/Art.fores", sample.Noise("art", 1500_000))
	pack.Packed = true
	return []content.File{content.Bytes("Game.exe", bytes.Repeat([]byte("code and more code "), 100_000)), pack, content.Bytes("пусто", nil)}
}

func writeContainer(t testing.TB, path string, files []content.File) {
	out, err := os.Create(path)
	require.NoError(t, err)
	defer out.Close()
	switch filepath.Ext(path) {
	case ".zip":
		err = archive.WriteZip(t.Context(), out, files, archive.Options{Level: 1})
	case ".tar":
		err = archive.WriteTar(t.Context(), out, files, archive.Options{TopDir: "Client"})
	case ".gz":
		err = archive.WriteTarGz(t.Context(), out, files, archive.Options{Level: 1, TopDir: "Client"})
	case ".msi":
		product := msi.Product{NiceName: "Game", MainBase: "Game", Version: "1.0", Arch: "win64", UpgradeCode: "11111111-2222-3333-4444-555555555555"}
		err = msi.Write(t.Context(), out, product, files, msi.Options{Level: 1})
	}
	require.NoError(t, err)
}

func open(t *testing.T, path string) *Release {
	r, err := Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

// requireFiles reads the end of each file before the whole, as a reader of packs does.
func requireFiles(t *testing.T, tree Tree, want []content.File) {
	require.Len(t, tree.Files, len(want))
	for i, file := range tree.Files {
		data, err := want[i].ReadAll()
		require.NoError(t, err)
		require.Equal(t, want[i].Path, file.Path)
		require.NoError(t, file.Examine(func(r *io.SectionReader) error {
			for _, start := range []int64{file.Size * 9 / 10, 0} {
				got, err := io.ReadAll(io.NewSectionReader(r, start, file.Size-start))
				require.NoError(t, err)
				require.True(t, bytes.Equal(data[start:], got), "%s from %d", file.Where, start)
			}
			return nil
		}))
	}
}

func TestEveryContainerIsTheSameBarePackage(t *testing.T) {
	for _, name := range []string{"p.zip", "p.tar", "p.tar.gz", "p.msi"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeContainer(t, filepath.Join(dir, name), packageFiles())
			r := open(t, filepath.Join(dir, name))
			require.ErrorContains(t, r.NeedManifest(), "has no release.json")
			tree, err := r.Package(t.Context(), r.PackageNames()[0])
			require.NoError(t, err)
			requireFiles(t, tree, packageFiles())

			require.NoError(t, tree.CopyTo(t.Context(), filepath.Join(dir, "copy")))
			requireFiles(t, open(t, filepath.Join(dir, "copy")).Tree, packageFiles())
		})
	}
}

func TestReadsWhatTarAndGzipWrote(t *testing.T) {
	dir := t.TempDir()
	for _, file := range packageFiles() {
		data, _ := file.ReadAll()
		testtool.WriteFile(t, dir, "Client/"+file.Path, string(data))
	}
	testtool.Run(t, "tar", "-cf", filepath.Join(dir, "p.tar"), "-C", dir, "Client")
	testtool.Run(t, "gzip", "-1", filepath.Join(dir, "p.tar")) // its header has a file name
	requireFiles(t, open(t, filepath.Join(dir, "p.tar.gz")).Tree, packageFiles())
}

// writeRelease writes one package as a directory and a ZIP.
func writeRelease(t *testing.T) string {
	dir := t.TempDir()
	manifest := manifests.Release{Schema: manifests.Schema, Packages: []manifests.Package{{
		Name: "Client", Artifacts: []manifests.Artifact{{Kind: "zip", Path: "Client.zip"}, {Kind: manifests.Directory, Path: "Client"}},
	}}}
	zip := manifests.File{Path: "Client.zip", Mode: manifests.ModePlain, SHA256: content.Digest{1}}
	for _, file := range packageFiles() {
		data, _ := file.ReadAll()
		testtool.WriteFile(t, dir, "Client/"+file.Path, string(data))
		listed := manifests.File{Path: file.Path, Mode: manifests.ModeOf(file.Path == "Game.exe"), Size: file.Size, SHA256: file.SHA256}
		zip.Members = append(zip.Members, listed)
		listed.Path = "Client/" + file.Path
		manifest.Files = append(manifest.Files, listed)
	}
	writeContainer(t, filepath.Join(dir, zip.Path), packageFiles())
	manifest.Files = append(manifest.Files, zip)
	data, err := manifest.Encode()
	require.NoError(t, err)
	testtool.WriteFile(t, dir, manifests.ReleaseFile, string(data))
	return dir
}

func TestPackageComesFromTheBestArtifactThatIsThere(t *testing.T) {
	dir := writeRelease(t)
	for _, artifact := range []string{"Client", "Client.zip"} {
		r := open(t, filepath.Join(dir, manifests.ReleaseFile))
		tree, err := r.Package(t.Context(), "Client")
		require.NoError(t, err)
		requireFiles(t, tree, packageFiles())
		assert.Equal(t, artifact+"/Game.exe", tree.Files[0].Where)
		assert.Equal(t, packageFiles()[0].SHA256, tree.Files[0].SHA256)
		require.NoError(t, r.Close())
		require.NoError(t, os.RemoveAll(filepath.Join(dir, artifact)))
	}
	_, err := open(t, dir).Package(t.Context(), "Client")
	assert.ErrorIs(t, err, fs.ErrNotExist)

	previous, err := ManifestIn(dir)
	require.NoError(t, err)
	recorded := previous.Written()
	assert.Contains(t, recorded, "Client/Game.exe")
}

func TestCopyToTakesModesAndDigestsFromTheManifest(t *testing.T) {
	dir, scratch := writeRelease(t), t.TempDir()
	testtool.WriteFile(t, dir, "Client/Resources/Art.fores", "swapped")
	tree, err := open(t, dir).Package(t.Context(), "Client")
	require.NoError(t, err)
	assert.ErrorContains(t, tree.CopyTo(t.Context(), scratch), "Client/Resources/Art.fores: has SHA-256")
	info, err := os.Stat(filepath.Join(scratch, "Game.exe"))
	require.NoError(t, err)
	assert.True(t, info.Mode()&0o100 != 0 || runtime.GOOS == "windows")

	stopped, stop := context.WithCancel(t.Context())
	stop()
	assert.ErrorIs(t, tree.CopyTo(stopped, t.TempDir()), context.Canceled)
}

func TestLinksAreListedAndNeverFollowed(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	secret := testtool.WriteFile(t, outside, "secret", "private")
	swapped := testtool.WriteFile(t, dir, "swapped", "regular")
	if os.Symlink(secret, filepath.Join(dir, "file")) != nil || os.Symlink(outside, filepath.Join(dir, "dir")) != nil {
		t.Skip("links cannot be made here")
	}
	r := open(t, dir)
	require.NoError(t, os.Remove(swapped))
	require.NoError(t, os.Symlink(secret, swapped))
	require.Len(t, r.Files, 3)
	for _, file := range r.Files {
		assert.Equal(t, file.Path != "swapped", file.Special)
		_, err := file.ReadAtMost(1000)
		assert.ErrorContains(t, err, file.Path)
	}
}

func TestOpenNamesWhatItCannotRead(t *testing.T) {
	dir := t.TempDir()
	deep := testtool.WriteFile(t, dir, "deep/"+strings.Repeat("d/", manifests.MaxDepth+1)+"f", "")
	for path, message := range map[string]string{
		filepath.Join(dir, "absent"):                       "absent: file does not exist",
		testtool.WriteFile(t, dir, "a.txt", "text"):        "a.txt: is not a directory, a ZIP",
		testtool.WriteFile(t, dir, "a.zip", "text"):        "a.zip: ",
		testtool.WriteFile(t, dir, "r/release.json", "[]"): "release.json: is not a release manifest",
		deep[:len(filepath.Join(dir, "deep"))]:             "levels of directories",
	} {
		_, err := Open(t.Context(), path)
		assert.ErrorContains(t, err, message)
	}
}

// FuzzMembers wants a member to read the same in place as in the one pass.
func FuzzMembers(f *testing.F) {
	names := []string{"p.zip", "p.tar.gz", "p.tar"}
	for i, name := range names {
		path := filepath.Join(f.TempDir(), name)
		writeContainer(f, path, []content.File{content.Bytes("a", bytes.Repeat([]byte("ab"), 100)), content.Bytes("b/c", []byte("c"))})
		f.Add(uint8(i), testtool.ReadFile(f, path))
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		const limit = 1 << 20
		walked := map[string]string{}
		source := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
		tree, err := Members(t.Context(), names[int(kind)%len(names)], source, func(member content.File, data io.Reader) error {
			if member.Size > limit {
				return io.ErrShortBuffer
			}
			text, err := io.ReadAll(data)
			walked[member.Path] = string(text)
			return err
		})
		if err != nil {
			return
		}
		for _, file := range tree.Files {
			inPlace, err := file.ReadAtMost(limit)
			require.NoError(t, err)
			require.Equal(t, walked[file.Path], string(inPlace))
		}
	})
}
