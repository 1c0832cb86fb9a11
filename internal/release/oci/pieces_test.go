package oci

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/pieces"
	"github.com/fopack/fopack/manifests"
)

func newPiecesServer(t *testing.T) *server {
	s := newServer(t)
	s.inPieces = true
	return s
}

// hostedRules refuses what GitLab, ECR, Google's registry or GHCR would, with a far lower limit on an upload.
func hostedRules(w http.ResponseWriter, r *http.Request, registry http.Handler) {
	const maxUpload = 9 << 20
	known := []string{"", "application/vnd.unknown.config.v1+json", "application/octet-stream"}
	refused := r.Method == http.MethodPut && (r.ContentLength <= 0 || r.ContentLength > maxUpload)
	if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/") {
		data, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(data))
		var manifest struct {
			ArtifactType string
			Config       descriptor
			Layers       []descriptor
		}
		refused = json.Unmarshal(data, &manifest) != nil || len(manifest.Layers)+1 > 200 || !slices.Contains(known, manifest.ArtifactType) ||
			slices.ContainsFunc(append(manifest.Layers, manifest.Config), func(d descriptor) bool { return d.Size == 0 || !slices.Contains(known, d.MediaType) })
	}
	if refused {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	registry.ServeHTTP(w, r)
}

func TestHostedRegistryTakesManyFilesAndAnEmptyOne(t *testing.T) {
	s, g := newPiecesServer(t), newGame("1")
	g.files["Client/Music.fores"] = string(sample.Noise("music", 12<<20))
	for i := len(g.files); i < 5000; i++ {
		g.files[fmt.Sprintf("Client/Docs/%d.txt", i)] = fmt.Sprint("page ", i)
	}
	s.use(hostedRules)
	s.requireSame("1", s.published(g))
	assert.Less(t, len(s.use(hostedRules)), 60, "small files share requests")

	s.inPieces = false
	_, err := s.publish(newGame("2").write(t), "2")
	require.Error(t, err, "the rules refuse an empty file as a blob")
	g = newGame("2")
	delete(g.files, "Client/пусто #1")
	s.requireSame("2", s.published(g))
}

// editedGame has an art pack with a few bytes put into its middle, and an archive of that pack.
func editedGame(version string) game {
	g := newGame(version)
	art := string(sample.Noise("art", 4*artSize))
	art = art[:2*artSize] + strings.Repeat(version, 10) + art[2*artSize:]
	g.files["Client/Art.fores"], g.files["Server/Art.fores"], g.files["Client/all.bin"] = art, art, version+art
	return g
}

func TestOnlyChangedPiecesTravel(t *testing.T) {
	s, dest := newPiecesServer(t), filepath.Join(t.TempDir(), "game")
	for i, version := range []string{"1", "1.1", "1.1.1"} {
		dir := editedGame(version).write(t)
		published, err := s.publish(dir, version)
		require.NoError(t, err)
		pulled, err := s.pull(version, dest)
		require.NoError(t, err)
		for _, result := range []*Result{published, pulled} {
			if i == 0 {
				assert.InDelta(t, 4*artSize, result.TransferredBytes, artSize/2)
			} else {
				assert.Less(t, result.TransferredBytes, int64(artSize/2))
			}
		}
		assert.Equal(t, testtool.Snapshot(t, dir).Files(), testtool.Snapshot(t, dest).Files())
		requireEntries(t, filepath.Dir(dest), 1)
		s.requireSame(version, dir)
	}
}

// blobsOf returns the bytes of each layer under a tag. In a release of pieces, the index and the notice come first.
func (s *server) blobsOf(tag string) (blobs [][]byte) {
	store, published, err := s.openRelease(s.t.Context(), s.ref(tag), transport.PullScope)
	require.NoError(s.t, err)
	for _, l := range store.layers {
		var data bytes.Buffer
		require.NoError(s.t, store.client.download(s.t.Context(), l.blob, 0, l.size, &data))
		blobs = append(blobs, data.Bytes())
	}
	require.NoError(s.t, published.Close())
	return blobs
}

// indexOf returns the index under a tag, and the bytes of the blobs that it names.
func (s *server) indexOf(tag string) (*pieces.Index, [][]byte) {
	layers := s.blobsOf(tag)
	index, err := pieces.Decode(layers[0])
	require.NoError(s.t, err)
	return index, layers[2:]
}

// shows reports whether a reader of a tag finds text: in its blobs as they are, or by any of its keys at any piece's place.
func (s *server) shows(tag, text string, places ...pieces.Piece) bool {
	index, blobs := s.indexOf(tag)
	for _, blob := range blobs {
		if bytes.Contains(blob, []byte(text)) {
			return true
		}
		for _, place := range slices.Concat(index.Pieces, places) {
			for _, piece := range index.Pieces {
				size := int64(len(blob))
				data := slices.Clone(blob[min(place.Offset, size):min(place.Offset+place.Size, size)])
				if piece.Key.Crypt(data, 0); bytes.Contains(data, []byte(text)) {
					return true
				}
			}
		}
	}
	return false
}

