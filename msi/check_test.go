package msi

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

func planned(paths ...string) []content.File {
	files := []content.File{{Path: "MyGame.exe"}}
	for _, path := range paths {
		files = append(files, content.File{Path: path})
	}
	return files
}

func TestCheckVersion(t *testing.T) {
	p := testProduct()
	for _, p.Version = range []string{"0.0", "1.10", "255.255.65535", "1.2.3.65535", "1.04.0"} {
		assert.NoError(t, Check(p, planned()), p.Version)
	}
	for _, p.Version = range []string{"", "1", "256.0", "2026.1.70", "1.256", "1.2.65536", "1.2.3.65536", "1.2.3.4.5", "1.4.0-beta", "v1.4", "1..2", "+1.2"} {
		err := Check(p, planned())
		require.ErrorContains(t, err, "255.255.65535", p.Version)
		assert.Contains(t, fault.HintOf(err), "msi_version")
	}
}

func TestCheckNamesTheLimit(t *testing.T) {
	many := make([]string, maxFiles-1)
	for i := range many {
		many[i] = fmt.Sprint(i)
	}
	for want, files := range map[string][]content.File{
		"32767 files; an installer holds 32766":    planned(many...),
		"less than 2000 MiB":                       {{Path: "MyGame.exe", Size: maxSize}},
		"has no MyGame.exe":                        {{Path: "MyGame.dll"}},
		"writes its own INSTALLED":                 planned("installed"),
		"201 characters; Windows has room for 200": planned(strings.Repeat("я", 194)),
		"con.txt": planned("Docs/con.txt"),
		"README":  planned("readme", "README"),
	} {
		assert.ErrorContains(t, Check(testProduct(), files), want)
	}
}

func TestCheckReportsEveryProblem(t *testing.T) {
	p := Product{
		GameName: strings.Repeat("x", 64), NiceName: "My:Game", MainBase: "MyGame", Version: "2026.1",
		UpgradeCode: "{5F0C2A1E-7B3D-4C9A-8E61-0D2F4B6A8C13}", Arch: "x64", URIScheme: "game://", Icon: []byte("\x89PNG"),
	}
	problems := fault.Split(Check(p, planned()))
	require.Len(t, problems, 7)
	for i, want := range []string{"version", "MsiUpgradeCode", "arch", "UriScheme", "AppIcon", "nice name", "64 characters"} {
		assert.ErrorContains(t, problems[i], want)
		assert.NotEmpty(t, fault.HintOf(problems[i]))
	}

	p = testProduct()
	p.GameName = "\xc8\xe3\xf0\xe0"
	assert.ErrorContains(t, Check(p, planned()), "UTF-8")
}
