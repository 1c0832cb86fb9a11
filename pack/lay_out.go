package pack

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/msi"
)

// container is an archive or an installer to be written.
type container struct {
	artifact.Writer
	topDir  string
	members []ownedItem
	owners  []string
	flavor  string
}

// layOutRelease starts to write every artifact into the staging directory.
func (build *builder) layOutRelease() {
	for _, pkg := range build.packages {
		for _, planned := range pkg.items {
			build.start(planned.recipe)
		}
	}
	build.work.Go(func() error {
		filesOf, err := build.finalFiles()
		if err != nil {
			return err
		}
		containers, err := build.containers(filesOf)
		if err != nil {
			return err
		}
		for _, box := range containers {
			build.work.Go(func() error { return build.writeContainer(box) })
		}
		loose, err := build.looseFiles(filesOf)
		if err != nil {
			return err
		}
		return build.writeAllLoose(loose)
	})
}

func (build *builder) writeAllLoose(loose []ownedItem) error {
	var small []ownedItem
	for _, planned := range loose {
		if isSmallCopy(planned.recipe) {
			small = append(small, planned)
		} else {
			build.work.Go(func() error { return build.writeLoose(planned) })
		}
	}
	return parallel.Each(build.ctx, build.Jobs, len(small), func(i int) error { return build.writeLoose(small[i]) })
}

// looseHomes gives each pack and program one of the loose paths that it has in the release. It is moved there, which saves a copy.
// What a hook has signed is copied: the hook may leave a link, or a file that is read-only or another user's.
func (p *plan) looseHomes() map[recipe]item {
	loose, _ := p.looseFiles(func(pkg *plannedPackage) []item {
		if pkg.assemble != nil {
			return nil
		}
		return pkg.items
	})
	homes := map[recipe]item{}
	for _, planned := range loose {
		switch made := planned.recipe.(type) {
		case *packRecipe:
			homes[made] = planned.item
		case *programRecipe:
			if !p.signsByHook(made) {
				homes[made] = planned.item
			}
		}
	}
	return homes
}

func (p *plan) containers(filesOf fileLists) ([]container, error) {
	var containers []container
	var shared container
	for _, pkg := range p.packages {
		for _, writer := range pkg.artifacts {
			switch kind := writer.Kind; {
			case writer.Stream == nil && writer.Make == nil:
			case kind.Name.IsShared():
				shared.Writer, shared.owners = writer, append(shared.owners, pkg.name)
			default:
				box := container{Writer: writer, owners: []string{pkg.name}, flavor: p.Profile.Flavor}
				if box.members, _ = merge([]contribution{{items: filesOf(pkg)}}); kind.HasTopDir {
					box.topDir = pkg.name
				}
				containers = append(containers, box)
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

func (build *builder) writeLoose(planned ownedItem) error {
	file, err := build.file(planned.item)
	if err != nil {
		return err
	}
	build.note(describe(file, planned.owners))
	if dest, _ := build.staging.Path(planned.path); file.Disk() == dest {
		return nil
	}
	release, err := build.writing.acquire(build.ctx)
	if err != nil {
		return err
	}
	defer release()
	return build.staging.Add(build.ctx, file)
}

func (build *builder) writeContainer(box container) error {
	files, err := build.files(itemsOf(box.members))
	if err != nil {
		return err
	}
	options := archive.Options{Level: build.bundleLevel, Jobs: build.Jobs, TopDir: box.topDir, Cacheable: build.cacheable(box, files)}
	if files, err = build.arrange(box, files); err != nil {
		return err
	}
	release, err := build.writing.acquire(build.ctx)
	if err != nil {
		return err
	}
	defer release()
	task := build.Report.Start(box.Path, content.TotalSize(files))
	defer task.Done()
	write := build.stream
	if box.Make != nil {
		write = build.makeAside
	}
	options.Progress = task.Add
	written, err := write(box, files, options)
	if err != nil {
		return fault.In(box.Path, err)
	}
	written.Packages, written.Members = box.owners, box.describeMembers(files)
	build.note(written)
	if !box.Kind.HasChecksum {
		return nil
	}
	checksum := artifact.Checksum(written)
	build.note(describe(checksum, box.owners))
	return build.staging.Add(build.ctx, checksum)
}

func (box container) describeMembers(files []content.File) []manifests.File {
	if box.Kind.Rearranged {
		return nil
	}
	members := make([]manifests.File, len(files))
	for i, file := range files {
		if members[i] = describe(file.Named(path.Join(box.topDir, file.Path)), nil); box.Kind.Name.IsShared() {
			members[i].Packages = box.members[i].owners
		}
	}
	if box.Kind.Installer && (msi.Product{Flavor: box.flavor}).HasMarker() {
		members = append(members, describe(msi.Marker(), nil))
	}
	return members
}

func (build *builder) stream(box container, files []content.File, options archive.Options) (manifests.File, error) {
	written := content.File{Path: box.Path}
	out, err := build.staging.Create(written.Path, written.Mode())
	if err != nil {
		return manifests.File{}, err
	}
	digesting := content.Digesting(out)
	if err = box.Stream(build.ctx, digesting, files, options); err == nil {
		written.Size, err = out.Seek(0, io.SeekCurrent)
	}
	err = cmp.Or(err, archive.CheckExpansion(written.Size, content.TotalSize(files)))
	written.SHA256 = digesting.Digest()
	return describe(written, nil), errors.Join(err, out.Close())
}

// makeAside finishes an artifact in scratch, because signing rewrites it, and then moves it into the release.
func (build *builder) makeAside(box container, files []content.File, options archive.Options) (manifests.File, error) {
	scratch, err := os.MkdirTemp(build.staging.Scratch, "")
	if err != nil {
		return manifests.File{}, err
	}
	made, err := box.Make(build.ctx, scratch, files, options)
	if err == nil && box.Kind.Installer && build.signers.code != nil {
		err = build.signCode(made)
	}
	if err != nil {
		return manifests.File{}, err
	}
	file, err := content.StatHashed(box.Path, made)
	switch file.Executable = box.Kind.Executable; {
	case err != nil:
	case box.Kind.Installer && build.signers.codeHook: // see looseHomes
		err = build.staging.Add(build.ctx, file)
	default:
		file, err = build.moveIn(file)
	}
	return describe(file, nil), err
}

// moveHome moves what a recipe made in scratch into the release, if it has a home there.
func (build *builder) moveHome(r recipe, made content.File) (content.File, error) {
	home, hasOne := build.homes[r]
	if !hasOne {
		return made, nil
	}
	made.Path, made.Executable = home.path, home.executable
	return build.moveIn(made)
}

// moveIn moves a scratch file to its path in the release, and returns it as it lies there.
func (build *builder) moveIn(file content.File) (content.File, error) {
	dest, err := build.staging.Path(file.Path)
	if err != nil {
		return file, err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(dest), 0o755), os.Rename(file.Disk(), dest)); err != nil {
		return file, err
	}
	// Taking it up as a staged file sets its mode, and closing that at its end starts the disk on it.
	staged, err := build.staging.Continue(file.Path, file.Mode())
	if err != nil {
		return file, err
	}
	_, err = staged.Seek(0, io.SeekEnd)
	if err := errors.Join(err, staged.Close()); err != nil {
		return file, err
	}
	moved, err := content.Stat(file.Path, dest)
	moved.SHA256, moved.Packed, moved.Executable = file.SHA256, file.Packed, file.Executable
	return moved, err
}
