package inspect

import (
	"bytes"
	"encoding/binary"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/update/delta"
	"github.com/fopack/fopack/postfix"
)

// frozen returns a file of the signed release in testdata.
func frozen(t testing.TB, path string) []byte {
	r, err := release.Open(t.Context(), filepath.Join("..", "..", "..", "testdata", "schema1", "release.tar.gz"))
	require.NoError(t, err)
	defer r.Close()
	file, found := r.Find(path)
	require.True(t, found, path)
	data, err := file.ReadAtMost(1 << 20)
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

func TestAnInstallerWithoutComponentsIsDescribed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "empty.msi")
	testtool.Run(t, "msibuild", path, "-s", "Empty", "Author", "Intel;1033")
	description, err := File(t.Context(), path)
	require.NoError(t, err)
	assert.Equal(t, "Intel", description.Installer.Platform)
	assert.Empty(t, description.Installer.Files)
}

func TestAPortablePDBIsDescribed(t *testing.T) {
	root := "BSJB\x01\x00\x01\x00\x00\x00\x00\x00\x0c\x00\x00\x00PDB v1.0\x00\x00\x00\x00\x00\x00\x01\x00"
	description, err := describeBytes(t, []byte(root+"\x30\x00\x00\x00\x20\x00\x00\x00#Pdb\x00\x00\x00\x00"+"ABCDEFGHIJKLMNOP"+strings.Repeat("\x00", 16)))
	require.NoError(t, err)
	assert.Equal(t, "{44434241-4645-4847-494A-4B4C4D4E4F50} age 1", description.PDB.ID)
}

func TestAnAssemblyIsDescribedByWhatItRunsOn(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, sample.Game{Managed: true}.Write(dir))
	data := testtool.ReadFile(t, dir, sample.BakeDir, "Core/Assemblies/Game.Shared.dll")
	description, err := describeBytes(t, data)
	require.NoError(t, err)
	assert.Equal(t, []postfix.Arch{"any"}, description.Binary.Archs)

	// The number that Microsoft's ReadyToRun assemblies for Linux x64 have.
	binary.LittleEndian.PutUint16(data[binary.LittleEndian.Uint32(data[0x3c:])+4:], 64797)
	description, err = describeBytes(t, data)
	require.NoError(t, err)
	assert.Equal(t, postfix.Linux, description.Binary.Platform)
	assert.Equal(t, []postfix.Arch{"x64"}, description.Binary.Archs)
}
