package pack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/update/wire"
	"github.com/fopack/fopack/postfix"
)

// servedClient is a client variant, and the build that its updates come from.
type servedClient struct {
	entry   entryDir
	variant postfix.Variant
}

// updates is what a server hands to clients: each file's path starts with its update target.
type updates struct {
	items   []item
	claimed map[string]entryDir // by update target and build name
	// otherTargets holds, for a build with a universal runtime, the update targets of its other machines.
	otherTargets map[entryDir][]string
	entries      []entryDir // the client builds in use, the declared ones first
	declared     int
	skipped      []skippedBuild
}

func (u *updates) targetsOf(entry entryDir) []string {
	return append([]string{entry.UpdateTarget()}, u.otherTargets[entry]...)
}

// addUpdates gives a server the client's packs, and the payloads of every client build.
func (p *planner) addUpdates(server *plannedPackage) {
	client := p.sides[fomain.Client]
	if client == nil {
		return
	}
	if p.updates == nil {
		p.planUpdates(client)
	}
	dirs := server.side.Directories
	server.items = append(server.items, p.packItems(client, dirs.Served, client.packs)...)
	for _, own := range server.items {
		p.fail(fault.In(own.path, server.checkPlace(own.path)))
	}
	for _, payload := range p.updates.items {
		if strings.Count(payload.path, "/") > 1 {
			p.fail(fault.Inputf("%s: would lie in a subdirectory of an update target, which stops the server at its start", payload.path).
				Hintf("give the pack with the class libraries a name with no slash"))
		}
		payload.path = path.Join(dirs.PlatformBinaries, payload.path)
		server.items = append(server.items, payload)
	}
}

func (p *planner) planUpdates(client *side) {
	u := &updates{claimed: map[string]entryDir{}, otherTargets: map[entryDir][]string{}}
	p.updates = u
	for _, pkg := range p.packages {
		for _, declared := range pkg.clients {
			if declared.entry.UpdateTarget() == "" {
				p.fail(fault.Inputf("%s: the engine has no update target for %s %s, so the server could send this client no runtime",
					pkg.name, pkg.Platform, declared.entry.Arch).Hintf("name its build after one of %s", pkg.Platform.Archs()))
				continue
			}
			if !slices.Contains(u.entries, declared.entry) {
				u.entries = append(u.entries, declared.entry)
			}
			p.addPayload(declared, declared.entry.UpdateTarget(), client, true)
		}
	}
	// The other slices of a universal client go where no client was declared.
	for _, pkg := range p.packages {
		for _, declared := range pkg.clients {
			for _, target := range u.otherTargets[declared.entry] {
				p.addPayload(declared, target, client, false)
			}
		}
	}
	u.declared = len(u.entries)
	u.entries = append(u.entries, p.otherClientBuilds()...)
	addAll := func(entry entryDir, target string) {
		for _, variant := range entry.Payloads(p.layout.HasOpenGL()) {
			p.addPayload(servedClient{entry, variant}, target, client, false)
		}
	}
	for _, entry := range u.entries {
		addAll(entry, entry.UpdateTarget())
	}
	// A universal client asks under the target of whichever machine it runs on.
	for _, entry := range u.entries {
		for _, target := range u.otherTargets[entry] {
			addAll(entry, target)
		}
	}
	p.addManagedUpdates(client)
	p.checkServedNames(client)
	p.reportSkipped(client)
	for _, expected := range p.Profile.Expected {
		p.checkExpected(expected)
	}
}

// checkServedNames holds what a server sends to the rules of each system that it sends it to.
func (p *planner) checkServedNames(client *side) {
	checked := map[postfix.Platform]bool{}
	for _, pkg := range p.packages {
		checked[pkg.Platform] = checked[pkg.Platform] || pkg.Target == postfix.Client && pkg.side != nil
	}
	var names []string
	for _, pack := range client.packs {
		names = append(names, path.Join(client.Directories.Client, pack.name+postfix.PackExtension))
	}
	for _, entry := range p.updates.entries {
		if !checked[entry.Platform] {
			checked[entry.Platform] = true
			p.fail(fault.In("the updates for "+string(entry.Platform), contents.CheckPaths(names, entry.Platform, p.Project.NiceName)))
		}
	}
}

