package pack

import (
	"cmp"
	"slices"

	"github.com/fopack/fopack/internal/engine/managed"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

// ownPacks returns the packs that a package mounts: as baked, but for the class libraries of managed scripts.
func (p *planner) ownPacks(pkg *plannedPackage) []bakedPack {
	packs := slices.Clone(pkg.side.packs)
	at := slices.IndexFunc(packs, func(pack bakedPack) bool { return pack.name == pkg.side.managedPack })
	if plain := pkg.plainEntries(); at >= 0 && len(plain) > 0 {
		packs[at] = p.rebuildManaged(packs[at], plain)
	}
	return packs
}

func (pkg *plannedPackage) plainEntries() []entryDir {
	return slices.DeleteFunc(slices.Clone(pkg.entries), func(entry entryDir) bool { return entry.Profiling != postfix.NoProfiling })
}

// rebuildManaged puts in the class libraries of entries, which must all have the same ones.
func (p *planner) rebuildManaged(baked bakedPack, entries []entryDir) bakedPack {
	runtime, err := managed.Open(entries[0].dir)
	if p.fail(err) {
		return baked
	}
	for _, entry := range entries[1:] {
		if other, err := managed.Open(entry.dir); !p.fail(err) {
			p.fail(runtime.CheckSame(other))
		}
	}
	files, err := runtime.Rebuild(baked.files)
	if p.fail(err) {
		return baked
	}
	return bakedPack{name: baked.name, files: files, runtime: entries[0].String()}
}

// addManagedUpdates gives each update target the managed pack with that platform's class libraries.
func (p *planner) addManagedUpdates(client *side) {
	at := slices.IndexFunc(client.packs, func(pack bakedPack) bool { return pack.name == client.managedPack })
	if at < 0 {
		return
	}
	served := map[string]*packRecipe{}
	for _, entry := range p.managedSources() {
		for _, target := range p.updates.targetsOf(entry) {
			if served[target] != nil {
				_, err := managed.Open(entry.dir)
				p.fail(err)
				continue
			}
			items := p.packItems(client, target, []bakedPack{p.rebuildManaged(client.packs[at], []entryDir{entry})})
			p.updates.items, served[target] = append(p.updates.items, items...), items[0].recipe.(*packRecipe)
		}
	}
	for _, pkg := range p.packages {
		p.checkManagedClient(pkg, served)
	}
	for _, expected := range p.Profile.Expected {
		if target, _ := postfix.UpdateTarget(expected.Platform, expected.Arch); served[target] == nil {
			p.missingUpdate(target + "/" + client.managedPack + postfix.PackExtension)
		}
	}
}

// managedSources orders the client builds: the declared ones first, then by the shortest name.
func (p *planner) managedSources() []entryDir {
	byName := func(a, b entryDir) int {
		return cmp.Or(cmp.Compare(len(a.String()), len(b.String())), cmp.Compare(a.String(), b.String()))
	}
	entries := slices.Clone(p.updates.entries)
	slices.SortStableFunc(entries[:p.updates.declared], byName)
	slices.SortStableFunc(entries[p.updates.declared:], byName)
	return entries
}

// checkManagedClient refuses a client whose first update would replace its class libraries with another build's.
func (p *planner) checkManagedClient(pkg *plannedPackage, served map[string]*packRecipe) {
	for _, client := range pkg.clients {
		for _, target := range p.updates.targetsOf(client.entry) {
			offered := served[target]
			if offered != nil && len(p.problems) == 0 && !slices.ContainsFunc(pkg.items, func(i item) bool { return i.recipe == recipe(offered) }) {
				p.fail(fault.Inputf("%s: its class libraries differ from those of %s, which the server sends to every %s client",
					pkg.name, offered.runtime, target).Hintf("build both clients on one managed runtime"))
			}
		}
	}
}
