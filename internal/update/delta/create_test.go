package delta

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/progress"
)

func manyFiles(count int) files {
	many := files{}
	for i := range count {
		many[fmt.Sprintf("Art/maps/area-%02d/item-%05d.txt", i%50, i)] = fmt.Sprintf("name = item %d\nweight = %d\n", i, i%97)
	}
	return many
}

func TestOneEditedLineAmong16000Files(t *testing.T) {
	script := strings.Repeat("say hello\n", 300) + noise("script", 5000)
	old := manyFiles(16_000).with(files{"Art/script.txt": script})
	for i := range 20 {
		old[fmt.Sprintf("OtherPack%02d/about.txt", i)] = fmt.Sprint(i)
	}
	m := makeDelta(t, build{files: old, level: 6}, build{files: old.with(files{"Art/script.txt": "say goodbye\n" + script[10:]}), level: 1})
	require.Less(t, m.Size, int64(1000))
	require.Len(t, testtool.ReadFile(t, m.path), int(m.Size))
	require.Equal(t, map[string]Method{"Art.fores": Patched}, m.apply(t, m.oldDir))
	m.requireUpdated(t, m.oldDir, "")
}

func TestRenamedAndRepeatedContentIsNotSent(t *testing.T) {
	const size = 20_000
	old := manyFiles(3000).with(files{"Art/a.bin": noise("a", size), "Core/b.bin": noise("b", size), "Kept/c.bin": noise("c", size)})
	renamed := files{}
	for name, text := range old {
		renamed[strings.Replace(name, "/maps/", "/world/levels/", 1)] = text
	}
	for name, c := range map[string]struct {
		updated files
		sent    int64
	}{
		"a mass rename":         {renamed, 0},
		"traded between packs":  {old.with(files{"Art/a.bin": "-", "Core/a.bin": noise("a", size), "Core/b.bin": "-", "Art/b.bin": noise("b", size)}), 0},
		"swapped in place":      {old.with(files{"Art/a.bin": noise("b", size), "Core/b.bin": noise("a", size)}), 0},
		"copied from kept pack": {old.with(files{"Core/c.bin": noise("c", size)}), 0},
		"renamed and edited":    {old.with(files{"Art/a.bin": "-", "Core/moved/a.dat": noise("a", size) + "more"}), 0},
		"new in three places":   {old.with(files{"Art/x": noise("x", size), "Art/y": noise("x", size), "Core/z": noise("x", size)}), size},
	} {
		t.Run(name, func(t *testing.T) {
			m := makeDelta(t, build{files: old}, build{files: c.updated})
			require.Less(t, m.Size, c.sent+600)
			m.apply(t, m.oldDir)
			m.requireUpdated(t, m.oldDir, "")
		})
	}
}

func TestFilesTooLargeForMemory(t *testing.T) {
	text := strings.Repeat(noise("line", 1000), inMemory/1000+100)
	old := build{files: files{"Art/large": text, "Art/small": "s"}, level: 1}
	m := makeDelta(t, old, build{files: old.files.with(files{"Art/large": "edited " + text, "Art/small": "t"}), level: 1})
	require.Less(t, m.Size, int64(1000))
	m.apply(t, m.oldDir)
	m.requireUpdated(t, m.oldDir, "")
}

func TestFilesThatNoUpdateReplacesAreReported(t *testing.T) {
	old, updated := before.write(t), build{files: before.files, runtime: "2"}.write(t)
	testtool.WriteFile(t, updated, "Game.exe", string(testtool.ReadFile(t, old, "Game.exe"))+"overlay")
	for dir, texts := range map[string]files{
		old:     {"SDL3.dll": "one", "Docs/gone.txt": "", "same.txt": "same"},
		updated: {"SDL3.dll": "two", "Docs/new.txt": "", "same.txt": "same"},
	} {
		for name, text := range texts {
			testtool.WriteFile(t, dir, name, text)
		}
	}
	out := filepath.Join(t.TempDir(), "out.fodelta")
	created, err := Create(t.Context(), treeOf(t, old), treeOf(t, updated), out, CreateOptions{Key: newKey(t), Reporter: progress.Silent{}})
	require.NoError(t, err)
	require.Equal(t, []string{"Docs/gone.txt", "Docs/new.txt", "Game.exe", "SDL3.dll"}, created.NotUpdated)
	require.Len(t, testtool.Snapshot(t, filepath.Dir(out)).Files(), 1, "no scratch file stays")
}

func TestCreateRefuses(t *testing.T) {
	broken := func(name string, change func(string) string) string {
		dir := after.write(t)
		testtool.WriteFile(t, dir, name, change(string(testtool.ReadFile(t, dir, name))))
		return dir
	}
	incomplete, patched := after.write(t), after.write(t)
	require.NoError(t, os.Remove(filepath.Join(incomplete, "Resources", "Art.fores")))
	testtool.WriteFile(t, patched, "Resources/Art.patch.fores", "")
	for message, dir := range map[string]string{
		"holds no packaged desktop client": t.TempDir(),
		"has the build name Game":          build{files: after.files, programs: []string{"Other"}}.write(t),
		"Art.fores: is missing":            incomplete,
		"has a patch":                      patched,
		"Art.fores: .*damaged":             broken("Resources/Art.fores", func(pack string) string { return pack[:100] + "??" + pack[102:] }),
	} {
		out := t.TempDir()
		options := CreateOptions{Key: newKey(t), Reporter: progress.Silent{}}
		_, err := Create(t.Context(), treeOf(t, before.write(t)), treeOf(t, dir), filepath.Join(out, "out.fodelta"), options)
		require.Error(t, err, message)
		require.Regexp(t, message, err.Error())
		require.Empty(t, testtool.Snapshot(t, out).Files())
	}
}
