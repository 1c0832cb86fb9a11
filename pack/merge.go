package pack

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/artifact"
)

// contribution is what one package, or the includes, put into a place that others may share.
type contribution struct {
	owner string // a package's name, or empty
	items []item
}

// ownedItem is an item with the packages that it belongs to.
type ownedItem struct {
	item
	owners []string
}

// merge joins lists into one, sorted by path. Equal bytes under one name are no clash.
func merge(contributions []contribution) (merged []ownedItem, _ error) {
	var problems []error
	positions := map[string]int{}
	for _, from := range contributions {
		for _, next := range from.items {
			at, taken := positions[next.path]
			if !taken {
				at, positions[next.path] = len(merged), len(merged)
				merged = append(merged, ownedItem{item: next})
			} else if err := clash(merged[at].item, next); err != nil {
				problems = append(problems, err)
			}
			if from.owner != "" && !slices.Contains(merged[at].owners, from.owner) {
				merged[at].owners = append(merged[at].owners, from.owner)
			}
		}
	}
	slices.SortFunc(merged, func(a, b ownedItem) int { return strings.Compare(a.path, b.path) })
	return merged, errors.Join(problems...)
}

func clash(first, second item) error {
	if first.recipe == nil || second.recipe == nil {
		return nil // already reported
	}
	same, err := sameBytes(first.recipe, second.recipe)
	if err != nil || same && first.executable == second.executable {
		return err
	}
	return fault.Inputf("outputs clash: %s would be written from both %s and %s", first.path, first.recipe, second.recipe).
		Hintf("declare them as separate packages, each with its own directory")
}

func itemsOf(owned []ownedItem) []item {
	items := make([]item, len(owned))
	for i := range owned {
		items[i] = owned[i].item
	}
	return items
}

// looseFiles merges all that lies unarchived in the release: directories, the root and the includes.
func (p *plan) looseFiles(filesOf fileLists) ([]ownedItem, error) {
	contributions := []contribution{{items: p.included}}
	for _, pkg := range p.packages {
		for _, writer := range pkg.artifacts {
			if !writer.Kind.Name.IsFile() {
				items := slices.Clone(filesOf(pkg))
				for i := range items {
					items[i].path = path.Join(writer.Path, items[i].path)
				}
				contributions = append(contributions, contribution{pkg.name, items})
			}
		}
	}
	merged, err := merge(contributions)
	return merged, fault.In(p.Profile.Output, err)
}

// singleZipFiles merges the members of the archive that packages share. It is nil if there is no such archive.
func (p *plan) singleZipFiles(filesOf fileLists) ([]ownedItem, error) {
	var contributions []contribution
	for _, pkg := range p.packages {
		if pkg.Tokens.Has(project.SingleZip) {
			contributions = append(contributions, contribution{pkg.name, filesOf(pkg)})
		}
	}
	if contributions == nil {
		return nil, nil
	}
	merged, err := merge(append(contributions, contribution{items: p.included}))
	return merged, fault.In(artifact.SharedName(p.Profile.Output), err)
}

// fileLists gives each package's files: as planned, or once the Web and Android packages are assembled.
type fileLists func(*plannedPackage) []item

func plannedFiles(pkg *plannedPackage) []item { return pkg.items }

func pathsOf(items []item) []string {
	paths := make([]string, len(items))
	for i := range items {
		paths[i] = items[i].path
	}
	return paths
}
