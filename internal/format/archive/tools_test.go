package archive

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
)

// pythonSummary prints what summary does, from Python's own readers.
const pythonSummary = `
import hashlib, sys, tarfile, zipfile
def show(name, mode, f):
    h = hashlib.sha256()
    while block := f.read(1 << 20): h.update(block)
    print(name, format(mode & 0o777, 'o'), h.hexdigest())
if sys.argv[1].endswith('.zip'):
    z = zipfile.ZipFile(sys.argv[1])
    for m in z.infolist(): show(m.filename, m.external_attr >> 16, z.open(m))
else:
    t = tarfile.open(sys.argv[1])
    for m in t:
        if not m.isdir(): show(m.name, m.mode, t.extractfile(m))
`

func readByPython(t *testing.T, path string) []string {
	return strings.Split(strings.TrimSpace(testtool.Run(t, "python3", "-X", "utf8", "-c", pythonSummary, path)), "\n")
}

func writeToDisk(t *testing.T, name string, files []content.File, options Options) string {
	f, err := os.Create(filepath.Join(t.TempDir(), name))
	require.NoError(t, err)
	require.NoError(t, writers[name](t.Context(), f, files, options))
	require.NoError(t, f.Close())
	return f.Name()
}

func readFromDisk(t *testing.T, path string) (lines []string) {
	file, err := content.Stat("", path)
	require.NoError(t, err)
	format, _ := formatOf(path)
	require.NoError(t, file.Read(func(r *content.Reader) error {
		lines, err = walkSummary(t.Context(), r, file.Size, format)
		return err
	}))
	return lines
}

func TestOtherToolsExtractOurArchives(t *testing.T) {
	t.Setenv("LC_ALL", "C.UTF-8")
	want := summary(t, variety(), "Top/")
	for _, c := range []struct{ name, command string }{
		{"a.zip", "unzip -q ARCHIVE -d DIR"}, {"a.zip", "7z x ARCHIVE -oDIR"},
		{"a.tar", "tar -xf ARCHIVE -C DIR"}, {"a.tar", "7z x ARCHIVE -oDIR"}, {"a.tar.gz", "tar -xzf ARCHIVE -C DIR"},
	} {
		t.Run(c.command, func(t *testing.T) {
			path, dir := writeToDisk(t, c.name, variety(), Options{Level: 6, TopDir: "Top"}), t.TempDir()
			args := strings.Fields(c.command)
			for i := range args {
				args[i] = strings.NewReplacer("ARCHIVE", path, "DIR", dir).Replace(args[i])
			}
			assert.NotContains(t, strings.ToLower(testtool.Run(t, args[0], args[1:]...)), "warning")
			files, err := content.List(dir)
			require.NoError(t, err)
			for i := range files {
				info, err := os.Stat(files[i].Disk())
				require.NoError(t, err)
				files[i].Executable = info.Mode()&0o100 != 0
			}
			assert.Equal(t, want, summary(t, files, ""))
			assert.Equal(t, want, readByPython(t, path))
		})
	}
}

func TestTarListsEachDirectoryOnce(t *testing.T) {
	files := []content.File{content.Bytes("a/b/c", nil), content.Bytes("a/d", nil), content.Bytes("a.txt", nil)}
	listing := testtool.Run(t, "tar", "-tf", writeToDisk(t, "a.tar", files, Options{TopDir: "T"}))
	assert.Equal(t, []string{"T/", "T/a.txt", "T/a/", "T/a/b/", "T/a/b/c", "T/a/d"}, strings.Fields(listing))
}

func TestWeReadOtherToolsArchives(t *testing.T) {
	t.Setenv("LC_ALL", "C.UTF-8")
	t.Chdir(t.TempDir())
	for _, file := range variety() {
		data, err := file.ReadAll()
		require.NoError(t, err)
		require.NoError(t, os.Chmod(testtool.WriteFile(t, ".", file.Path, string(data)), file.Mode()))
	}
	for name, command := range map[string]string{
		"plain.zip": "zip -qr", "wide.zip": "zip -qr -fz", "streamed.zip": "zip -qr -fd", "7z.zip": "7z a",
		"gnu.tar": "tar -cf", "pax.tar.gz": "tar --format=pax -czf",
	} {
		t.Run(name, func(t *testing.T) {
			path, args := filepath.Join(t.TempDir(), name), strings.Fields(command)
			testtool.Run(t, args[0], append(args[1:], path, ".")...)
			assert.ElementsMatch(t, summary(t, variety(), ""), readFromDisk(t, path))
		})
	}
}

func checkZipEverywhere(t *testing.T, files []content.File) {
	path, want := writeToDisk(t, "a.zip", files, Options{Level: 1}), strings.Join(summary(t, files, ""), "\n")
	assert.True(t, want == strings.Join(readFromDisk(t, path), "\n"), "our reader") //nolint:testifylint // too long to print
	assert.Contains(t, testtool.Run(t, "unzip", "-tq", path), "No errors detected")
	report := testtool.Run(t, "7z", "t", path)
	assert.Contains(t, report, fmt.Sprintf("Files: %d\n", len(files)))
	assert.NotContains(t, strings.ToLower(report), "warning")
	assert.True(t, want == strings.Join(readByPython(t, path), "\n"), "Python") //nolint:testifylint // too long to print
}

func TestZipOfOver65535Members(t *testing.T) {
	files := make([]content.File, 65_600)
	for i := range files {
		files[i] = content.Bytes(fmt.Sprintf("ф/%05d", i), []byte{byte(i)})
	}
	checkZipEverywhere(t, files)
}

func TestMembersOver4GiB(t *testing.T) {
	testtool.Large(t)
	path := testtool.WriteFile(t, t.TempDir(), "sparse", "start")
	require.NoError(t, os.Truncate(path, 4<<30+12345))
	deflated, err := content.Stat("a-deflated", path)
	require.NoError(t, err)
	deflated, err = deflated.Hashed()
	require.NoError(t, err)
	stored := deflated.Named("b-stored")
	stored.Packed = true
	files := []content.File{deflated, stored, content.Bytes("c-far", prose(100)), content.Bytes("d-far", prose(3<<20))}
	checkZipEverywhere(t, files)
	assert.Equal(t, summary(t, files[:1], ""), readByPython(t, writeToDisk(t, "a.tar.gz", files[:1], Options{Level: 1})))
}
