package contents

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
)

const (
	packSections  = "[ResourcePack]\nName=Metadata\n[ResourcePack]\nName=Embedded\n[ResourcePack]\nName=Art\nClientOnly=1\n"
	patchedConfig = "Common.ResourcesPath=Res\n#c1\nCommon.PlatformBinariesPath=Bin\n" + packSections
	fullConfig    = "#c1\nCommon.PlatformBinariesPath=Bin\nCommon.ResourcesPath=Res\nGame.Title=Hi\n" + packSections
)

// binaryOf patches a stand-in, unless the build name is empty.
func binaryOf(t *testing.T, machine string, kind sample.Kind, buildName string) string {
	standIn, err := sample.StandIn(machine, kind, "test")
	require.NoError(t, err)
	source := bytes.NewReader(standIn.Data)
	image, err := binpatch.Scan(source, source.Size())
	require.NoError(t, err)
	embedded, err := archive.EmbeddedZip(t.Context(), nil, 0)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, image.Write(&out, source, binpatch.Patch{Embedded: embedded, Config: []byte(patchedConfig), BuildName: buildName}))
	return out.String()
}

func packOf(t *testing.T, namesAndTexts ...string) string {
	var files []content.File
	for i := 0; i < len(namesAndTexts); i += 2 {
		files = append(files, content.Bytes(namesAndTexts[i], []byte(namesAndTexts[i+1])))
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "pack"))
	require.NoError(t, err)
	defer out.Close()
	_, err = fores.Write(t.Context(), out, files, fores.Options{})
	require.NoError(t, err)
	return string(testtool.ReadFile(t, out.Name()))
}

func metadataOf(version string) string {
	return fmt.Sprintf("FMDF\x06\x00%c\x00%s", len(version), version)
}

func openFiles(t *testing.T, files map[string]string) (*Package, error) {
	dir := t.TempDir()
	for name, text := range files {
		testtool.WriteFile(t, dir, name, text)
	}
	r, err := release.Open(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return Open(r.Tree)
}

func TestRolesComeFromTheFiles(t *testing.T) {
	const windows = "Windows-win64"
	p, err := openFiles(t, map[string]string{
		"Game.exe":            binaryOf(t, windows, sample.Program, "Game"),
		"Game.dll":            "swapped for text",
		"Game_Server.exe":     binaryOf(t, windows, sample.Program, "Game_Server"),
		"Game_Server.dll":     binaryOf(t, windows, sample.Runtime, "Game_Server"),
		"Plain.exe":           binaryOf(t, windows, sample.Program, ""),
		"Plain.dll":           binaryOf(t, windows, sample.Runtime, ""),
		"G_ServerService.exe": binaryOf(t, windows, sample.Program, "G_ServerService"),
		"G_Mapper.exe":        binaryOf(t, windows, sample.Program, ""),
		"G_BakerLib.dll":      binaryOf(t, windows, sample.Runtime, ""),
		"libz.so.1":           binaryOf(t, "Linux-x64", sample.Companion, ""),
		"readme.txt":          "text",
		"tools/Other.exe":     binaryOf(t, windows, sample.Program, "Other"),
	})
	require.NoError(t, err)
	roles := map[string]Role{}
	for _, program := range p.Programs {
		roles[program.File.Path] = program.Role
	}
	assert.Equal(t, map[string]Role{
		"Game.exe": Host, "Game.dll": Runtime, "Game_Server.exe": Host, "Game_Server.dll": Runtime, "Plain.exe": Host, "Plain.dll": Runtime,
		"G_ServerService.exe": Server, "G_Mapper.exe": Tool, "G_BakerLib.dll": Companion, "libz.so.1": Companion,
	}, roles)
}

func TestAProgramKeepsItsBuildNameWhenRenamed(t *testing.T) {
	dir := t.TempDir()
	program, err := OpenProgram(testtool.WriteFile(t, dir, "Моя игра", binaryOf(t, "Linux-arm64", sample.Program, "Game_Steam")), Hints{})
	require.NoError(t, err)
	assert.Equal(t, "Game_Steam", program.BuildName)
	assert.Equal(t, []string{"Linux-arm64"}, program.UpdateTargets)
	assert.Equal(t, "c1", program.Compatibility())

	_, err = OpenProgram(testtool.WriteFile(t, dir, "Game_Client", binaryOf(t, "Linux-x64", sample.Program, "")), Hints{})
	assert.ErrorIs(t, err, binpatch.ErrNotPatched)
}

func TestAClientRunsOnThePackedConfigOfItsOwnBuild(t *testing.T) {
	host := binaryOf(t, "Linux-x64", sample.Program, "Game")
	for config, title := range map[string]string{fullConfig: "Hi", strings.Replace(fullConfig, "#c1", "#c2", 1): ""} {
		p, err := openFiles(t, map[string]string{"Game": host, "Res/Metadata.fores": packOf(t, "Pub.fomain-client", config)})
		require.NoError(t, err)
		assert.Equal(t, title, p.Config.Get("Game.Title"))
		assert.Equal(t, "c1", p.Compatibility)
		_, err = p.Packs()
		assert.ErrorContains(t, err, "Res/Art.fores: is missing")
	}
	_, err := openFiles(t, map[string]string{"Game": host, "Res/Metadata.fores": packOf(t, "A.fomain-client", "", "B.fomain-client", "")})
	assert.ErrorContains(t, err, "Res/Metadata.fores: holds both A.fomain-client and B.fomain-client")
}

func TestATargetsOwnPackReplacesTheCommonOne(t *testing.T) {
	p, err := openFiles(t, map[string]string{
		"G_Server":                  binaryOf(t, "Linux-x64", sample.Program, "G_Server"),
		"Res/Client/Metadata.fores": packOf(t, MetadataFile(fomain.Client), metadataOf("m1")),
		"Res/Client/Art.fores":      packOf(t),
		"Bin/Linux-x64/Art.fores":   packOf(t, MetadataFile(fomain.Client), metadataOf("m2")),
		"Bin/Linux-x64/Game.so":     "",
		"Bin/loose.txt":             "",
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"Linux-x64"}, p.ServedTargets())
	assert.Len(t, p.Payloads("Linux-x64").Files, 1)
	for target, want := range map[string]string{"Linux-x64": "m2", "Web-wasm": "m1"} {
		packs, err := p.Served(target)
		require.NoError(t, err)
		version, _, err := p.MetadataVersion(fomain.Client, packs)
		require.NoError(t, err)
		assert.Equal(t, want, version, "a later pack overrides an earlier one")
	}
}

func TestTooManyBinariesAreRefused(t *testing.T) {
	files := map[string]string{}
	for i := range MaxPrograms + 1 {
		files[fmt.Sprint(i, ".dll")] = ""
	}
	_, err := openFiles(t, files)
	assert.ErrorContains(t, err, "has more than 1000 binaries")
}

func FuzzReadMetadataVersion(f *testing.F) {
	f.Add(metadataOf("m1") + "rest")
	f.Add("FMDF\x02\x00\xff\xff")
	f.Fuzz(func(t *testing.T, file string) {
		if version, err := ReadMetadataVersion(strings.NewReader(file)); err == nil {
			require.NotEmpty(t, version)
			require.True(t, strings.HasPrefix(file, metadataMagic) && strings.HasPrefix(file[8:], version))
		}
	})
}
