package pack

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/engine/managed"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// maxEmbedded is far above any binary's patch area. It keeps a misplaced folder of art from being zipped in memory.
const maxEmbedded = 64 << 20

// side is what the bake holds for the client or for the server.
type side struct {
	*layout.Configs
	name          fomain.Side
	embedded      []byte // the ZIP that goes into its binaries
	embeddedFiles []content.File
	tightened     bool // embedded has had the slow compressor
	packs         []bakedPack
	managedPack   string                    // the one with class libraries, if any
	searched      map[string]content.Digest // the sources of a client's packs, where the cache has hashed them
}

type bakedPack struct {
	name    string
	files   []content.File
	runtime string // the entry whose class libraries replace the baked ones
}

func (p *planner) readSides() {
	dir, err := p.findBuilt(layout.BakeName, cmp.Or(p.game.main.Get("Baking.BakeOutput"), "Baking"))
	if p.fail(err); dir == "" {
		return
	}
	p.bake, err = layout.Open(layout.Source{Dir: dir, Main: p.game.main, Config: p.Profile.Config, Report: p.Report})
	if p.fail(err); p.bake == nil {
		return
	}
	p.layout = p.bake.Layout
	// A server carries the client's side too, for the updater.
	p.sides[fomain.Client] = p.readSide(fomain.Client)
	if p.anyPackage(func(pkg project.Package) bool { return hasResources(pkg) && pkg.Target == postfix.Server }) {
		p.sides[fomain.Server] = p.readSide(fomain.Server)
	}
	p.checkSides()
}

func (p *planner) readSide(name fomain.Side) *side {
	configs, err := p.bake.Configs(name)
	p.fail(err)
	p.failInGame(p.bake.CheckMetadataPack(name))
	s := &side{Configs: configs, name: name, searched: map[string]content.Digest{}}
	declared := p.game.main.Packs(name)
	if !slices.Contains(declared, fomain.EmbeddedPack) {
		p.failInGame(fault.Inputf("the %s has no pack named %s, which goes into its binaries", name, fomain.EmbeddedPack))
	}
	if name == fomain.Client {
		p.failInGame(checkServedPacks(p.game.main.PackFiles(name)))
	}
	for _, pack := range declared {
		if p.failInGame(checkPackName(pack, name)) {
			continue
		}
		files, err := p.bake.Files(pack, name)
		p.fail(err)
		p.noteLeftOut(pack)
		if name == fomain.Client {
			s.searched[pack] = p.searchOnce(configs, files)
		}
		if pack == fomain.EmbeddedPack {
			s.embedded, s.embeddedFiles = p.zipEmbedded(name, files), files
		} else {
			s.packs = append(s.packs, bakedPack{name: pack, files: files})
		}
	}
	s.managedPack, err = managed.FindPack(declared, p.bake.PackDir)
	p.fail(err)
	if configs == nil {
		return nil
	}
	for _, config := range slices.Compact([]layout.BakedConfig{configs.Full, configs.Patched}) {
		p.sources = append(p.sources, source{p.bakeName(config.Path), []content.File{content.Bytes("", []byte(config.Text))}})
	}
	return s
}

// searchOnce skips the search for secrets in files that an earlier build found clean.
func (p *planner) searchOnce(configs *layout.Configs, files []content.File) (sources content.Digest) {
	search := func() bool { return p.checkPackedSecrets(configs, files) }
	if p.checkOnly { // which writes nothing, and would gain little from hashing
		search()
		return sources
	}
	return p.cache.CheckOnce(p.ctx, p.searchFingerprint(configs), files, p.Jobs, search)
}

// bakeName names something in the bake without telling where the bake is.
func (p *planner) bakeName(diskPath string) string {
	relative, _ := filepath.Rel(filepath.Dir(p.bake.Dir), diskPath)
	return filepath.ToSlash(relative)
}

// checkPackName holds a client's packs to the updater's rules for names, which are stricter than a pack's rules for paths.
func checkPackName(name string, side fomain.Side) error {
	if side == fomain.Server && fores.CheckPath(name) == nil && postfix.IsPack(name+postfix.PackExtension) {
		return nil
	}
	return contents.CheckServedName(name)
}

// maxServedPacks leaves room for the runtimes among the units of one .fodelta.
const maxServedPacks = 4000

