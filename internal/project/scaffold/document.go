package scaffold

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// document is YAML with comments, built line by line.
type document struct {
	lines []string
	marks []Mark
}

func (d *document) bytes() []byte { return []byte(strings.Join(d.lines, "\n") + "\n") }

func (d *document) line(text string) { d.lines = append(d.lines, strings.Split(text, "\n")...) }

// comment writes one line, whatever the arguments hold.
func (d *document) comment(indent, format string, args ...any) {
	d.line(indent + "# " + oneLine(fmt.Sprintf(format, args...)))
}

func (d *document) mark(indent, format string, args ...any) {
	problem := oneLine(fmt.Sprintf(format, args...))
	d.comment(indent, "FIX: %s", problem)
	d.marks = append(d.marks, Mark{len(d.lines), problem})
}

// commentOut disables the lines from an index on.
func (d *document) commentOut(from int, indent string) {
	for i, line := range d.lines[from:] {
		d.lines[from+i] = indent + "# " + strings.TrimPrefix(line, indent)
	}
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }), " ")
}

var plainWord = regexp.MustCompile(`^[\pL\pN_.][\pL\pN_./+*-]*$`)

// scalar writes text so that YAML reads the same text back, inside braces too.
func scalar(text string) string {
	node := yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if text != oneLine(text) {
		node.Style = yaml.DoubleQuotedStyle
	} else if !plainWord.MatchString(text) {
		node.Style = yaml.SingleQuotedStyle
	}
	encoded, _ := yaml.Marshal(&node) // fails only for text that is not UTF-8
	return strings.TrimSuffix(string(encoded), "\n")
}
