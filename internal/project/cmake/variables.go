package cmake

import (
	"cmp"
	"strings"
)

// Limits that stop a file that doubles a variable again and again, or nests references without end.
const (
	maxValueBytes = 64 << 10
	maxNesting    = 16
)

// Value is an argument or a variable, with its references replaced.
type Value struct {
	// Text still holds the references that could not be resolved.
	Text string
	// Unresolved is the first of those, such as "${CMAKE_BINARY_DIR}".
	Unresolved string
}

func unknown(reference string) Value { return Value{reference, reference} }

func unknownVariable(name string) Value { return unknown("${" + name + "}") }

// Join returns the values' texts with a separator between them.
func Join(values []Value, separator string) Value {
	var joined Value
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i], joined.Unresolved = v.Text, cmp.Or(joined.Unresolved, v.Unresolved)
	}
	joined.Text = strings.Join(texts, separator)
	return joined
}

type variables map[string]Value

// get takes an unset variable as unknown, not as empty: the engine or the command line may set it.
func (v variables) get(name string) Value {
	if value, set := v[name]; set {
		return value
	}
	return unknownVariable(name)
}

// evaluate turns arguments into values. An unquoted one is a list, of any length.
func (v variables) evaluate(args []argument) (values []Value) {
	for _, arg := range args {
		value := Value{Text: arg.text}
		if arg.quoting != bracketed {
			value, _ = v.expand(arg.text, 0)
		}
		if arg.quoting != unquoted {
			values = append(values, value)
			continue
		}
		for item := range strings.SplitSeq(strings.ReplaceAll(value.Text, `\;`, "\x00"), ";") {
			element := Value{Text: strings.ReplaceAll(item, "\x00", ";")}
			if value.Unresolved != "" && strings.Contains(item, "$") {
				element.Unresolved = value.Unresolved
			}
			if item != "" {
				values = append(values, element)
			}
		}
	}
	return values
}

// expand replaces escapes and references. Inside a reference it stops after the closing brace.
func (v variables) expand(text string, depth int) (value Value, rest string) {
	var out strings.Builder
	for text != "" {
		opening := referenceStart(text)
		switch {
		case opening != "" && depth < maxNesting && out.Len() <= maxValueBytes:
			name, rest := v.expand(text[len(opening):], depth+1)
			resolved := v.get(name.Text)
			if opening != "${" || name.Unresolved != "" {
				resolved = unknown(opening + name.Text + "}")
			}
			out.WriteString(resolved.Text)
			text, value.Unresolved = rest, cmp.Or(value.Unresolved, resolved.Unresolved)
		case opening != "":
			out.WriteString(opening)
			text, value.Unresolved = text[len(opening):], cmp.Or(value.Unresolved, opening+"...}")
		case text[0] == '}' && depth > 0:
			return Value{out.String(), value.Unresolved}, text[1:]
		case text[0] == '\\' && len(text) > 1:
			out.WriteString(unescape(text[1:2]))
			text = text[2:]
		default:
			if strings.HasPrefix(text, "$<") {
				value.Unresolved = cmp.Or(value.Unresolved, "a generator expression")
			}
			out.WriteByte(text[0])
			text = text[1:]
		}
	}
	return Value{out.String(), value.Unresolved}, ""
}

func referenceStart(text string) string {
	for _, opening := range []string{"${", "$ENV{", "$CACHE{"} {
		if strings.HasPrefix(text, opening) {
			return opening
		}
	}
	return ""
}

func unescape(char string) string {
	switch char {
	case "n":
		return "\n"
	case "r":
		return "\r"
	case "t":
		return "\t"
	case "\n":
		return ""
	case ";": // matters when the value is split as a list
		return `\;`
	}
	return char
}
