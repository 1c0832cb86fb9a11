package manifests

import (
	"crypto/sha256"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
)

// listedFile holds its own path.
func listedFile(path string, packages ...string) File {
	return File{Path: path, Mode: ModePlain, Size: int64(len(path)), SHA256: sha256.Sum256([]byte(path)), Packages: packages}
}

// mixedRelease has a client of its own, and a client and a server that share the root and a ZIP.
func mixedRelease() *Release {
	shared := []Artifact{{Root, "."}, {SingleZip, "all.zip"}}
	archive := listedFile("all.zip", "Steam", "Server")
	archive.Members = []File{listedFile("server", "Server"), listedFile("steam.exe", "Steam")}
	return &Release{
		Schema: Schema, Game: "Игра <&>",
		Packages: []Package{
			{Name: "Client", Target: "Client", Artifacts: []Artifact{{Directory, "Client"}}},
			{Name: "Steam", Target: "Client", Artifacts: append([]Artifact{{Directory, "Steam"}}, shared...)},
			{Name: "Server", Target: "Server", Artifacts: shared},
		},
		Files: []File{
			listedFile("server", "Server"), listedFile("steam.exe", "Steam"), listedFile("Steam/steam.exe", "Steam"), archive,
			listedFile("Client/игра #1.exe", "Client"), listedFile("Docs/a.txt"), listedFile(SBOMFile),
		},
	}
}

func roundTrip(t testing.TB, release *Release) (*Release, []byte) {
	data, err := release.Encode()
	require.NoError(t, err)
	decoded, err := Decode(data)
	require.NoError(t, err)
	return decoded, data
}

func TestEncodeIgnoresTheOrderOfFiles(t *testing.T) {
	decoded, data := roundTrip(t, mixedRelease())
	reversed := mixedRelease()
	slices.Reverse(reversed.Files[3].Members)
	slices.Reverse(reversed.Files)
	_, again := roundTrip(t, reversed)
	assert.Equal(t, string(data), string(again))
	assert.Equal(t, "Игра <&>", decoded.Game)
	assert.Equal(t, SBOMFile, reversed.Files[0].Path, "the argument is left as it was")
}

func TestDecodeRefuses(t *testing.T) {
	_, good := roundTrip(t, mixedRelease())
	for _, c := range []struct{ old, new, message string }{
		{`"schema": 2`, `"schema": 3, "new": 1`, "has schema 3"},
		{`"schema": 2,`, ``, "no schema number"},
		{`"tool"`, `"extra": 1, "tool"`, `unknown field "extra"`},
		{`"tool"`, `"Tool"`, `unknown field "Tool"`},
		{`"tool"`, `"game": "x", "tool"`, `repeats the field "game"`},
		{`"tool": ""`, `"tool": [[[[[[[[[]]]]]]]]]`, "nests deeper"},
		{`"tokens": null`, `"tokens": [` + strings.Repeat(`"",`, maxListItems) + `""]`, "list items"},
		{`"tool": ""`, `"tool": "` + strings.Repeat("a", maxPathLength+1) + `"`, "is longer than"},
		{`"files": [`, `"files": [` + strings.Repeat(`{},`, 10_000), "more objects than its size"},
		{"\n}\n", "\n}{}", "not a release manifest"},
		{"\n", "\r\n", "has CRLF line ends"},
		{"{", "\ufeff{", "a BOM"},
		{`"Docs/a.txt"`, `"../a.txt"`, "not a plain relative path"},
		{`"Docs/a.txt"`, `"/etc/a.txt"`, "not a plain relative path"},
		{`"Docs/a.txt"`, `"C:/a.txt"`, "not a plain relative path"},
		{`"Docs/a.txt"`, `"Docs\\..\\a.txt"`, "not a plain relative path"},
		{`"Docs/a.txt"`, `"a\u001b[2J"`, "control character"},
		{`"Docs/a.txt"`, `"server"`, "lists server twice"},
		{`"Docs/a.txt"`, `"server/a"`, "both as a file and as a directory"},
		{`"Docs/a.txt"`, `"SHA256SUMS"`, "which is made from it"},
		{`"644"`, `"4755"`, "the mode is"},
		{`"size": 7`, `"size": -7`, "the size is -7"},
		{`"name": "Steam"`, `"name": "Client"`, "twice"},
		{`"name": "Steam"`, `"name": "Other"`, "unknown package"},
		{`"directory"`, `"R A R"`, "is no artifact kind"},
		{`"path": "Client"`, `"path": ".."`, "not a plain file name"},
		{`"path": "Client"`, `"path": "Steam"`, "listed twice"},
		{`"single-zip"`, `"zip"`, "listed twice"},
		{`"path": "all.zip"`, `"path": "other.zip"`, "not among the files"},
	} {
		require.Contains(t, string(good), c.old)
		_, err := Decode([]byte(strings.Replace(string(good), c.old, c.new, 1)))
		require.ErrorContains(t, err, c.message)
		assert.ErrorContains(t, err, "release.json: ")
		assert.Equal(t, fault.Input, fault.KindOf(err))
	}
}

