package pieces

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/format/archive"
)

func anyBlob(Blob) bool { return true }

// arranged cuts the files, and requires that the decoded index gives each of them back.
func arranged(t testing.TB, files ...[]byte) *Index {
	stock := Stock{}
	var sources []Source
	for i, data := range files {
		file := content.Bytes(fmt.Sprint(i), data)
		found, err := Cut(t.Context(), file)
		require.NoError(t, err)
		stock.Add(file, found)
		sources = append(sources, Source{Paths: []string{file.Path}, Digest: file.SHA256, Found: found})
	}
	x, err := Decode(Arrange(sources, nil, anyBlob).Encode())
	require.NoError(t, err)
	for i, c := range x.Contents {
		joined := stock.Join(x, c.Ranges)
		data, err := io.ReadAll(io.NewSectionReader(joined, 0, c.Size))
		require.NoError(t, err)
		require.NoError(t, joined.Close())
		require.True(t, bytes.Equal(files[i], data), "file %d", i)
	}
	return x
}

func storedSize(x *Index) (size int64) {
	for _, b := range x.Blobs {
		size += b.Size
	}
	return size
}

// cabinetOf frames data as the cabinet of an MSI does.
func cabinetOf(t *testing.T, head, data []byte) []byte {
	out := []byte(compoundMagic)
	require.NoError(t, deflate.Blocks(t.Context(), deflate.Options{Level: 1}, func(size int, deflated []byte) error {
		out = binary.LittleEndian.AppendUint64(out, uint64(len(out)+size))
		out = append(append(out, "CK"...), deflated...)
		return nil
	}, func(w *deflate.Writer) error {
		_, err := w.Write(slices.Concat(head, data))
		return err
	}))
	return out
}

func TestAPackIsStoredOnceWhateverFramesIt(t *testing.T) {
	pack, text := content.Bytes("b.fores", sample.Noise("pack", 6<<20)), bytes.Repeat([]byte("readme "), 20_000)
	pack.Packed = true
	members := []content.File{content.Bytes("a.txt", text), pack, content.Bytes("c.txt", text)}
	var zip, tar bytes.Buffer
	require.NoError(t, archive.WriteZip(t.Context(), &zip, members, archive.Options{Level: 1}))
	require.NoError(t, archive.WriteTarGz(t.Context(), &tar, members, archive.Options{Level: 1}))
	loose := sample.Noise("pack", 6<<20)
	for name, container := range map[string][]byte{"zip": zip.Bytes(), "tar.gz": tar.Bytes(), "msi": cabinetOf(t, text, loose)} {
		assert.Less(t, storedSize(arranged(t, loose, container)), pack.Size+pack.Size/12, name)
	}
}

func TestAProgramInATarGzIsStoredOnceWhateverGrewBeforeIt(t *testing.T) {
	program := sample.Noise("program", 3<<20)
	for i := range program {
		program[i] &= 15
	}
	var tars [2]bytes.Buffer
	for i := range tars {
		members := []content.File{content.Bytes("a.txt", make([]byte, 5000*i)), content.Bytes("game", program)}
		require.NoError(t, archive.WriteTarGz(t.Context(), &tars[i], members, archive.Options{Level: 5}))
	}
	assert.Less(t, storedSize(arranged(t, tars[0].Bytes(), tars[1].Bytes())), int64(tars[0].Len())*5/4)
}

func TestOpenSSLDecryptsAPiece(t *testing.T) {
	plain := sample.Noise("piece", 5000)
	key, stored := arranged(t, plain).Pieces[0].Key, slices.Clone(plain)
	for _, part := range [][2]int64{{0, 5}, {5, 4099}, {4099, 5000}} {
		key.Crypt(stored[part[0]:part[1]], part[0])
	}
	path := testtool.WriteFile(t, t.TempDir(), "piece", string(stored))
	testtool.Run(t, "openssl", "enc", "-d", "-aes-128-ctr", "-K", fmt.Sprintf("%x", key), "-iv", fmt.Sprintf("%032d", 0), "-in", path, "-out", path+".plain")
	assert.True(t, bytes.Equal(plain, testtool.ReadFile(t, path+".plain")))
}

