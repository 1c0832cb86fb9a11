package main

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
)

// screen lays lines out for a person at a terminal. A pipe or a file gets them as they are, so that scripts can match them.
type screen struct {
	out     io.Writer
	width   func() int
	colour  bool
	pending []byte // the start of a line
}

// forPeople returns out, or a screen if out is a terminal. What is written to it ends in a line break.
func forPeople(out io.Writer) io.Writer {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return out
	}
	width := func() int {
		columns, _, _ := term.GetSize(int(file.Fd()))
		return columns
	}
	return &screen{out: out, width: width, colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableEscapes(file)}
}

func (s *screen) Write(p []byte) (int, error) {
	s.pending = append(s.pending, p...)
	end, width := bytes.LastIndexByte(s.pending, '\n')+1, s.width()
	var text strings.Builder
	for line := range strings.Lines(string(s.pending[:end])) {
		line = folded(strings.TrimSuffix(line, "\n"), width)
		if s.colour {
			line = coloured(line)
		}
		text.WriteString(line + "\n")
	}
	s.pending = s.pending[end:]
	_, err := io.WriteString(s.out, text.String())
	return len(p), err
}

// folded breaks a line between words. The last column of a table stays in its place if there is room, and other text is indented.
func folded(line string, width int) string {
	const narrowest, hanging = 28, 4
	if width < 2*narrowest || utf8.RuneCountInString(line) <= width {
		return line
	}
	margin := len(line) - len(strings.TrimLeft(line, " "))
	head, indent := line[:margin], min(margin, narrowest)+hanging
	if gap := strings.LastIndex(strings.TrimRight(line, " "), "  "); gap > margin {
		column, cell := utf8.RuneCountInString(line[:gap+2]), line[gap+2:]
		if !slices.ContainsFunc(strings.Fields(cell), func(word string) bool { return max(len(word), narrowest) > width-column }) {
			head, indent = line[:gap+2], column
		} else if column <= width { // such as a digest, or the text of a long flag
			return strings.TrimRight(line[:gap], " ") + "\n" + folded(strings.Repeat(" ", indent)+cell, width)
		}
	}
	return head + strings.ReplaceAll(wordwrap.WrapString(line[len(head):], uint(width-indent)), "\n", "\n"+strings.Repeat(" ", indent))
}

// highlights are the words that a reader looks for. They start a line or fill a cell of a table.
var highlights = []struct {
	words  *regexp.Regexp
	colour string
}{
	{regexp.MustCompile(`^(fopack: )(error:)`), "1;31"},
	{regexp.MustCompile(`^(fopack: )(warning:)`), "1;33"},
	{regexp.MustCompile(`^(fopack: )(hint:)`), "1;36"},
	{regexp.MustCompile(`(^|  )(FAILED|NOT PASSED|STRANDS PLAYERS)\b`), "1;31"},
	{regexp.MustCompile(`(^|  )(NOT VERIFIED|accepted|not checked)\b`), "1;33"},
	{regexp.MustCompile(`^()(PASSED|ROLLED BACK|(?:ALREADY )?(?:PUBLISHED|PROMOTED|PULLED|DEPLOYED|EXPORTED)|Built|Signed)\b`), "1;32"},
	{regexp.MustCompile(`(  )(ok)\b`), "32"},
	{regexp.MustCompile(`(, )(UNSIGNED|PARTIAL)\b`), "33"},
}

func coloured(line string) string {
	for _, highlight := range highlights {
		line = highlight.words.ReplaceAllString(line, "${1}\x1b["+highlight.colour+"m${2}\x1b[0m")
	}
	return line
}
