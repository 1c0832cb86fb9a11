package binpatch_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/format/binpatch"
)

const config = "Common.GameName=Игра\nNetwork.ServerPort=4000\n[ResourcePack]\nName=Embedded\n"

var machines = []string{
	"Windows-win32", "Windows-win64", "Windows-arm64", "Linux-x64", "Linux-x86", "Linux-arm64", "Linux-arm",
	"macOS-x64", "macOS-arm64", "macOS-universal", "Web-wasm",
}

func standIn(t testing.TB, machine string, kind sample.Kind) []byte {
	t.Helper()
	binary, err := sample.StandIn(machine, kind, "")
	require.NoError(t, err)
	return binary.Data
}

func scan(t testing.TB, data []byte) *binpatch.Image {
	t.Helper()
	image, err := binpatch.Scan(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return image
}

func apply(t testing.TB, data []byte, patch binpatch.Patch) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, scan(t, data).Write(&out, bytes.NewReader(data), patch))
	return out.Bytes()
}

// zipOf stores data in an archive that is 100 bytes longer.
func zipOf(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	file, err := archive.CreateRaw(&zip.FileHeader{Name: "a", CompressedSize64: uint64(len(data)), UncompressedSize64: uint64(len(data))})
	require.NoError(t, err)
	_, err = file.Write(data)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return out.Bytes()
}

func goodPatch(t testing.TB) binpatch.Patch {
	return binpatch.Patch{Embedded: zipOf(t, []byte("font")), Config: []byte(config), BuildName: "MyGame_Steam"}
}

func saved(t testing.TB, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, data, 0o755))
	return path
}

func part(data []byte, r binpatch.Range) []byte { return data[r.Offset:r.End()] }

// bare wraps bytes in the least that counts as a binary: one Wasm data section.
func bare(parts ...[]byte) []byte {
	body := bytes.Join(parts, nil)
	size := len(body)
	header := []byte{0, 'a', 's', 'm', 1, 0, 0, 0, 11, byte(size) | 0x80, byte(size>>7) | 0x80, byte(size>>14) | 0x80, byte(size >> 21)}
	return append(header, body...)
}

// unpatchedArrays gives the embedded, config and build name arrays of a stand-in.
func unpatchedArrays(t testing.TB) (embedded, config, name []byte) {
	data := standIn(t, "Linux-x64", sample.Program)
	arrays := scan(t, data).Unpatched()
	require.Len(t, arrays, 3)
	return part(data, arrays[0].Range), part(data, arrays[1].Range), part(data, arrays[2].Range)
}
