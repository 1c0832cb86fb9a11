package pack

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
	"github.com/fopack/fopack/postfix"
)

// finishPackage settles a package's list of files and names its artifacts.
func (p *planner) finishPackage(pkg *plannedPackage) {
	merged, err := merge([]contribution{{items: pkg.items}})
	p.fail(fault.In(pkg.name, err))
	pkg.items = itemsOf(merged)
	p.checkNames(pkg.name, pkg.items, pkg.Platform)
	if slices.ContainsFunc(pkg.items, func(i item) bool { return strings.EqualFold(i.path, msi.MarkerName) }) {
		p.fail(fault.Inputf("%s: a file named %s would make the client think that an installer put it there", pkg.name, msi.MarkerName))
	}
	for _, token := range pkg.Tokens {
		if artifact, leaves := p.artifact(pkg, token); leaves {
			pkg.artifacts = append(pkg.artifacts, artifact)
		}
	}
}

func (p *planner) artifact(pkg *plannedPackage, token project.Token) (manifests.Artifact, bool) {
	switch token {
	case project.Raw:
		return manifests.Artifact{Kind: manifests.Directory, Path: pkg.name}, true
	case project.Root:
		return manifests.Artifact{Kind: manifests.Root, Path: "."}, true
	case project.Zip:
		return manifests.Artifact{Kind: manifests.Zip, Path: pkg.name + ".zip"}, true
	case project.SingleZip:
		return manifests.Artifact{Kind: manifests.SingleZip, Path: singleZipName(p.Profile.Output)}, true
	case project.Tar:
		return manifests.Artifact{Kind: manifests.Tar, Path: pkg.name + ".tar"}, true
	case project.TarGz:
		return manifests.Artifact{Kind: manifests.TarGz, Path: pkg.name + ".tar.gz"}, true
	case project.Apk:
		return manifests.Artifact{Kind: manifests.APK, Path: pkg.name + ".apk"}, true
	case project.Wix:
		p.planInstaller(pkg)
		return manifests.Artifact{Kind: manifests.MSI, Path: pkg.installer.FileName()}, true
	}
	return manifests.Artifact{}, false
}

func singleZipName(output string) string {
	absolute, _ := filepath.Abs(output)
	return filepath.Base(absolute) + ".zip"
}

// checkNames applies the rules of the system that the files are for, and of this one, which has to write them.
func (p *planner) checkNames(where string, items []item, platform postfix.Platform) {
	names := make([]string, len(items))
	for i, planned := range items {
		names[i] = planned.path
		p.fail(fault.In(where, manifests.CheckPath(planned.path)))
	}
	system := safefile.Host
	switch {
	case platform == postfix.Windows:
		system = safefile.Windows
	case platform == postfix.MacOS && system != safefile.Windows:
		system = safefile.MacOS
	}
	p.fail(fault.In(where, safefile.CheckNames(names, system)))
}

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
func (p *plan) looseFiles(filesOf func(*plannedPackage) []item) ([]ownedItem, error) {
	contributions := []contribution{{items: p.included}}
	for _, pkg := range p.packages {
		for _, artifact := range pkg.artifacts {
			if !artifact.Kind.IsFile() {
				items := slices.Clone(filesOf(pkg))
				for i := range items {
					items[i].path = path.Join(artifact.Path, items[i].path)
				}
				contributions = append(contributions, contribution{pkg.name, items})
			}
		}
	}
	merged, err := merge(contributions)
	return merged, fault.In(p.Profile.Output, err)
}

// singleZipFiles merges the members of the archive that packages share. It is nil if there is no such archive.
func (p *plan) singleZipFiles(filesOf func(*plannedPackage) []item) ([]ownedItem, error) {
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
	return merged, fault.In(singleZipName(p.Profile.Output), err)
}

func plannedFiles(pkg *plannedPackage) []item { return pkg.items }

// checkOutputs finds everything that two parts of the release would both write.
func (p *planner) checkOutputs() {
	if !p.checkPackageNames() {
		return
	}
	loose, err := p.looseFiles(plannedFiles)
	p.fail(err)
	shared, err := p.singleZipFiles(plannedFiles)
	p.fail(err)
	platform := postfix.Linux
	if p.anyPackage(func(pkg project.Package) bool { return pkg.Platform == postfix.Windows }) {
		platform = postfix.Windows
	}
	p.checkNames("include", p.included, platform)
	p.checkNames(singleZipName(p.Profile.Output), itemsOf(shared), platform)

	names := []string{manifests.ReleaseFile, manifests.BundleFile, manifests.ProvenanceFile, manifests.SBOMFile, manifests.ChecksumsFile}
	for _, planned := range loose {
		names = append(names, planned.path)
		for _, pkg := range p.packages {
			if strings.HasPrefix(planned.path, pkg.name+"/") && !slices.Contains(planned.owners, pkg.name) {
				p.fail(fault.Inputf("outputs clash: %s lies in the directory of the package %s", planned.path, pkg.name))
			}
		}
	}
	for _, pkg := range p.packages {
		for _, artifact := range pkg.artifacts {
			if artifact.Kind.IsFile() && (artifact.Kind != manifests.SingleZip || shared != nil) {
				names = append(names, artifact.Path)
			}
			if artifact.Kind == manifests.SingleZip {
				shared = nil // named once
			}
		}
	}
	if len(p.problems) == 0 {
		p.fail(fault.In(p.Profile.Output+": outputs clash", safefile.CheckNames(names, safefile.Host)))
	}
	p.checkOutputPlace()
	p.checkInstallers()
}

func (p *planner) checkPackageNames() bool {
	distinct := true
	describe := func(pkg *plannedPackage) string {
		return strings.TrimSpace(fmt.Sprintf("%s %s %s %s", pkg.Target, pkg.Platform, pkg.Archs, pkg.Postfix))
	}
	for i, pkg := range p.packages {
		for _, earlier := range p.packages[:i] {
			if strings.EqualFold(earlier.name, pkg.name) {
				distinct = false
				p.fail(fault.Inputf("outputs clash: the packages %s and %s are both named %s", describe(earlier), describe(pkg), pkg.name).
					Hintf("give one of them another directory with name:"))
			}
		}
	}
	return distinct
}

// checkOutputPlace keeps a release from being written among its own inputs, where the next build would pack it.
func (p *planner) checkOutputPlace() {
	var read []string
	for _, input := range p.Project.Inputs {
		read = append(read, filepath.Join(input, binariesDir))
	}
	if p.bake != nil {
		read = append(read, p.bake.Dir)
	}
	output := realOrPlanned(p.Profile.Output)
	for _, dir := range read {
		if content.Inside(output, realOrPlanned(dir)) {
			p.fail(fault.Usagef("%s: the output lies inside the input %s", p.Profile.Output, dir).Hintf("choose another output directory"))
		}
	}
}

// realOrPlanned resolves the links in as much of a path as exists.
func realOrPlanned(name string) string {
	if resolved, err := content.RealPath(name); err == nil {
		return resolved
	}
	absolute, _ := filepath.Abs(name)
	if parent := filepath.Dir(absolute); parent != absolute {
		return filepath.Join(realOrPlanned(parent), filepath.Base(absolute))
	}
	return absolute
}
