package oci

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

func requireEntries(t *testing.T, dir string, want int) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, want)
}

func TestPullReusesIntactFiles(t *testing.T) {
	s, dest := newServer(t), filepath.Join(t.TempDir(), "game")
	s.published(newGame("1"))
	next := newGame("2")
	next.files["Client/Moved"] = next.files["Client/Game"]
	delete(next.files, "Client/Game")
	second := s.published(next)
	var force bool
	pull := func(tag string) *Result {
		result, err := s.Pull(t.Context(), s.ref(tag), dest, PullOptions{Judge: judge{}, Force: force})
		require.NoError(t, err)
		requireEntries(t, filepath.Dir(dest), 1)
		return result
	}
	assert.InDelta(t, artSize, pull("1").TransferredBytes, 100)
	assert.EqualValues(t, len("texts 2"), pull("2").TransferredBytes)
	assert.Equal(t, testtool.Snapshot(t, second).Files(), testtool.Snapshot(t, dest).Files())
	assert.True(t, pull("2").Unchanged)

	testtool.WriteFile(t, dest, "Server/Game", "SERVER SECRET")
	testtool.WriteFile(t, dest, "Client/Art.fores", "damaged, but the server's copy is whole")
	force = true
	assert.EqualValues(t, len("server secret"), pull("2").TransferredBytes)
	require.NoError(t, os.Chmod(filepath.Join(dest, "Server", "Game"), 0o644))
	assert.Zero(t, pull("2").TransferredBytes)
	assert.Equal(t, testtool.Snapshot(t, second).Files(), testtool.Snapshot(t, dest).Files())
}

func TestPullKeepsWhatTheOperatorDid(t *testing.T) {
	for _, inPieces := range []bool{false, true} {
		s, dest := newServer(t), filepath.Join(t.TempDir(), "game")
		s.inPieces = inPieces
		s.published(newGame("1"))
		s.published(newGame("2"))
		_, err := s.pull("1", dest)
		require.NoError(t, err)
		require.NoError(t, os.Mkdir(filepath.Join(dest, "Server", "Saves"), 0o755))
		require.NoError(t, os.Chmod(filepath.Join(dest, "Server", "Art.fores"), 0o600))
		closed, err := os.Stat(filepath.Join(dest, "Server", "Art.fores"))
		require.NoError(t, err)
		_, err = s.pull("2", dest)
		require.NoError(t, err)
		assert.DirExists(t, filepath.Join(dest, "Server", "Saves"))
		kept, err := os.Stat(filepath.Join(dest, "Server", "Art.fores"))
		require.NoError(t, err)
		assert.Equal(t, closed.Mode(), kept.Mode())

		testtool.WriteFile(t, dest, "Client/Texts.fores", "edited!")
		_, err = s.pull("2", dest)
		require.ErrorContains(t, err, "Client/Texts.fores")
		assert.Equal(t, "edited!", string(testtool.ReadFile(t, dest, "Client/Texts.fores")))
		log := testtool.WriteFile(t, dest, "Server/notes.txt", "unlisted")
		_, err = s.Pull(t.Context(), s.ref("2"), dest, PullOptions{Judge: judge{}, Force: true})
		require.NoError(t, err)
		assert.Equal(t, "texts 2", string(testtool.ReadFile(t, dest, "Client/Texts.fores")))
		assert.NoFileExists(t, log)
	}
}

func TestPullRefusesWhatItShouldNotReplace(t *testing.T) {
	s, dest := newServer(t), filepath.Join(t.TempDir(), "game")
	other := newGame("3")
	other.profile = "dev"
	older, current, _ := s.published(newGame("1.9")), s.published(newGame("1.10")), s.published(other)
	_, err := s.pull("1.10", dest)
	require.NoError(t, err)

	_, err = s.pull("1.9", dest)
	require.ErrorContains(t, err, "holds version 1.10, which is newer than 1.9")
	_, err = s.pull("3", dest)
	require.ErrorContains(t, err, "profile dev")
	save := testtool.WriteFile(t, dest, "Server/world.sav", "years of play")
	_, err = s.pull("1.10", dest)
	require.ErrorContains(t, err, "Server/world.sav")
	_, err = s.pull("1.10", filepath.Dir(save))
	require.ErrorContains(t, err, "did not write")
	require.NoError(t, os.Remove(save))
	assert.Equal(t, testtool.Snapshot(t, current).Files(), testtool.Snapshot(t, dest).Files())
	requireEntries(t, filepath.Dir(dest), 1)

	_, err = s.Pull(t.Context(), s.ref("1.9"), dest, PullOptions{Judge: judge{}, AllowOlder: true})
	require.NoError(t, err)
	assert.Equal(t, testtool.Snapshot(t, older).Files(), testtool.Snapshot(t, dest).Files())
}

