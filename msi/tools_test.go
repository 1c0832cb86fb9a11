package msi

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing/remote"
	"github.com/fopack/fopack/signing/signingtest"
)

func TestMsiextractGivesBackEveryFile(t *testing.T) {
	t.Setenv("LC_ALL", "C.UTF-8")
	forEachKindOfInstaller(t, func(t *testing.T, path string, client tree) {
		dir := t.TempDir()
		testtool.Run(t, "msiextract", "-C", dir, path)
		tops, err := filepath.Glob(filepath.Join(dir, "*"))
		require.NoError(t, err)
		require.Len(t, tops, 1)
		requireTree(t, client.installed(), tree(testtool.ReadTree(t, tops[0])))
	})
}

func TestCabextractGivesBackEveryFile(t *testing.T) {
	// Data with no matches, or with matches at one distance, has the sparsest Huffman codes.
	client := testClient().with(tree{
		"hex.txt": fmt.Sprintf("%x", string(testtool.Noise(3, 100_000))), "runs.bin": strings.Repeat("\x07", 100_000), "pairs.bin": strings.Repeat("ab", 100_000),
	})
	want := tree{}
	for i, file := range inCabinetOrder(client.installed().files()) {
		want[fileKey(i)] = client.installed()[file.Path]
	}
	for _, level := range []int{0, 1, 6, 9} {
		path, dir := writeInstaller(t, testProduct(), client.files(), Options{Level: level}), t.TempDir()
		cabinet, err := exec.Command(testtool.Need(t, "msiinfo"), "extract", path, cabinetName).Output()
		require.NoError(t, err)
		assert.Empty(t, testtool.Run(t, "cabextract", "-q", "-d", dir, testtool.WriteFile(t, t.TempDir(), cabinetName, string(cabinet))))
		requireTree(t, want, tree(testtool.ReadTree(t, dir)))
	}
}

// sign signs and timestamps an installer in place, and returns the root certificate's file.
func sign(t *testing.T, path string) (root string) {
	t.Helper()
	authority := signingtest.NewAuthority(t)
	publisher := signingtest.NewPublisher(t, authority, nil)
	signer, _, err := remote.OpenCodeSigner(t.Context(), remote.CodeOptions{
		Key: publisher.KeyFile, Certificate: publisher.ChainFile,
		Timestamp: []string{signingtest.NewTimestampServer(t, authority).URL},
	})
	require.NoError(t, err)
	_, err = signer.Sign(t.Context(), path)
	require.NoError(t, err)
	return publisher.RootFile
}

func TestSignedInstallerPassesOsslsigncodeAndStillOpens(t *testing.T) {
	forEachKindOfInstaller(t, func(t *testing.T, path string, client tree) {
		root := sign(t, path)
		_, got, err := unpack(testtool.ReadFile(t, path))
		require.NoError(t, err)
		requireTree(t, client.installed(), got)

		report := testtool.Run(t, "osslsigncode", "verify", "-CAfile", root, "-TSA-CAfile", root, "-in", path)
		assert.Contains(t, report, "Timestamp Server Signature verification: ok")
		assert.Contains(t, report, "\nSignature verification: ok")
	})
}

func TestLargestInstallerCanBeSignedAndRead(t *testing.T) {
	testtool.Large(t)
	pack := testtool.WriteFile(t, t.TempDir(), "sparse", "")
	require.NoError(t, os.Truncate(pack, maxSize-Marker().Size))
	file, err := content.Stat("MyGame.exe", pack)
	require.NoError(t, err)
	file.Packed = true
	path := writeInstaller(t, testProduct(), []content.File{file}, Options{Level: 6})
	root := sign(t, path)
	assert.Contains(t, testtool.Run(t, "osslsigncode", "verify", "-CAfile", root, "-TSA-CAfile", root, "-in", path), "\nSignature verification: ok")

	written, err := content.Stat("", path)
	require.NoError(t, err)
	assert.Less(t, written.Size, int64(2<<30))
	require.NoError(t, written.Read(func(r *content.Reader) error {
		installer, err := Open(r, r.Size())
		require.NoError(t, err)
		n, err := io.Copy(io.Discard, installer.Files[1].Open())
		assert.Equal(t, file.Size, n)
		return err
	}))
}

// buildWithWixl makes version 1.3.0 of testProduct as the engine's packager would.
func buildWithWixl(t *testing.T, companion string) (string, tree) {
	t.Helper()
	client := tree{
		"MyGame.exe": strings.Repeat("old host ", 20000), "MyGame.dll": "old runtime", "sound.dll": companion,
		"Resources/Art.fores": string(testtool.Noise(9, 100_000)), "Resources/Retired.fores": "retired",
	}.installed()
	stage, path := t.TempDir(), filepath.Join(t.TempDir(), "engine.msi")
	client.write(t, stage)
	source := testtool.WriteFile(t, stage, "engine.wxs", string(testtool.ReadFile(t, "testdata", "engine.wxs")))
	wixl := exec.Command(testtool.Need(t, "wixl"), "-a", "x64", "-o", path, source)
	wixl.Dir = stage
	output, err := wixl.CombinedOutput()
	require.NoError(t, err, string(output))
	return path, client
}

func TestOpenReadsWixlInstaller(t *testing.T) {
	path, client := buildWithWixl(t, "sound")
	installer, got, err := unpack(testtool.ReadFile(t, path))
	require.NoError(t, err)
	requireTree(t, client, got)
	assert.Equal(t, []string{"Old Game", "1.3.0", "x64"}, []string{installer.Name, installer.Version, installer.Platform})
}
