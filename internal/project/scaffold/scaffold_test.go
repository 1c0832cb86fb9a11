package scaffold

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/project"
)

const names = `include(Engine/BuildTools/Init.cmake)
SetOption(FO_MAIN_CONFIG "Game.fomain")
SetOption(FO_DEV_NAME "Game")
SetOption(FO_NICE_NAME "MyGame")
SetOption(FO_OUTPUT_PATH ${CMAKE_CURRENT_SOURCE_DIR}/Output)
`

const onePackage = "DefinePackage(Good CONFIG Main BINARY Client Linux x64 Raw)\n"

func translate(t *testing.T, source string) (*Result, string) {
	t.Helper()
	dir := t.TempDir()
	result, err := Write(filepath.Join(dir, project.FileName), testtool.WriteFile(t, dir, "CMakeLists.txt", source))
	require.NoError(t, err)
	text := string(testtool.ReadFile(t, result.Path))
	assert.NotContains(t, text, filepath.ToSlash(dir))
	for _, mark := range result.Marks {
		assert.Contains(t, strings.Split(text, "\n")[mark.Line-1], "FIX: "+mark.Problem)
	}
	return result, text
}

// load translates a file that must give a project which both the loader and the schema accept.
func load(t *testing.T, source string) (*Result, *project.File) {
	t.Helper()
	result, text := translate(t, source)
	file, err := project.Parse(text, project.FileName)
	require.NoError(t, err, text)
	require.NoError(t, validate(t, text))
	require.Len(t, file.Profiles, len(result.Profiles))
	return result, file
}

func TestEveryClauseCarriesOver(t *testing.T) {
	result, file := load(t, names+`DefinePackage(Release
		CONFIG Old OPTION Unused value
		BINARY Client Windows win64 Raw+Zip+Wix
		BINARY Client Windows win32-win7 Raw POSTFIX Win7
		INCLUDE "Tools/Effect Editor/*" Tools
		BINARY Client Web wasm Raw
		CONFIG PublicGame)`)
	assert.Empty(t, result.Marks)
	assert.Equal(t, []string{"Game.fomain", "Game", "MyGame", "Output", "Engine"}, []string{file.MainConfig, file.DevName, file.NiceName, file.Inputs[0], file.Engine})
	profile := file.Profiles["Release"]
	assert.Equal(t, "PublicGame", profile.Config)
	assert.Equal(t, filepath.Join("dist", "Game-Release"), profile.Output)
	assert.Equal(t, []project.Declaration{
		{Target: "Client", Platform: "Windows", Arch: "win64", Pack: "Raw+Zip+Wix"},
		{Target: "Client", Platform: "Windows", Arch: "win32-win7", Pack: "Raw", Postfix: "Win7"},
		{Target: "Client", Platform: "Web", Arch: "wasm", Pack: "Raw"},
	}, profile.Declared)
	assert.Equal(t, []project.Include{{Source: "Output/Tools/Effect Editor/*", Target: "Tools"}}, profile.Include)
}

func TestOneNameInSeveralBranches(t *testing.T) {
	source := names + `if(FO_WINDOWS)
		DefinePackage(Demo CONFIG Main BINARY Client Windows win64 Raw)
	elseif(FO_LINUX)
		DefinePackage(Demo CONFIG Main BINARY Client Linux x64 Raw)
	else()
		DefinePackage(Demo CONFIG Main BINARY Client Linux arm64 Raw)
	endif()`
	result, _ := load(t, source)
	assert.Equal(t, []string{"Demo-Windows", "Demo-Linux", "Demo-Linux-2"}, result.Profiles)
	_, text := translate(t, source)
	assert.Contains(t, text, "at CMakeLists.txt:9, inside if(FO_WINDOWS) ... elseif(FO_LINUX)")
}

