package cache

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
)

func open(t *testing.T) *Cache {
	c, err := Open(Options{})
	require.NoError(t, err)
	return c
}

// asAnotherJob runs with the same cache, and without its owner's secret.
func asAnotherJob(t *testing.T, do func(*Cache)) {
	t.Run("another job", func(t *testing.T) {
		t.Setenv(secretVariable, "another job's secret")
		do(open(t))
	})
}

func TestAPlantedPackIsNotShipped(t *testing.T) {
	dir, files := newCacheDir(t), sources(t, "one")
	planted, err := tryBake(t, Options{Disabled: true}, sources(t, "bad"), settings)
	require.NoError(t, err)
	digest, err := digestOfSources(t.Context(), files, 0)
	require.NoError(t, err)
	name := Request{Sources: digest, Options: settings}.name(planted.SHA256)
	testtool.WriteFile(t, dir, packsDir+"/"+name.String(), string(testtool.ReadFile(t, planted.Disk())))
	asAnotherJob(t, func(c *Cache) { c.prove(name.claim()) })
	assert.Contains(t, bake(t, files, settings), "differs from its source")
	assert.Contains(t, bake(t, files, settings), hit)
}

func TestARightPackIsUsedWithoutItsProof(t *testing.T) {
	dir := newCacheDir(t)
	bake(t, sources(t, "one"), settings)
	t.Setenv(secretVariable, "a new machine's secret")
	assert.Contains(t, bake(t, sources(t, "one"), settings), hit)
	assert.Len(t, listEntries(dir, proofsDir), 2)
}

func TestADamagedPackLendsNothing(t *testing.T) {
	dir := newCacheDir(t)
	bake(t, sources(t, "one"), settings)
	require.NoError(t, os.Truncate(listEntries(dir, packsDir)[0].path, 100))
	reported := bake(t, sources(t, "two"), settings)
	assert.Contains(t, reported, "Art.fores: not using a cached pack: it is damaged")
	assert.NotContains(t, reported, "files are as in")
}

func TestOnlyOwnChunksAreProven(t *testing.T) {
	newCacheDir(t)
	own, foreign := content.Digest{1}, content.Digest{2}
	open(t).Chunks("").Save(own, []byte("own"))
	asAnotherJob(t, func(c *Cache) { c.Chunks("").Save(foreign, []byte("foreign")) })
	for key, want := range map[content.Digest]string{own: "own", foreign: "foreign"} {
		chunk, found, proven := open(t).Chunks("").Load([]byte("before "), key)
		assert.Equal(t, "before "+want, string(chunk))
		assert.True(t, found)
		assert.Equal(t, key == own, proven)
	}
}

func TestACheckIsSkippedOnlyForWhatPassedIt(t *testing.T) {
	newCacheDir(t)
	runs := func(c *Cache, rules byte, files []content.File, passes bool) (ran bool) {
		c.CheckOnce(t.Context(), content.Digest{rules}, files, 0, func() bool {
			ran = true
			return passes
		})
		return ran
	}
	assert.True(t, runs(open(t), 1, sources(t, "one"), false))
	assert.True(t, runs(open(t), 1, sources(t, "one"), true), "after a failure")
	assert.False(t, runs(open(t), 1, sources(t, "one"), true))
	assert.True(t, runs(open(t), 2, sources(t, "one"), true), "other rules")
	assert.True(t, runs(open(t), 1, sources(t, "two"), true), "other bytes")
	renamed := sources(t, "one")
	renamed[0].Path = "a.env"
	assert.True(t, runs(open(t), 1, renamed, true), "another name")
	asAnotherJob(t, func(c *Cache) { assert.True(t, runs(c, 1, sources(t, "one"), true), "another secret") })
}

func TestTheSecretIsMadeOnceOutsideTheCache(t *testing.T) {
	newCacheDir(t)
	home := t.TempDir()
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(variable, home)
	}
	t.Setenv(secretVariable, "")
	open(t).prove("a claim")
	assert.True(t, open(t).isProven("a claim"))

	config, err := os.UserConfigDir()
	require.NoError(t, err)
	require.NoError(t, os.Remove(filepath.Join(config, "fopack", "cache-secret")))
	assert.False(t, open(t).isProven("a claim"))
}

func TestAProofThatNobodyUsesGoes(t *testing.T) {
	dir := newCacheDir(t)
	open(t).prove("old")
	require.NoError(t, os.Chtimes(listEntries(dir, proofsDir)[0].path, time.Time{}, time.Now().Add(-proofsLast-time.Hour)))
	open(t).prove("new")
	assert.True(t, open(t).isProven("new"))
	assert.Len(t, listEntries(dir, proofsDir), 1)
}

func TestAProofHoldsOnlyForItsOwnSources(t *testing.T) {
	dir, files := newCacheDir(t), sources(t, "new")
	bake(t, sources(t, "old"), settings)
	digest, err := digestOfSources(t.Context(), files, 0)
	require.NoError(t, err)
	proven := listEntries(dir, packsDir)[0].path
	name, _ := parsePackName(proven)
	name.line = Request{Sources: digest, Options: settings}.name(content.Digest{}).key
	require.NoError(t, os.Rename(proven, filepath.Join(dir, packsDir, name.String())))
	assert.NotContains(t, bake(t, files, settings), hit)
}

func TestAnEntryIsNeverWrittenThroughAHardLink(t *testing.T) {
	dir, key := newCacheDir(t), content.Digest{1}
	store, own := open(t).Chunks(""), testtool.WriteFile(t, t.TempDir(), "notes.txt", "mine")
	require.NoError(t, os.Link(own, filepath.Join(dir, chunksDir, key.String())))
	store.Save(key, []byte("a chunk"))
	assert.Equal(t, "mine", string(testtool.ReadFile(t, own)))
}
