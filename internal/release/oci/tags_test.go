package oci

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

func (s *server) promote(tag, channel string) error {
	_, err := s.Promote(s.t.Context(), s.ref(tag), channel, judge{}, manifests.Selection{})
	return err
}

func TestPromoteKeepsVersionsAndProfilesApart(t *testing.T) {
	s, staging := newPiecesServer(t), newGame("3")
	staging.profile = "staging"
	first, _, _ := s.published(newGame("1")), s.published(newGame("2")), s.published(staging)
	s.forge("image", map[string][]byte{"rootfs.tar": []byte("something else")})
	require.NoError(t, s.promote("1", "stable"))

	for _, c := range [][3]string{{"3", "stable", "profile staging"}, {"2", "1", "never moves"}, {"2", "image", "not a fopack release"}} {
		err := s.promote(c[0], c[1])
		require.ErrorContains(t, err, c[2])
		assert.Equal(t, fault.Input, fault.KindOf(err))
	}
	s.requireSame("stable", first)
	s.requireSame("1", first)
	require.NoError(t, s.promote("1", "1"))
	require.NoError(t, s.promote("3", "staging"))
}

func TestVersionTags(t *testing.T) {
	for _, pair := range [][2]string{
		{"1.4.0", "1.4.0"}, {"v1.4", "1.4.0"}, {"1.4.0-clients", "x"}, {"2.5.0b2", "x"}, {"1.4_41", "1.4+41"}, {"client-1.4.0", "v1.4.0"},
		{"aurora", "Aurora"}, {"3f2a1bc", "3f2a1bc"}, {"r120", "r120"}, {"season-2.9", "Season 2.9"},
	} {
		assert.True(t, isVersionTag(pair[0], pair[1]), pair)
	}
	for _, pair := range [][2]string{{"stable", "1.4.0"}, {"stable-eu1", "1"}, {"beta2", "2.0"}, {"1.x", "1.4.0"}, {"beta", "1.0-beta"}} {
		assert.False(t, isVersionTag(pair[0], pair[1]), pair)
	}
}

func TestOfTwoPublishersToOneTagOneFails(t *testing.T) {
	s := newPiecesServer(t)
	s.retryLimits.settle = time.Second
	// Neither sets the tag until both have found it free.
	var bothLooked, publishers sync.WaitGroup
	bothLooked.Add(2)
	s.use(when("PUT /manifests/", 2, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		bothLooked.Done()
		bothLooked.Wait()
		registry.ServeHTTP(w, r)
	}))
	dirs, errs := []string{newGame("1").write(t), newGame("2").write(t)}, make([]error, 2)
	for i, dir := range dirs {
		publishers.Go(func() { _, errs[i] = s.publish(dir, "1") })
	}
	publishers.Wait()
	winner := 0
	if errs[0] != nil {
		winner = 1
	}
	require.NoError(t, errs[winner])
	require.ErrorContains(t, errs[1-winner], "someone else set the tag")
	s.requireSame("1", dirs[winner])
}

func TestList(t *testing.T) {
	s := newPiecesServer(t)
	repository, err := ParseRepository("oci://"+s.host+"/team/game", false)
	require.NoError(t, err)
	_, err = s.List(t.Context(), repository)
	require.ErrorContains(t, err, "no such repository")

	for _, version := range []string{"1.9", "1.10", "1.10-rc1"} {
		s.published(newGame(version))
	}
	s.forge("image", map[string][]byte{"rootfs.tar": []byte("something else")})
	require.NoError(t, s.promote("1.9", "stable"))
	s.use(when("tags/list", 1, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Link", `</v2/team/game/tags/list?last=1.10>; rel="next"`)
		_, _ = fmt.Fprint(w, `{"tags": ["1.10"]}`)
	}))
	listing, err := s.List(t.Context(), repository)
	require.NoError(t, err)
	var tags []string
	for _, tagged := range append(listing.Channels, listing.Versions...) {
		tags = append(tags, tagged.Tag+"="+tagged.Version)
	}
	assert.Equal(t, []string{"stable=1.9", "1.10=1.10", "1.10-rc1=1.10-rc1", "1.9=1.9"}, tags)
	assert.Len(t, listing.Channels, 1)
	assert.Equal(t, []string{"image"}, listing.Others)

	for _, text := range []string{"oci://registry.example/game:1", "oci://ci:hunter2@registry.example/game", "registry.example/game"} {
		_, err := ParseRepository(text, false)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// withLogin makes the registry want a login, but for the reads that open allows.
func (s *server) withLogin(open func() bool) {
	s.minded = true
	login := base64.StdEncoding.EncodeToString([]byte("ci:hunter2"))
	testtool.WriteFile(s.t, os.Getenv("DOCKER_CONFIG"), "config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, s.host, login))
	s.use(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		reads := r.URL.Path != "/v2/" && (r.Method == http.MethodGet || r.Method == http.MethodHead)
		if strings.HasSuffix(r.Header.Get("Authorization"), login) || reads && open() {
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
	refused := func(mostUploads int) {
		s.withLogin(public.Load)
		_, err := s.publish(dir, "1")
		require.ErrorContains(t, err, "can be read without a login")
		assert.Contains(t, fault.HintOf(err), "--allow-public")
		assert.LessOrEqual(t, count(s.use(nil), "PUT"), mostUploads)
		s.withLogin(public.Load)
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
	s.withLogin(func() bool {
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
