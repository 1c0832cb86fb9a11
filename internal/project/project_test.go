package project

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

const clean = `main_config: Game.fomain
dev_name: Game
nice_name: MyGame
inputs: [build/Output]
profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: Windows, arch: win64, pack: Raw+Wix, msi_version: "1.10"}
    include:
      - {source: Docs/*.txt, target: Docs}
    sign:
      key: keys/release.key
      authenticode: {key: "env://CODE", timestamp: [none]}
    trust:
      key: keys/release.pub
`

func TestPathsStartAtTheFile(t *testing.T) {
	file, err := Parse(clean, filepath.Join("game", FileName))
	require.NoError(t, err)
	profile, err := file.Profile("release")
	require.NoError(t, err)
	assert.Equal(t, List{filepath.Join("game", "build", "Output")}, file.Inputs)
	assert.Equal(t, filepath.Join("game", "dist", "release"), profile.Output)
	assert.Equal(t, filepath.Join("game", "keys", "release.key"), profile.Sign.Key)
	assert.Equal(t, "env://CODE", profile.Sign.Authenticode.Key)
	assert.Equal(t, []Package{{
		Target: postfix.Client, Platform: postfix.Windows, Archs: []postfix.Arch{"win64"}, Tokens: Tokens{Raw, Wix}, MSIVersion: "1.10",
	}}, profile.Packages)

	_, err = file.Profile("dev")
	assert.Contains(t, fault.HintOf(err), "release")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	dir := t.TempDir()
	load := func(text string) *File {
		file, err := Load(testtool.WriteFile(t, dir, FileName, text))
		require.NoError(t, err)
		file.Profiles["release"].Declared = nil
		return file
	}
	want := load(clean)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"trailing blanks": strings.ReplaceAll(clean, "\n", " \t\n"),
		"backslashes":     strings.NewReplacer("build/", `build\`, "keys/", `keys\`, "Docs/", `Docs\`).Replace(clean),
		"lower case":      strings.NewReplacer("Windows", "windows", "Client", "client", "Raw+Wix", "wix + raw").Replace(clean),
		"number":          strings.Replace(clean, `"1.10"`, "1.10", 1),
		"no brackets":     strings.NewReplacer("[build/Output]", "build/Output", "[none]", "none").Replace(clean),
		"markers":         "---\n" + clean + "---\n",
	} {
		assert.Equal(t, want, load(text), name)
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for _, mistake := range []struct{ from, to, want string }{
		{"dev_name", "devname", `line 2: unknown key "devname"`},
		{"msi_version", "version", `line 9: unknown key "profiles.release.packages[0].version"`},
		{"nice_name: MyGame", "", "nice_name is missing"},
		{"nice_name: MyGame", "dev_name: Twice", `"dev_name" already defined`},
		{"    config", "\tconfig", "line 7"},
		{"keys/release.key", `"keys\release.key"`, "line 13: profiles.release.sign.key holds a control character"},
		{"keys/release.key", "'-----BEGIN PRIVATE KEY----- abc'", "holds a key"},
		{"      key: keys/release.key\n      authenticode: {key: \"env://CODE\", timestamp: [none]}\n", "", "sign is empty"},
		{", timestamp: [none]", "", "line 14: profiles.release.sign.authenticode.timestamp is missing"},
		{"[none]", "[none, http://tsa.example]", "timestamp[0] is not an http"},
		{"timestamp: [none]", "hook: sign.sh", "signs by itself"},
		{"key: keys/release.pub", "identity: ci", "trust.issuer is missing"},
		{"target: Docs", "target: ../Docs", "line 11: profiles.release.include[0]: target is"},
		{"Raw+Wix", "[Raw, Wix]", "pack must be a single value"},
		{"Raw+Wix", "Raw+Wix+Zipp", `line 9: profiles.release.packages[0]: unknown token "Zipp"`},
		{"Windows", "Windoze", "Windoze"},
		{clean, "# nothing", "the file is empty"},
		{clean, clean + "---\ndev_name: Other\n", "second YAML document"},
	} {
		_, err := Parse(strings.Replace(clean, mistake.from, mistake.to, 1), FileName)
		if assert.ErrorContains(t, err, mistake.want) {
			assert.Equal(t, fault.Usage, fault.KindOf(err), mistake.want)
			assert.ErrorContains(t, err, FileName+": ")
		}
	}
	_, err := Load(filepath.Join(t.TempDir(), FileName))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestTokensThatWouldDoNothingAreRefused(t *testing.T) {
	for declared, want := range map[string]string{
		"Client Linux x64 Raw+Wix":           "token Wix does not apply to a Linux Client",
		"Client Windows win64 Raw+TarGz":     "token TarGz does not apply",
		"Server Linux x64 Raw+Service":       "token Service does not apply",
		"Client Web wasm Raw+NoRes":          "token NoRes does not apply",
		"Client Linux x64 Headless":          "leaves no artifact",
		"Client Linux x64 Raw++Zip":          `unknown token ""`,
		"Client Linux x64 Portable":          "Portable leaves no artifact",
		"Client Linux x64+x86 AppImage":      "need exactly one arch",
		"Client Linux x64 Raw+Bundle":        "does nothing",
		"Mapper Linux x64 Raw":               "is a tool",
		"Client iOS arm64 Raw":               "iOS cannot be packaged",
		"Server macOS arm64 Raw":             "has only the Client target",
		"Client Windows win32+win64 Wix":     "exactly one arch",
		"Client Windows win64 Wix+Lib":       "Lib packages only a library",
		"Client Android mips Raw":            "mips",
		"Baker Windows win64 Lib+NoRes+Root": "",
	} {
		f := strings.Fields(declared)
		_, err := Declaration{Target: f[0], Platform: f[1], Arch: f[2], Pack: f[3]}.Parse()
		if want == "" {
			assert.NoError(t, err)
		} else if assert.ErrorContains(t, err, want, declared) {
			assert.Equal(t, fault.Usage, fault.KindOf(err))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("profiles: {a: &a {<<: *a}, b: ~, c: {packages: [~]}}")
	f.Add("x: &x {config: A}\nprofiles: {a: {<<: [*x]}}")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse(text, FileName)
		if err != nil {
			require.Equal(t, fault.Usage, fault.KindOf(err))
			return
		}
		for _, profile := range file.Profiles {
			require.NotEmpty(t, profile.Packages)
		}
	})
}
