package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
)

// helperScript keeps packs beside itself, logs its calls, and restores by hard link.
const helperScript = `
import os, shutil, sys
verb, _, key, _, archive = sys.argv[1:]
here = os.path.dirname(__file__)
kept = os.path.join(here, key + ".fores")
print(verb, file=open(os.path.join(here, "calls"), "a"))
if os.environ.get("EXIT_" + verb):
    print("cannot log in with", os.environ.get("CACHE_TOKEN"))
    sys.exit(int(os.environ["EXIT_" + verb]))
if verb == "store":
    shutil.copy(archive, kept)
if verb == "restore":
    os.link(kept, archive) if os.path.exists(kept) else sys.exit(2)
`

// useHelper leaves the helper as the only cache. calls returns those since it was last asked.
func useHelper(t *testing.T) (dir string, calls func() string) {
	testtool.Need(t, "python3")
	newCacheDir(t)
	dir = t.TempDir()
	t.Setenv(sizeVariable, "0")
	t.Setenv(helperVariable, testtool.WriteFile(t, dir, "helper.py", helperScript))
	return dir, func() string {
		defer testtool.WriteFile(t, dir, "calls", "")
		return strings.Join(strings.Fields(string(testtool.ReadFile(t, dir, "calls"))), " ")
	}
}

func TestHelperKey(t *testing.T) {
	r := Request{Files: []content.File{content.Bytes("a.txt", []byte("hello")), content.Bytes("dir/b.bin", nil)}, Options: settings}
	engine, err := engineKey(t.Context(), r)
	require.NoError(t, err)
	assert.Equal(t, "9b0295060a358e69a4b4afeb182ec6520fa3ba786a07a0aed7fcabff8726bf8a", engine.String())
	ours, err := helperKey(t.Context(), r)
	require.NoError(t, err)
	assert.NotEqual(t, engine, ours)
}

func TestHelperRestoresOnlyWhatMatchesTheSources(t *testing.T) {
	dir, calls := useHelper(t)
	files := sources(t, "one")
	bake(t, files, settings)
	assert.Equal(t, "restore store", calls())
	assert.NotContains(t, bake(t, files, settings), "warning")
	assert.Equal(t, "restore", calls())

	sameNames, err := tryBake(t, Options{Disabled: true}, sources(t, "two"), settings)
	require.NoError(t, err)
	kept, _ := filepath.Glob(filepath.Join(dir, "*.fores"))
	require.NoError(t, os.Rename(sameNames.Disk(), kept[0]))
	assert.Contains(t, bake(t, files, settings), `"a.txt": it differs from its source`)
	assert.Equal(t, "restore store", calls())
}

func TestAnUnavailableHelperIsNotCalledAgain(t *testing.T) {
	for verb, want := range map[string]string{"restore": "restore", "store": "restore store"} {
		t.Run(verb, func(t *testing.T) {
			_, calls := useHelper(t)
			t.Setenv("EXIT_"+verb, "3")
			c, err := Open(Options{})
			require.NoError(t, err)
			for _, text := range []string{"one", "two"} {
				_, err = c.Bake(t.Context(), Request{Dest: filepath.Join(t.TempDir(), "Art.fores"), Files: sources(t, text), Options: settings})
				require.NoError(t, err)
			}
			assert.Equal(t, want, calls())
		})
	}
}

// Only the reporter escapes text, and keeps it clear of the progress bars.
func TestAHelpersOutputIsReportedAndMasked(t *testing.T) {
	for _, code := range []string{"1", "2", "3"} {
		useHelper(t)
		t.Setenv("EXIT_restore", code)
		t.Setenv("CACHE_TOKEN", "hunter2")
		var reported transcript
		_, err := tryBake(t, Options{Reporter: &reported}, sources(t, "one"), settings)
		assert.Equal(t, code == "1", err != nil)
		assert.Contains(t, fmt.Sprint(err, reported.text), "\n  cannot log in with ********", code)
	}
}

func TestHelperFailuresStopTheBuild(t *testing.T) {
	for verb, code := range map[string]string{"restore": "1", "store": "2"} {
		t.Run(verb, func(t *testing.T) {
			useHelper(t)
			t.Setenv("EXIT_"+verb, code)
			_, err := tryBake(t, Options{}, sources(t, "one"), settings)
			assert.ErrorContains(t, err, "failed to "+verb+" Art.fores")
			assert.Equal(t, fault.Unavailable, fault.KindOf(err))
		})
	}
}

func TestAFailedPackReleasesItsKey(t *testing.T) {
	_, calls := useHelper(t)
	t.Setenv("EXIT_release", "9")
	_, err := tryBake(t, Options{}, []content.File{content.Bytes("a:b", nil)}, settings)
	assert.ErrorContains(t, err, `"a:b"`)
	assert.Equal(t, "restore release", calls())
}
