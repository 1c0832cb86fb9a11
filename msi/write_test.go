package msi

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
)

func requireRoundTrip(t *testing.T, p Product, client tree, level int) *Installer {
	t.Helper()
	installer, got, err := unpack(testtool.ReadFile(t, writeInstaller(t, p, client.files(), Options{Level: level})))
	require.NoError(t, err)
	requireTree(t, client.installed(), got)
	return installer
}

func TestRoundTrip(t *testing.T) {
	for _, level := range []int{0, 1, 9} {
		installer := requireRoundTrip(t, testProduct(), testClient(), level)
		assert.Equal(t, Properties{
			Name: "FOnline: The Life After", Manufacturer: "FOnline: The Life After", Version: "1.4.0", Platform: "x64",
			UpgradeCode: "{5F0C2A1E-7B3D-4C9A-8E61-0D2F4B6A8C13}", ProductCode: installer.ProductCode,
		}, installer.Properties)
	}
}

func TestSizesAroundStreamAndBlockBoundaries(t *testing.T) {
	const cabinetOverhead = 113
	for _, boundary := range []int{cabinetOverhead + 1, smallStream, blockSize + cabinetOverhead - len("installed\n")} {
		for size := boundary - cabinetOverhead - 1; size <= boundary-cabinetOverhead+1; size++ {
			requireRoundTrip(t, testProduct(), tree{"MyGame.exe": string(testtool.Noise(1, size))}, 0)
		}
	}
}

func TestMostFilesThatFit(t *testing.T) {
	client := tree{"MyGame.exe": "host"}
	for i := len(client); i < maxFiles-1; i++ {
		client[fmt.Sprintf("Data %d/file number %d", i%50, i)] = fmt.Sprint(i)
	}
	path := build(t, testProduct(), client)
	_, got, err := unpack(testtool.ReadFile(t, path))
	require.NoError(t, err)
	requireTree(t, client.installed(), got)
	// So many strings take three-byte references.
	assert.Contains(t, testtool.Run(t, "msiinfo", "export", path, "File"), "|file number 32765\t5\t")
}

func TestSameInputsGiveSameBytes(t *testing.T) {
	files := testClient().with(tree{"Big.dll": strings.Repeat(string(testtool.Noise(3, 5000)), 700)}).files()
	first := testtool.ReadFile(t, writeInstaller(t, testProduct(), files, Options{Level: 6, Jobs: 1}))

	slices.Reverse(files)
	for i, f := range files {
		data, err := f.ReadAll()
		require.NoError(t, err)
		files[i], err = content.Stat(f.Path, testtool.WriteFile(t, t.TempDir(), "other name", string(data)))
		require.NoError(t, err)
		files[i].Packed = f.Packed
	}
	t.Setenv("TMPDIR", t.TempDir())
	second := testtool.ReadFile(t, writeInstaller(t, testProduct(), files, Options{Level: 6, Jobs: 5}))
	assert.True(t, bytes.Equal(first, second))
}

func TestDifferentContentsNeverShareACode(t *testing.T) {
	seen := map[string]string{}
	record := func(change string, edit func(*Product, tree, *Options)) {
		p, client, options := testProduct(), testClient(), Options{Level: 6}
		edit(&p, client, &options)
		db := openTables(t, writeInstaller(t, p, client.files(), options))
		codes := append(db.column("Component", "ComponentId"), db.property("ProductCode"), db.Summary().Revision())
		for _, code := range codes {
			require.NotContains(t, seen, code, change)
			seen[code] = change
		}
		assert.Equal(t, "{5F0C2A1E-7B3D-4C9A-8E61-0D2F4B6A8C13}", db.property("UpgradeCode"))
	}
	record("nothing", func(*Product, tree, *Options) {})
	record("one byte", func(_ *Product, c tree, _ *Options) { c["MyGame.dll.pdb"] = "symbolz" })
	record("a name", func(_ *Product, c tree, _ *Options) { delete(c, "Docs/empty"); c["Docs/emptz"] = "" })
	record("version", func(p *Product, _ tree, _ *Options) { p.Version = "1.4.0.1" })
	record("arch", func(p *Product, _ tree, _ *Options) { p.Arch = "arm64" })
	record("icon", func(p *Product, _ tree, _ *Options) { p.Icon = append(p.Icon, 1) })
	record("scheme", func(p *Product, _ tree, _ *Options) { p.URIScheme = "other" })
	record("level", func(_ *Product, _ tree, o *Options) { o.Level = 1 })
}

func TestPacksAreStoredAndTheRestDeflated(t *testing.T) {
	text := strings.Repeat("0123456789", 100_000)
	size := func(name string) int {
		return len(testtool.ReadFile(t, build(t, testProduct(), tree{"MyGame.exe": "", name: text})))
	}
	assert.Greater(t, size("a.fores"), len(text)*9/10)
	assert.Less(t, size("a.dll"), len(text)/10)
}

func TestFileName(t *testing.T) {
	for arch, want := range map[string]string{
		"win32": "G_Steam-1.4-32.msi", "win32-win7": "G_Steam-1.4-32.msi", "win64": "G_Steam-1.4-64.msi", "arm64": "G_Steam-1.4-arm64.msi",
	} {
		assert.Equal(t, want, Product{MainBase: "G_Steam", Version: "1.4", Arch: arch}.FileName())
	}
}

func TestWriteReportsProgressAndFailures(t *testing.T) {
	write := func(ctx context.Context, files []content.File, options Options) error {
		dst, err := os.Create(filepath.Join(t.TempDir(), "game.msi"))
		require.NoError(t, err)
		defer dst.Close()
		return Write(ctx, dst, testProduct(), files, options)
	}
	var done int64
	require.NoError(t, write(t.Context(), testClient().files(), Options{Progress: func(n int64) { done += n }}))
	assert.Equal(t, content.TotalSize(testClient().installed().files()), done)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, write(cancelled, testClient().files(), Options{}), context.Canceled)

	dir := t.TempDir()
	program, err := content.Stat("MyGame.exe", testtool.WriteFile(t, dir, "MyGame.exe", "first"))
	require.NoError(t, err)
	program, err = program.Hashed()
	require.NoError(t, err)
	testtool.WriteFile(t, dir, "MyGame.exe", "and then longer")
	assert.ErrorContains(t, write(t.Context(), []content.File{program}, Options{}), "changed")
}
