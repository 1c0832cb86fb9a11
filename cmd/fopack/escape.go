package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Names come from releases, packs and servers, so nothing that steers a terminal is printed as it is.

func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Bidi_Control, r)
}

func textEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func jsonEscape(r rune) string { return fmt.Sprintf(`\u%04x`, r) }

// escaped rewrites the runes that steer a terminal, except those in keep, and replaces invalid UTF-8.
func escaped(text, keep string, escape func(rune) string) string {
	if !strings.ContainsFunc(text, func(r rune) bool {
		return r == utf8.RuneError || steersTerminal(r) && !strings.ContainsRune(keep, r)
	}) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if steersTerminal(r) && !strings.ContainsRune(keep, r) {
			out.WriteString(escape(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// printable keeps a name on one line and in one column.
func printable(name string) string { return escaped(name, "", textEscape) }

// indented sets off a message's later lines, so that none can pass for a message of its own.
func indented(message string) string {
	return strings.ReplaceAll(escaped(message, "\n\t", textEscape), "\n", "\n    ")
}

// escapingWriter lets line breaks and tabs through, and no other control character.
type escapingWriter struct {
	out    io.Writer
	escape func(rune) string
}

func (w escapingWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.out, escaped(string(p), "\n\t", w.escape))
	return len(p), err
}
