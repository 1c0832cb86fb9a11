package oci

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
)

// withLogin makes the registry want a login, but for the reads that open allows.
func (s *server) withLogin(open func(*http.Request) bool) {
	s.minded = true
	login := base64.StdEncoding.EncodeToString([]byte("ci:hunter2"))
	testtool.WriteFile(s.t, os.Getenv("DOCKER_CONFIG"), "config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, s.host, login))
	s.use(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		reads := r.URL.Path != "/v2/" && (r.Method == http.MethodGet || r.Method == http.MethodHead)
		if strings.HasSuffix(r.Header.Get("Authorization"), login) || reads && open(r) {
			registry.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
}

func TestServersAreNotSentWhereAnyoneCanRead(t *testing.T) {
	s, dir := newPiecesServer(t), newGame("1").write(t)
	var public atomic.Bool
	public.Store(true)
	isPublic := func(*http.Request) bool { return public.Load() }
	refused := func(mostUploads int) {
		s.withLogin(isPublic)
		_, err := s.publish(dir, "1")
		require.ErrorContains(t, err, "can be read without a login")
		assert.Contains(t, fault.HintOf(err), "--allow-public")
		assert.LessOrEqual(t, count(s.use(nil), "PUT"), mostUploads)
		s.withLogin(isPublic)
	}
	refused(2) // an empty config and manifest make the repository
	_, err := s.publishWith(dir, "clients", PublishOptions{Judge: judge{}})
	require.NoError(t, err)
	refused(0)
	_, err = s.publishWith(dir, "allowed", PublishOptions{Judge: judge{}, WithServer: true, AllowPublic: true})
	require.NoError(t, err)

	public.Store(false)
	_, err = s.publish(dir, "1")
	require.NoError(t, err)
}

func TestLoopbackWithoutALoginIsPublic(t *testing.T) {
	s := newPiecesServer(t)
	s.minded = true
	_, err := s.publish(newGame("1").write(t), "1")
	require.ErrorContains(t, err, "can be read without a login")
	s.requireNoTag("1")
}

// publicAfter makes the repository readable from the first request that starts so.
func (s *server) publicAfter(request string) {
	s.withLogin(func(*http.Request) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return count(s.requests, request) > 0
	})
}

func TestRepositoryThatAManifestMakesGetsNoServer(t *testing.T) {
	s := newPiecesServer(t)
	s.publicAfter("PUT /v2/team/game/manifests/")
	_, err := s.publish(newGame("1").write(t), "1")
	require.ErrorContains(t, err, "can be read without a login")
	assert.Equal(t, 1, count(s.use(nil), "PUT /v2/team/game/blobs/"), "only the empty config")
	s.requireNoTag("1")
}

func TestRepositoryThatATagMakesGetsNoServer(t *testing.T) {
	s := newPiecesServer(t)
	s.withLogin(func(*http.Request) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return count(s.requests, "PUT /v2/team/game/manifests/") > count(s.requests, "PUT /v2/team/game/manifests/sha256:")
	})
	_, err := s.publish(newGame("1").write(t), "1")
	require.ErrorContains(t, err, "can be read without a login")
	assert.Equal(t, 1, count(s.use(nil), "PUT /v2/team/game/blobs/"), "only the empty config")
}

func TestRegistryThatRefusesTheProbesTag(t *testing.T) {
	s := newPiecesServer(t)
	s.withLogin(func(*http.Request) bool { return false })
	login, refuse := s.intercept, when("PUT "+probeTag, always, status(http.StatusForbidden))
	s.use(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		login(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { refuse(w, r, registry) }))
	})
	refusing, dir := s.intercept, newGame("1").write(t)
	_, err := s.publish(dir, "1")
	require.ErrorContains(t, err, "cannot tell whether the repository is public, so no server was sent")
	assert.Equal(t, 1, count(s.use(refusing), "PUT /v2/team/game/blobs/"), "only the empty config")

	_, err = s.publishWith(dir, "clients", PublishOptions{Judge: judge{}})
	require.NoError(t, err)
	_, err = s.publish(dir, "1")
	require.NoError(t, err)
}

func TestRepositoryThatServesStrangersAndListsNothingIsPublic(t *testing.T) {
	s := newPiecesServer(t)
	s.forge("image", map[string][]byte{"rootfs.tar": []byte("something else")})
	s.withLogin(func(r *http.Request) bool { return !strings.HasSuffix(r.URL.Path, "/tags/list") })
	_, err := s.publish(newGame("1").write(t), "1")
	require.ErrorContains(t, err, "can be read without a login")
	assert.Zero(t, count(s.use(nil), "P"))
}

func TestRepositoryThatTurnsOutPublicIsReported(t *testing.T) {
	s := newPiecesServer(t)
	s.publicAfter("PUT /v2/team/game/manifests/1")
	_, err := s.publish(newGame("1").write(t), "1")
	require.ErrorContains(t, err, "turned out to be readable")
}

func TestNewGitHubPackageTakesItsRepositorysVisibility(t *testing.T) {
	for event, want := range map[string]bool{`{"repository": {"private": false}}`: true, `{"repository": {"private": true}}`: false, `{}`: false} {
		t.Setenv("GITHUB_EVENT_PATH", testtool.WriteFile(t, t.TempDir(), "event.json", event))
		assert.Equal(t, want, inheritsPublicVisibility("ghcr.io"), event)
		assert.False(t, inheritsPublicVisibility("registry.example"))
	}
}
