package fomain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

func TestValuesAreReadAsTheEngineReadsThem(t *testing.T) {
	for text, want := range map[string]string{
		"A.B = v":                        "v",
		"\ufeff  A.B\t=  v  \r\n":        "v",
		"A.B = x = y":                    "x = y",
		"A.B = 1\nA.B = 2":               "2",
		"A.B = v # note":                 "v",
		`A.B = "#fff" # note`:            `"#fff"`,
		`A.B = a\#b`:                     `a\#b`,
		`A.B = a\\#b`:                    `a\\`,
		`A.B = \"#b`:                     `\"`,
		"A.B = a \\\n   b\t\\\n c":       "a b c",
		"A.B = a\\\nb":                   `a\`,
		"A.B = last \\":                  "last",
		"A.B = 1\n# note \\\nA.B = 2":    "1",
		"A.B = a\nA.B += b\nA.B +=":      "a b",
		"A.B += b":                       "b",
		"[\n[ ]\n= x\nno sign\nA.B = ok": "ok",
		"[S] rest\nA.B = hidden":         "",
	} {
		assert.Equal(t, want, Parse(text).Get("A.B"), "%q", text)
	}
}

func TestSubConfigsInherit(t *testing.T) {
	config := Parse(`N = 1
L = a
K = main
[SubConfig]
Name = One
K = one
X = one
[SubConfig]
Name = Two
X = two
[SubConfig]
Name = Both
Parent = One Two
N = +2
L = +b`)
	both, err := config.WithSubConfig("Both")
	require.NoError(t, err)
	assert.Equal(t, []string{"3", "a b", "one", "two", ""}, []string{both.Get("N"), both.Get("L"), both.Get("K"), both.Get("X"), both.Get("Name")})

	root, err := config.WithSubConfig("")
	require.NoError(t, err)
	assert.Equal(t, "main", root.Get("K"))

	_, err = config.WithSubConfig("both")
	assert.ErrorContains(t, err, `no sub-config "both"`)
	_, err = Parse("[SubConfig]\nName = A\nParent = Later\n[SubConfig]\n").WithSubConfig("A")
	assert.ErrorContains(t, err, `line 3: Parent names "Later"`)
	assert.ErrorContains(t, err, "line 4: [SubConfig] has no Name")
}

func TestPacksBySide(t *testing.T) {
	config := Parse(strings.ReplaceAll(";Name=Embedded;Name=S\nServerOnly=TRUE;Name=C\nClientOnly=2\nServerOnly=;Name=M\nMapperOnly=1", ";", "\n[ResourcePack]\n"))
	require.NoError(t, config.CheckPacks())
	assert.Equal(t, []string{"Embedded", "C"}, config.Packs(Client))
	assert.Equal(t, []string{"S"}, config.PackFiles(Server))

	err := Parse(strings.ReplaceAll(";;Name=A;Name=A\nServerOnly=yes;Name=B\nServerOnly=1\nClientOnly=1", ";", "\n[ResourcePack]\n")).CheckPacks()
	for _, want := range []string{"has no Name", `"A" is already declared`, `ServerOnly is "yes"`, "more than one"} {
		assert.ErrorContains(t, err, want)
	}
}

func TestDirectives(t *testing.T) {
	dir := t.TempDir()
	testtool.WriteFile(t, dir, "sub/VERSION", "\xff\xfe1\x00.\x002\x00\r\x00\n\x00")
	t.Setenv("FOMAIN_TEST", "env")
	config := Parse(`A = v$FILE{sub\VERSION}-$ENV{FOMAIN_TEST} $TARGET_ENV{X}` + "\nB = $FILE{none}\nC = $ENV{FOMAIN_TEST")
	value, err := config.Resolve("A", dir)
	require.NoError(t, err)
	assert.Equal(t, "v1.2-env $TARGET_ENV{X}", value)
	_, err = config.Resolve("B", dir)
	assert.ErrorContains(t, err, "line 2: B has $FILE{none}")
	_, err = config.Resolve("C", dir)
	assert.ErrorContains(t, err, "closing }")
}

func TestSecrets(t *testing.T) {
	config := Parse(`Common.SecretSettingTokens = pin
Account.HidePassword = True
A.TokenCount = 1
A.Secret =
A.ApiKey = $TARGET_ENV{K}
A.Name = plain
B.APIKEY = k
B.Pin = 1234
B.Token = x$TARGET_ENV{K}
ClientNetwork.ProxyPass = p
[SubConfig]
C.Password = p`)
	assert.Equal(t, []string{"B.APIKEY", "B.Pin", "B.Token", "ClientNetwork.ProxyPass", "C.Password"}, config.Secrets(config.SecretRule()))
	assert.Equal(t, Mask, config.SecretRule().Shown(Setting{Key: "B.Pin", Value: "1234"}))
}

func TestRealGames(t *testing.T) {
	classic := Parse(string(testtool.ReadFile(t, testtool.Golden(t, "fomain/TLA.fomain"))))
	require.NoError(t, classic.CheckPacks())
	assert.Equal(t, "FOnline: The Life After", classic.Get("Common.GameName"))
	assert.Len(t, classic.AllPacks(), 19)
	assert.Empty(t, classic.Secrets(classic.SecretRule()))

	current := Parse(string(testtool.ReadFile(t, testtool.Golden(t, "fomain/TLA-current.fomain"))))
	assert.Len(t, current.AllPacks(), 18)
	assert.Equal(t, []string{"Unpackaged", "LocalTest", "PublicGame"}, current.SubConfigs())
}

func FuzzParse(f *testing.F) {
	f.Add("A.B = \"#\" \\\n x # y\n[SubConfig]\nName = S\nParent = S\nA.B = +1\n[ResourcePack]\nName += P")
	f.Fuzz(func(t *testing.T, text string) {
		config := Parse(text)
		_, _ = config.WithSubConfig("S")
		_ = config.CheckPacks()
		for _, setting := range config.Settings {
			require.Equal(t, setting.Value, config.Get(setting.Key))
			require.NotContains(t, setting.Value, "\n")
		}
	})
}
