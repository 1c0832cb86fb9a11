package layout

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// usage is Resources.usage.json. It is read token by token, because
// json.Unmarshal accepts repeated keys and field names in any case.
type usage struct {
	version               bool
	buildHash, configHash string
	packs                 map[string][]string
}

const maxUsageDepth = 500

type usageParser struct{ *json.Decoder }

func parseUsage(text string) (*usage, error) {
	parser := usageParser{json.NewDecoder(strings.NewReader(text))}
	parser.UseNumber()
	parsed := &usage{}
	err := parser.object("the manifest", func(field string) error { return parser.field(parsed, field) })
	if err == nil {
		if _, trailing := parser.Token(); !errors.Is(trailing, io.EOF) {
			err = errors.New("malformed JSON: text follows the object")
		}
	}
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("malformed JSON: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:parser.InputOffset()], "\n"), err)
	}
	return parsed, parsed.checkComplete()
}

func (u *usage) checkComplete() error {
	var problems []error
	need := func(field string, present bool) {
		if !present {
			problems = append(problems, fmt.Errorf("%s is missing or empty", field))
		}
	}
	need("Version", u.version)
	need("BuildHash", u.buildHash != "")
	need("BakingConfigHash", u.configHash != "")
	need("Packs", u.packs != nil)
	return errors.Join(problems...)
}

func (p usageParser) field(into *usage, name string) (err error) {
	switch name {
	case "Version":
		var token json.Token
		if token, err = p.Token(); err == nil && token != json.Number("1") {
			err = fmt.Errorf("%s is %#v, expected the integer 1", name, token)
		}
		into.version = true
	case "BuildHash":
		into.buildHash, err = p.text(name)
	case "BakingConfigHash":
		into.configHash, err = p.text(name)
	case "Packs":
		into.packs = map[string][]string{}
		err = p.object(name, func(pack string) (err error) {
			into.packs[pack], err = p.paths(pack)
			return err
		})
	case "Reasons":
		err = p.skip(0)
	default:
		err = fmt.Errorf("unknown field %q", name)
	}
	return err
}

func (p usageParser) text(what string) (string, error) {
	token, err := p.Token()
	text, isText := token.(string)
	if err == nil && !isText {
		err = fmt.Errorf("%s is not a string", what)
	}
	return text, err
}

func (p usageParser) open(delimiter json.Delim, what, kind string) error {
	token, err := p.Token()
	if err == nil && token != delimiter {
		err = fmt.Errorf("%s is not %s", what, kind)
	}
	return err
}

func (p usageParser) paths(pack string) (paths []string, err error) {
	if err := p.open('[', "pack "+pack, "an array"); err != nil {
		return nil, err
	}
	what := "a path of pack " + pack
	err = p.untilEnd(func() error {
		name, err := p.text(what)
		paths = append(paths, name)
		return err
	})
	return paths, err
}

func (p usageParser) untilEnd(item func() error) error {
	for p.More() {
		if err := item(); err != nil {
			return err
		}
	}
	_, err := p.Token()
	return err
}

func (p usageParser) object(what string, value func(key string) error) error {
	if err := p.open('{', what, "an object"); err != nil {
		return err
	}
	return p.members(value)
}

func (p usageParser) members(value func(key string) error) error {
	seen := map[string]bool{}
	return p.untilEnd(func() error {
		key, err := p.text("a key")
		if err != nil {
			return err
		}
		if seen[key] {
			return fmt.Errorf("key %q is repeated", key)
		}
		seen[key] = true
		return value(key)
	})
}

// skip passes over any value, still refusing repeated keys.
func (p usageParser) skip(depth int) error {
	if depth > maxUsageDepth {
		return fmt.Errorf("values are nested more than %d deep", maxUsageDepth)
	}
	token, err := p.Token()
	switch token {
	case json.Delim('{'):
		return p.members(func(string) error { return p.skip(depth + 1) })
	case json.Delim('['):
		return p.untilEnd(func() error { return p.skip(depth + 1) })
	}
	return err
}
