package compound

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/abemedia/go-cfb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// write returns a file with 4 KiB sectors whose first stream is large and whose others are empty.
func write(t testing.TB, streams int) []byte {
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	require.NoError(t, err)
	defer file.Close()
	container := cfb.NewWriterV4(file)
	for i := range streams {
		stream, err := container.CreateStream(fmt.Sprint(i))
		require.NoError(t, err)
		if i == 0 {
			_, err = stream.Write(make([]byte, 50_000))
			require.NoError(t, err)
		}
		require.NoError(t, stream.Close())
	}
	require.NoError(t, container.Close())
	return testtool.ReadFile(t, file.Name())
}

func open(data []byte) error {
	_, err := Open(bytes.NewReader(data), int64(len(data)))
	return err
}

func entry(data []byte, index uint32) []byte {
	return data[(binary.LittleEndian.Uint32(data[48:])+1)*4096+128*index:][:128]
}

func TestOpenBelievesNoSize(t *testing.T) {
	good := write(t, 2)
	require.NoError(t, open(good))
	for _, data := range [][]byte{nil, []byte("<html>"), make([]byte, 5000)} {
		assert.ErrorContains(t, open(data), "not a Windows Installer file")
	}
	for _, size := range []int{512, len(good) / 2, len(good) - 512} {
		assert.ErrorIs(t, open(good[:size]), errCutShort)
	}
	for name, damage := range map[string]func([]byte){
		"small streams":  func(data []byte) { entry(data, 0)[126] = 1 },
		"sector table":   func(data []byte) { data[45] = 1 },
		"shared sectors": func(data []byte) { copy(entry(data, 2)[116:], entry(data, 1)[116:]) },
	} {
		data := bytes.Clone(good)
		damage(data)
		assert.ErrorIs(t, open(data), errCutShort, name)
	}
	assert.ErrorContains(t, open(write(t, 4200)), "too many streams")
}

func FuzzOpen(f *testing.F) {
	f.Add(write(f, 3))
	f.Fuzz(func(t *testing.T, data []byte) {
		if container, err := Open(bytes.NewReader(data), int64(len(data))); err == nil {
			require.LessOrEqual(t, streamBytes(container.Storage), int64(len(data)))
		}
	})
}
