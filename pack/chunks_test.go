package pack

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/project"
)

func TestAServersIncludedFilesStayOutOfTheCache(t *testing.T) {
	for _, includes := range [][]project.Include{nil, {{Source: "db.env", Target: "Game-Server-PublicGame-Linux/Ops"}}} {
		dir := t.TempDir()
		t.Setenv("FOPACK_CACHE_DIR", dir)
		f := newFixture(t, sample.Game{}, "Server Linux x64 TarGz")
		f.write("db.env", "PASSWORD=hunter2")
		f.request.Profile.Include, f.request.NoCache = includes, false
		f.build()
		chunks, _ := os.ReadDir(filepath.Join(dir, "chunks"))
		assert.Equal(t, includes == nil, len(chunks) > 0)
	}
}
