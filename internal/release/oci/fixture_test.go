package oci

import (
	"context"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// judge stands for the trust policy, which the command-line tests exercise.
type judge struct{ authentic, verified error }

func (j judge) Authenticate(context.Context, *release.Release) error { return j.authentic }

func (j judge) Verify(context.Context, *release.Release, manifests.Selection) error {
	return j.verified
}

// game is a release's files by path; those named Game are programs.
type game struct {
	version, profile string
	files            map[string]string
}

const artSize = 1 << 20

func newGame(version string) game {
	art := string(sample.Noise("art", artSize))
	return game{version, "release", map[string]string{
		"Client/Game": "client", "Client/Art.fores": art, "Client/Texts.fores": "texts " + version, "Client/пусто #1": "",
		"Server/Game": "server secret", "Server/Art.fores": art,
	}}
}

func (g game) write(t *testing.T) string {
	dir := t.TempDir()
	manifest := manifests.Release{Schema: manifests.Schema, Game: "Game", DevName: "Game", Version: g.version, Profile: g.profile}
	for _, name := range []string{"Client", "Server"} {
		manifest.Packages = append(manifest.Packages,
			manifests.Package{Name: name, Target: name, Artifacts: []manifests.Artifact{{Kind: manifests.Directory, Path: name}}})
	}
	for _, path := range slices.Sorted(maps.Keys(g.files)) {
		file := content.File{Executable: filepath.Base(path) == "Game"}
		require.NoError(t, os.Chmod(testtool.WriteFile(t, dir, path, g.files[path]), file.Mode()))
		b := blobOf([]byte(g.files[path]))
		listed := manifests.File{Path: path, Mode: manifests.ModeOf(file.Executable), Size: b.size, SHA256: b.digest}
		manifest.Files = append(manifest.Files, listed)
	}
	encoded, err := manifest.Encode()
	require.NoError(t, err)
	for name, data := range map[string][]byte{manifests.ReleaseFile: encoded, manifests.ChecksumsFile: manifest.Checksums(manifests.Identity(encoded))} {
		require.NoError(t, os.Chmod(testtool.WriteFile(t, dir, name, string(data)), 0o644))
	}
	return dir
}

// interceptor may answer a request itself, or hand it to the registry.
type interceptor func(w http.ResponseWriter, r *http.Request, registry http.Handler)

// server is a registry in memory, whose answers a test can spoil.
type server struct {
	Registry
	t    *testing.T
	host string
	// inPieces picks the layout. Whole files let a test spoil the requests for one of them.
	inPieces bool
	// minded makes it matter who can read. Without a login, anyone can.
	minded bool

	mu        sync.Mutex
	intercept interceptor
	requests  []string // "METHOD path"
}

func newServer(t *testing.T) *server {
	t.Setenv("DOCKER_CONFIG", filepath.Dir(testtool.WriteFile(t, t.TempDir(), "config.json", "{}")))
	s := &server{t: t, Registry: Registry{
		Reporter:    progress.Silent{},
		retryLimits: retryLimits{attempts: 4, firstDelay: time.Millisecond, maxDelay: 50 * time.Millisecond, silence: time.Minute},
	}}
	inner := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		s.mu.Unlock()
		if intercept == nil {
			inner.ServeHTTP(w, r)
		} else {
			intercept(w, r, inner)
		}
	}))
	t.Cleanup(listener.Close)
	s.host = listener.Listener.Addr().String()
	return s
}

// use replaces the interceptor, and returns the requests since the last call.
func (s *server) use(intercept interceptor) (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept, requests, s.requests = intercept, s.requests, nil
	return requests
}

// when spoils the requests whose method and address contain all the given words, the first so many times.
func when(words string, times int, spoil interceptor) interceptor {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		mu.Lock()
		hit := times != 0 && !slices.ContainsFunc(strings.Fields(words), func(word string) bool {
			return !strings.Contains(r.Method+" "+r.URL.String(), word)
		})
		if hit {
			times--
		}
		mu.Unlock()
		if hit {
			spoil(w, r, registry)
		} else {
			registry.ServeHTTP(w, r)
		}
	}
}

const always = -1

func status(code int) interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(code) }
}

// rewriting sends what change makes of the registry's answer, under the length of the original.
func rewriting(change func([]byte) []byte) interceptor {
	return func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		recorded := httptest.NewRecorder()
		registry.ServeHTTP(recorded, r)
		maps.Copy(w.Header(), recorded.Header())
		w.WriteHeader(recorded.Code)
		_, _ = w.Write(change(recorded.Body.Bytes()))
	}
}

func flipLast(data []byte) []byte {
	data[len(data)-1] ^= 1
	return data
}

func artDigest() string { return blobOf(sample.Noise("art", artSize)).digest.String() }

func (s *server) ref(tag string) Reference {
	ref, err := ParseReference("oci://"+s.host+"/team/game:"+tag, false)
	require.NoError(s.t, err)
	return ref
}

func (s *server) publishWith(dir, tag string, options PublishOptions) (*Result, error) {
	source, err := release.Open(s.t.Context(), dir)
	require.NoError(s.t, err)
	defer func() { require.NoError(s.t, source.Close()) }()
	options.WholeFiles, options.AllowPublic = !s.inPieces, options.AllowPublic || !s.minded
	return s.Publish(s.t.Context(), source, s.ref(tag), options)
}

func (s *server) publish(dir, tag string) (*Result, error) {
	return s.publishWith(dir, tag, PublishOptions{Judge: judge{}, WithServer: true})
}

// published writes a game and publishes it under its version.
func (s *server) published(g game) (dir string) {
	dir = g.write(s.t)
	_, err := s.publish(dir, g.version)
	require.NoError(s.t, err)
	return dir
}

func (s *server) pull(tag, dir string) (*Result, error) {
	return s.Pull(s.t.Context(), s.ref(tag), dir, PullOptions{Judge: judge{}})
}

func (s *server) requireNoTag(tag string) {
	s.use(nil)
	_, err := s.Open(s.t.Context(), s.ref(tag))
	require.ErrorContains(s.t, err, "no such release")
}

func (s *server) requireSame(tag, dir string) {
	copied := filepath.Join(s.t.TempDir(), "copy")
	_, err := s.pull(tag, copied)
	require.NoError(s.t, err)
	require.Equal(s.t, testtool.Snapshot(s.t, dir).Files(), testtool.Snapshot(s.t, copied).Files())
}

func count(requests []string, prefix string) (n int) {
	for _, request := range requests {
		if strings.HasPrefix(request, prefix) {
			n++
		}
	}
	return n
}
