package pack

import (
	"bytes"
	"compress/flate"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/project"
)

func TestAServersIncludedFilesStayOutOfTheCache(t *testing.T) {
	f := newFixture(t, sample.Game{}, "Server Linux x64 Zip+TarGz+SingleZip").signs()
	f.signsCode()
	password := strings.Repeat("PASSWORD=hunter2\n", 10_000)
	f.write("ops/db.env", password)
	f.write("ops/admin.pdb", password+"of a PDB")
	f.write("ops/admin.dll", string(standIn(t, "Windows-win64", sample.Companion))+password)
	f.request.Profile.Include = []project.Include{{Source: "ops", Target: "Game-Server-PublicGame-Linux"}, {Source: "ops", Target: "Tools"}}
	f.request.NoCache, f.request.Unsigned = false, true
	for _, write := range []func(){func() { f.build() }, func() { f.signLater(f.path("dist")) }} {
		dir := t.TempDir()
		t.Setenv("FOPACK_CACHE_DIR", dir)
		write()
		chunks, err := filepath.Glob(filepath.Join(dir, "chunks", "*"))
		require.NoError(t, err)
		assert.NotEmpty(t, chunks, "of the server's program")
		for _, chunk := range chunks {
			data, _ := io.ReadAll(flate.NewReader(bytes.NewReader(testtool.ReadFile(t, chunk))))
			assert.NotEmpty(t, data)
			assert.False(t, bytes.Contains(data, []byte("hunter2")))
		}
	}
}

func TestEditsGiveTheSameReleaseWithTheCache(t *testing.T) {
	t.Setenv("FOPACK_CACHE_DIR", t.TempDir())
	for _, layout := range []sample.Layout{sample.Classic, sample.Current} {
		f := newFixture(t, sample.Game{Layout: layout, Managed: true}, "Client Windows win64 Zip+Wix", rawLinuxClient, "Server Linux x64 TarGz")
		// Each keeps the file's size and its time.
		overwrite := func(name, start string) {
			before, err := os.Stat(f.path(name))
			require.NoError(t, err)
			f.write(name, start+string(f.read(name)[len(start):]))
			require.NoError(t, os.Chtimes(f.path(name), time.Time{}, before.ModTime()))
		}
		seen := map[content.Digest]bool{}
		for _, name := range []string{"Art/art/about.txt", "Core/core/about.txt", "Core/core/scripts.bin-server"} {
			overwrite(bake+name, "edit")
			f.request.NoCache = true
			want := f.build().Identity
			f.request.NoCache, seen[want] = false, true
			assert.Equal(t, want, f.build().Identity, name)
		}
		assert.Len(t, seen, 3)
		overwrite(bake+"Art/art/about.txt", "redis://a:hunter2@db ")
		f.refuses("holds a password")
	}
}