// otherClientBuilds finds the client builds that no package declares, the least qualified first.
// A debug or sanitizer build is never served unasked.
func (p *planner) otherClientBuilds() (found []entryDir) {
	for _, input := range p.Project.Inputs {
		listing, err := os.ReadDir(filepath.Join(input, binariesDir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.fail(fmt.Errorf("cannot tell which clients the server must update: %w", err))
		}
		for _, dir := range listing {
			parsed, parseErr := postfix.ParseClientEntry(dir.Name())
			entry := entryDir{parsed, filepath.Join(input, binariesDir, dir.Name())}
			if errors.Is(parseErr, postfix.ErrNotEntry) || slices.Contains(p.updates.entries, entry) {
				continue
			}
			err := parseErr
			if err == nil {
				err = p.checkServable(entry)
			}
			if err != nil {
				// CMake makes the directories of builds that are never compiled.
				p.skip(entry, err, parseErr == nil && !errors.Is(err, fs.ErrNotExist))
				continue
			}
			found = append(found, entry)
		}
	}
	slices.SortStableFunc(found, func(a, b entryDir) int { return cmp.Compare(p.rank(a), p.rank(b)) })
	return found
}

// rank orders the builds that would give a payload of one name: a release before a debug build,
// and then the kind of profiler that the server was asked for.
func (p *planner) rank(entry entryDir) (rank int) {
	if entry.Configuration != postfix.Release {
		rank += 2
	}
	if entry.Profiling != postfix.NoProfiling && (entry.Profiling == postfix.OnDemandProfiling) != p.anyToken(project.OnDemandProfiling) {
		rank++
	}
	return rank
}

// isAskedFor reports whether a debug server expects this debug client. A part has no other way to ask for one.
func (p *planner) isAskedFor(entry entryDir) bool {
	expected := slices.Contains(p.Profile.Expected, project.ExpectedClient{Platform: entry.Platform, Arch: entry.Arch, Postfix: entry.Postfix})
	return expected && entry.Configuration == postfix.Debug && p.anyToken(project.Debug)
}

func (p *planner) checkServable(entry entryDir) error {
	plain := postfix.Variant{Target: postfix.Client}
	err := p.checkBuildHash(entry.dir, plain.Input(p.names()))
	if errors.Is(err, fs.ErrNotExist) {
		err = p.checkBuildHash(entry.dir, plain.RuntimeInput(p.names()))
	}
	if err == nil && entry.Configuration != postfix.Release && !p.isAskedFor(entry) {
		return errors.New("it is a " + string(entry.Configuration) + " build that no package declares")
	}
	return err
}

// skippedBuild is a client build that gives the server no updates.
type skippedBuild struct {
	entry entryDir
	note  string
	// hasPlayers marks a build of the kind that is handed to players.
	hasPlayers bool
}

// skip passes over a build that cannot be served. One that could not be read may be fine.
func (p *planner) skip(entry entryDir, why error, isClient bool) {
	name := filepath.Base(entry.dir)
	if fault.KindOf(why) == fault.Unavailable {
		p.fail(fault.In(name, why))
		return
	}
	skipped := skippedBuild{entry, name + ": " + why.Error(), isClient && entry.Configuration == postfix.Release && entry.Profiling == postfix.NoProfiling}
	if !slices.Contains(p.updates.skipped, skipped) {
		p.updates.skipped = append(p.updates.skipped, skipped)
	}
}

// reportSkipped refuses a server that would leave players without their update, once all builds have had their turn.
func (p *planner) reportSkipped(client *side) {
	u := p.updates
	for _, skipped := range u.skipped {
		entry := skipped.entry
		_, isServed := u.claimed[entry.UpdateTarget()+"/"+postfix.Variant{Target: postfix.Client, Postfix: entry.Postfix}.Base(p.names())]
		if !entry.Platform.IsDesktop() { // those get class libraries at most
			isServed = client.managedPack == "" || slices.ContainsFunc(u.entries, func(other entryDir) bool { return other.UpdateTarget() == entry.UpdateTarget() })
		}
		if isServed || !skipped.hasPlayers {
			p.warnf("the server sends no updates from %s", skipped.note)
			continue
		}
		p.fail(fault.Inputf("the server could not update the players of %s", skipped.note).
			Hintf("build that client from the same commit as the rest; if nobody plays it, remove %s", entry.dir))
	}
}

func (p *planner) addPayload(served servedClient, target string, client *side, declared bool) {
	entry, variant, u := served.entry, served.variant, p.updates
	if !entry.Platform.IsDesktop() {
		return
	}
	variant.Lib = false
	base, stem := variant.Base(p.names()), variant.RuntimeInput(p.names())
	if first, taken := u.claimed[target+"/"+base]; taken {
		if declared && first != entry {
			p.fail(fault.Inputf("clients from %s and %s both ask the server for %s/%s", first.dir, entry.dir, target, base).
				Hintf("build one of them with a postfix, or release them in separate profiles"))
		}
		return
	}
	if !declared && !p.hasRuntime(entry, variant) {
		return
	}
	u.claimed[target+"/"+base] = entry
	items := p.runtimeItems(entry, variant, client)
	if runtime, usable := items[0].recipe.(*programRecipe); usable {
		for _, arch := range runtime.input.image.Archs() {
			other, known := postfix.UpdateTarget(entry.Platform, arch)
			if known && other != entry.UpdateTarget() && !slices.Contains(u.otherTargets[entry], other) {
				u.otherTargets[entry] = append(u.otherTargets[entry], other)
			}
		}
	}
	// The host never updates, but its symbols do, for crash reports.
	if host := variant.Input(p.names()); entry.Platform == postfix.Windows && entry.has(host+postfix.SymbolsExtension) && host != stem {
		items = append(items, p.pdbItem(entry, host, base+postfix.SymbolsExtension, nil))
	}
	p.fail(fault.In("the update "+items[0].path, wire.CheckName(items[0].path)))
	for _, payload := range items {
		payload.path = target + "/" + payload.path
		u.items = append(u.items, payload)
	}
}

func (p *planner) hasRuntime(entry entryDir, variant postfix.Variant) bool {
	stem := variant.RuntimeInput(p.names())
	if name := stem + entry.Platform.LibraryExt(); !entry.has(name) {
		if variant.Role == postfix.Plain {
			p.skip(entry, errors.New("it has no "+name), true)
		}
		return false
	}
	err := p.checkBuildHash(entry.dir, stem)
	if err != nil {
		p.skip(entry, err, variant.Role == postfix.Plain)
	}
	return err == nil
}

func (p *planner) checkExpected(expected project.ExpectedClient) {
	target, _ := postfix.UpdateTarget(expected.Platform, expected.Arch)
	name := target + "/" + postfix.Variant{Target: postfix.Client, Postfix: expected.Postfix}.Base(p.names())
	if _, served := p.updates.claimed[name]; expected.Platform.IsDesktop() && !served {
		p.missingUpdate(name + expected.Platform.LibraryExt())
	}
}

func (p *planner) missingUpdate(name string) {
	var notes []string
	for _, skipped := range p.updates.skipped {
		notes = append(notes, skipped.note)
	}
	reasons := cmp.Or(strings.Join(notes, "; "), "no client build was passed over")
	p.fail(fault.Inputf("the server would lack the expected update %s (%s)", name, reasons).Hintf("build that client into one of the inputs"))
}
