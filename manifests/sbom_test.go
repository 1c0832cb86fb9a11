package manifests

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
)

func releaseWithComponents() *Release {
	client, server := []string{"Client"}, []string{"Server"}
	return &Release{
		Tool: "1.2.3", Game: `Игра "#1"`, Version: "1.4.0", Packages: []Package{{Name: "Client"}, {Name: "Server"}},
		Files: []File{
			{Path: "Client.zip", SHA256: content.Digest{1}, Packages: client, Members: []File{
				{Path: "Game.dll", SHA256: content.Digest{2}},
				{Path: "Resources/Art.fores", SHA256: content.Digest{3}},
			}},
			{Path: "Docs/notes.so.txt", SHA256: content.Digest{4}},
			{Path: "Server/Game_Server", Mode: "755", SHA256: content.Digest{5}, Packages: server},
			{Path: "Server/PlatformBinaries/Game.dll", SHA256: content.Digest{2}, Packages: server},
			{Path: "Server/libSDL3.so.0.2", SHA256: content.Digest{6}, Packages: server},
			{Path: "Tools/Editor.EXE", SHA256: content.Digest{7}},
		},
	}
}

func sbomOf(t testing.TB, release *Release) ([]byte, sbom) {
	data, err := EncodeSBOM(release, time.Unix(1e9, 0).In(time.FixedZone("", 3600)))
	require.NoError(t, err)
	var document sbom
	require.NoError(t, json.Unmarshal(data, &document))
	return data, document
}

func TestSBOMListsEachComponentOnceUnderItsPackages(t *testing.T) {
	_, document := sbomOf(t, releaseWithComponents())
	names := map[string]string{documentID: "document"}
	for _, element := range document.Packages {
		names[element.ID] = element.Name
	}
	contents := map[string][]string{}
	for _, link := range document.Relationships {
		contents[names[link.From]] = append(contents[names[link.From]], names[link.To])
	}
	assert.Equal(t, map[string][]string{
		"document":  {`Игра "#1"`},
		`Игра "#1"`: {"Client", "Server", "Editor.EXE"},
		"Client":    {"Client.zip", "Game.dll"},
		"Server":    {"Game.dll", "Game_Server", "libSDL3.so.0.2"},
	}, contents)
	assert.Len(t, document.Packages, 8)
	assert.Equal(t, "2001-09-09T01:46:40Z", document.Creation.Created)
}

func TestSBOMIsValidForSPDXTools(t *testing.T) {
	data, _ := sbomOf(t, releaseWithComponents())
	output := testtool.Run(t, "pyspdxtools", "--version", spdxVersion, "-i", testtool.WriteFile(t, t.TempDir(), SBOMFile, string(data)))
	assert.NotContains(t, output, "ERROR")
}

func TestSBOMFollowsTheContents(t *testing.T) {
	release := releaseWithComponents()
	data, document := sbomOf(t, release)
	again, _ := sbomOf(t, release)
	assert.Equal(t, data, again)
	require.NoError(t, CheckSBOM(data, release))

	release.Files[4].SHA256[1] = 1
	_, changed := sbomOf(t, release)
	assert.NotEqual(t, document.Namespace, changed.Namespace)
	err := CheckSBOM(data, release)
	assert.ErrorContains(t, err, "does not list libSDL3.so.0.2 with SHA-256 0601")
	assert.ErrorContains(t, err, "lists libSDL3.so.0.2 with SHA-256 0600")
	assert.ErrorContains(t, CheckSBOM([]byte("{}"), release), "SPDX-2.3")
}

func TestSBOMDate(t *testing.T) {
	for value, want := range map[string]string{"": "1980-01-01", "0": "1970-01-01", "1700000000\r": "2023-11-14"} {
		date, err := SBOMDate(value)
		require.NoError(t, err)
		assert.Equal(t, want, date.UTC().Format(time.DateOnly))
	}
	for _, value := range []string{"2024-01-01", "-1", "1700000000000"} {
		_, err := SBOMDate(value)
		assert.Equal(t, fault.Usage, fault.KindOf(err), value)
	}
}

func FuzzCheckSBOM(f *testing.F) {
	data, _ := sbomOf(f, releaseWithComponents())
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		fitsBoth := CheckSBOM(data, releaseWithComponents()) == nil && CheckSBOM(data, &Release{}) == nil
		assert.False(t, fitsBoth)
	})
}
