package pack

import (
	"os"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
)

func (p *planner) planInstaller(pkg *plannedPackage) {
	main := p.game.main
	pkg.installer = msi.Product{
		GameName:    p.installerTitle(fomain.GameNameKey, p.game.name, p.Project.NiceName),
		NiceName:    p.Project.NiceName,
		MainBase:    pkg.variants()[0].Base(p.names()),
		Version:     pkg.MSIVersion,
		UpgradeCode: main.Get("Packaging.MsiUpgradeCode"),
		Arch:        string(pkg.Archs[0]),
		URIScheme:   main.Get("Auth.UriScheme"),
	}
	if pkg.MSIVersion == "" {
		pkg.installer.Version = p.installerTitle(fomain.GameVersionKey, p.game.version, noVersion)
	}
	if icon := p.game.file("Packaging.AppIcon"); icon != "" {
		file, err := content.Stat("", icon)
		if err == nil {
			err = content.CheckNoPointers(p.ctx, []content.File{file})
		}
		if err == nil {
			pkg.installer.Icon, err = file.ReadAll()
		}
		if err != nil {
			p.failInGame(main.Problemf("Packaging.AppIcon", "cannot be read: %w", err))
		}
	}
	files := make([]content.File, len(pkg.items))
	for i, planned := range pkg.items {
		files[i].Path = planned.path
		if planned.recipe != nil {
			files[i].Size = planned.recipe.inputSize()
		}
	}
	// Packs are counted as raw bytes first, because sampling them is worth its time only near the limit.
	if msi.Check(pkg.installer, files) == nil {
		return
	}
	for i, planned := range pkg.items {
		files[i].Size = p.estimate(planned.recipe)
	}
	p.fail(fault.In(pkg.name, msi.Check(pkg.installer, files)))
}

func (p *planner) checkInstallers() {
	var names []string
	for _, pkg := range p.packages {
		if pkg.Tokens.Has(project.Wix) {
			names = append(names, pkg.installer.FileName())
		}
	}
	if len(names) > 1 {
		p.warnf("%s share one UpgradeCode and directory, so installing one removes the other", strings.Join(names, " and "))
	}
}

// writeInstaller writes and signs an MSI.
func (shop *workshop) writeInstaller(box container, files []content.File, progress func(int64)) (manifests.File, error) {
	// Signing rewrites the file, so it is finished in scratch and not streamed to disk.
	draft, err := shop.scratchFile(box.Path)
	if err != nil {
		return manifests.File{}, err
	}
	err = writeFile(draft, func(out *os.File) error {
		return msi.Write(shop.ctx, out, box.pkg.installer, files, msi.Options{Level: shop.bundleLevel, Jobs: shop.Jobs, Progress: progress})
	})
	if err != nil {
		return manifests.File{}, err
	}
	if shop.signers.code != nil {
		if err := shop.signCode(draft); err != nil {
			return manifests.File{}, err
		}
	}
	return shop.adopt(box.Path, draft)
}