func TestVersionsWithoutOrderNeedAllowOlder(t *testing.T) {
	s, dest := newServer(t), filepath.Join(t.TempDir(), "game")
	s.published(newGame("Borealis"))
	s.published(newGame("Aurora"))
	for range 2 {
		_, err := s.pull("Borealis", dest)
		require.NoError(t, err)
	}
	_, err := s.pull("Aurora", dest)
	require.ErrorContains(t, err, "may be newer")
	_, err = s.Pull(t.Context(), s.ref("Aurora"), dest, PullOptions{Judge: judge{}, AllowOlder: true})
	require.NoError(t, err)
}

func TestFailedPullKeepsNoCopies(t *testing.T) {
	s, dest := newServer(t), filepath.Join(t.TempDir(), "game")
	s.published(newGame("1"))
	s.published(newGame("2"))
	_, err := s.pull("1", dest)
	require.NoError(t, err)
	s.use(when("GET "+blobOf([]byte("texts 2")).digest.String(), always, status(http.StatusServiceUnavailable)))
	_, err = s.pull("2", dest)
	require.ErrorContains(t, err, "gave up")
	staged, err := filepath.Glob(filepath.Join(filepath.Dir(dest), ".fopack-*", "new", "*", "*"))
	require.NoError(t, err)
	require.Len(t, staged, 1)
	assert.Equal(t, "Texts.fores", filepath.Base(staged[0]))
}

func TestNothingIsWrittenBeforeAuthentication(t *testing.T) {
	s, parent := newServer(t), t.TempDir()
	s.published(newGame("1"))
	_, err := s.Pull(t.Context(), s.ref("1"), filepath.Join(parent, "game"), PullOptions{Judge: judge{authentic: errors.New("forged")}})
	require.ErrorContains(t, err, "forged")
	requireEntries(t, parent, 0)
}

func firstQuarter(data []byte) []byte { return data[:min(len(data), artSize/4)] }

func ignoringRanges(w http.ResponseWriter, r *http.Request, registry http.Handler) {
	r.Header.Del("Range")
	registry.ServeHTTP(w, r)
}

func TestDownloadOutlastsFaults(t *testing.T) {
	s := newServer(t)
	dir := s.published(newGame("1"))
	stall := func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }
	dropOnce := when("GET "+artDigest(), 1, rewriting(firstQuarter))
	for _, spoil := range []interceptor{
		when("GET "+artDigest(), always, rewriting(func(data []byte) []byte { return data[:min(len(data), 100_000)] })),
		when("GET /blobs/", 3, status(http.StatusTooManyRequests)),
		when("GET /manifests/", 3, status(http.StatusBadGateway)),
		func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
			ignoringRanges(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { dropOnce(w, r, registry) }))
		},
	} {
		s.use(spoil)
		s.requireSame("1", dir)
	}
	s.retryLimits.silence = 500 * time.Millisecond
	s.use(when("GET "+artDigest(), 1, stall))
	s.requireSame("1", dir)
}

// failPull leaves the first quarter of the art pack staged beside dest.
func failPull(t *testing.T, s *server, dest string) {
	s.use(when("GET "+artDigest(), always, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		if r.Header.Get("Range") != "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			rewriting(firstQuarter)(w, r, registry)
		}
	}))
	_, err := s.pull("1", dest)
	require.ErrorContains(t, err, "gave up")
	require.NoDirExists(t, dest)
	s.use(nil)
}