func TestProblemsAreMarkedAndTheRestLoads(t *testing.T) {
	for clause, want := range map[string]string{
		"BINARY Mapper Linux x64 Raw":                 "add the NoRes token",
		"BINARY Editor Linux x64 Raw":                 "Editor",
		"BINARY Client iOS arm64 Raw":                 "iOS cannot be packaged",
		"BINARY Server Windows win64 AppImage":        "AppImage does not apply",
		"BINARY Server Linux ${ARCH} Raw":             "${ARCH} is known only when CMake runs",
		"BINARY Server Linux x64 Raw POSTFIX $ENV{P}": "$ENV{P} is known only",
		"BINARY Client Linux arm64 Raw":               "also named Game-Client-Main-Linux",
		"BINARY Server Linux x64":                     `"BINARY Server Linux x64" is not a complete clause`,
		"OPTION a b POSTFIX Steam":                    `"POSTFIX Steam" is not a complete clause`,
		"${MORE}":                                     "${MORE} is known only",
		"INCLUDE ../../outside/* Docs":                "relative path",
	} {
		result, file := load(t, names+"DefinePackage(P CONFIG Main BINARY Client Linux x64 Raw "+clause+")")
		require.Len(t, result.Marks, 1, clause)
		assert.Contains(t, result.Marks[0].Problem, want)
		assert.Len(t, file.Profiles["P"].Declared, 1, clause)
		assert.Empty(t, file.Profiles["P"].Include, clause)
	}
}

func TestProfilesThatCannotBeKnownAreLeftOut(t *testing.T) {
	for call, want := range map[string]string{
		"DefinePackage(P BINARY Client Linux x64 Raw)":                                           "no CONFIG",
		"DefinePackage(P CONFIG ${C} BINARY Client Linux x64 Raw)":                               "${C} is known only",
		"foreach(n A B)\nDefinePackage(${n} CONFIG C BINARY Client Linux x64 Raw)\nendforeach()": "${n} is known only",
		"DefinePackage(P CONFIG C)":                                                              "nothing to build",
		"DefinePackage(a/b CONFIG C BINARY Client Linux x64 Raw)":                                "cannot name a directory",
		"include(${GENERATED}/packages.cmake)":                                                   "could not be read",
	} {
		result, _ := load(t, names+call+"\n"+onePackage)
		assert.Equal(t, []string{"Good"}, result.Profiles)
		require.Len(t, result.Marks, 1, call)
		assert.Contains(t, result.Marks[0].Problem, want)
	}
}

func TestUnknownSettingsAreNotGuessed(t *testing.T) {
	result, text := translate(t, "SetOption(FO_OUTPUT_PATH ${CMAKE_BINARY_DIR})\nif(X)\nset(FO_NICE_NAME Other)\nendif()\n"+names+onePackage)
	require.Len(t, result.Marks, 2)
	assert.Contains(t, result.Marks[0].Problem, "fill in nice_name")
	assert.Contains(t, result.Marks[1].Problem, "FO_OUTPUT_PATH depends on ${CMAKE_BINARY_DIR}")
	_, err := project.Parse(text, project.FileName)
	assert.ErrorContains(t, err, "nice_name is missing")
	assert.ErrorContains(t, err, "inputs is missing")

	result, _ = translate(t, names)
	require.Len(t, result.Marks, 1)
	assert.Contains(t, result.Marks[0].Problem, "no DefinePackage call")
}

func TestTextStaysText(t *testing.T) {
	for _, name := range []string{"null", "1.10", "true", "~", "Моя игра", "a: b # c", "it's, {x} [y]", "*star", "- dash", strings.Repeat("long words ", 30) + "end"} {
		_, file := load(t, "set(FO_NICE_NAME [==["+name+"]==])\n"+names+"DefinePackage(P CONFIG ${FO_NICE_NAME} BINARY Client Linux x64 Raw)")
		assert.Equal(t, name, file.NiceName)
		assert.Equal(t, name, file.Profiles["P"].Config)
	}
	_, file := load(t, names+"if(\"a\nengine: b\")\n"+onePackage+"endif()")
	assert.Empty(t, file.Engine)
}

func TestAbsolutePathsOutsideTheSourceStay(t *testing.T) {
	for _, path := range []string{"/srv/build", "D:/build"} {
		_, text := translate(t, "set(FO_OUTPUT_PATH "+path+")\n"+names+onePackage)
		assert.Regexp(t, "inputs: '"+path+"'", text)
	}
}

func TestAnotherProjectsFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	_, err := Write(filepath.Join(dir, project.FileName), testtool.WriteFile(t, dir, "CMakeLists.txt", "project(Other)"))
	assert.ErrorContains(t, err, "sets no FO_DEV_NAME")
	assert.NoFileExists(t, filepath.Join(dir, project.FileName))
}
