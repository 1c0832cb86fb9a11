package oci

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

func TestEqualFilesAreSentOnceAndTheTagLast(t *testing.T) {
	s, dir := newServer(t), newGame("1").write(t)
	result, err := s.publish(dir, "1")
	require.NoError(t, err)
	assert.InDelta(t, 2*artSize, result.Bytes, 5000)
	assert.InDelta(t, artSize, result.TransferredBytes, 5000)
	requests := s.use(nil)
	const tag = " /v2/team/game/manifests/1"
	assert.Equal(t, []string{"GET" + tag, "PUT" + tag, "GET" + tag}, requests[len(requests)-3:])
	s.requireSame("1", dir)
}

func TestPublishingAgainChangesNothing(t *testing.T) {
	s := newServer(t)
	dir := s.published(newGame("1"))
	s.use(nil)
	result, err := s.publish(dir, "1")
	require.NoError(t, err)
	assert.True(t, result.Unchanged)

	_, err = s.publish(newGame("2").write(t), "1")
	require.ErrorContains(t, err, "the tag points at "+result.Digest)
	assert.Zero(t, count(s.use(nil), "P"), "no POST or PUT")
}

func TestTagTakenDuringUploadIsKept(t *testing.T) {
	s := newServer(t)
	first := s.published(newGame("1"))
	s.use(when("GET /manifests/", 1, status(http.StatusNotFound)))
	_, err := s.publish(newGame("2").write(t), "1")
	require.ErrorContains(t, err, "the tag points at")
	s.requireSame("1", first)
}

func TestSecondReleaseUploadsOnlyWhatChanged(t *testing.T) {
	s := newServer(t)
	s.published(newGame("1"))
	s.use(nil)
	dir := s.published(newGame("2"))
	assert.Equal(t, 3, count(s.use(nil), "POST"), "the pack, release.json and SHA256SUMS")
	s.requireSame("2", dir)
}

func TestServerStaysHomeByDefault(t *testing.T) {
	s := newServer(t)
	s.use(when(blobOf([]byte("server secret")).digest.String(), always, status(http.StatusTeapot)))
	result, err := s.publishWith(newGame("1").write(t), "1", PublishOptions{Judge: judge{}})
	require.NoError(t, err)
	assert.True(t, result.Partial)
	assert.Equal(t, []string{"Client"}, result.Packages)

	_, err = s.pull("1", t.TempDir())
	require.ErrorContains(t, err, "is not in the registry's copy")
	assert.Contains(t, fault.HintOf(err), "--without-server")
	_, err = s.Pull(t.Context(), s.ref("1"), t.TempDir(), PullOptions{Judge: judge{}, Selection: manifests.Selection{WithoutServer: true}})
	require.NoError(t, err)
}

func TestUnauthenticReleaseStaysHome(t *testing.T) {
	s, refusal := newServer(t), errors.New("refused")
	_, err := s.publishWith(newGame("1").write(t), "1", PublishOptions{Judge: judge{authentic: refusal}})
	require.ErrorIs(t, err, refusal)
	assert.Empty(t, s.use(nil))
}

// slowJudge leaves an upload the time to start, if it would.
type slowJudge struct{ judge }

func (j slowJudge) Verify(context.Context, *release.Release, manifests.Selection) error {
	time.Sleep(100 * time.Millisecond)
	return j.verified
}

func TestNothingIsSentOfAReleaseThatFails(t *testing.T) {
	s, refusal := newServer(t), errors.New("refused")
	_, err := s.publishWith(newGame("1").write(t), "1", PublishOptions{Judge: slowJudge{judge{verified: refusal}}})
	require.ErrorIs(t, err, refusal)
	requests := s.use(nil)
	assert.Equal(t, len(requests), count(requests, "GET"), requests)
}

func TestFileChangedAfterVerificationLeavesNoTag(t *testing.T) {
	for _, text := range []string{"CLIENT", "cut"} {
		s, dir := newServer(t), newGame("1").write(t)
		testtool.WriteFile(t, dir, "Client/Game", text)
		_, err := s.publish(dir, "1")
		require.ErrorContains(t, err, "Client/Game")
		assert.NotContains(t, err.Error(), "attempts")
		s.requireNoTag("1")
	}
}

func dropUpload(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.CopyN(io.Discard, r.Body, artSize/2)
	panic(http.ErrAbortHandler)
}

