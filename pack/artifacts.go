package pack

import (
	"path/filepath"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// finishPackages settles each package's list of files and names its artifacts.
func (p *planner) finishPackages() {
	for _, pkg := range p.packages {
		p.checkExtras(pkg)
		merged, err := merge([]contribution{{items: pkg.items}})
		p.fail(fault.In(pkg.name, err))
		pkg.items = itemsOf(merged)
		p.checkPackageFiles(pkg)
		if pkg.Platform == postfix.Web {
			p.checkWebPacks(pkg)
		}
		if pkg.Tokens.Has(project.Wix) {
			p.planInstaller(pkg)
		}
		for _, token := range pkg.Tokens {
			if artifact, leaves := p.artifact(pkg, token); leaves {
				pkg.artifacts = append(pkg.artifacts, artifact)
			}
		}
	}
}

func (p *plan) artifact(pkg *plannedPackage, token project.Token) (manifests.Artifact, bool) {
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
		return manifests.Artifact{Kind: manifests.MSI, Path: pkg.installer.FileName()}, true
	}
	return manifests.Artifact{}, false
}

func singleZipName(output string) string {
	absolute, _ := filepath.Abs(output)
	return filepath.Base(absolute) + ".zip"
}

// archivePaths names the archives and installers that the packages do not share.
func (p *plan) archivePaths() (paths []string) {
	for _, pkg := range p.packages {
		for _, artifact := range pkg.artifacts {
			if artifact.Kind.IsFile() && artifact.Kind != manifests.SingleZip {
				paths = append(paths, artifact.Path)
			}
		}
	}
	return paths
}
