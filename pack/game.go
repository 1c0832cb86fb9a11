package pack

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/postfix"
)

const maxLevel = 9

// game is what the main config says.
type game struct {
	path     string
	main     *fomain.Config
	settings *fomain.Section // with the sub-config applied
	// name and version are what the packaged game says of itself.
	name, version string
}

// file returns the path that a setting names, or "".
func (g game) file(key string) string {
	if typed := g.main.Get(key); typed != "" {
		return fomain.PathFrom(filepath.Dir(g.path), typed)
	}
	return ""
}

// failInGame records problems of the main config.
func (p *planner) failInGame(err error) bool { return p.fail(fault.In(p.game.path, err)) }

func checkStems(names postfix.Names) error {
	var problems []error
	for _, name := range [][2]string{{"dev", names.Dev}, {"nice", names.Nice}} {
		if !project.IsPlainName(name[1]) {
			problems = append(problems, fault.Usagef("the %s name %q cannot be part of a file name", name[0], name[1]))
		}
	}
	return errors.Join(problems...)
}

func (p *planner) readMainConfig() bool {
	g := &p.game
	g.path = p.Project.MainConfig
	text, err := p.readSource(g.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Inputf("%s: the main config is missing", g.path)
	}
	if err == nil {
		err = fault.In(g.path, fomain.CheckText(text))
	}
	g.main = fomain.Parse(text)
	g.settings = &g.main.Section
	return !p.fail(err)
}

// readLayout reports false for an engine that fopack cannot package at all.
func (p *planner) readLayout() bool {
	var err error
	p.layout, err = layout.Of(p.game.main)
	return !p.failInGame(err) || p.layout.ResourcesPath
}

// readSubConfig reports false if it is unclear what to look for in the bake.
func (p *planner) readSubConfig() bool {
	var err error
	p.game.settings, err = p.game.main.WithSubConfig(p.Profile.Config)
	return !p.failInGame(errors.Join(err, p.game.main.CheckPacks()))
}

func (p *planner) readTitle() {
	p.game.name = p.title(fomain.GameNameKey, p.Project.NiceName)
	p.game.version = p.title(fomain.GameVersionKey, noVersion)
}

const noVersion = "0.0.0"

// title prefers the baked value. The main config agrees with it, as far as this machine can resolve its own.
func (p *planner) title(key, fallback string) string {
	for _, name := range []fomain.Side{fomain.Client, fomain.Server} {
		if s := p.sides[name]; s != nil && s.Full.Get(key) != "" {
			if fomain.HasBakeReference(s.Full.Get(key)) {
				p.fail(fault.Inputf("%s: %w", s.Full.Path, s.Full.Problemf(key, "is %s, which the baker could not resolve", s.Full.Get(key))).
					Hintf("provide that file or variable, and bake again"))
				return fallback
			}
			return p.oneLine(&s.Full.Section, s.Full.Path, key, fallback)
		}
	}
	return p.oneLine(p.game.settings, p.game.path, key, fallback)
}

// installerTitle leaves out what a sub-config says, as the engine's packager does.
func (p *planner) installerTitle(pkg *plannedPackage, key string) string {
	title, fallback := p.game.name, p.Project.NiceName
	if key == fomain.GameVersionKey {
		if pkg.MSIVersion != "" {
			return pkg.MSIVersion
		}
		title, fallback = p.game.version, noVersion
	}
	if p.game.settings.Get(key) == p.game.main.Get(key) {
		return title
	}
	return p.oneLine(&p.game.main.Section, p.game.path, key, fallback)
}

// readSource reads a small text input, and notes it for the provenance.
func (p *planner) readSource(path string) (string, error) {
	file, err := content.Stat(filepath.Base(path), path)
	if err != nil {
		return "", err
	}
	p.sources = append(p.sources, source{file.Path, []content.File{file}})
	return content.ReadText(path)
}

func (p *planner) oneLine(settings *fomain.Section, where, key, fallback string) string {
	value, err := settings.Resolve(key, filepath.Dir(p.game.path))
	switch {
	case err != nil:
	case strings.ContainsFunc(value, unicode.IsControl):
		err = settings.Problemf(key, "is %.60q, expected one line of text", value)
	case value == "" && settings.Get(key) != "":
		err = settings.Problemf(key, "is %s, which is empty", settings.Get(key))
	}
	if p.fail(fault.In(where, err)) {
		return fallback
	}
	return cmp.Or(value, fallback)
}

func (p *planner) readLevels() {
	number := func(key string, highest int, given *int) int {
		if given != nil {
			return *given
		}
		value, err := p.game.main.Int(key, highest)
		p.failInGame(err)
		return value
	}
	p.bundleLevel = number("Baking.BundleCompressLevel", maxLevel, p.BundleLevel)
	p.packOptions.Jobs = p.Jobs
	if p.anyPackage(hasResources) {
		p.packOptions.Level = number("Baking.ResourcePackCompressLevel", maxLevel, p.PackLevel)
		p.packOptions.MinGain = number("Baking.ResourcePackMinCompressGain", 100, nil)
	}
}
