package pack

import (
	"bytes"
	"compress/flate"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/project"
)

func TestAServersIncludedFilesStayOutOfTheCache(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("FOPACK_CACHE_DIR", dir)
	f := newFixture(t, sample.Game{}, "Server Linux x64 Zip+TarGz+SingleZip")
	f.write("db.env", strings.Repeat("PASSWORD=hunter2\n", 10_000))
	f.request.Profile.Include, f.request.NoCache = []project.Include{{Source: "db.env", Target: "Game-Server-PublicGame-Linux/Ops"}}, false
	f.build()
	chunks, err := filepath.Glob(filepath.Join(dir, "chunks", "*"))
	require.NoError(t, err)
	assert.NotEmpty(t, chunks, "of the server's program")
	for _, chunk := range chunks {
		data, _ := io.ReadAll(flate.NewReader(bytes.NewReader(testtool.ReadFile(t, chunk))))
		assert.NotEmpty(t, data)
		assert.False(t, bytes.Contains(data, []byte("hunter2")))
	}
}
