package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
)

// Load reads and checks a project file. A missing one matches fs.ErrNotExist.
func Load(filePath string) (*File, error) {
	text, err := content.ReadText(filePath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usagef("%s: %w", filePath, fs.ErrNotExist).
			Hintf("run fopack in the game's directory, or write the file with 'fopack init'; 'fopack demo' shows a sample")
	}
	if err != nil {
		return nil, fault.Usagef("%w", err)
	}
	return Parse(text, filePath)
}

// Parse is Load for text that has been read from filePath.
func Parse(text, filePath string) (*File, error) {
	file := &File{Path: filePath}
	places, err := decode(text, file)
	if err != nil {
		return nil, fault.In(filePath, err)
	}
	check := checker{places: places, dir: filepath.Dir(filePath)}
	check.file(file)
	if len(check.problems) > 0 {
		return nil, fault.In(filePath, errors.Join(check.problems...))
	}
	return file, nil
}

// checker checks values and resolves paths. Each method takes the dotted key of the value at hand.
type checker struct {
	places   places
	dir      string
	problems []error
}

func (c *checker) problemf(key, format string, args ...any) *fault.Error {
	problem := fault.Usagef("%s %s", c.places.describe(key), fmt.Sprintf(format, args...))
	c.problems = append(c.problems, problem)
	return problem
}

func (c *checker) needed(key, value string) {
	if value == "" {
		_ = c.problemf(key, "is missing")
	}
}

func (c *checker) resolve(paths ...*string) {
	for _, typed := range paths {
		if *typed != "" && !strings.Contains(*typed, "://") {
			*typed = fomain.PathFrom(c.dir, *typed)
		}
	}
}

func (c *checker) file(f *File) {
	c.needed("main_config", f.MainConfig)
	c.needed("dev_name", f.DevName)
	c.needed("nice_name", f.NiceName)
	c.needed("inputs", strings.Join(f.Inputs, ""))
	c.needed("profiles", strings.Join(f.profileNames(), ""))
	c.resolve(&f.MainConfig, &f.Engine)
	for i := range f.Inputs {
		c.resolve(&f.Inputs[i])
	}
	for _, name := range f.profileNames() {
		f.Profiles[name].Name = name
		c.profile("profiles."+name, f.Profiles[name])
		c.flavor("profiles."+name, f.Profiles[name], f)
	}
}

func (c *checker) profile(key string, p *Profile) {
	c.linux(&p.Linux)
	if p.Output == "" && !IsPlainName(p.Name) {
		_ = c.problemf(key, "cannot name a directory").Hintf("rename the profile, or give it an output")
	}
	p.Output = cmp.Or(p.Output, "dist/"+p.Name)
	c.resolve(&p.Output)
	if len(p.Declared) == 0 {
		c.needed(key+".packages", "")
	}
	for i, declared := range p.Declared {
		parsed, err := declared.Parse()
		c.problems = append(c.problems, fault.Split(fault.In(c.places.describe(fmt.Sprintf("%s.packages[%d]", key, i)), err))...)
		p.Packages = append(p.Packages, parsed)
	}
	for i := range p.Include {
		var err error
		p.Include[i], err = p.Include[i].Clean()
		c.problems = append(c.problems, fault.Split(fault.In(c.places.describe(fmt.Sprintf("%s.include[%d]", key, i)), err))...)
	}
	c.expectedClients(key+".expected_clients", p)
	if p.Sign != nil {
		c.sign(key+".sign", p.Sign)
	}
	if p.Trust != nil {
		c.trust(key+".trust", p.Trust)
	}
}

// Clean checks an include, and returns it with slash paths.
func (i Include) Clean() (Include, error) {
	var problems []error
	clean := func(name, typed string) string {
		slashed := strings.ReplaceAll(typed, `\`, "/")
		cleaned := path.Clean(slashed)
		if cleaned == "." || path.IsAbs(cleaned) || strings.Contains(cleaned, ":") || slices.Contains(strings.Split(slashed, "/"), "..") {
			problems = append(problems, fault.Usagef("%s is %q, expected a relative path with no \"..\"", name, typed))
		}
		return cleaned
	}
	cleaned := Include{clean("source", i.Source), clean("target", i.Target)}
	if !doublestar.ValidatePattern(cleaned.Source) {
		problems = append(problems, fault.Usagef("source %q is not a valid pattern", i.Source))
	}
	return cleaned, errors.Join(problems...)
}

func (c *checker) trust(key string, t *Trust) {
	switch keyless := t.Identity != "" || t.Issuer != "" || t.TrustedRoot != ""; {
	case keyless && t.Key != "":
		_ = c.problemf(key, "has both a key and an identity; choose one")
	case keyless:
		c.needed(key+".identity", t.Identity)
		c.needed(key+".issuer", t.Issuer)
	default:
		c.needed(key+".key", t.Key)
	}
	c.notKeyMaterial(key+".key", t.Key)
	c.resolve(&t.Key, &t.TrustedRoot, &t.AuthenticodeRoots, &t.TimestampRoots)
}
