package main

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// screen takes text for people. It escapes what would steer a terminal, and on a terminal it folds and colours the lines.
// A pipe or a file gets them whole and plain, so that scripts can match them.
type screen struct {
	out     io.Writer
	width   int // 0 folds nothing
	colour  bool
	pending []byte // the start of a line
}

// newScreen returns a screen that suits out. What is written to it ends in a line break.
func newScreen(out io.Writer) *screen {
	width := terminalWidth(out)
	return &screen{out: out, width: width, colour: width > 0 && os.Getenv("NO_COLOR") == ""}
}

// unfolded is for text that must stay as it is when it is copied from the screen.
func unfolded(w io.Writer) io.Writer {
	if s, isScreen := w.(*screen); isScreen {
		return &screen{out: s.out}
	}
	return w
}

// terminalWidth returns 0 unless a person is likely to watch out. Some CI services take their log from a terminal.
func terminalWidth(out io.Writer) int {
	file, isFile := out.(*os.File)
	if ci := os.Getenv("CI"); !isFile || os.Getenv("TERM") == "dumb" || ci != "" && ci != "false" && ci != "0" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || !enableEscapes(file) {
		return 0
	}
	return width
}

func (s *screen) Write(p []byte) (int, error) {
	if s.width == 0 {
		return escapingWriter{s.out, textEscape}.Write(p)
	}
	s.pending = append(s.pending, p...)
	end := bytes.LastIndexByte(s.pending, '\n') + 1
	var lines []string
	for line := range strings.Lines(escaped(string(s.pending[:end]), "\n\t", textEscape)) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
		lines = append(lines, folded(s.painted(line, lineColours), s.width)...)
	}
	s.pending = s.pending[end:]
	return len(p), s.show(lines)
}

// show prints lines that are escaped and laid out already.
func (s *screen) show(lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(s.out, strings.Join(lines, "\n")+"\n")
	return err
}

// hanging is how far the rest of a line, or of a table's row, stands in.
const hanging = 4

func init() {
	// In an East Asian locale the library counts Cyrillic letters twice. Terminals do not, and output must not follow the locale.
	text.OverrideRuneWidthEastAsianWidth(false)
}

// widthOf returns the columns that a terminal gives to s.
func widthOf(s string) int { return text.StringWidthWithoutEscSequences(s) }

// folded breaks a line that is too long, and sets the rest of it in.
func folded(line string, width int) []string {
	rest := strings.TrimLeft(line, " ")
	return wrapped(line, width, len(line)-len(rest)+hanging)
}

var (
	// A number stays with its unit.
	wordPattern = regexp.MustCompile(` *(?:\S*\d (?:[kMGT]?B|bytes|files?|s)\b\S*|[^ ]+)`)
	partPattern = regexp.MustCompile(`[^/\\@]*[/\\@]+|.+`)
)

// wrapped breaks line between words, and starts each later line with indent spaces. A word that no line can hold
// is broken after a part of a path. The library's wrapping would cut it anywhere, and would change the spaces in names.
func wrapped(line string, width, indent int) (lines []string) {
	if width <= 0 || widthOf(line) <= width {
		return []string{line}
	}
	var current string
	for _, word := range wordPattern.FindAllString(line, -1) {
		parts := []string{word}
		if indent+widthOf(strings.TrimLeft(word, " ")) > width && widthOf(current+word) > width {
			parts = partPattern.FindAllString(word, -1)
		}
		for _, part := range parts {
			if current != "" && widthOf(current+part) > width {
				part = strings.TrimLeft(part, " ")
				lines, current = append(lines, current), strings.Repeat(" ", max(0, min(indent, width-widthOf(part))))
			}
			current += part
		}
	}
	return append(lines, current)
}
