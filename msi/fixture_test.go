package msi

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/postfix"
)

// tree is the contents of a directory, by slash path.
type tree map[string]string

func (tr tree) files() []content.File {
	var files []content.File
	for name, data := range tr {
		f := content.Bytes(name, []byte(data))
		f.Packed = strings.HasSuffix(name, ".fores")
		files = append(files, f)
	}
	return files
}

// with returns the union of two trees.
func (tr tree) with(more tree) tree {
	union := tree{}
	for _, part := range []tree{tr, more} {
		for name, data := range part {
			union[name] = data
		}
	}
	return union
}

func (tr tree) installed() tree { return tr.with(tree{postfix.InstalledMarker: "installed\n"}) }

func (tr tree) write(t testing.TB, dir string) {
	for name, data := range tr {
		testtool.WriteFile(t, dir, name, data)
	}
}

// requireTree compares two trees without printing their bytes.
func requireTree(t testing.TB, want, got tree) {
	t.Helper()
	var problems []string
	for name := range want.with(got) {
		wanted, expected := want[name]
		switch data, present := got[name]; {
		case !present:
			problems = append(problems, "missing: "+name)
		case !expected:
			problems = append(problems, "unexpected: "+name)
		case data != wanted:
			problems = append(problems, "different: "+name)
		}
	}
	require.Empty(t, problems)
}

func testProduct() Product {
	return Product{
		GameName: "FOnline: The Life After", NiceName: "MyGame", MainBase: "MyGame", Version: "1.4.0",
		UpgradeCode: "5f0c2a1e-7b3d-4c9a-8e61-0d2f4b6a8c13", Arch: "win64", URIScheme: "mygame",
		Icon: []byte("\x00\x00\x01\x00\x00\x00"),
	}
}

func testClient() tree {
	return tree{
		"MyGame.exe":               strings.Repeat("host ", 20000),
		"MyGame.dll":               string(testtool.Noise(1, 40000)) + strings.Repeat("\x00", 70000),
		"MyGame.dll.pdb":           "symbols",
		"Resources/Art.fores":      string(testtool.Noise(2, 150001)),
		"Resources/Texts.fores":    strings.Repeat("compressible, yet a pack ", 4000),
		"Docs/deep/er/read me.txt": "hello",
		"Docs/empty":               "",
	}
}

func writeInstaller(t testing.TB, p Product, files []content.File, options Options) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "game.msi"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, Write(t.Context(), file, p, files, options))
	return file.Name()
}

func build(t testing.TB, p Product, client tree) string {
	t.Helper()
	return writeInstaller(t, p, client.files(), Options{Level: 6})
}

// unpack reads a whole installer with Open.
func unpack(data []byte) (*Installer, tree, error) {
	installer, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, err
	}
	found := tree{}
	return installer, found, installer.Walk(func(f File, r io.Reader) error {
		data, err := io.ReadAll(r)
		found[f.Path] = string(data)
		return err
	})
}
