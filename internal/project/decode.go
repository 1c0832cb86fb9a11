package project

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fopack/fopack/internal/fault"
)

// List is a YAML list of strings. A single string stands for a list of one.
type List []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = List{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// places holds the line of each dotted key.
type places map[string]int

// describe names a key with its line, or with its parent's when the key is absent.
func (p places) describe(key string) string {
	for known := key; known != ""; known = known[:max(strings.LastIndexAny(known, ".["), 0)] {
		if line, found := p[known]; found {
			return fmt.Sprintf("line %d: %s", line, key)
		}
	}
	return key
}

func decode(text string, file *File) (places, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fault.Usagef("the file is empty").Hintf("'fopack init' writes one")
	} else if err != nil {
		return nil, yamlError(err)
	}
	for {
		var extra yaml.Node
		if err := decoder.Decode(&extra); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, yamlError(err)
		} else if extra.Content[0].Tag != "!!null" {
			return nil, fault.Usagef("line %d: a second YAML document starts here, expected one", extra.Line)
		}
	}
	// Decoding comes first because the library refuses aliases that loop or explode.
	err := document.Decode(file)
	if _, mistyped := errors.AsType[*yaml.TypeError](err); err != nil && !mistyped {
		return nil, yamlError(err)
	}
	shape := shapeCheck{places: places{}}
	shape.check("", document.Content[0], reflect.TypeFor[File]())
	if len(shape.problems) == 0 && err != nil {
		return nil, yamlError(err)
	}
	return shape.places, errors.Join(shape.problems...)
}

func yamlError(err error) error {
	message := strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:"))
	return fault.Usagef("%s", message).Hintf("%s", yamlHint)
}

const yamlHint = "indent with spaces, and put a value in 'single quotes' if it holds a backslash or \": \", or starts with * [ { or &"

// shapeCheck compares a YAML tree with the Go types, to name unknown keys and misplaced values in the user's terms.
type shapeCheck struct {
	places   places
	problems []error
}

func (s *shapeCheck) problemf(key string, node *yaml.Node, format string, args ...any) *fault.Error {
	problem := fault.Usagef("line %d: %s", node.Line, strings.TrimSpace(key+" "+fmt.Sprintf(format, args...)))
	s.problems = append(s.problems, problem)
	return problem
}

func (s *shapeCheck) check(key string, node *yaml.Node, want reflect.Type) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch kind := want.Kind(); {
	case node.Tag == "!!null" && kind != reflect.Pointer && kind != reflect.Struct:
	case node.Tag == "!!null":
		// An empty "sign:" must not quietly mean unsigned.
		_ = s.problemf(key, node, "is empty").Hintf("fill it in or remove it")
	case kind == reflect.Pointer:
		s.check(key, node, want.Elem())
	case kind == reflect.String, want == reflect.TypeFor[List]() && node.Kind == yaml.ScalarNode:
		s.checkText(key, node)
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			itemKey := fmt.Sprintf("%s[%d]", key, i)
			s.places[itemKey] = item.Line
			s.check(itemKey, item, want.Elem())
		}
	case kind == reflect.Slice:
		_ = s.problemf(key, node, "must be a list")
	case node.Kind == yaml.MappingNode:
		s.checkMapping(key, node, want)
	default:
		_ = s.problemf(key, node, "must hold \"key: value\" pairs")
	}
}

func (s *shapeCheck) checkText(key string, node *yaml.Node) {
	// In double quotes YAML reads the \r of "keys\release.key" as a carriage return.
	escaped := node.Style == yaml.DoubleQuotedStyle && strings.ContainsAny(node.Value, "\x00\a\b\t\n\v\f\r\x1b\u0085\u00a0\u2028\u2029")
	if node.Kind != yaml.ScalarNode {
		_ = s.problemf(key, node, "must be a single value").Hintf("%s", yamlHint)
	} else if escaped {
		_ = s.problemf(key, node, "holds a control character, as a backslash in double quotes starts an escape").Hintf("%s", yamlHint)
	}
}

func (s *shapeCheck) checkMapping(key string, node *yaml.Node, want reflect.Type) {
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := pair[0], pair[1]
		if name.Tag == "!!merge" {
			if value.Kind != yaml.SequenceNode {
				s.check(key, value, want)
			}
			continue
		}
		child := strings.TrimPrefix(key+"."+name.Value, ".")
		s.places[child] = name.Line
		if want.Kind() == reflect.Map {
			s.check(child, value, want.Elem())
		} else if field, known := fieldFor(want, name.Value); field != nil {
			s.check(child, value, field)
		} else {
			_ = s.problemf("", name, "unknown key %q", child).Hintf("the keys here are: %s", strings.Join(known, ", "))
		}
	}
}

// fieldFor returns the type of a struct's YAML key, or else all of its keys.
func fieldFor(structure reflect.Type, key string) (field reflect.Type, known []string) {
	for candidate := range structure.Fields() {
		if tag := candidate.Tag.Get("yaml"); tag != "-" {
			if tag == key {
				return candidate.Type, nil
			}
			known = append(known, tag)
		}
	}
	return nil, known
}
