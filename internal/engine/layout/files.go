package layout

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
)

// Files returns what a pack holds for a side, sorted by path. With an error it also returns the files that were fine.
// Callers must not change the result, which both sides may share.
func (b *Bake) Files(pack string, side fomain.Side) ([]content.File, error) {
	listing, known := b.listed[pack]
	if !known {
		listing = b.list(pack)
		b.listed[pack] = listing
	}
	files := listing.files
	var otherConfigs []string
	dropped := func(file content.File) bool {
		if forOtherSide(pack, side) || forOtherSide(file.Path, side) {
			return true
		}
		if !isBakedConfig(file.Path) || file.Path == b.shippedConfig(side) {
			return false
		}
		// Not even a server gets another sub-config: staging would have production's secrets.
		if !b.isPlaceOfConfigs(pack, side) {
			otherConfigs = append(otherConfigs, file.Path)
		}
		return true
	}
	if first := slices.IndexFunc(files, dropped); first >= 0 {
		files = slices.Concat(files[:first], slices.DeleteFunc(slices.Clone(files[first+1:]), dropped))
	}
	if len(otherConfigs) > 0 {
		b.Report.Warnf("pack %s: other sub-configs are kept away from %s: %s", pack, receiver(side), examples(otherConfigs))
	}
	if listing.err != nil {
		return files, listing.err
	}
	return files, b.checkFiles(pack, side, files)
}

func isBakedConfig(name string) bool { return strings.HasPrefix(path.Ext(name), fullConfig) }

func (b *Bake) shippedConfig(side fomain.Side) string { return BakedConfigName(b.Config, side) }

// IsServerFile reports a file of a bake that never goes to clients, by its path in a pack.
func IsServerFile(name string) bool { return hasPartEnding(name, "-server") }

// forOtherSide reports whether any component of a path ends in another side's suffix.
func forOtherSide(name string, side fomain.Side) bool {
	other := "-server"
	if side == fomain.Server {
		other = "-client"
	}
	return hasPartEnding(name, other) || hasPartEnding(name, "-mapper")
}

func hasPartEnding(name, suffix string) bool {
	return strings.HasSuffix(name, suffix) || strings.Contains(name, suffix+"/")
}

// isPlaceOfConfigs reports a pack into which every bake puts all sub-configs, so that leaving them out is no news.
func (b *Bake) isPlaceOfConfigs(pack string, side fomain.Side) bool {
	if b.Layout.MetadataConfigs {
		return pack == fomain.MetadataPack
	}
	return pack == ClassicConfigsPack && side == fomain.Server
}

func receiver(side fomain.Side) string {
	if side == fomain.Client {
		return "players"
	}
	return "the server"
}

func (b *Bake) checkFiles(pack string, side fomain.Side, files []content.File) error {
	shipped := b.shippedConfig(side)
	switch {
	case b.Layout.MetadataConfigs && pack == fomain.MetadataPack && !has(files, shipped):
		return fault.Inputf("%s: pack %s does not list %s, the config that the %s runs on", b.usagePath(), pack, shipped, side)
	case len(files) > 0:
	case b.Layout.UsageManifest:
		b.Report.Warnf("pack %s is empty on the %s side", pack, side)
	default:
		return fault.Inputf("%s: the pack has no files for the %s", b.PackDir(pack), side).
			Hintf("mark the pack ServerOnly or ClientOnly in the .fomain, or remove it")
	}
	return nil
}

// CheckMetadataPack refuses a side that would run without the config that ships in the Metadata pack.
func (b *Bake) CheckMetadataPack(side fomain.Side) error {
	if b.Layout.MetadataConfigs && !slices.Contains(b.Main.Packs(side), fomain.MetadataPack) {
		return fault.Inputf("the %s pack is not a %s pack, so the %s would get no game settings", fomain.MetadataPack, side, side).
			Hintf("remove its ServerOnly or ClientOnly in the .fomain, and bake again")
	}
	return nil
}

// listing is a pack's files for all sides, and what was wrong with the rest.
type listing struct {
	files []content.File
	err   error
	// unlisted holds the files and directories that the usage manifest leaves out.
	unlisted []string
}

// LeftOut counts the files of a pack that lie in the bake, and that its usage manifest does not list.
func (b *Bake) LeftOut(pack string) (count int) {
	for _, name := range b.listed[pack].unlisted {
		_ = filepath.WalkDir(filepath.Join(b.PackDir(pack), name), func(path string, entry fs.DirEntry, err error) error {
			if below := path[len(b.PackDir(pack)):]; err == nil && !entry.IsDir() && !content.IsLitter(filepath.ToSlash(below)) {
				count++
			}
			return nil
		})
	}
	return count
}

// list lists a pack that no usage manifest has described.
func (b *Bake) list(pack string) listing {
	if b.Layout.UsageManifest {
		return listing{err: fault.Inputf("%s: Packs lacks %q, which the main config declares", b.usagePath(), pack).Hintf(StaleHint)}
	}
	if err := b.checkPackDir(pack); err != nil {
		return listing{err: err}
	}
	var hidden []string
	files, err := content.Tree{Dir: b.PackDir(pack), Boundary: b.Dir, Skip: func(name string) bool {
		dotted := name[strings.LastIndexByte(name, '/')+1] == '.'
		if dotted {
			hidden = append(hidden, name)
		}
		return dotted
	}}.List()
	if len(hidden) > 0 {
		b.Report.Warnf("pack %s: names that start with a dot are left out: %s", pack, examples(hidden))
	}
	return listing{files: files, err: err}
}

// checkPackDir demands the exact case on every file system, so that a game packs alike on each.
func (b *Bake) checkPackDir(pack string) error {
	dir := b.Dir
	for component := range strings.SplitSeq(pack, "/") {
		entries, _ := os.ReadDir(dir)
		names := make([]string, len(entries))
		for i, entry := range entries {
			names[i] = entry.Name()
		}
		if !slices.Contains(names, component) {
			return fault.Inputf("%s: the pack's directory is missing%s", b.PackDir(pack), content.LookAlikesOf(names).Note(component))
		}
		dir = filepath.Join(dir, component)
	}
	if _, err := content.Resolve(dir, b.realDir); err != nil {
		return err
	}
	if !isDir(dir) {
		return fault.Inputf("%s: the pack is not a directory", dir)
	}
	return nil
}
