package cmake

import (
	"fmt"
	"regexp"
	"strings"
)

// command is one invocation, such as set(A b).
type command struct {
	name string // in lower case, as CMake ignores case here
	args []argument
	line int
}

type quoting int

const (
	unquoted quoting = iota
	quoted
	bracketed
)

// argument is as written, less its quotes or brackets.
type argument struct {
	text    string
	quoting quoting
}

var (
	commandStart = regexp.MustCompile(`^([A-Za-z_]\w*)[ \t]*\(`)
	bracketStart = regexp.MustCompile(`^\[(=*)\[\n?`)
	quotedText   = regexp.MustCompile(`(?s)^"((?:[^"\\]|\\.)*)"`)
	// Quotes inside an unquoted argument, as in -DA="b c", are part of it.
	unquotedText = regexp.MustCompile(`(?s)^(?:[^\s()#"\\]|\\.)(?:[^\s()#"\\]|\\.|"(?:[^"\\\n]|\\.)*")*`)
)

type scanner struct {
	rest string
	line int
}

// parse splits a CMake file into its commands.
func parse(text string) ([]command, error) {
	s := &scanner{rest: strings.ReplaceAll(text, "\r\n", "\n"), line: 1}
	var commands []command
	for {
		if err := s.skipBlank(); err != nil || s.rest == "" {
			return commands, err
		}
		c := command{line: s.line}
		start := s.take(commandStart)
		if start == nil {
			found, _, _ := strings.Cut(s.rest, "\n")
			return nil, fmt.Errorf("line %d: expected a CMake command, found %.40q", s.line, found)
		}
		c.name = strings.ToLower(start[1])
		if err := s.arguments(&c); err != nil {
			return nil, err
		}
		commands = append(commands, c)
	}
}

func (s *scanner) advance(n int) {
	s.line += strings.Count(s.rest[:n], "\n")
	s.rest = s.rest[n:]
}

func (s *scanner) take(pattern *regexp.Regexp) []string {
	match := pattern.FindStringSubmatch(s.rest)
	if match != nil {
		s.advance(len(match[0]))
	}
	return match
}

// skipBlank passes white space and comments.
func (s *scanner) skipBlank() error {
	for {
		s.advance(len(s.rest) - len(strings.TrimLeft(s.rest, " \t\r\n")))
		if !strings.HasPrefix(s.rest, "#") {
			return nil
		}
		s.advance(1)
		if start := s.take(bracketStart); start == nil {
			comment, _, _ := strings.Cut(s.rest, "\n")
			s.advance(len(comment))
		} else if _, err := s.bracketBody(start[1]); err != nil {
			return err
		}
	}
}

func (s *scanner) bracketBody(equals string) (string, error) {
	body, _, closed := strings.Cut(s.rest, "]"+equals+"]")
	if !closed {
		return "", fmt.Errorf("line %d: [%s[ is never closed", s.line, equals)
	}
	s.advance(len(body) + len(equals) + 2)
	return body, nil
}

func (s *scanner) arguments(c *command) error {
	for depth := 1; ; {
		if err := s.skipBlank(); err != nil {
			return err
		}
		if s.rest == "" {
			return fmt.Errorf("line %d: the command is never closed with )", c.line)
		}
		arg, err := s.argument()
		if err != nil {
			return err
		}
		switch arg {
		case argument{"(", unquoted}:
			depth++
		case argument{")", unquoted}:
			if depth--; depth == 0 {
				return nil
			}
		}
		c.args = append(c.args, arg)
	}
}

func (s *scanner) argument() (argument, error) {
	if first := s.rest[:1]; first == "(" || first == ")" {
		s.advance(1)
		return argument{first, unquoted}, nil
	}
	if start := s.take(bracketStart); start != nil {
		body, err := s.bracketBody(start[1])
		return argument{body, bracketed}, err
	}
	if match := s.take(quotedText); match != nil {
		return argument{match[1], quoted}, nil
	}
	if match := s.take(unquotedText); match != nil {
		return argument{match[0], unquoted}, nil
	}
	return argument{}, fmt.Errorf("line %d: a quote or an escape is never finished", s.line)
}
