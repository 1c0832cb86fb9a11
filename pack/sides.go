package pack

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/archive"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/layout"
	"github.com/fopack/fopack/internal/managed"
	"github.com/fopack/fopack/internal/packaged"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/postfix"
)

// maxEmbedded is far above any binary's patch area. It keeps a misplaced folder of art from being zipped in memory.
const maxEmbedded = 64 << 20

// side is what the bake holds for the client or for the server.
type side struct {
	*layout.Configs
	name        fomain.Side
	embedded    []byte // the ZIP that goes into its binaries
	packs       []bakedPack
	managedPack string // the one with class libraries, if any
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
	p.bake.CheckMetadataPack(name)
	s := &side{Configs: configs, name: name}
	declared := p.game.main.Packs(name)
	if !slices.Contains(declared, fomain.EmbeddedPack) {
		p.failInGame(fault.Inputf("the %s has no pack named %s, which goes into its binaries", name, fomain.EmbeddedPack))
	}
	for _, pack := range declared {
		if p.failInGame(checkPackName(pack)) {
			continue
		}
		files, err := p.bake.Files(pack, name)
		p.fail(err)
		if name == fomain.Client {
			p.checkPackedSecrets(configs, files)
		}
		if pack == fomain.EmbeddedPack {
			s.embedded = p.zipEmbedded(name, files)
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

// bakeName names something in the bake without telling where the bake is.
func (p *planner) bakeName(diskPath string) string {
	relative, _ := filepath.Rel(filepath.Dir(p.bake.Dir), diskPath)
	return filepath.ToSlash(relative)
}

// checkPackName applies the updater's rules for names, which are stricter than a pack's rules for paths.
func checkPackName(name string) error {
	if fores.CheckPath(name) != nil || strings.Contains(name+".", "..") || strings.HasSuffix(name, ".patch") {
		return fault.Inputf(`pack name %q cannot be served to clients: it may not hold "..", ":" or "\", or end in "." or ".patch"`, name)
	}
	return nil
}

func (p *planner) zipEmbedded(name fomain.Side, files []content.File) []byte {
	dir := p.bake.PackDir(fomain.EmbeddedPack)
	p.fail(fault.In(dir, fores.CheckFiles(files)))
	if size := content.TotalSize(files); size > maxEmbedded {
		p.fail(fault.Inputf("%s: %d bytes cannot fit into a binary's patch area", dir, size).Hintf(embeddedHint))
		files = nil
	}
	zipped, err := archive.EmbeddedZip(files, p.bundleLevel)
	p.fail(fault.In(dir, err))
	p.sources = append(p.sources, source{p.bakeName(dir) + " (" + string(name) + ")", files})
	return zipped
}

// packItems returns a side's packs as the files of a directory.
func (p *planner) packItems(s *side, dir string, packs []bakedPack) (items []item) {
	for _, pack := range packs {
		items = append(items, item{path: path.Join(dir, pack.name+packaged.PackExtension), recipe: p.packRecipe(s, pack)})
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
	if twins := fores.Twins(pack.files); len(twins) > 0 {
		p.warnf("pack %s: %v (%d such pairs)", pack.name, twins[0], len(twins))
	}
	recipe := &packRecipe{bakedPack: pack, side: s.name, origin: p.bakeName(dir), size: content.TotalSize(pack.files)}
	p.packs = append(p.packs, recipe)
	return recipe
}

func sameSource(a, b content.File) bool {
	if !a.SHA256.IsZero() && !b.SHA256.IsZero() {
		return a.Path == b.Path && a.SHA256 == b.SHA256
	}
	return a.Path == b.Path && a.Disk() == b.Disk()
}
