package pack

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// checkOutputs finds everything that two parts of the release would both write.
func (p *planner) checkOutputs() {
	p.checkOutputPlace()
	p.checkInstallers()
	if names := pathsOf(p.included); p.checkNames("include", names, p.sharedSystem()) && p.sharesWithWindows() {
		p.fail(fault.In("include", contents.CheckPaths(names, postfix.Windows, p.Project.NiceName)))
	}
	if !p.checkPackageNames() {
		return
	}
	loose, looseErr := p.looseFiles(plannedFiles)
	shared, sharedErr := p.singleZipFiles(plannedFiles)
	p.fail(errors.Join(looseErr, sharedErr))
	p.checkIntruders(loose)
	// A bad name has been reported with its package; what is left to find is names that cannot lie side by side.
	if len(p.problems) == 0 {
		p.checkNames(artifact.SharedName(p.Profile.Output), pathsOf(itemsOf(shared)), p.sharedSystem())
		p.checkRoot(loose)
	}
}

// checkPackageFiles refuses what a package's own system cannot hold, or would misread.
func (p *planner) checkPackageFiles(pkg *plannedPackage) {
	system, names := systemOf(pkg.Platform), pathsOf(pkg.items)
	p.fail(fault.In("the name of a package", safefile.CheckName(pkg.name, system)))
	if p.checkNames(pkg.name, names, system) {
		p.fail(fault.In(pkg.name, contents.CheckPaths(names, pkg.Platform, p.Project.NiceName)))
	}
	if content.IsLitter(pkg.name) {
		p.fail(fault.Inputf("the name of a package: %q is one that desktops give their own files", pkg.name))
	}
	if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, postfix.InstalledMarker) }) {
		p.fail(fault.Inputf("%s: a file named %s would make the client think that an installer put it there", pkg.name, postfix.InstalledMarker))
	}
}

// systemOf returns the stricter of the system that files are for and this one, which has to write them.
func systemOf(platform postfix.Platform) safefile.System {
	if system := contents.SystemOf(platform); system != safefile.Linux && safefile.Host != safefile.Windows {
		return system
	}
	return safefile.Host
}

// sharesWithWindows reports whether included files are unpacked together with a Windows package.
func (p *plan) sharesWithWindows() bool {
	return p.anyPackage(func(pkg project.Package) bool {
		return pkg.Platform == postfix.Windows && (pkg.Tokens.Has(project.Root) || pkg.Tokens.Has(project.SingleZip))
	})
}

// sharedSystem is the system for files that belong to the release as a whole.
func (p *plan) sharedSystem() safefile.System {
	if p.anyPackage(func(pkg project.Package) bool { return pkg.Platform == postfix.Windows }) {
		return safefile.Windows
	}
	return safefile.Host
}

func (p *planner) checkNames(where string, names []string, system safefile.System) (fine bool) {
	if p.fail(fault.In(where, safefile.CheckNames(names, system))) {
		return false
	}
	for _, name := range names {
		p.fail(fault.In(where, manifests.CheckPath(name)))
	}
	return true
}

// checkIntruders keeps a package's directory to that package.
func (p *planner) checkIntruders(loose []ownedItem) {
	for _, planned := range loose {
		if pkg := p.packageHolding(planned.path); pkg != nil && !slices.Contains(planned.owners, pkg.name) {
			p.fail(fault.Inputf("outputs clash: %s lies in the directory of the package %s", planned.path, pkg.name))
		}
	}
}

// packageHolding returns the package in whose directory a path of the release lies, or nil.
func (p *plan) packageHolding(name string) *plannedPackage {
	top, _, _ := strings.Cut(name, "/")
	for _, pkg := range p.packages {
		if pkg.name == top && name != top {
			return pkg
		}
	}
	return nil
}

// checkRoot checks the loose files, the archives and fopack's own records against each other.
func (p *planner) checkRoot(loose []ownedItem) {
	names := []string{manifests.ReleaseFile, manifests.BundleFile, manifests.ProvenanceFile, manifests.SBOMFile, manifests.ChecksumsFile}
	names = append(names, p.archivePaths()...)
	if p.anyToken(project.SingleZip) {
		names = append(names, artifact.SharedName(p.Profile.Output))
	}
	var merged []string // from several packages and the includes
	for _, planned := range loose {
		names = append(names, planned.path)
		if p.packageHolding(planned.path) == nil {
			merged = append(merged, planned.path)
		}
	}
	where := p.Profile.Output + ": outputs clash"
	if !p.fail(fault.In(where, safefile.CheckNames(names, safefile.Host))) {
		p.checkNames(where, merged, p.sharedSystem())
	}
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
