package pack

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/fopack/fopack/internal/archive"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
)

// container is an archive or an installer to be written.
type container struct {
	manifests.Artifact
	pkg     *plannedPackage // nil for the archive that packages share
	members []ownedItem
	owners  []string
}

// layOutRelease starts to write every artifact into the staging directory.
func (shop *workshop) layOutRelease() {
	for _, pkg := range shop.packages {
		for _, planned := range pkg.items {
			shop.start(planned.recipe)
		}
	}
	shop.work.Go(func() error {
		filesOf, err := shop.finalFiles()
		if err != nil {
			return err
		}
		containers, err := shop.containers(filesOf)
		if err != nil {
			return err
		}
		for _, box := range containers {
			shop.work.Go(func() error { return shop.writeContainer(box) })
		}
		return shop.writeAllLoose(filesOf)
	})
}

func (shop *workshop) writeAllLoose(filesOf fileLists) error {
	loose, err := shop.looseFiles(filesOf)
	if err != nil {
		return err
	}
	var small []ownedItem
	for _, planned := range loose {
		if isSmallCopy(planned.recipe) {
			small = append(small, planned)
		} else {
			shop.work.Go(func() error { return shop.writeLoose(planned) })
		}
	}
	return parallel.Each(shop.ctx, shop.Jobs, len(small), func(i int) error { return shop.writeLoose(small[i]) })
}

// packHomes gives each pack one of the loose paths that it has in the release. It is moved there, which saves a copy.
func (p *plan) packHomes() map[recipe]string {
	loose, _ := p.looseFiles(func(pkg *plannedPackage) []item {
		if pkg.assemble != nil {
			return nil
		}
		return pkg.items
	})
	homes := map[recipe]string{}
	for _, planned := range loose {
		if _, isPack := planned.recipe.(*packRecipe); isPack {
			homes[planned.recipe] = planned.path
		}
	}
	return homes
}

func (p *plan) containers(filesOf fileLists) ([]container, error) {
	var containers []container
	var shared container
	for _, pkg := range p.packages {
		for _, artifact := range pkg.artifacts {
			if artifact.Kind == manifests.SingleZip {
				shared.Artifact, shared.owners = artifact, append(shared.owners, pkg.name)
			} else if artifact.Kind.IsFile() {
				members, _ := merge([]contribution{{items: filesOf(pkg)}})
				containers = append(containers, container{artifact, pkg, members, []string{pkg.name}})
			}
		}
	}
	if shared.owners == nil {
		return containers, nil
	}
	var err error
	shared.members, err = p.singleZipFiles(filesOf)
	return append(containers, shared), err
}

func describe(file content.File, owners []string) manifests.File {
	return manifests.File{Path: file.Path, Mode: manifests.ModeOf(file.Executable), Size: file.Size, SHA256: file.SHA256, Packages: owners}
}

func (shop *workshop) writeLoose(planned ownedItem) error {
	file, err := shop.file(planned.item)
	if err != nil {
		return err
	}
	shop.note(describe(file, planned.owners))
	if shop.homes[planned.recipe] == planned.path {
		return nil
	}
	release, err := shop.writing.acquire(shop.ctx)
	if err != nil {
		return err
	}
	defer release()
	return shop.staging.Add(shop.ctx, file)
}

func (shop *workshop) writeContainer(box container) error {
	files, err := shop.files(itemsOf(box.members))
	if err != nil {
		return err
	}
	release, err := shop.writing.acquire(shop.ctx)
	if err != nil {
		return err
	}
	defer release()
	task := shop.Report.Start(box.Path, content.TotalSize(files))
	defer task.Done()
	write := shop.writeArchive
	switch box.Kind {
	case manifests.MSI:
		write = shop.writeInstaller
	case manifests.APK:
		write = shop.writeAPK
	}
	written, err := write(box, files, task.Add)
	if err != nil {
		return fault.In(box.Path, err)
	}
	written.Packages, written.Members = box.owners, box.describeMembers(files)
	shop.note(written)
	return nil
}

func (box container) describeMembers(files []content.File) []manifests.File {
	if box.Kind == manifests.APK {
		return nil
	}
	members := make([]manifests.File, len(files))
	for i, file := range files {
		members[i] = describe(file.Named(path.Join(box.topDir(), file.Path)), box.members[i].owners)
	}
	if box.Kind == manifests.MSI {
		members = append(members, describe(msi.Marker(), nil))
	}
	return members
}

func (box container) topDir() string {
	if box.Kind == manifests.Tar || box.Kind == manifests.TarGz {
		return box.pkg.name
	}
	return ""
}

func (shop *workshop) writeArchive(box container, files []content.File, progress func(int64)) (manifests.File, error) {
	write := archive.WriteZip
	switch box.Kind {
	case manifests.Tar:
		write = archive.WriteTar
	case manifests.TarGz:
		write = archive.WriteTarGz
	}
	written := content.File{Path: box.Path}
	out, err := shop.staging.Create(written.Path, written.Mode())
	if err != nil {
		return manifests.File{}, err
	}
	hash := sha256.New()
	options := archive.Options{Level: shop.bundleLevel, Jobs: shop.Jobs, TopDir: box.topDir(), Progress: progress}
	if err = write(shop.ctx, io.MultiWriter(out, hash), files, options); err == nil {
		written.Size, err = out.Seek(0, io.SeekCurrent)
	}
	err = cmp.Or(err, archive.CheckExpansion(written.Size, content.TotalSize(files)))
	written.SHA256 = content.Digest(hash.Sum(nil))
	return describe(written, nil), errors.Join(err, out.Close())
}

// adopt makes a finished scratch file an artifact of the release.
func (shop *workshop) adopt(name, diskPath string) (manifests.File, error) {
	file, err := hashedFile(name, diskPath)
	if err == nil {
		file, err = shop.moveIn(file)
	}
	return describe(file, nil), err
}

// moveIn moves a scratch file to its path in the release, and returns it as it lies there.
func (shop *workshop) moveIn(file content.File) (content.File, error) {
	dest, err := shop.staging.Path(file.Path)
	if err != nil {
		return file, err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(dest), 0o755), os.Rename(file.Disk(), dest)); err != nil {
		return file, err
	}
	// Taking it up as a staged file sets its mode, and closing that at its end starts the disk on it.
	staged, err := shop.staging.Continue(file.Path, file.Mode())
	if err != nil {
		return file, err
	}
	_, err = staged.Seek(0, io.SeekEnd)
	if err := errors.Join(err, staged.Close()); err != nil {
		return file, err
	}
	moved, err := content.Stat(file.Path, dest)
	moved.SHA256, moved.Packed = file.SHA256, file.Packed
	return moved, err
}
