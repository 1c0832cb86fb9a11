package contents

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/postfix"
)

// Served returns the packs that a server offers to clients of an update target, in mounting order.
// A target's own pack replaces the common one. Missing ones are left out, and joined in the error.
func (p *Package) Served(updateTarget string) ([]content.File, error) {
	files, err := p.packs(fomain.Client, p.Directories.Served)
	for i, common := range files {
		own, found := p.Tree.Find(path.Join(p.Directories.PlatformBinaries, updateTarget, path.Base(common.Path)))
		if found && updateTarget != "" {
			files[i] = own
		}
	}
	return files, err
}

// ServedTargets returns the update targets for which a server has a directory.
func (p *Package) ServedTargets() (targets []string) {
	for _, file := range p.Tree.Sub(p.Directories.PlatformBinaries).Files {
		if target, _, inDirectory := strings.Cut(file.Path, "/"); inDirectory {
			targets = append(targets, target)
		}
	}
	return slices.Compact(targets)
}

// CheckNoSubdirectories finds the directories among a server's payloads. Even an empty one stops it.
func (p *Package) CheckNoSubdirectories() error {
	payloads := p.Tree.Sub(p.Directories.PlatformBinaries)
	paths := payloads.Paths()
	for _, dir := range payloads.Dirs {
		paths = append(paths, dir.Path+"/")
	}
	found := map[string]bool{}
	for _, name := range paths {
		if parts := strings.SplitN(name, "/", 3); len(parts) == 3 {
			found[parts[0]+"/"+parts[1]] = true
		}
	}
	var problems []error
	for _, dir := range slices.Sorted(maps.Keys(found)) {
		problems = append(problems, fault.Inputf("%s: is a subdirectory of an update target, which stops the server at its start", fault.Path(payloads.Where(dir))))
	}
	return errors.Join(problems...)
}

// Payloads returns the native files that a server offers to an update target, by their bare names.
func (p *Package) Payloads(updateTarget string) release.Tree {
	packs := p.Config.PackFiles(fomain.Client)
	return p.Tree.Sub(path.Join(p.Directories.PlatformBinaries, updateTarget)).Filter(func(file content.File) bool {
		name, isPack := strings.CutSuffix(file.Path, postfix.PackExtension)
		return !isPack || !slices.Contains(packs, name)
	})
}

// ServedConfig reads the full config that a server's clients receive with their packs. The classic layout has none.
func (p *Package) ServedConfig() (config PackedConfig, file content.File, err error) {
	file, found := p.Tree.Find(path.Join(p.Directories.Served, fomain.MetadataPack+postfix.PackExtension))
	if found {
		err = ReadPack(file, func(pack *fores.Pack) error {
			config, err = ReadPackedConfig(pack)
			return err
		})
	}
	return config, file, err
}

// Offered returns every file that a server offers to some client.
func (p *Package) Offered() []content.File {
	packs, _ := p.Served("")
	return append(packs, p.Tree.Sub(p.Directories.PlatformBinaries).Files...)
}

// DistinctServers leaves out each server that runs on the config of an earlier one and offers the same files,
// as one game's servers for two systems do. It goes by their SHA256, and a file without one equals no other.
func DistinctServers[Server any](servers []Server, packageOf func(Server) *Package) []Server {
	if len(servers) < 2 {
		return servers
	}
	seen := map[content.Digest]bool{}
	return slices.DeleteFunc(slices.Clone(servers), func(server Server) bool {
		p, hash := packageOf(server), sha256.New()
		if p.Main == nil {
			return false
		}
		_, _ = fmt.Fprintf(hash, "%q\n", p.Main.RunsOn(p.Packed))
		for _, file := range p.Offered() {
			if file.SHA256.IsZero() {
				return false
			}
			_, _ = fmt.Fprintf(hash, "%q %d %s\n", file.Path, file.Size, file.SHA256)
		}
		digest := content.Digest(hash.Sum(nil))
		repeats := seen[digest]
		seen[digest] = true
		return repeats
	})
}
