package msi

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/abemedia/go-cfb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
)

func loadDatabase(t testing.TB, installer []byte) (*cfb.Reader, *database) {
	t.Helper()
	container, db, err := readDatabase(installer)
	require.NoError(t, err)
	return container, db
}

func streamBytes(t testing.TB, container *cfb.Reader, name string) []byte {
	t.Helper()
	s, err := container.OpenStream(name)
	require.NoError(t, err)
	data, err := io.ReadAll(s.Open())
	require.NoError(t, err)
	return data
}

// altered returns an installer with changed tables or a changed cabinet.
func altered(t *testing.T, installer []byte, edit func(db *database, cabinet []byte)) []byte {
	t.Helper()
	container, db := loadDatabase(t, installer)
	cabinet := streamBytes(t, container, streamName(cabinetName))
	edit(db, cabinet)
	streams := db.encode()
	streams = append(streams, stream{streamName(cabinetName), cabinet}, stream{summaryStream, streamBytes(t, container, summaryStream)})
	file, err := os.Create(filepath.Join(t.TempDir(), "altered.msi"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, finishContainer(cfb.NewWriterV4(file), streams))
	return testtool.ReadFile(t, file.Name())
}

func TestOpenRefusesInconsistentInstallers(t *testing.T) {
	good := testtool.ReadFile(t, build(t, testProduct(), testClient()))
	_, _, err := unpack(altered(t, good, func(*database, []byte) {}))
	require.NoError(t, err)

	cell := func(table, key, column, value string) func(*database, []byte) {
		return func(db *database, _ []byte) { db.tables[table].set(key, column, value) }
	}
	word := func(offset int, value uint16) func(*database, []byte) {
		return func(_ *database, cabinet []byte) { binary.LittleEndian.PutUint16(cabinet[offset:], value) }
	}
	for want, edit := range map[string]func(*database, []byte){
		"Docs/../er":                   cell("Directory", "Folder2", "DefaultDir", "x|.."),
		`..\\evil`:                     cell("File", "File1", "FileName", `..\evil`),
		"outside the game's directory": cell("Directory", "Folder1", "Directory_Parent", "DesktopFolder"),
		"path is too long":             cell("Directory", "Folder1", "Directory_Parent", "Folder1"),
		"mygame.DLL":                   cell("File", "File6", "FileName", "mygame.DLL"),
		"listed with 6 bytes":          cell("File", "File1", "FileSize", "6"),
		"does not list":                cell("File", "File1", "File", "Other"),
		"repeats a key":                cell("Directory", "Folder1", "Directory", "Folder2"),
		"one embedded cabinet":         cell("Media", "1", "Cabinet", "outside.cab"),
		"lists 7 files":                func(db *database, _ []byte) { db.tables["File"].remove("File1") },
		"no cabinet signature":         word(0, 0),
		"it declares":                  word(8, 1),
		"split cabinets":               word(30, 1),
		"more than 2000 MiB":           word(40, 0xFFFF),
		"method 3 is not supported":    word(42, 0x1503),
		"outside the data":             word(46, 0x7FFF),
		"wrong checksum":               func(_ *database, cabinet []byte) { cabinet[len(cabinet)/2] ^= 1 },
	} {
		_, _, err := unpack(altered(t, good, edit))
		assert.ErrorContains(t, err, want)
	}
}

// chainedCabinet deflates each block against the one before, as Microsoft's tools do.
func chainedCabinet(t testing.TB, data []byte) []byte {
	t.Helper()
	cabinet, err := cabinetHead([]content.File{{Size: int64(len(data))}})
	require.NoError(t, err)
	var history []byte
	for plain := range slices.Chunk(data, blockSize) {
		block := bytes.NewBufferString("\x00\x00\x00\x00....CK")
		w, err := flate.NewWriterDict(block, 6, history)
		require.NoError(t, err)
		_, err = w.Write(plain)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		binary.LittleEndian.PutUint16(block.Bytes()[4:], uint16(block.Len()-blockHeaderSize))
		binary.LittleEndian.PutUint16(block.Bytes()[6:], uint16(len(plain)))
		cabinet, history = append(cabinet, block.Bytes()...), plain
	}
	binary.LittleEndian.PutUint32(cabinet[cabinetSizeOffset:], uint32(len(cabinet)))
	return cabinet
}

func openCabinet(cabinet []byte) ([]member, error) {
	return readCabinet(io.NewSectionReader(bytes.NewReader(cabinet), 0, int64(len(cabinet))))
}

func TestRandomAccessToChainedBlocks(t *testing.T) {
	data := []byte(strings.Repeat(string(testtool.Noise(1, 20011)), 250))
	cabinet := chainedCabinet(t, data)
	require.Less(t, len(cabinet), len(data)/10, "blocks refer to earlier ones")
	members, err := openCabinet(cabinet)
	require.NoError(t, err)
	file := File{Size: members[0].size, member: members[0]}.Open()

	var readers sync.WaitGroup
	for seed := range uint64(3) {
		readers.Go(func() {
			random, got := rand.New(rand.NewPCG(seed, 0)), make([]byte, 40000)
			for range 30 {
				at := random.IntN(len(data) - len(got))
				_, err := file.ReadAt(got, int64(at))
				assert.NoError(t, err)
				assert.True(t, bytes.Equal(data[at:at+len(got)], got), at)
			}
		})
	}
	readers.Wait()
}

func requireWhole(t *testing.T, f File) {
	if n, err := io.Copy(io.Discard, f.Open()); err == nil {
		require.Equal(t, f.Size, n)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(testtool.ReadFile(f, build(f, testProduct(), tree{"MyGame.exe": strings.Repeat("host", 20000), "a/b.fores": "pack"})))
	f.Fuzz(func(t *testing.T, data []byte) {
		installer, err := Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		_, _ = installer.AuthoringDigest()
		for _, file := range installer.Files {
			require.True(t, filepath.IsLocal(file.Path), file.Path)
			requireWhole(t, file)
		}
	})
}

func FuzzCabinet(f *testing.F) {
	f.Add(chainedCabinet(f, bytes.Repeat([]byte("cabinet "), 9000)))
	f.Fuzz(func(t *testing.T, data []byte) {
		members, _ := openCabinet(data)
		for _, m := range slices.Backward(members) {
			requireWhole(t, File{Size: m.size, member: m})
		}
	})
}

func TestAuthoringDigestIgnoresContentsAndSignatureOnly(t *testing.T) {
	digest := func(data []byte) content.Digest {
		installer, _, err := unpack(data)
		require.NoError(t, err)
		sum, err := installer.AuthoringDigest()
		require.NoError(t, err)
		return sum
	}
	p := testProduct()
	unsigned := testtool.ReadFile(t, build(t, p, testClient()))
	signed := build(t, p, testClient().with(tree{"MyGame.exe": "a longer or shorter host"}))
	sign(t, signed)
	assert.Equal(t, digest(unsigned), digest(testtool.ReadFile(t, signed)))

	assert.NotEqual(t, digest(altered(t, unsigned, func(*database, []byte) {})), digest(altered(t, unsigned, func(db *database, _ []byte) {
		db.tables["CustomAction"].set("SetREINSTALL", "Type", "34")
	})))
	p.Icon = append(p.Icon, 1)
	assert.NotEqual(t, digest(unsigned), digest(testtool.ReadFile(t, build(t, p, testClient()))))
}
