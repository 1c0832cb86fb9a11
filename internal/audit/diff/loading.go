package diff

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/audit/finding"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/loader"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// An update replaces the runtime and no other library. So its imports are resolved among the files that players have.

// A loading is a player's host with one runtime, among the files of one package.
type loading struct {
	*loader.Process
	added []*loader.Module // by the runtime, itself first
}

func (c *comparison) directory(p *contents.Package) *loader.Directory {
	if c.directories[p] == nil {
		c.directories[p] = p.Directory()
	}
	return c.directories[p]
}

// load gives an updated runtime the place that the engine does: below the user's root, if the client is an installed one.
func (c *comparison) load(p player, runtime *loader.Binary, machine binpatch.Machine, updated bool) (l loading, err error) {
	directory := c.directory(p.Package)
	l.Process = directory.Start(machine)
	if p.Host.Patched != nil {
		host, err := directory.Binary(p.Host.File.Path)
		if err == nil {
			_, err = l.Load(host, false)
		}
		if err != nil {
			return l, err
		}
	}
	_, installed := p.Package.Tree.Find(postfix.InstalledMarker)
	l.added, err = l.Load(runtime, updated && (installed || p.Package.Wrapped))
	return l, err
}

// machineFor picks a universal binary's slice.
func machineFor(target string, binary *loader.Binary) binpatch.Machine {
	at := slices.IndexFunc(binary.Slices, func(s binpatch.Linkage) bool { return strings.HasSuffix(target, "-"+string(s.Machine)) })
	return binary.Slices[max(at, 0)].Machine
}

// A loadCheck compares a player's install after the update with the install before, and with a fresh one.
type loadCheck struct {
	player
	installed            *loader.Directory
	before, after, fresh loading
	expected             loader.Expectations // by the old package
	findings             finding.List
}

func (c *comparison) loadProblems(p player, offered content.File) (finding.List, error) {
	runtime, err := loader.Read(offered)
	if err != nil || len(runtime.Slices) == 0 {
		return nil, err
	}
	machine, directory := machineFor(p.Target, runtime), c.directory(p.Package)
	oldRuntime, programs := p.Host, []loader.Program{{Path: p.Host.File.Path}}
	if p.Host.Patched != nil {
		oldRuntime, programs = cmp.Or(p.shippedRuntime(), &contents.Program{}), p.Package.Started()
	}
	check := loadCheck{player: p, installed: directory, fresh: loading{Process: directory.Start(machine)}}
	shipped, err := directory.Binary(oldRuntime.File.Path)
	var problems [4]error
	check.expected, problems[0] = directory.Expectations(programs, machine)
	check.before, problems[1] = c.load(p, shipped, machine, false)
	check.after, problems[2] = c.load(p, runtime, machine, true)
	if next, found := c.successorOf(p); found {
		check.fresh, problems[3] = c.load(next, runtime, machine, false)
	}
	if err := cmp.Or(err, cmp.Or(problems[:]...)); err != nil {
		return nil, err
	}
	check.checkSystem()
	check.checkPaths()
	if p.Host.Patched != nil { // else the player's libraries are unknown
		check.checkSymbols()
	}
	return check.findings, nil
}

func (l *loadCheck) find(kind finding.Kind, subject, format string, args ...any) {
	l.findings.Add(finding.New(kind, subject, l.label(), format, args...))
}

func consequence(delayed bool) string {
	if delayed {
		return "fails at its first call"
	}
	return "does not load"
}

// broughtBy returns the file of the new package that serves a library's name, or nil.
func (l *loadCheck) broughtBy(name string) *loader.Module {
	for _, module := range l.fresh.Modules {
		for _, need := range module.Needs {
			if library := module.Library(need.Name); library != nil && strings.EqualFold(need.Name, name) {
				return library
			}
		}
	}
	return nil
}

func (l *loadCheck) checkSystem() {
	more := loader.ExpectationsOf(l.after.added).Beyond(l.expected)
	for _, library := range more.Libraries {
		if brought := l.broughtBy(library.Name); brought != nil {
			l.find(finding.MissingLibrary, path.Base(brought.FileName()),
				"%s needs %s, which only the new package has: in an updated install it %s", library.NeededBy, brought.FileName(), consequence(library.Delayed))
		} else {
			l.find(finding.SystemLibrary, path.Base(library.Name),
				"%s needs %s of the system, which the old package did not: without that it %s", library.NeededBy, library.Name, consequence(library.Delayed))
		}
	}
	for _, version := range more.Versions {
		before := "none"
		if had, found := l.expected.Version(version.Of); found {
			before = had.Least
		}
		l.find(finding.NewerSystem, version.Of, "%s needs %s, and the old package needed %s", version.NeededBy, version, before)
	}
}

func (l *loadCheck) checkPaths() {
	isUnreachable := func(module *loader.Module) bool { return module.Unreachable }
	if len(l.Package.Bundled) > 0 || slices.ContainsFunc(l.before.Modules, isUnreachable) {
		return // the game only ever started with a launcher that sets the path
	}
	for _, module := range l.after.added {
		if module.Unreachable {
			l.find(finding.LibraryPath, path.Base(module.FileName()),
				"%s needs %s, which players have, but no run path leads there from the updated runtime: it does not load",
				module.LoadedBy.FileName(), module.FileName())
		}
	}
}

func (l *loadCheck) checkSymbols() {
	neverMet := map[binpatch.Symbol]bool{}
	for _, symbol := range l.before.Unresolved(l.before.Modules) {
		neverMet[symbol.Symbol] = true
	}
	lacking := map[[2]string][]string{} // by importer and library
	for _, symbol := range l.after.Unresolved(l.after.added) {
		libraries := symbol.Libraries
		if definer := l.fresh.Definer(symbol.Symbol); definer != nil && len(libraries) != 1 {
			libraries = []*loader.Module{definer}
			// A library that players lack altogether is a finding of its own.
			if !l.installed.Has(definer.FileName()) {
				continue
			}
		}
		if len(libraries) > 0 && !neverMet[symbol.Symbol] {
			key := [2]string{symbol.Importer.FileName(), libraries[0].FileName()}
			lacking[key] = append(lacking[key], symbol.String())
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(lacking), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		l.find(finding.MissingSymbol, path.Base(key[1]), "%s imports %s, which the %s that players have lacks", key[0], loader.Few(lacking[key]), key[1])
	}
}
