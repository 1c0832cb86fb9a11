package verify

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

func TestABombIsRefusedBeforeItIsInflated(t *testing.T) {
	b := build(t, sample.Game{}, "Client Linux x64 TarGz")
	var bomb bytes.Buffer
	compressed := gzip.NewWriter(&bomb)
	require.NoError(t, tar.NewWriter(compressed).WriteHeader(&tar.Header{Name: "zeros", Mode: 0o644, Size: 4 << 30}))
	require.NoError(t, compressed.Close())
	b.write(linuxClient+".tar.gz", bomb.Bytes())
	report := b.verify()
	requireFailed(t, report, "files", "zeros: unpacks to far more")
	assert.Equal(t, NotChecked, row(t, report, "binaries").Status)
}

func TestFarMoreThanIsListedIsNotRead(t *testing.T) {
	b := build(t, sample.Game{}, "Client Linux x64 Raw+Tar")
	var crowd bytes.Buffer
	members := tar.NewWriter(&crowd)
	for i := range 2 * slackMembers {
		require.NoError(t, members.WriteHeader(&tar.Header{Name: fmt.Sprint(i), Mode: 0o644}))
	}
	b.write(linuxClient+".tar", crowd.Bytes())
	require.NoError(t, os.Truncate(b.path(linuxClient+"/MyGame"), 2*slackBytes))
	report := b.verify()
	requireFailed(t, report, "files", "unpacks to far more")
	requireFailed(t, report, "files", "MyGame: has 1073741824 bytes")
	assert.Equal(t, NotChecked, row(t, report, "binaries").Status)
}

func TestAProblemIsOneLine(t *testing.T) {
	assert.Equal(t, []string{`a\nPASSED: is missing`}, judged("files", "", missing("a\nPASSED")).Problems)
}

func TestACrowdedBundleIsNotDecoded(t *testing.T) {
	b := build(t, sample.Game{}, "Client Linux x64 Raw")
	_, b.policy.Trust = releaseKey(t)
	b.write(manifests.BundleFile, bytes.Repeat([]byte("{},"), 20_000))
	requireFailed(t, b.verify(), "signature", "has more than 10000 values")
}

func TestProblemsAreCapped(t *testing.T) {
	var found tally
	for i := range 2 * maxProblems {
		found.fail(fault.Unavailablef("file%d: cannot be read", i))
	}
	found.failf("last: is wrong")
	check := found.result("files", "", skip{})
	assert.Equal(t, Failed, check.Status, "a wrong file outranks any number of unreadable ones")
	assert.Equal(t, []string{"last: is wrong", fmt.Sprintf("files: %d more problems", maxProblems)}, check.Problems[maxProblems:])
}

// guardedStore counts what is read of a release, and can refuse one file.
type guardedStore struct {
	inner     *release.Release
	forbidden string
	read      map[string]*countingReader
}

type countingReader struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	r.bytes.Add(int64(n))
	return n, err
}

func (*countingReader) Close() error { return nil }

func guard(b built, forbidden string) (*guardedStore, *Report) {
	store := &guardedStore{b.open(), forbidden, map[string]*countingReader{}}
	var files []content.File
	for _, file := range store.inner.Files {
		guarded := content.Stored(store, file.Path, file.Size)
		guarded.HasMode, guarded.Executable = file.HasMode, file.Executable
		files = append(files, guarded)
		store.read[file.Path] = &countingReader{ReaderAt: bytes.NewReader(b.read(file.Path))}
	}
	r, err := release.FromFiles("guarded", files, store)
	require.NoError(b.t, err)
	report, err := Release(b.t.Context(), r, Options{Policy: b.policy})
	require.NoError(b.t, err)
	return store, report
}

func (s *guardedStore) Open(path string) (io.ReaderAt, error) {
	if path == s.forbidden {
		return nil, fs.ErrPermission
	}
	return s.read[path], nil
}

func (*guardedStore) Close() error { return nil }

func TestAnUnreadableFileIsNotAWrongOne(t *testing.T) {
	b := build(t, sample.Game{}, "Client Linux x64 Raw", "Server Linux x64 Raw")
	_, report := guard(b, linuxServer+"/Game_Server")
	assert.Equal(t, NotVerified, report.Verdict)
	assert.ErrorContains(t, report.Err(), "Game_Server: permission denied")
	assert.Equal(t, NotChecked, row(t, report, "served runtimes").Status)
}

func TestArchivesAreReadOnceAndEqualPacksDecodedOnce(t *testing.T) {
	const size = 4 << 20
	game := sample.Game{Files: map[string][]byte{"Art/large.bin": sample.Noise("large", size)}}
	store, report := guard(build(t, game, "Client Windows win64 Raw+Zip+Wix", "Server Linux x64 Raw+TarGz"), "")
	requirePassed(t, report, OK, "packs")
	for _, path := range []string{windowsClient + ".zip", "MyGame-1.4.0-64.msi", linuxServer + ".tar.gz", linuxServer + "/Resources/Art.fores"} {
		assert.Less(t, store.read[path].bytes.Load(), int64(size*3/2), path)
	}
}
