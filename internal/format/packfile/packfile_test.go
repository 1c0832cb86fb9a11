package packfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/progress"
)

func writePack(t *testing.T, names ...string) string {
	var files []content.File
	for _, name := range names {
		files = append(files, content.Bytes(name, []byte("content of "+name)))
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "Art.fores"))
	require.NoError(t, err)
	_, err = fores.Write(t.Context(), out, files, fores.Options{})
	require.NoError(t, err)
	require.NoError(t, out.Close())
	return out.Name()
}

func extract(t *testing.T, path, patch, dir string) error {
	return Read(path, patch, progress.Silent{}, func(p *Pack) error { return p.Extract(t.Context(), dir, 0) })
}

func TestAFailedExtractionLeavesNothing(t *testing.T) {
	damaged := writePack(t, "a", "b/c")
	data := testtool.ReadFile(t, damaged)
	data[fores.HeaderSize+len("content of a")] ^= 1
	require.NoError(t, os.WriteFile(damaged, data, 0o644))

	for path, problem := range map[string]string{damaged: `"b/c": the content is damaged`, writePack(t, "a", "a/b"): `a/b`} {
		parent := t.TempDir()
		assert.ErrorContains(t, extract(t, path, "", filepath.Join(parent, "out")), problem)
		left, err := os.ReadDir(parent)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestCreateNamesEveryPointerAndLeavesNothing(t *testing.T) {
	dir, dest := t.TempDir(), filepath.Join(t.TempDir(), "Art.fores")
	for name, text := range map[string]string{"a.png": testtool.LFSPointer, "b/c.ogg": testtool.LFSPointer, "fine": string(testtool.Prose(200))} {
		testtool.WriteFile(t, dir, name, text)
	}
	for _, level := range []int{0, 1} {
		_, err := Create(t.Context(), dir, dest, fores.Options{Level: level}, progress.Silent{})
		assert.ErrorContains(t, err, "a.png: is a Git LFS pointer")
		assert.ErrorContains(t, err, "c.ogg: is a Git LFS pointer")
		assert.NoFileExists(t, dest)
	}
}

func TestExtractingAPatchedPackGivesTheNewFiles(t *testing.T) {
	patches, dir := testtool.Golden(t, "fores/patches/deflate"), filepath.Join(t.TempDir(), "out")
	require.NoError(t, extract(t, filepath.Join(patches, "v1.fores"), filepath.Join(patches, "two-commits.patch.fores"), dir))
	files, err := content.List(dir)
	require.NoError(t, err)
	assert.NoError(t, Read(filepath.Join(patches, "v3.fores"), "", progress.Silent{}, func(p *Pack) error {
		return p.Compare(t.Context(), files, fores.ReadOptions{})
	}))
}