func TestPublishOutlastsFaultsOrLeavesNoTag(t *testing.T) {
	for name, c := range map[string]struct {
		words string
		spoil interceptor
	}{
		"dropped upload":    {"PUT " + artDigest(), dropUpload},
		"429 on upload":     {"PUT " + artDigest(), status(http.StatusTooManyRequests)},
		"lost session":      {"PUT " + artDigest(), status(http.StatusNotFound)},
		"500 on session":    {"POST", status(http.StatusInternalServerError)},
		"502 on lookup":     {"HEAD", status(http.StatusBadGateway)},
		"503 on first call": {"GET /v2/", status(http.StatusServiceUnavailable)},
		"503 on tag":        {"PUT /manifests/", status(http.StatusServiceUnavailable)},
	} {
		t.Run(name, func(t *testing.T) {
			s, dir := newServer(t), newGame("1").write(t)
			s.use(when(c.words, always, c.spoil))
			_, err := s.publish(dir, "1")
			require.ErrorContains(t, err, "gave up after 4 attempts")
			assert.Equal(t, fault.Unavailable, fault.KindOf(err))
			s.requireNoTag("1")

			s.use(when(c.words, 3, c.spoil))
			_, err = s.publish(dir, "1")
			require.NoError(t, err)
			s.requireSame("1", dir)
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	s := newServer(t)
	s.use(when("PUT /manifests/", 1, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	s.retryLimits.maxDelay = 300 * time.Millisecond
	start := time.Now()
	s.published(newGame("1"))
	assert.GreaterOrEqual(t, time.Since(start), s.retryLimits.maxDelay)
}

// tokenService wants a bearer token, and lets the current one expire when the art pack arrives.
func tokenService(generation, expiries *atomic.Int64) interceptor {
	return func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		if user, password, _ := r.BasicAuth(); r.URL.Path == "/token" {
			if user != "ci" || password != "hunter2" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = fmt.Fprintf(w, `{"token": "%d"}`, generation.Load())
			return
		}
		if r.Method == http.MethodPut && strings.Contains(r.URL.RawQuery, artDigest()) && expiries.Add(-1) >= 0 {
			_, _ = io.CopyN(io.Discard, r.Body, artSize/2)
			generation.Add(1)
		}
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", generation.Load()) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	}
}

func TestTokenThatExpiresInMidUpload(t *testing.T) {
	s, dir := newServer(t), newGame("1").write(t)
	var generation, expiries atomic.Int64
	expiries.Store(2)
	s.use(tokenService(&generation, &expiries))
	_, err := s.publish(dir, "1")
	require.ErrorContains(t, err, "access was refused")
	assert.Contains(t, fault.HintOf(err), "docker login "+s.host)

	login := base64.StdEncoding.EncodeToString([]byte("ci:hunter2"))
	testtool.WriteFile(t, os.Getenv("DOCKER_CONFIG"), "config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, s.host, login))
	_, err = s.publish(dir, "1")
	require.NoError(t, err)
	assert.EqualValues(t, 2, generation.Load())
	s.requireSame("1", dir)
}

func TestRefusalIsFinalOnlyBeforeTheFirstUpload(t *testing.T) {
	s, dir := newServer(t), newGame("1").write(t)
	s.use(when("POST", always, status(http.StatusUnauthorized)))
	_, err := s.publish(dir, "1")
	require.ErrorContains(t, err, "access was refused")
	assert.NotContains(t, err.Error(), "attempts")

	var lapsed atomic.Bool
	s.use(func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		if r.Method == http.MethodPut && !lapsed.Swap(true) {
			s.use(when("POST", 1, status(http.StatusUnauthorized)))
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	})
	_, err = s.publish(dir, "1")
	require.NoError(t, err)
	s.requireSame("1", dir)
}

func TestPromoteAndRollBack(t *testing.T) {
	s := newServer(t)
	first, second := s.published(newGame("1")), s.published(newGame("2"))
	promote := func(ref Reference, j judge) (*Result, error) {
		return s.Promote(t.Context(), ref, "stable", j, manifests.Selection{})
	}
	_, err := promote(s.ref("1"), judge{verified: errors.New("damaged")})
	require.ErrorContains(t, err, "damaged")
	s.requireNoTag("stable")

	one, err := promote(s.ref("1"), judge{})
	require.NoError(t, err)
	assert.Empty(t, one.Replaced)
	two, err := promote(s.ref("2"), judge{})
	require.NoError(t, err)
	assert.Equal(t, one.Pinned, two.Replaced)
	s.requireSame("stable", second)

	back, err := ParseReference(two.Replaced, false)
	require.NoError(t, err)
	for _, unchanged := range []bool{false, true} {
		result, err := promote(back, judge{})
		require.NoError(t, err)
		assert.Equal(t, unchanged, result.Unchanged)
	}
	s.requireSame("stable", first)
}
