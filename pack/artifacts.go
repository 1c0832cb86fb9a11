package pack

import (
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/toolchain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/image"
	"github.com/fopack/fopack/postfix"
)

// finishPackages settles each package's list of files and names its artifacts.
func (p *planner) finishPackages() {
	for _, pkg := range p.packages {
		p.checkExtras(pkg)
		p.checkImports(pkg)
		merged, err := merge([]contribution{{items: pkg.items}})
		p.fail(fault.In(pkg.name, err))
		pkg.items = itemsOf(merged)
		p.checkPackageFiles(pkg)
		if pkg.Platform == postfix.Web {
			p.checkWebPacks(pkg)
		}
		if pkg.IsPortable() {
			p.wrapInAppDirs(pkg)
		}
		p.planArtifacts(pkg)
	}
}

func (p *planner) planArtifacts(pkg *plannedPackage) {
	source := p.artifactSource(pkg)
	for kind := range artifact.Kinds() {
		for i, variant := range pkg.variants() {
			if pkg.Tokens.Has(project.Token(kind.Token)) && (i == 0 || kind.Name.IsPerProgram()) {
				source.Variant = p.appDirName(pkg, variant)
				pkg.artifacts = append(pkg.artifacts, p.planArtifact(pkg, kind, source))
			}
		}
	}
}

func (p *planner) artifactSource(pkg *plannedPackage) artifact.Source {
	source := artifact.Source{
		Package: pkg.name, Flavor: p.Profile.Flavor, Output: p.Profile.Output, Names: p.names(), Program: pkg.variants()[0].Base(p.names()), Arch: pkg.Archs[0],
		Title:    func(key string) string { return p.installerTitle(pkg, key) },
		Settings: toolchain.Settings{Section: &p.game.main.Section, Path: p.game.path}, Android: pkg.android,
		Image: func() (*image.Recipe, error) { return p.planImage(pkg, pkg.Base) },
	}
	if pkg.Tokens.Has(project.AppImage) {
		source.AppImageRuntime = p.appImageRuntime(pkg)
	}
	if pkg.Tokens.Has(project.App) {
		source.Bundle = p.planBundle(pkg)
	}
	return source
}

func (p *planner) planArtifact(pkg *plannedPackage, kind artifact.Kind, source artifact.Source) artifact.Writer {
	writer, err := kind.Plan(source)
	p.fail(err)
	sized := func(sizeOf func(recipe) int64) []content.File {
		files := make([]content.File, len(pkg.items))
		for i, planned := range pkg.items {
			if files[i].Path = planned.path; planned.recipe != nil {
				files[i].Size = sizeOf(planned.recipe)
			}
		}
		return files
	}
	// Packs are counted as raw bytes first, because sampling them is worth its time only near a limit.
	if writer.Check != nil && writer.Check(sized(recipe.inputSize)) != nil {
		p.fail(fault.In(pkg.name, writer.Check(sized(p.estimate))))
	}
	return writer
}

// checkInstallers refuses two variants that one player may want at once. All installers of a profile are one product,
// since their clients share the per-user folder. Those for different machines are meant to replace each other.
func (p *planner) checkInstallers() {
	if slices.Contains(p.Profile.Replaces, p.Profile.Name) {
		return
	}
	first := map[postfix.Arch]string{}
	for _, pkg := range p.packages {
		for _, writer := range pkg.artifacts {
			if !artifact.IsInstaller(writer.Path) {
				continue
			}
			if other := first[pkg.Archs[0]]; other == "" {
				first[pkg.Archs[0]] = writer.Path
			} else if other != writer.Path { // which is a clash of outputs
				p.fail(fault.Usagef("%s and %s are for the same machines and share one UpgradeCode, so installing one would remove the other", other, writer.Path).
					Hintf("move one into a profile with a flavor of its own; if it is meant, add 'replaces: [%s]' to this profile", p.Profile.Name))
			}
		}
	}
}

// archivePaths names the archives and installers that the packages do not share.
func (p *plan) archivePaths() (paths []string) {
	for _, pkg := range p.packages {
		for _, writer := range pkg.artifacts {
			if writer.Kind.Name.IsFile() && !writer.Kind.Name.IsShared() {
				paths = append(paths, writer.Path)
			}
		}
	}
	return paths
}