func TestClientsNeverNameABlobWithServerBytes(t *testing.T) {
	s, g := newPiecesServer(t), newGame("1")
	g.files["Server/Maps.fores"] = string(sample.Noise("maps", artSize))
	s.published(g)
	whole, _ := s.indexOf("1")
	require.Len(t, whole.Blobs, 2)
	require.True(t, s.shows("1", "server secret"))

	g.version, g.files["Client/Maps.fores"] = "2", g.files["Server/Maps.fores"]
	_, err := s.publishWith(g.write(t), "2", PublishOptions{Judge: judge{}})
	require.NoError(t, err)
	clients, _ := s.indexOf("2")
	assert.Contains(t, clients.Blobs, whole.Blobs[0])
	assert.NotContains(t, clients.Blobs, whole.Blobs[1])
}

func TestWhatIsTakenOutCannotBeReadInAReusedBlob(t *testing.T) {
	const canary = "password=canary"
	art := string(sample.Noise("art", artSize))
	for name, c := range map[string]struct{ before, after map[string]string }{
		"removed":           {map[string]string{"Client/db.env": canary}, nil},
		"given to a server": {map[string]string{"Client/db.env": canary}, map[string]string{"Server/db.env": canary}},
		"edited":            {map[string]string{"Client/Game": "client " + canary}, nil},
		"cut from a pack":   {map[string]string{"Client/Art.fores": art[:artSize/2] + canary + art[artSize/2:]}, nil},
	} {
		s, first, second := newPiecesServer(t), newGame("1"), newGame("2")
		maps.Copy(first.files, c.before)
		maps.Copy(second.files, c.after)
		_, err := s.publishWith(first.write(t), "1", PublishOptions{Judge: judge{}})
		require.NoError(t, err)
		result, err := s.publishWith(second.write(t), "2", PublishOptions{Judge: judge{}})
		require.NoError(t, err)
		assert.Less(t, result.TransferredBytes, int64(artSize/4), name)
		earlier, _ := s.indexOf("1")
		assert.True(t, s.shows("1", canary), name)
		assert.False(t, s.shows("2", canary, earlier.Pieces...), name)
	}
}

func TestTheSameReleaseIsKnownInEitherLayout(t *testing.T) {
	s := newServer(t)
	dir := s.published(newGame("1"))
	s.inPieces = true
	first, err := s.publish(dir, "pieces")
	require.NoError(t, err)
	s.published(newGame("2"))
	s.use(nil)
	for _, tag := range []string{"1", "pieces"} {
		again, err := s.publish(dir, tag)
		require.NoError(t, err)
		assert.True(t, again.Unchanged)
		assert.Equal(t, tag == "pieces", again.Digest == first.Digest)
	}
	assert.Zero(t, count(s.use(nil), "P"))
	s.inPieces = false
	_, err = s.publish(dir, "pieces")
	require.ErrorContains(t, err, "this release in pieces")
}

func TestLostBlobIsUploadedAgain(t *testing.T) {
	s := newPiecesServer(t)
	dir := s.published(newGame("1"))
	lost := blobOf(s.blobsOf("1")[2])
	for tag, dir := range map[string]string{"1": dir, "2": newGame("2").write(t)} {
		s.use(when("HEAD "+lost.name(), always, status(http.StatusNotFound)))
		result, err := s.publish(dir, tag)
		require.NoError(t, err)
		assert.Greater(t, result.TransferredBytes, int64(artSize), tag)
		s.requireSame(tag, dir)
	}
}

func TestBrokenUploadKeepsTheBlobsThatArrived(t *testing.T) {
	s, dir := newPiecesServer(t), newGame("1").write(t)
	s.use(when("PUT /manifests/", always, status(http.StatusServiceUnavailable)))
	_, err := s.publish(dir, "1")
	require.ErrorContains(t, err, "gave up")
	s.use(nil)
	result, err := s.publish(dir, "1")
	require.NoError(t, err)
	assert.Zero(t, result.TransferredBytes)
}

func TestFileChangedBeforeItIsCutLeavesNoTag(t *testing.T) {
	s, dir := newPiecesServer(t), newGame("1").write(t)
	testtool.WriteFile(t, dir, "Client/Game", "CLIENT")
	_, err := s.publish(dir, "1")
	require.ErrorContains(t, err, "Client/Game: has changed")
	s.requireNoTag("1")
}

