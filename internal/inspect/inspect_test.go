package inspect

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/delta"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/sample"
	"github.com/fopack/fopack/internal/testtool"
)

// frozen returns a file of the signed release in testdata.
func frozen(t testing.TB, path string) []byte {
	r, err := release.Open(t.Context(), filepath.Join("..", "..", "testdata", "schema1", "release.tar.gz"))
	require.NoError(t, err)
	defer r.Close()
	file, found := r.Find(path)
	require.True(t, found, path)
	data, err := file.ReadAll(1 << 20)
	require.NoError(t, err)
	return data
}

const (
	frozenRuntime   = "Game-Server-PublicGame-Linux/PlatformBinaries/Windows-win64/MyGame.dll"
	frozenInstaller = "MyGame-1.4.0-64.msi"
)

func describeBytes(t *testing.T, data []byte) (*Description, error) {
	d := &Description{Path: "file"}
	return d, d.read(t.Context(), io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

func TestSignersAreShown(t *testing.T) {
	data := frozen(t, frozenRuntime)
	runtime, err := describeBytes(t, data)
	require.NoError(t, err)
	signature := runtime.Binary.Signature
	assert.NotEmpty(t, signature.Signer)
	assert.NotZero(t, signature.Timestamp)
	assert.Empty(t, signature.Problem)

	installer, err := describeBytes(t, frozen(t, frozenInstaller))
	require.NoError(t, err)
	assert.Equal(t, signature.Certificate, installer.Installer.Signature.Certificate)

	changed, err := describeBytes(t, bytes.Replace(data, []byte("Name=Art"), []byte("Name=Arm"), 1))
	require.NoError(t, err)
	assert.Equal(t, signature.Signer, changed.Binary.Signature.Signer)
	assert.Contains(t, changed.Binary.Signature.Problem, "changed after it was signed")
}

func TestAUniversalBinaryHasRegionsInEachSlice(t *testing.T) {
	standIn, err := sample.StandIn("macOS-universal", sample.Runtime, "test")
	require.NoError(t, err)
	d, err := describeBytes(t, standIn.Data)
	require.NoError(t, err)
	assert.Equal(t, Unpatched, d.Binary.State)
	assert.Len(t, d.Binary.Regions, 6)
	assert.Equal(t, &Signature{Signer: "ad hoc"}, d.Binary.Signature)
}

func TestTheEnginesPatchesAreDescribed(t *testing.T) {
	patches, err := filepath.Glob(testtool.Golden(t, "fores/patches/stored/*.patch.fores"))
	require.NoError(t, err)
	require.NotEmpty(t, patches)
	d, err := File(t.Context(), patches[0])
	require.NoError(t, err)
	assert.NotZero(t, d.Patch.BasePackHash)
}

func FuzzDescribe(f *testing.F) {
	for _, path := range []string{frozenRuntime, frozenRuntime + ".pdb", frozenInstaller, "Game-Server-PublicGame-Linux/Resources/Metadata.fores"} {
		f.Add(frozen(f, path))
	}
	f.Add([]byte(fores.PatchMagic))
	f.Add([]byte(delta.Magic))
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := describeBytes(t, data); err == nil {
			require.NotEqual(t, &Description{Path: d.Path}, d)
		}
	})
}
