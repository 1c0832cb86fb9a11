package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

func shownAt(width int, colour bool, write func(io.Writer)) string {
	var shown strings.Builder
	write(&screen{out: &shown, width: width, colour: colour})
	return shown.String()
}

func TestAScreenBreaksLinesBetweenWords(t *testing.T) {
	for line, want := range map[string]string{
		"a sentence that is longer than thirty columns":         "a sentence that is longer than\n    thirty columns",
		"  a size stays with a unit 21 kB":                      "  a size stays with a unit\n      21 kB",
		"地図地図地図地図地図地図地図 地図":                                     "地図地図地図地図地図地図地図\n    地図",
		"two  spaces in a name stay as they are":                "two  spaces in a name stay as\n    they are",
		"in Game-Client-PublicGame/Resources/Art-Sprites.fores": "in Game-Client-PublicGame/\n    Resources/\n    Art-Sprites.fores",
		"identity " + strings.Repeat("f", 29):                   "identity\n " + strings.Repeat("f", 29),
		"a name \x1b[2J":                                        `a name \x1b[2J`,
	} {
		assert.Equal(t, want+"\n", shownAt(30, false, func(w io.Writer) {
			_, _ = fmt.Fprint(w, line[:4]) // perhaps in the middle of a character
			_, _ = fmt.Fprintln(w, line[4:])
		}))
	}
}

func TestVerdictsFailuresAndFindingsHaveColour(t *testing.T) {
	marks := strings.NewReplacer("\x1b[1;31m", "<red>", "\x1b[1;32m", "<green>", "\x1b[33m", "<yellow>", "\x1b[1m", "<bold>", "\x1b[0m", "</>")
	for _, want := range []string{
		"<green>PASSED</>, <yellow>UNSIGNED</>, <yellow>PARTIAL</>: MyGame",
		"<green>Built</> MyGame 1.0, profile dev, <yellow>UNSIGNED</>, in dist",
		"fopack: <red>error:</> ok",
		"<red>STRANDS PLAYERS</>: the channel key changed",
		"<bold>Players fetch nothing</>. 1 change <red>would STRAND players</>.",
		"<red>ConnectionFailed</>",
		"  ok.txt  FAILED.txt",
	} {
		line := strings.NewReplacer("<red>", "", "<green>", "", "<yellow>", "", "<bold>", "", "</>", "").Replace(want)
		assert.Equal(t, want+"\n", marks.Replace(shownAt(80, true, func(w io.Writer) { _, _ = fmt.Fprintln(w, line) })))
	}
	checks := table{{"ok", "FAILED", "one"}, {"files", "skipped", "two"}}
	assert.Equal(t, "ok     <red>FAILED</>   one\nfiles  skipped  two\n", marks.Replace(shownAt(80, true, func(w io.Writer) { checks.write(w, 0) })))
}

func TestTablesLineUpAndFit(t *testing.T) {
	at := func(width int, rows table) string {
		return "\n" + shownAt(width, false, func(w io.Writer) { rows.write(w, 0) })
	}
	assert.Equal(t, "\n地図   1\ne\u0301te\u0301    2\nкарта  3\n"+`a\tb   4\n`+"\n",
		at(0, table{{"地図", "1"}, {"e\u0301te\u0301", "2"}, {"карта", "3"}, {"a\tb", "4\n"}}))
	digest := strings.Repeat("f", 40)
	assert.Equal(t, `
signature  ok
    key `+digest+`
packs      FAILED  Art.fores is not the pack that
                   the server sends
files      ok
`, at(52, table{{"signature", "ok", "key " + digest}, {"packs", "FAILED", "Art.fores is not the pack that the server sends"}, {"files", "ok", ""}}))
	assert.Equal(t, `
TAG           KIND
    VERSION  HOLDS
1.4.0-hotfix  version
    1.4.0    everything
`, at(26, table{{"TAG", "KIND", "VERSION", "HOLDS"}, {"1.4.0-hotfix", "version", "1.4.0", "everything"}}))
}

func TestNoWidthLosesAWord(t *testing.T) {
	rows := table{{"", "a heading"}, {}, {"Game/Resources/Art.fores", "ok 21 kB", "", "地図 of the wasteland"}, {" ", "x"}}
	letters := func(s string) []rune { return []rune(strings.Join(strings.Fields(s), "")) }
	want := letters(shownAt(0, false, func(w io.Writer) { rows.write(w, 2) }))
	for width := 1; width < 80; width++ {
		assert.ElementsMatch(t, want, letters(shownAt(width, false, func(w io.Writer) { rows.write(w, 2) })), width)
	}
}

func TestEveryHelpFitsEightyColumns(t *testing.T) {
	t.Parallel()
	var visit func(path []string, subcommands []*cli.Command)
	visit = func(path []string, subcommands []*cli.Command) {
		help := runFopack(t, t.TempDir(), append(path, "--help")...).exits(t, 0).stdout
		require.True(t, strings.HasPrefix(help, strings.Join(append([]string{"fopack"}, path...), " ")+": "), help)
		for line := range strings.Lines(help) {
			assert.LessOrEqual(t, widthOf(line), 80, line)
		}
		for _, command := range subcommands {
			assert.Contains(t, help, "\n  "+command.Name+" ")
			visit(append(path, command.Name), command.Subcommands)
		}
	}
	visit(nil, commands())
}

func TestALongLabelKeepsItsStartAndEnd(t *testing.T) {
	assert.Equal(t, "upload    ", fitted("upload", 10))
	assert.Equal(t, "reading...Linux/Art.fores", fitted("reading Game-Server-PublicGame-Linux/Art.fores", 26)[:25])
	assert.Equal(t, 12, widthOf(fitted(strings.Repeat("地", 20), 12)))
}
