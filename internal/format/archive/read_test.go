package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
)

func zipOf(t *testing.T, headers ...*zip.FileHeader) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, header := range headers {
		_, err := w.CreateRaw(header)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func tarOf(t *testing.T, headers ...*tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, header := range headers {
		require.NoError(t, w.WriteHeader(header))
	}
	_ = w.Close() // fails after a header that promises data
	return out.Bytes()
}

func gzipped(t *testing.T, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func assertRefused(t *testing.T, name string, data []byte, want string) {
	t.Helper()
	_, err := readBack(t, name, data)
	assert.ErrorContains(t, err, want, name)
}

func small() []content.File {
	return []content.File{content.Bytes("dir/text", prose(400)), content.Bytes("noise", sample.Noise("archive", 40))}
}

func TestUnsafeNamesAreRefused(t *testing.T) {
	for want, names := range map[string][]string{
		`".."`: {"a/../../b"}, "absolute": {"/etc/passwd"}, "backslash": {`..\a`}, `\x1b`: {"\x1b[2J"},
		"repeated": {"a", "b", "a"}, "both a file and a directory": {"a", "a/b"},
	} {
		var zipHeaders []*zip.FileHeader
		var tarHeaders []*tar.Header
		for _, name := range names {
			zipHeaders, tarHeaders = append(zipHeaders, &zip.FileHeader{Name: name}), append(tarHeaders, &tar.Header{Name: name})
		}
		assertRefused(t, "a.zip", zipOf(t, zipHeaders...), want)
		assertRefused(t, "a.tar", tarOf(t, tarHeaders...), want)
		assertRefused(t, "a.tar.gz", gzipped(t, tarOf(t, tarHeaders...)), want)
	}
	assertRefused(t, "a.zip", zipOf(t, &zip.FileHeader{Name: "../"}), `".."`)
	assertRefused(t, "a.zip", zipOf(t, &zip.FileHeader{Name: "a", Extra: []byte("up\x06\x00\x01CRC.b")}), "second, different name")
}

func TestSpecialFilesAreRefused(t *testing.T) {
	for mode, want := range map[fs.FileMode]string{fs.ModeSymlink: "link", fs.ModeNamedPipe: "special", fs.ModeSetuid: "another user"} {
		header := &zip.FileHeader{Name: "a"}
		header.SetMode(mode | 0o755)
		assertRefused(t, "a.zip", zipOf(t, header), want)
	}
	assertRefused(t, "a.zip", zipOf(t, &zip.FileHeader{Name: "a", Flags: flagEncrypted}), "encrypted")
	for _, kind := range []byte{tar.TypeSymlink, tar.TypeLink, tar.TypeChar, tar.TypeFifo} {
		assertRefused(t, "a.tar", tarOf(t, &tar.Header{Name: "a", Typeflag: kind, Linkname: "b"}), "link or special")
	}
	assertRefused(t, "a.tar", tarOf(t, &tar.Header{Name: "a", Mode: 0o4755}), "another user")
}

func TestBombsAreRefused(t *testing.T) {
	assertRefused(t, "a.zip", zipOf(t, &zip.FileHeader{Name: "a", Method: zip.Deflate, UncompressedSize64: 1 << 40}), "unpacks to more than 16 GiB")
	assertRefused(t, "a.tar.gz", gzipped(t, tarOf(t, &tar.Header{Name: "a", Size: 1 << 40})), "unpacks to more than 16 GiB")

	honest := written(t, "a.zip", []content.File{content.Bytes("a", make([]byte, 0x54321))}, Options{Level: 6})
	assertRefused(t, "a.zip", bytes.ReplaceAll(honest, []byte{0x21, 0x43, 5, 0}, []byte{9, 0, 0, 0}), "more than the 9 bytes")

	c := newNameCheck()
	c.count = maxMembers - 1
	require.NoError(t, c.add("a", false))
	require.ErrorContains(t, c.add("b", false), "more than 500000 members")
	c = newNameCheck()
	var err error
	for i := 0; err == nil; i++ {
		err = c.add(fmt.Sprint(i, "/", strings.Repeat("a/", 2000), "a"), false)
	}
	assert.ErrorContains(t, err, "files and directories")
}

func TestHiddenBytesAreRefused(t *testing.T) {
	for name := range writers {
		assertRefused(t, name, append(written(t, name, small(), Options{Level: 6}), "hidden"...), "end")
	}
	plain := written(t, "a.tar", small(), Options{})
	assertRefused(t, "a.tar.gz", gzipped(t, slices.Concat(plain, plain)), "end of the tar")
	assertRefused(t, "a.tar.gz", slices.Concat(gzipped(t, plain), gzipped(t, plain)), "end of the tar")

	data := written(t, "a.zip", small(), Options{Level: 6})
	directory := binary.LittleEndian.Uint32(data[len(data)-6:])
	gap := slices.Insert(slices.Clone(data), int(directory), []byte("signature")...)
	binary.LittleEndian.PutUint32(gap[len(gap)-6:], directory+9)
	assertRefused(t, "a.zip", gap, "belong to no member")
	_, err := readBack(t, "a.apk", gap)
	require.NoError(t, err)

	assertRefused(t, "a.zip", bytes.Replace(data, []byte("noise"), []byte("../.."), 1), "disagrees")
	overlapping := slices.Clone(data)
	clear(overlapping[bytes.LastIndex(data, []byte("noise"))-4:][:4])
	assertRefused(t, "a.apk", overlapping, "overlap")
}

func TestAGzipOfSeveralMembersIsRead(t *testing.T) {
	var joined []byte
	for part := range slices.Chunk(written(t, "a.tar", small(), Options{}), 700) {
		joined = slices.Concat(joined, gzipped(t, part), gzipped(t, nil))
	}
	got, err := readBack(t, "a.tar.gz", joined)
	require.NoError(t, err)
	assert.Equal(t, summary(t, small(), ""), got)
	assertRefused(t, "a.tar.gz", append(joined, "hidden"...), "end of the gzip")
	assertRefused(t, "a.tar.gz", joined[:len(joined)-15], "cut short")
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for name := range writers {
		data := written(t, name, small(), Options{Level: 6})
		for size := 0; size < len(data); size += 1 + len(data)/1000 {
			_, err := readBack(t, name, data[:size])
			require.Error(t, err, "%s cut to %d of %d bytes", name, size, len(data))
		}
	}
}

func TestDamageNeverGivesOtherContent(t *testing.T) {
	withoutModes := func(lines []string) (rest []string) {
		for _, line := range lines {
			rest = append(rest, strings.Fields(line)[0], strings.Fields(line)[2])
		}
		return rest
	}
	for _, name := range []string{"a.zip", "a.tar.gz"} {
		data := written(t, name, small(), Options{Level: 6})
		for i := range data {
			data[i] ^= 4
			if got, err := readBack(t, name, data); err == nil {
				require.Equal(t, withoutModes(summary(t, small(), "")), withoutModes(got), "%s, byte %d", name, i)
			}
			data[i] ^= 4
		}
	}
}

func FuzzWalk(f *testing.F) {
	for name := range writers {
		f.Add(written(f, name, small(), Options{Level: 6, TopDir: "Топ"}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []Format{Zip, Apk, Tar, TarGz} {
			_ = Walk(t.Context(), bytes.NewReader(data), int64(len(data)), format, func(m Member, r io.Reader) error {
				assert.True(t, filepath.IsLocal(m.Path), m.Path)
				n, err := io.Copy(io.Discard, r)
				assert.True(t, n == m.Size || err != nil && n < m.Size+1)
				return err
			})
		}
	})
}
