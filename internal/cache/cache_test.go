package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/manifests"
)

var settings = fores.Options{Level: 6, MinGain: 5}

type transcript struct {
	progress.Silent
	mu   sync.Mutex
	text string
}

func (r *transcript) Warnf(format string, args ...any) { r.Debugf("warning: "+format, args...) }

func (r *transcript) Infof(format string, args ...any) { r.Debugf(format, args...) }

func (r *transcript) Debugf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text += fmt.Sprintf(format+"\n", args...)
}

const hit = "taken from the cache"

func newCacheDir(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "cache")
	t.Setenv(dirVariable, dir)
	t.Setenv(sizeVariable, "")
	t.Setenv(helperVariable, "")
	t.Setenv(secretVariable, "the secret of this test")
	return dir
}

// sources writes a new tree each time, with one fixed mtime.
func sources(t *testing.T, text string) []content.File {
	dir := t.TempDir()
	for name, text := range map[string]string{"a.txt": text, "maps/b.txt": strings.Repeat("hex ", 500)} {
		require.NoError(t, os.Chtimes(testtool.WriteFile(t, dir, name, text), time.Time{}, time.Unix(1e9, 0)))
	}
	files, err := content.List(dir)
	require.NoError(t, err)
	return files
}

func tryBake(t *testing.T, options Options, files []content.File, pack fores.Options) (content.File, error) {
	c, err := Open(options)
	require.NoError(t, err)
	return c.Bake(t.Context(), Request{Dest: filepath.Join(t.TempDir(), "Art.fores"), Files: files, Options: pack})
}

// bake requires the bytes that no cache gives, and returns what was reported.
func bake(t *testing.T, files []content.File, options fores.Options) string {
	want, err := tryBake(t, Options{Disabled: true}, files, options)
	require.NoError(t, err)
	var reported transcript
	var progressed int64
	options.Progress = func(n int64) { progressed += n }
	pack, err := tryBake(t, Options{Reporter: &reported}, files, options)
	require.NoError(t, err)
	assert.Equal(t, want.SHA256, pack.SHA256)
	assert.Equal(t, want.SHA256, content.Bytes("", testtool.ReadFile(t, pack.Disk())).SHA256)
	assert.Equal(t, content.TotalSize(files), progressed)
	assert.True(t, pack.Packed)
	return reported.text
}

func TestContentAndSettingsDecide(t *testing.T) {
	dir := newCacheDir(t)
	assert.NotContains(t, bake(t, sources(t, "one"), settings), hit)
	touched := sources(t, "one")
	require.NoError(t, os.Chtimes(touched[0].Disk(), time.Time{}, time.Now()))
	touched, _ = content.List(filepath.Dir(touched[0].Disk()))
	assert.Contains(t, bake(t, touched, settings), hit)

	assert.NotContains(t, bake(t, sources(t, "two"), settings), hit, "same size and mtime")
	assert.Contains(t, bake(t, sources(t, "one"), settings), hit, "back on the first branch")
	assert.Equal(t, "Art.fores: 1 of 2 files are as in a cached pack\n", bake(t, sources(t, "six"), settings))
	assert.Len(t, listEntries(dir, packsDir), 3)

	assert.Empty(t, bake(t, sources(t, "six"), fores.Options{Level: 1, MinGain: 5}))
	assert.Empty(t, bake(t, sources(t, "six"), fores.Options{Level: 6, MinGain: 100}))
}

func TestAWrongEntryIsRebuilt(t *testing.T) {
	dir := newCacheDir(t)
	files := sources(t, "one")
	other, err := tryBake(t, Options{Disabled: true}, files, fores.Options{})
	require.NoError(t, err)
	bake(t, files, settings)
	for name, wrong := range map[string][]byte{"empty": nil, "same files, other bytes": testtool.ReadFile(t, other.Disk())} {
		require.NoError(t, os.WriteFile(listEntries(dir, packsDir)[0].path, wrong, 0o600))
		assert.Contains(t, bake(t, files, settings), "damaged", name)
		assert.Contains(t, bake(t, files, settings), hit, name)
	}
}

func TestConcurrentBuildsAndCleans(t *testing.T) {
	newCacheDir(t)
	versions := [][]content.File{sources(t, "one"), sources(t, "two"), sources(t, "six")}
	require.NoError(t, parallel.Each(t.Context(), 8, 60, func(i int) error {
		if i%10 == 9 {
			_, _ = Clean()
		}
		assert.NotContains(t, bake(t, versions[i%3], settings), "warning")
		return nil
	}))
}

