package fomain

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// RootConfig names the configuration that has no sub-config applied.
const RootConfig = "(Root)"

// Lookup returns a key's value, and whether the key is there at all.
func (s *Section) Lookup(key string) (string, bool) {
	at, exists := s.index[key]
	if !exists {
		return "", false
	}
	return s.Settings[at].Value, true
}

// Get returns a key's value, or "".
func (s *Section) Get(key string) string {
	value, _ := s.Lookup(key)
	return value
}

// Bool reads a flag: true or false in any case, or an integer. Anything else is false.
func (s *Section) Bool(key string) bool {
	value, _ := parseBool(s.Get(key))
	return value
}

func parseBool(text string) (value, valid bool) {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return number != 0, true
	}
	value = strings.EqualFold(text, "true")
	return value, value || text == "" || strings.EqualFold(text, "false")
}

// Problemf reports a fault in a key, with its line if it has one.
func (s *Section) Problemf(key, format string, args ...any) *fault.Error {
	where := key
	if at, exists := s.index[key]; exists {
		where = fmt.Sprintf("line %d: %s", s.Settings[at].Line, key)
	}
	return fault.Inputf("%s %w", where, fmt.Errorf(format, args...))
}

// Int reads a needed number from 0 to highest.
func (s *Section) Int(key string, highest int) (int, error) {
	text, exists := s.Lookup(key)
	if !exists {
		return 0, s.Problemf(key, "is missing").Hintf("set it, from 0 to %d, before the first [section]", highest)
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 || number > highest {
		return 0, s.Problemf(key, "is %q, expected a number from 0 to %d", text, highest)
	}
	return number, nil
}

// SubConfigs returns the names of the sub-configs, in order.
func (c *Config) SubConfigs() (names []string) {
	for _, section := range c.sectionsNamed("SubConfig") {
		names = append(names, section.Get("Name"))
	}
	return names
}

func (c *Config) sectionsNamed(name string) []Section {
	return slices.DeleteFunc(slices.Clone(c.Sections), func(s Section) bool { return s.Name != name })
}

// WithSubConfig returns the main section with a sub-config laid over it. "" and RootConfig select none.
func (c *Config) WithSubConfig(name string) (*Section, error) {
	own := map[string]*Section{"": {}, RootConfig: {}}
	var problems []error
	for _, section := range c.sectionsNamed("SubConfig") {
		if section.Get("Name") == "" {
			problems = append(problems, fault.Inputf("line %d: [SubConfig] has no Name", section.Line))
			continue
		}
		merged := &Section{}
		for parent := range strings.FieldsSeq(section.Get("Parent")) {
			if own[parent] == nil {
				problems = append(problems, section.Problemf("Parent", "names %q, which is not an earlier sub-config", parent))
				continue
			}
			merged.setAll(own[parent])
		}
		merged.setAll(&section)
		own[section.Get("Name")] = merged
	}
	if own[name] == nil {
		problems = append(problems, fault.Inputf("there is no sub-config %q", name).
			Hintf("the file has: %s", strings.Join(append(c.SubConfigs(), RootConfig), ", ")))
	}
	result := &Section{}
	result.setAll(&c.Section)
	if len(problems) > 0 {
		return result, errors.Join(problems...)
	}
	for _, setting := range own[name].Settings {
		if addend, adds := strings.CutPrefix(setting.Value, "+"); adds {
			setting.Value, setting.Addend = add(result.Get(setting.Key), trim(addend)), trim(addend)
		}
		if setting.Key != "Name" && setting.Key != "Parent" {
			result.set(setting)
		}
	}
	return result, nil
}

func (s *Section) setAll(other *Section) {
	for _, setting := range other.Settings {
		s.set(setting)
	}
}

func add(inherited, addend string) string {
	a, errA := strconv.ParseInt(inherited, 10, 64)
	b, errB := strconv.ParseInt(addend, 10, 64)
	if errA == nil && errB == nil {
		return strconv.FormatInt(a+b, 10)
	}
	return trim(inherited + " " + addend)
}

var bakeDirective = regexp.MustCompile(`\$(ENV|FILE)\{([^}]*)(\}?)`)

// HasBakeReference reports whether a value holds $ENV or $FILE. In a baked config, the baker could not resolve it.
func HasBakeReference(value string) bool { return bakeDirective.MatchString(value) }

// Resolve returns a key's value with $ENV{name} and $FILE{path} filled in. Relative paths start at dir.
// $TARGET_ references stay as they are: the packaged program resolves them.
func (s *Section) Resolve(key, dir string) (string, error) {
	var problems []error
	value := bakeDirective.ReplaceAllStringFunc(s.Get(key), func(directive string) string {
		parts := bakeDirective.FindStringSubmatch(directive)
		text, err := resolveDirective(parts[1], parts[2], dir)
		if parts[3] == "" {
			err = errors.New("the closing } is missing")
		}
		if err != nil {
			problems = append(problems, s.Problemf(key, "has %s: %w", directive, err))
		}
		return text
	})
	return value, errors.Join(problems...)
}

func resolveDirective(kind, name, dir string) (string, error) {
	if kind == "FILE" {
		path := PathFrom(dir, name)
		if _, err := content.Stat(name, path); err != nil { // opening a FIFO would hang
			return "", err
		}
		text, err := content.ReadText(path)
		return trim(text), err
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", errors.New("the variable is not set")
	}
	return value, nil
}

// PathFrom turns a path as someone typed it, with either kind of slash, into a path of this host.
func PathFrom(dir, typed string) string {
	path := filepath.FromSlash(strings.ReplaceAll(typed, `\`, "/"))
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