func TestCrowdedDocumentsAreNotDecoded(t *testing.T) {
	crowd := []byte(strings.Repeat("{},", 20_000))
	assert.ErrorContains(t, CheckSBOM(crowd, mixedRelease()), "values, the limit for its size")
	_, err := CheckProvenance(crowd, Identity(nil))
	assert.ErrorContains(t, err, "values, the limit for its size")
}

func TestSha256sumAcceptsTheChecksums(t *testing.T) {
	release, data := roundTrip(t, mixedRelease())
	dir := t.TempDir()
	for _, file := range release.Files {
		testtool.WriteFile(t, dir, file.Path, file.Path)
	}
	testtool.WriteFile(t, dir, ReleaseFile, string(data))
	testtool.WriteFile(t, dir, ChecksumsFile, string(release.Checksums(Identity(data))))
	command := exec.Command(testtool.Need(t, "sha256sum"), "--strict", "--check", ChecksumsFile)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Equal(t, len(release.Files)+1, strings.Count(string(output), "\n"))
}

func TestWrittenNamesTheBundlesOfASignedRelease(t *testing.T) {
	release := &Release{Files: []File{listedFile("a")}}
	assert.Equal(t, []string{ChecksumsFile, "a", ReleaseFile}, release.Written())
	release.Signers.Release, release.Provenance = &ReleaseSigner{}, true
	assert.Equal(t, []string{ChecksumsFile, "a", ReleaseFile, BundleFile, ProvenanceFile}, release.Written())
}

func TestSelect(t *testing.T) {
	release, _ := roundTrip(t, mixedRelease())
	selected := func(selection Selection) (paths []string) {
		part, err := release.Select(selection)
		require.NoError(t, err)
		assert.Equal(t, len(part.Files) < len(release.Files), part.Partial)
		for _, file := range part.Files {
			paths = append(paths, file.Path)
		}
		return paths
	}
	assert.Len(t, selected(Selection{}), len(release.Files))
	assert.Len(t, selected(Selection{Packages: release.PackageNames()}), len(release.Files))
	assert.Equal(t, []string{"Client/игра #1.exe", "Steam/steam.exe", SBOMFile}, selected(Selection{WithoutServer: true}))
	assert.Equal(t, []string{"all.zip", SBOMFile, "server"}, selected(Selection{Packages: []string{"Server"}}))

	_, err := release.Select(Selection{Packages: []string{"client"}})
	assert.Equal(t, "it has: Client, Steam, Server", fault.HintOf(err))
	_, err = release.Select(Selection{WithoutServer: true, Packages: []string{"Server"}})
	assert.Equal(t, fault.Usage, fault.KindOf(err))
}

func FuzzDecode(f *testing.F) {
	_, seed := roundTrip(f, mixedRelease())
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		release, err := Decode(data)
		if err != nil {
			return
		}
		again, _ := roundTrip(t, release)
		require.Equal(t, release.Written(), again.Written())
		for _, path := range release.Written() {
			require.NotContains(t, "/"+path+"/", "/../")
		}
	})
}
