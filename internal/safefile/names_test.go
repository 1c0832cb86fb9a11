package safefile

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckName(t *testing.T) {
	for _, name := range []string{"a", "Docs/Читай меня #1.txt", ".hidden", "console.txt", "com10", "a..b", strings.Repeat("я", 127)} {
		for _, system := range []System{Linux, MacOS, Windows} {
			assert.NoError(t, CheckName(name, system))
		}
	}
	for _, name := range []string{"", ".", "..", "a/../../b", "/a", "a/", "a//b", `a\b`, "C:/a", "c:a", "a\x00", "a\n", "\x1b[2J", "\u009b", "\xff", strings.Repeat("a", 256), strings.Repeat("a/", 2048) + "a"} {
		for _, system := range []System{Linux, MacOS, Windows} {
			assert.Error(t, CheckName(name, system), "%q on %s", name, system)
		}
	}
	for _, name := range []string{"con.txt", "d/NUL", "Aux.tar.gz", "com1/a", "con .txt", "a.", "a /b", "ab:c", "a?", strings.Repeat("a/", 130) + "a"} {
		assert.NoError(t, CheckName(name, Linux))
		assert.Error(t, CheckName(name, Windows), name)
	}
	assert.NoError(t, CheckName(strings.Repeat("я", 200), Windows))
	assert.Error(t, CheckName(strings.Repeat("я", 200), Linux))
}

func TestCheckNames(t *testing.T) {
	for _, c := range []struct {
		names  []string
		system System
		want   string
	}{
		{[]string{"a/b", "a/c", "A/b", "a.txt"}, Linux, ""},
		{[]string{"a/b", "a/b"}, Linux, "repeated"},
		{[]string{"a", "a/b/c"}, Linux, "both a file and a directory"},
		{[]string{"a/b/c", "A"}, Windows, "both a file and a directory"},
		{[]string{"d/Файл", "d/файл"}, Windows, "differ only in case"},
		{[]string{"Docs/a", "docs/b"}, Windows, `"docs" and "Docs"`},
		{[]string{"\u00e9", "e\u0301"}, Windows, ""},
		{[]string{"\u00e9", "e\u0301"}, MacOS, "Unicode form"},
		{[]string{"con", "ok", "nul"}, Windows, `"nul"`},
		{make([]string, 1000), Linux, "more names are wrong"},
	} {
		if err := CheckNames(c.names, c.system); c.want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}

func FuzzCheckNames(f *testing.F) {
	f.Add("a/b", "A/e\u0301/c")
	f.Add("../x", "con")
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, system := range []System{Host, MacOS, Windows} {
			if CheckNames([]string{a, b}, system) == nil {
				assert.NotEqual(t, a, b)
				assert.True(t, filepath.IsLocal(a) && filepath.IsLocal(b))
			}
		}
	})
}