func TestAPieceAloneDoesNotGiveItsKey(t *testing.T) {
	keyBeside := func(other string) Key { return arranged(t, []byte("password=guess"), []byte(other)).Pieces[0].Key }
	first, again := keyBeside("a signature"), keyBeside("a signature")
	assert.Equal(t, first, again)
	assert.NotEqual(t, first, keyBeside("another signature"))
}

// One release shares with another only as long as both are cut alike.
func TestCutsStayWhereTheyAre(t *testing.T) {
	found, err := Cut(t.Context(), content.Bytes("", sample.Noise("pack", 300_000)))
	require.NoError(t, err)
	var sizes []int64
	for _, piece := range found {
		sizes = append(sizes, piece.Size)
	}
	assert.Equal(t, []int64{34480, 29706, 62715, 22656, 22766, 97253, 26735, 3689}, sizes)
}

func TestBlobsStayFewOverManyReleases(t *testing.T) {
	// 20 GB in made-up pieces, of which each release replaces a few.
	found := make([]Found, 5000)
	renew := func(i, release int) {
		found[i] = Found{sha256.Sum256(fmt.Append(nil, i, release)), 4 << 20, []Span{{int64(i) << 22, 4 << 20}}}
	}
	for i := range found {
		renew(i, 0)
	}
	var earlier []*Index
	for release := 1; release < 120; release++ {
		renew(release*37%len(found), release)
		x := Arrange([]Source{{Paths: []string{"a"}, Found: found}}, earlier, anyBlob)
		require.LessOrEqual(t, len(x.Blobs), maxBlobs)
		var uploaded int64
		for i, b := range x.Blobs {
			if b.Digest.IsZero() {
				x.Blobs[i].Digest, uploaded = sha256.Sum256(fmt.Append(nil, "blob", i, release)), uploaded+b.Size
			}
		}
		if earlier != nil {
			require.Less(t, uploaded, int64(100<<20), "release %d", release)
		}
		earlier = []*Index{x}
	}
}

func TestDamagedIndexIsRefused(t *testing.T) {
	encoded := arranged(t, sample.Noise("a", 100_000), nil).Encode()
	for size := range encoded {
		_, err := Decode(encoded[:size])
		require.Error(t, err, size)
	}
	for want, spoil := range map[string]func(*Index){
		"a piece's blob":   func(x *Index) { x.Pieces[0].Blob = 1 },
		"a piece's size":   func(x *Index) { x.Pieces[0].Offset = x.Blobs[0].Size - 1 },
		"a range's piece":  func(x *Index) { x.Contents[0].Ranges[0].Piece = -1 },
		"a range's size":   func(x *Index) { x.Contents[0].Ranges[0].Size++ },
		"a file's content": func(x *Index) { x.Files[0].Content = 2 },
	} {
		x, err := Decode(encoded)
		require.NoError(t, err)
		spoil(x)
		_, err = Decode(x.Encode())
		assert.ErrorContains(t, err, want)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(arranged(f, []byte("a"), nil).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if x, err := Decode(data); err == nil {
			again, err := Decode(x.Encode())
			require.NoError(t, err)
			assert.Equal(t, x, again)
			assert.Len(t, x.ByBlob(), len(x.Blobs))
		}
	})
}

func FuzzCut(f *testing.F) {
	f.Add([]byte(gzipMagic+"1234567\x00\x01\x00\xfe\xff"), []byte(flushMark+"\x01\xff\xff\x00\x00"))
	f.Add([]byte(compoundMagic+storedCabinetBlock), []byte(storedCabinetBlock))
	f.Fuzz(func(t *testing.T, head, tail []byte) {
		arranged(t, slices.Concat(head, make([]byte, 40_000), tail))
	})
}