func TestPullOfPiecesResumes(t *testing.T) {
	s, dest := newPiecesServer(t), filepath.Join(t.TempDir(), "game")
	dir := s.published(newGame("1"))
	art := blobOf(s.blobsOf("1")[2]).name()
	s.use(when("GET "+art, always, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		var start int
		if _, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d", &start); start >= artSize/2 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			rewriting(firstQuarter)(w, r, registry)
		}
	}))
	_, err := s.pull("1", dest)
	require.ErrorContains(t, err, "gave up")
	require.NoDirExists(t, dest)

	s.use(nil)
	result, err := s.pull("1", dest)
	require.NoError(t, err)
	assert.InDelta(t, 0.625*artSize, result.TransferredBytes, 0.125*artSize)
	assert.Equal(t, testtool.Snapshot(t, dir).Files(), testtool.Snapshot(t, dest).Files())
	requireEntries(t, filepath.Dir(dest), 1)
	s.use(ignoringRanges)
	s.requireSame("1", dir)
}

func TestWrongPiecesAreRefused(t *testing.T) {
	s, dest := newPiecesServer(t), filepath.Join(t.TempDir(), "game")
	s.published(newGame("1"))
	blobs := s.blobsOf("1")
	spoilArt := rewriting(func(data []byte) []byte {
		if i := bytes.Index(data, blobs[2][len(blobs[2])-20:]); i >= 0 {
			data[i] ^= 1
		}
		return data
	})
	for want, spoil := range map[string]interceptor{
		indexName:   when("GET "+blobOf(blobs[0]).name(), always, rewriting(flipLast)),
		"Art.fores": when("GET "+blobOf(blobs[2]).name(), always, spoilArt),
	} {
		s.use(spoil)
		_, err := s.pull("1", dest)
		require.ErrorContains(t, err, want+": the registry returned wrong bytes")
		assert.Equal(t, fault.Input, fault.KindOf(err))
		assert.NoDirExists(t, dest)
	}
	s.use(nil)
	_, err := s.pull("1", dest)
	require.NoError(t, err, "the wrong bytes that were kept are not used")

	s.use(when("GET "+blobOf(blobs[2]).name(), always, spoilArt))
	art, _ := openArt(t, s)
	_, err = io.ReadAll(art)
	assert.ErrorContains(t, err, "wrong bytes")
}

// The stored artifacts stand for those that are out in the world. They are never made again.
// Each holds the release in testdata/schema1; fopack 0.1.0 published the first.
func TestStoredLayoutsStillOpen(t *testing.T) {
	for _, layout := range []string{"layout1", "layout2"} {
		s := newPiecesServer(t)
		s.load(filepath.Join("testdata", layout+".tar.gz"), "1.4.0")
		dest := filepath.Join(t.TempDir(), "game")
		result, err := s.pull("1.4.0", dest)
		require.NoError(t, err, layout)
		assert.Equal(t, "5f0422cc7b5ec24c339ec679a1dfd77d0ea3b9619c0df167b3f3aa580e347e4d", result.Identity.String())
		assert.Len(t, testtool.Snapshot(t, dest).Files(), 21)

		again, err := s.publish(dest, "1.4.0")
		require.NoError(t, err)
		assert.True(t, again.Unchanged)
		for range 2 {
			_, err = s.Promote(t.Context(), s.ref("1.4.0"), "stable", judge{}, manifests.Selection{})
			require.NoError(t, err)
		}
		listing, err := s.List(t.Context(), Repository{s.ref("any")})
		require.NoError(t, err)
		assert.Equal(t, []Tagged{{"1.4.0", result.Digest, result.Game, "1.4.0", result.Profile, result.Identity, false, layout == "layout1"}}, listing.Versions)
	}
}

// load pushes an archive of a manifest.json and its blobs.
func (s *server) load(archive, tag string) {
	data, err := os.ReadFile(archive)
	require.NoError(s.t, err)
	stored, err := release.Members(s.t.Context(), archive, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), nil)
	require.NoError(s.t, err)
	c, err := s.connect(s.t.Context(), s.ref(tag), transport.PushScope)
	require.NoError(s.t, err)
	var manifest []byte
	for _, file := range stored.Files {
		data, err := file.ReadAll()
		require.NoError(s.t, err)
		if file.Path == "manifest.json" {
			manifest = data
		} else {
			_, err = c.uploadMissing(s.t.Context(), []parcel{parcelOf(file.Path, data)})
			require.NoError(s.t, err)
		}
	}
	require.NoError(s.t, c.putManifest(s.t.Context(), s.ref(tag), manifest))
}

func TestNewerLayoutIsNamed(t *testing.T) {
	manifest, err := encodeArtifact(nil, label{Layout: "3"})
	require.NoError(t, err)
	_, err = decodeArtifact(manifest)
	require.ErrorContains(t, err, `layout "3"`)
}
