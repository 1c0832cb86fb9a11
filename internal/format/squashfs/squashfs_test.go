package squashfs

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
)

// sampleFiles has every size around a block, and enough names to fill several blocks of both tables.
func sampleFiles(many int) map[string]string {
	noise := make([]byte, 2*blockSize+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	files := map[string]string{
		"AppRun": "#!/bin/sh\n", "empty": "", "a/b/игра": strings.Repeat("text ", blockSize), "a.txt": "sorts between a and a/",
		"a/noise": string(noise), "a/one block": string(noise[:blockSize]), "a/zeros": strings.Repeat("\x00", blockSize+5),
	}
	for i := range many {
		files[fmt.Sprintf("many/a-rather-long-name-%04d", i)] = fmt.Sprint(i)
	}
	return files
}

func write(t testing.TB, texts map[string]string, options Options) string {
	t.Helper()
	var files []content.File
	for name, text := range texts {
		file := content.Bytes(name, []byte(text))
		file.Executable = name == "AppRun"
		files = append(files, file)
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "image"))
	require.NoError(t, err)
	require.NoError(t, Write(t.Context(), out, files, options))
	require.NoError(t, out.Close())
	return out.Name()
}

func read(t testing.TB, image []byte) (map[string]string, error) {
	t.Helper()
	entries, err := List(t.Context(), io.NewSectionReader(bytes.NewReader(image), 0, int64(len(image))))
	texts := map[string]string{}
	for _, entry := range entries {
		if entry.Mode&fs.ModeIrregular != 0 {
			texts[entry.Path] = "special"
		} else if !entry.Mode.IsDir() {
			data, err := io.ReadAll(io.NewSectionReader(entry.Open(), 0, min(entry.Size, 1<<20)))
			if texts[entry.Path] = string(data); err != nil {
				return nil, err
			}
		}
	}
	return texts, err
}

func TestUnsquashfsGivesTheFilesBack(t *testing.T) {
	t.Parallel()
	files, dir := sampleFiles(700), filepath.Join(t.TempDir(), "out")
	image := write(t, files, Options{Level: 5})
	testtool.Run(t, "unsquashfs", "-d", dir, image)
	for name, text := range files {
		require.True(t, text == string(testtool.ReadFile(t, dir, name)), name)
	}
	listing := testtool.Run(t, "unsquashfs", "-lln", "-UTC", image)
	assert.Regexp(t, `-rwxr-xr-x 0/0 +10 1970-01-01 00:00 squashfs-root/AppRun`, listing)
	assert.Regexp(t, `-rw-r--r-- 0/0 +0 1970-01-01 00:00 squashfs-root/empty`, listing)
}

func TestAnImageReadsBackAndDoesNotDependOnJobs(t *testing.T) {
	t.Parallel()
	files := sampleFiles(700)
	for _, level := range []int{0, 5} {
		image := testtool.ReadFile(t, write(t, files, Options{Level: level, Jobs: 1}))
		assert.True(t, bytes.Equal(image, testtool.ReadFile(t, write(t, files, Options{Level: level, Jobs: 5}))))
		found, err := read(t, image)
		require.NoError(t, err)
		assert.True(t, assert.ObjectsAreEqual(files, found))
	}
}

func TestTheLongestPathOfALinuxPackageReadsBack(t *testing.T) {
	t.Parallel()
	files := map[string]string{strings.Repeat(strings.Repeat("d", 255)+"/", 15) + strings.Repeat("f", 255): "deep"}
	found, err := read(t, testtool.ReadFile(t, write(t, files, Options{})))
	require.NoError(t, err)
	assert.Equal(t, files, found)
}

func TestImagesOfMksquashfsAreRead(t *testing.T) {
	t.Parallel()
	testtool.Need(t, "mksquashfs")
	files, dir := sampleFiles(700), t.TempDir()
	for name, text := range files {
		testtool.WriteFile(t, dir, name, text)
	}
	require.NoError(t, os.Symlink("AppRun", filepath.Join(dir, "link")))
	files["link"] = "special"
	for compression, problem := range map[string]string{"gzip": "", "zstd": "", "lz4": "expected gzip or zstd"} {
		image := filepath.Join(t.TempDir(), "image")
		testtool.Run(t, "mksquashfs", dir, image, "-comp", compression, "-always-use-fragments")
		found, err := read(t, testtool.ReadFile(t, image))
		if problem != "" {
			require.ErrorContains(t, err, problem)
			continue
		}
		require.NoError(t, err)
		assert.True(t, assert.ObjectsAreEqual(files, found), compression)
	}
}

func TestDamageGivesAnErrorOrOtherFiles(t *testing.T) {
	t.Parallel()
	image := testtool.ReadFile(t, write(t, map[string]string{"a/b": strings.Repeat("text", 50), "c": "d"}, Options{Level: 5}))
	_, err := read(t, image[:200])
	require.ErrorContains(t, err, "is cut short")
	refused := 0
	for i := range len(bytes.TrimRight(image, "\x00")) {
		changed := bytes.Clone(image)
		changed[i] ^= 0xff
		if _, err := read(t, changed); err != nil {
			refused++
		}
	}
	assert.Greater(t, refused, 100)
}

// A reader that stops at the size would not find the last file.
func TestAListingMustEndAtItsSize(t *testing.T) {
	t.Parallel()
	image := testtool.ReadFile(t, write(t, map[string]string{"a": "1", "b": "2"}, Options{}))
	const links, listing, entry = 2, 12 + 2*9, 9
	at := bytes.Index(image, encode(uint32(links), uint32(listing+dotsSize)))
	require.Positive(t, at)
	image[at+4] -= entry
	_, err := read(t, image)
	require.ErrorIs(t, err, errListing)
}

func FuzzList(f *testing.F) {
	f.Add(testtool.ReadFile(f, write(f, map[string]string{"a/b": strings.Repeat("text", 50), "c": "d"}, Options{Level: 5})))
	f.Fuzz(func(t *testing.T, image []byte) {
		found, _ := read(t, image)
		for name := range found {
			require.NotContains(t, strings.Split(name, "/"), "..")
		}
	})
}