func TestEvictionAndClean(t *testing.T) {
	dir := newCacheDir(t)
	t.Setenv(sizeVariable, "1kB")
	name := strings.Repeat("ab", 32)
	aged := func(path string, age time.Duration) string {
		path = testtool.WriteFile(t, dir, path, strings.Repeat("x", 500))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
		return path
	}
	evicted := []string{aged("signatures/"+name+"1", 3*time.Hour), aged("packs/"+name+".1.tmp", 2*time.Hour)}
	kept := []string{aged("signatures/"+name+"2", 2*time.Hour), aged("packs/"+name+".2.tmp", time.Minute)}
	foreign := aged("packs/Art.fores", 9*time.Hour)
	bake(t, sources(t, "one"), settings)
	for i := range evicted {
		assert.NoFileExists(t, evicted[i])
		assert.FileExists(t, kept[i])
	}

	notes := []string{aged("clients/"+name+".json", time.Hour), aged("parts/"+name+".json", time.Hour)}
	cleaned, err := Clean()
	require.NoError(t, err)
	assert.Equal(t, len(kept)+len(notes)+2, cleaned.Files, "with the pack and its proof")
	assert.Empty(t, listEntries(dir, packsDir, signaturesDir))
	assert.FileExists(t, foreign)
}

func TestTheCacheIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	dir := newCacheDir(t)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, packsDir), 0o755))
	bake(t, sources(t, "one"), settings)
	for _, path := range []string{filepath.Join(dir, packsDir), listEntries(dir, packsDir)[0].path} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
	}
}

func TestAnUnusableCacheOnlyWarns(t *testing.T) {
	newCacheDir(t)
	t.Setenv(dirVariable, testtool.WriteFile(t, t.TempDir(), "a file", ""))
	assert.Contains(t, bake(t, sources(t, "one"), settings), "warning: the cache cannot be used")
}

func TestOpenAndADisabledCacheWriteNothing(t *testing.T) {
	dir := newCacheDir(t)
	_, err := Open(Options{})
	require.NoError(t, err)
	_, err = tryBake(t, Options{Disabled: true}, sources(t, "one"), settings)
	require.NoError(t, err)
	assert.NoDirExists(t, dir)
}

func TestBadSettings(t *testing.T) {
	for _, variable := range []string{sizeVariable, helperVariable, secretVariable} {
		newCacheDir(t)
		t.Setenv(variable, "nonsense")
		_, err := Open(Options{})
		assert.ErrorContains(t, err, variable)
	}
}

func TestAStampVouchesOnlyForAFileThatNobodyWrote(t *testing.T) {
	newCacheDir(t)
	c, err := Open(Options{})
	require.NoError(t, err)
	dir, digest := t.TempDir(), content.Digest{1}
	path := testtool.WriteFile(t, dir, "world.db", "old")
	if lastChange(path) == "" {
		t.Skip("files have no time of their last change here")
	}
	c.Stamp(dir, dir, []manifests.File{{Path: "world.db", Size: worthAStamp, SHA256: digest}})
	assert.True(t, c.Untouched(dir)(path, digest))
	assert.False(t, c.Untouched(dir)(path, content.Digest{2}))

	before, err := os.Stat(path)
	require.NoError(t, err)
	time.Sleep(20 * time.Millisecond) // the kernel's clock for files is coarse
	testtool.WriteFile(t, dir, "world.db", "new")
	require.NoError(t, os.Chtimes(path, time.Time{}, before.ModTime()))
	assert.False(t, c.Untouched(dir)(path, digest))
}

func TestNothingIsWrittenThroughALinkInTheCache(t *testing.T) {
	dir, output, key := newCacheDir(t), t.TempDir(), content.Digest{1}
	write := func() {
		open(t).Chunks("").Save(key, []byte("chunk"))
		open(t).prove("a claim")
		open(t).Stamp(output, output, nil)
	}
	write()
	precious := testtool.WriteFile(t, t.TempDir(), "release.key", "the only copy")
	entries := listEntries(dir, chunksDir, proofsDir, outputsDir)
	require.Len(t, entries, 3)
	for _, e := range entries {
		require.NoError(t, os.Remove(e.path))
		if err := os.Symlink(precious, e.path); err != nil {
			t.Skipf("no symbolic links here: %v", err)
		}
	}
	write()
	assert.Equal(t, "the only copy", string(testtool.ReadFile(t, precious)))
	assert.Len(t, listEntries(dir, chunksDir, proofsDir, outputsDir), 3)
}
