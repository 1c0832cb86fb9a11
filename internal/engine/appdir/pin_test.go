package appdir

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/postfix"
)

func TestARuntimeIsFetchedOnceAndOnlyByItsPin(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/gone" {
			http.NotFound(w, r)
		}
		_, _ = w.Write([]byte(r.URL.Path))
	}))
	defer server.Close()
	engine, cache := t.TempDir(), t.TempDir()
	require.ErrorContains(t, CheckEngine(engine), "would take the bundled loader")
	testtool.WriteFile(t, engine, pinsFile, fmt.Sprintf("\ufeff"+`{"tools": {"runtime": {"revision": "1", "architectures": {
		"x64": {"url": "%[1]s/good", "sha256": "%[2]x"}, "arm": {"url": "%[1]s/other", "sha256": "%[3]x"}, "x86": {"url": "%[1]s/gone", "sha256": "%[3]x"}}}}}`,
		server.URL, sha256.Sum256([]byte("/good")), sha256.Sum256(nil)))
	require.NoError(t, CheckEngine(engine))
	fetch := func(arch postfix.Arch) (string, error) {
		pin, err := ReadPin(engine, arch)
		if err != nil {
			return "", err
		}
		return pin.Fetch(t.Context(), cache)
	}
	for i, expected := range []int32{1, 1, 2} {
		path, err := fetch("x64")
		require.NoError(t, err)
		assert.Equal(t, "/good", string(testtool.ReadFile(t, path)))
		if assert.Equal(t, expected, requests.Load()); i == 1 {
			require.NoError(t, os.WriteFile(path, []byte("damaged"), 0o644))
		}
	}
	pinned := Pin{Revision: "1", SHA256: sha256.Sum256([]byte("/good")), URL: server.URL + "/good"}
	assert.Equal(t, pinned, DescribeRuntime(engine, "x64", ""))
	assert.Equal(t, pinned, DescribeRuntime(engine, "x64", testtool.WriteFile(t, cache, "copy", "/good")))
	assert.Equal(t, Pin{SHA256: sha256.Sum256([]byte("own"))}, DescribeRuntime(engine, "x64", testtool.WriteFile(t, cache, "own", "own")))
	for arch, problem := range map[postfix.Arch]string{"arm": "the engine pins", "x86": "HTTP 404", "arm64": "pins no runtime for arm64"} {
		_, err := fetch(arch)
		require.ErrorContains(t, err, problem)
	}
}

func TestARuntimeMustFindWhatFollowsIt(t *testing.T) {
	t.Parallel()
	for _, arch := range []postfix.Arch{"x64", "x86", "arm", "arm64"} {
		program, err := sample.StandIn("Linux-"+string(arch), sample.Program, "")
		require.NoError(t, err)
		read := func(data string, arch postfix.Arch) error {
			_, err := ReadRuntime(testtool.WriteFile(t, t.TempDir(), "runtime", data), arch)
			return err
		}
		require.ErrorContains(t, read(string(program.Data), arch), "type 2 AppImage")
		copy(program.Data[8:], "AI\x02")
		runtime := string(program.Data)
		require.NoError(t, read(runtime, arch))
		require.ErrorContains(t, read(runtime, "wasm"), "the package is for wasm")
		require.ErrorContains(t, read(runtime+"hsqs", arch), "is a whole AppImage")
		require.ErrorContains(t, read(runtime[:len(runtime)-1], arch), "cut short")
	}
}