// checkServedPacks wants a client's packs to differ in their file names, by which a server tells a target's own pack.
func checkServedPacks(names []string) error {
	if len(names) > maxServedPacks {
		return fault.Inputf("the client has %d packs, the limit is %d", len(names), maxServedPacks)
	}
	var problems []error
	byFileName := map[string]string{}
	for _, name := range names {
		key := path.Base(name)
		if other, taken := byFileName[key]; taken && other != name {
			problems = append(problems, fault.Inputf("the packs %q and %q have one file name, so a server cannot tell them apart", other, name).
				Hintf("rename one of them"))
		}
		byFileName[key] = name
	}
	return errors.Join(problems...)
}

// LeftOut counts the files of a pack that the bake holds, and that its Resources.usage.json does not list.
type LeftOut struct {
	Pack  string `json:"pack"`
	Files int    `json:"files"`
}

func (p *planner) noteLeftOut(pack string) {
	if slices.ContainsFunc(p.leftOut, func(known LeftOut) bool { return known.Pack == pack }) {
		return
	}
	if count := p.bake.LeftOut(pack); count > 0 {
		p.leftOut = append(p.leftOut, LeftOut{pack, count})
	}
}

func (p *planner) zipEmbedded(name fomain.Side, files []content.File) []byte {
	dir := p.bake.PackDir(fomain.EmbeddedPack)
	p.fail(fault.In(dir, fores.CheckFiles(files)))
	if size := content.TotalSize(files); size > maxEmbedded {
		p.fail(fault.Inputf("%s: %d bytes cannot fit into a binary's patch area", dir, size).Hintf(embeddedHint))
		files = nil
	}
	p.sources = append(p.sources, source{p.bakeName(dir) + " (" + string(name) + ")", files})
	if client := p.sides[fomain.Client]; client != nil && slices.EqualFunc(client.embeddedFiles, files, sameSource) {
		return client.embedded
	}
	zipped, err := archive.EmbeddedZip(p.ctx, files, p.Jobs)
	p.fail(errors.Join(fault.In(dir, err), content.CheckNoPointers(p.ctx, files)))
	return zipped
}

// tightenEmbedded gives a ZIP that does not fit its second chance, with which all fits that does with the engine's packager.
func (p *planner) tightenEmbedded(s *side, room int64) {
	if hopeless := int64(len(s.embedded)) > 2*room; s.tightened || hopeless {
		return
	}
	s.tightened = true
	if zipped, err := archive.TightEmbeddedZip(p.ctx, s.embeddedFiles, p.Jobs); !p.fail(err) && len(zipped) < len(s.embedded) {
		s.embedded = zipped
	}
}

// packItems returns a side's packs as the files of a directory.
func (p *planner) packItems(s *side, dir string, packs []bakedPack) (items []item) {
	for _, pack := range packs {
		items = append(items, item{path: path.Join(dir, pack.name+postfix.PackExtension), recipe: p.packRecipe(s, pack)})
	}
	return items
}

// packRecipe returns the one recipe for a list of files, whichever sides and packages share it.
func (p *planner) packRecipe(s *side, pack bakedPack) *packRecipe {
	for _, known := range p.packs {
		if known.name == pack.name && slices.EqualFunc(known.files, pack.files, sameSource) {
			if known.side != s.name {
				known.side = ""
			}
			return known
		}
	}
	dir := p.bake.PackDir(pack.name)
	p.fail(fault.In(dir, fores.CheckFiles(pack.files)))
	var sources content.Digest
	if p.wasSearched(pack) {
		sources = p.sides[fomain.Client].searched[pack.name]
	} else {
		p.fail(content.CheckNoPointers(p.ctx, pack.files))
	}
	if pairs := fores.LookAlikes(pack.files); len(pairs) > 0 {
		p.warnf("pack %s: %v (%d such pairs)", pack.name, pairs[0], len(pairs))
	}
	recipe := &packRecipe{bakedPack: pack, side: s.name, origin: p.bakeName(dir), size: content.TotalSize(pack.files), sources: sources}
	p.packs = append(p.packs, recipe)
	return recipe
}

func sameSource(a, b content.File) bool {
	if !a.SHA256.IsZero() && !b.SHA256.IsZero() {
		return a.Path == b.Path && a.SHA256 == b.SHA256
	}
	return a.Path == b.Path && a.Disk() == b.Disk()
}