func TestPullResumesAfterFailure(t *testing.T) {
	s, dest := newServer(t), filepath.Join(t.TempDir(), "game")
	dir := s.published(newGame("1"))
	failPull(t, s, dest)
	result, err := s.pull("1", dest)
	require.NoError(t, err)
	assert.InDelta(t, artSize*3/4, result.TransferredBytes, 100)
	assert.Equal(t, testtool.Snapshot(t, dir).Files(), testtool.Snapshot(t, dest).Files())
	requireEntries(t, filepath.Dir(dest), 1)
}

func TestLeftoversOfAnotherReleaseAreNotUsed(t *testing.T) {
	for _, art := range [][]byte{sample.Noise("other", artSize), sample.Noise("art", artSize)[:100]} {
		s, dest := newServer(t), filepath.Join(t.TempDir(), "game")
		s.published(newGame("1"))
		failPull(t, s, dest)
		next := newGame("2")
		next.files["Client/Art.fores"] = string(art)
		delete(next.files, "Client/Game")
		dir := s.published(next)
		_, err := s.pull("2", dest)
		require.NoError(t, err)
		assert.Equal(t, testtool.Snapshot(t, dir).Files(), testtool.Snapshot(t, dest).Files())
	}
}

func TestWrongBytesAreRefused(t *testing.T) {
	s, dest := newServer(t), filepath.Join(t.TempDir(), "game")
	first, second := s.published(newGame("1")), s.published(newGame("2"))
	result, err := s.pull("1", dest)
	require.NoError(t, err)
	for _, path := range []string{"Client/Texts.fores", manifests.ReleaseFile} {
		s.use(when("GET "+blobOf(testtool.ReadFile(t, second, path)).digest.String(), always, rewriting(flipLast)))
		_, err = s.pull("2", dest)
		require.ErrorContains(t, err, path+": the registry returned wrong bytes")
		assert.Equal(t, fault.Input, fault.KindOf(err))
		assert.Equal(t, testtool.Snapshot(t, first).Files(), testtool.Snapshot(t, dest).Files())
	}
	s.use(when("GET /manifests/", always, rewriting(flipLast)))
	_, err = s.Open(t.Context(), s.ref("1").withDigest(result.Digest))
	require.ErrorContains(t, err, "wrong bytes")
}

// forge tags an artifact that holds only the given files.
func (s *server) forge(tag string, files map[string][]byte) {
	c, err := s.connect(s.t.Context(), s.ref(tag), transport.PushScope)
	require.NoError(s.t, err)
	var layers []layer
	for path, data := range files {
		layers = append(layers, layer{path: path, blob: blobOf(data)})
		require.NoError(s.t, c.upload(s.t.Context(), blobOf(data), func() io.Reader { return bytes.NewReader(data) }))
	}
	manifest, err := encodeArtifact(layers, label{})
	require.NoError(s.t, err)
	require.NoError(s.t, c.putManifest(s.t.Context(), s.ref(tag), manifest))
}

func TestPathsThatEscapeAreRefused(t *testing.T) {
	s, parent := newServer(t), t.TempDir()
	honest := testtool.ReadFile(t, newGame("1").write(t), manifests.ReleaseFile)
	for _, path := range []string{"../escaped", "Client/../../escaped", filepath.ToSlash(parent) + "/escaped"} {
		s.forge("title", map[string][]byte{manifests.ReleaseFile: honest, path: []byte("client")})
		s.forge("listed", map[string][]byte{manifests.ReleaseFile: bytes.ReplaceAll(honest, []byte("Client/Game"), []byte(path))})
		for _, tag := range []string{"title", "listed"} {
			_, err := s.pull(tag, filepath.Join(parent, "a", "game"))
			require.ErrorContains(t, err, "escaped")
			requireEntries(t, parent, 0)
		}
	}
}

func TestLayersThatReleaseDoesNotListAreNotWritten(t *testing.T) {
	s, dir := newServer(t), newGame("1").write(t)
	files := map[string][]byte{"Client/extra.dll": []byte("unsigned")}
	for path := range testtool.Snapshot(t, dir).Files() {
		files[path] = testtool.ReadFile(t, dir, path)
	}
	s.forge("1", files)
	s.requireSame("1", dir)
}
