// Package fomain reads the engine's configuration text: a game's .fomain, and the baked configs made from it.
package fomain

import (
	"path"
	"strings"

	"github.com/fopack/fopack/internal/fault"
)

// Config is a parsed text. The embedded Section is the main one, which precedes every header.
type Config struct {
	Section
	Sections []Section
}

// Section is a header and the settings below it.
type Section struct {
	Name     string
	Line     int
	Settings []Setting // in order of first appearance, each key once

	index   map[string]int
	growing map[string]*strings.Builder // the values that "+=" has added to
}

// Setting is one key with its final value.
type Setting struct {
	Key, Value string
	Line       int
	// Addend is the part of Value that a sub-config added with "Key = +text".
	Addend string
}

// IsConfigFile reports whether a slash path names a main config or a baked one.
func IsConfigFile(name string) bool { return strings.HasPrefix(path.Ext(name), ".fomain") }

const blanks = " \t\r\n\v\f"

// Parse reads text as the engine does. Like the engine, it skips what it does not understand.
func Parse(text string) *Config {
	config := &Config{}
	section := &config.Section
	for number, line := range logicalLines(strings.TrimPrefix(text, "\ufeff")) {
		if header, isHeader := strings.CutPrefix(line, "["); isHeader {
			name, _, closed := strings.Cut(header, "]")
			if name = trim(name); closed && name != "" {
				config.Sections = append(config.Sections, Section{Name: name, Line: number})
				section = &config.Sections[len(config.Sections)-1]
			}
		} else if key, value, assigns := strings.Cut(line, "="); assigns {
			section.assign(key, trim(value), number)
		}
	}
	return config
}

// CheckText refuses a file in which the engine would find no settings, although its author may see some.
func CheckText(text string) error {
	switch text = trim(text); {
	case text == "":
		return fault.Inputf("the file is empty")
	case strings.Contains(text, "\r") && !strings.Contains(text, "\n"):
		return fault.Inputf("its lines end in CR alone, so the engine reads them as one").Hintf("save it with LF or CRLF")
	}
	return nil
}

func trim(text string) string { return strings.Trim(text, blanks) }

// logicalLines yields each line with its number, continuations joined and the comment removed, in that order.
func logicalLines(text string) func(yield func(int, string) bool) {
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		number, first := 0, 1
		for line := range strings.SplitSeq(text+"\n", "\n") {
			number++
			line = trim(line)
			if strings.HasSuffix(line, ` \`) || strings.HasSuffix(line, "\t\\") {
				joined.WriteString(trim(line[:len(line)-1]) + " ")
				continue
			}
			joined.WriteString(line)
			if !yield(first, trim(withoutComment(joined.String()))) {
				return
			}
			joined.Reset()
			first = number + 1
		}
	}
}

func withoutComment(line string) string {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '"':
			quoted = !quoted
		case '#':
			if !quoted {
				return line[:i]
			}
		}
	}
	return line
}

func (s *Section) assign(key, value string, line int) {
	key, appends := strings.CutSuffix(key, "+")
	if key = trim(key); key == "" {
		return
	}
	if old, exists := s.Lookup(key); appends && exists {
		// A copy for each line would make a long run of them quadratic.
		if s.growing[key] == nil || s.growing[key].String() != old {
			if s.growing == nil {
				s.growing = map[string]*strings.Builder{}
			}
			s.growing[key] = new(strings.Builder)
			s.growing[key].WriteString(old)
		}
		if value != "" {
			s.growing[key].WriteString(" " + value)
		}
		value = trim(s.growing[key].String())
	}
	s.set(Setting{Key: key, Value: value, Line: line})
}

func (s *Section) set(setting Setting) {
	if at, exists := s.index[setting.Key]; exists {
		s.Settings[at] = setting
		return
	}
	if s.index == nil {
		s.index = map[string]int{}
	}
	s.index[setting.Key] = len(s.Settings)
	s.Settings = append(s.Settings, setting)
}
