package deploy

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestAServerFindsItsLibrariesWhereverItIsDeployed(t *testing.T) {
	testtool.Need(t, "gcc")
	dir := filepath.Join(t.TempDir(), "site")
	version := filepath.Join(dir, releasesDir, "1")
	testtool.Run(t, "gcc", "-shared", "-fPIC", "-o", filepath.Join(version, "libchat.so"),
		testtool.WriteFile(t, version, "chat.c", `const char *chat(void) { return "hello"; }`))
	testtool.Run(t, "gcc", "-o", filepath.Join(version, "server"),
		testtool.WriteFile(t, version, "server.c", `int puts(const char *); const char *chat(void); int main(void) { puts(chat()); }`), "-L", version, "-lchat")
	testtool.WriteFile(t, dir, recordsDir+"/1"+scriptExtension, `exec "$package/server"`)
	require.NoError(t, os.Symlink(releasesDir+"/1", filepath.Join(dir, "current")))
	require.NoError(t, (&site{dir: dir}).prepare())

	for _, name := range []string{"plain", "game:4000", "a;b", "$LIB"} {
		moved := filepath.Join(filepath.Dir(dir), name)
		require.NoError(t, os.Rename(dir, moved))
		dir = moved
		assert.Contains(t, testtool.Run(t, "sh", filepath.Join(dir, runScript)), "hello", name)
	}
}
