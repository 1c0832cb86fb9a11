package pack

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/server"
	"github.com/fopack/fopack/internal/engine/sysroot"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/internal/release/image"
	"github.com/fopack/fopack/internal/release/oci"
	"github.com/fopack/fopack/postfix"
)

// planImage settles all of a server's image but its package's files. It gives nil if those have a problem that is reported already.
func (p *planner) planImage(pkg *plannedPackage, base string) (*image.Recipe, error) {
	program := postfix.Variant{Target: postfix.Server, Role: postfix.Headless}.Base(p.names())
	loaded := pkg.loadedBy(program)
	if pkg.side == nil || loaded == nil {
		if len(p.problems) > 0 {
			return nil, nil
		}
		return nil, fault.Inputf("%s: has no %s with resources for an image to run", pkg.name, program)
	}
	config, dir := pkg.side.Full.Config, "/"+pkg.name
	has := func(name string) bool {
		return slices.ContainsFunc(pkg.items, func(planned item) bool { return planned.path == name })
	}
	wanted := image.Server{
		Package: pkg.name, Game: p.game.name, Version: p.game.version, BuildHash: p.BuildHash, Arch: pkg.Archs[0],
		Command: append([]string{dir + "/" + program}, server.Arguments(config, has, dir, image.StateDir)...), Ports: server.Ports(config),
	}
	var problems []error
	for _, setting := range server.WrittenOutside(config, image.StateDir) {
		problems = append(problems, fault.Inputf("%s is %s, outside the image's volume, where it could not be written or would be lost", setting.Key, setting.Value).
			Hintf("give a relative path, or one in %s", image.StateDir))
	}
	if base != "" {
		problems = append(problems, p.addBase(&wanted, base, loaded))
	} else {
		problems = append(problems, p.addSystem(&wanted, pkg, loaded))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, fault.In(pkg.name, err)
	}
	recipe, err := image.New(wanted)
	return recipe, fault.In(pkg.name, err)
}

// loadedBy returns the input of a program and then those of the libraries beside it, or nil if the program has none.
func (pkg *plannedPackage) loadedBy(program string) []content.File {
	var own, libraries []content.File
	for _, planned := range pkg.items {
		var file content.File
		switch made := planned.recipe.(type) {
		case *programRecipe:
			file = made.input.file.Named(planned.path)
		case *copyRecipe:
			file = made.file.Named(planned.path)
		case *takenRecipe:
			file = made.file.Named(planned.path)
		default:
			continue
		}
		if planned.path == program {
			own = append(own, file)
		} else if !strings.Contains(planned.path, "/") && contents.IsLibraryName(planned.path) && sysroot.IsELF(file) {
			libraries = append(libraries, file)
		}
	}
	if own == nil {
		return nil
	}
	return append(own, libraries...)
}

func (p *planner) addBase(wanted *image.Server, base string, loaded []content.File) (err error) {
	if wanted.Base, err = (oci.Registry{Reporter: p.Report}).BaseImage(p.ctx, base, image.PlatformOf(wanted.Arch)); err != nil {
		return err
	}
	return loaded[0].Examine(func(r *io.SectionReader) error {
		program, err := binpatch.Open(r, r.Size())
		if err != nil {
			return err
		}
		linkages, err := program.Linkage(r)
		for _, linkage := range linkages {
			if linkage.Interpreter != "" {
				wanted.Needs = append(wanted.Needs, path.Base(linkage.Interpreter))
			}
			for _, need := range linkage.Needs {
				if !slices.Contains(wanted.Needs, need.Name) && !slices.ContainsFunc(loaded, func(file content.File) bool { return file.Path == need.Name }) {
					wanted.Needs = append(wanted.Needs, need.Name)
				}
			}
		}
		return err
	})
}

func (p *planner) addSystem(wanted *image.Server, pkg *plannedPackage, loaded []content.File) error {
	root, err := sysroot.Open(p.Profile.Linux.Sysroot, wanted.Arch)
	if err != nil {
		return err
	}
	var extra []string
	if pkg.side.managedPack != "" {
		extra = sysroot.ManagedLibraries()
	}
	closure, err := root.Closure(loaded, extra)
	if err != nil || closure.Loader.Path == "" {
		return err
	}
	// Those that belong beside the program get a directory of their own, since the package is the same in every form.
	for _, library := range closure.Beside {
		closure.Libraries = append(closure.Libraries, library.Named("usr/lib/fopack/"+library.Path))
	}
	wanted.System, wanted.LibraryDirs = append([]content.File{closure.Loader}, closure.Libraries...), closure.Dirs()
	for _, notice := range root.Copyrights(wanted.System) {
		wanted.System = append(wanted.System, notice.Named("usr/share/doc/"+notice.Path))
	}
	// A server needs these only to reach a database or a service over TLS, so a sysroot may lack them.
	if certificates, err := root.CABundle(""); err == nil {
		wanted.System = append(wanted.System, certificates.Named("etc/ssl/certs/ca-certificates.crt"), certificates.Named("usr/lib/ssl/cert.pem"))
	} else {
		p.Report.Debugf("%s: the image gets no certificates: %v", pkg.name, err)
	}
	p.sources = append(p.sources, source{"the system libraries of " + pkg.name + image.Extension, wanted.System})
	return nil
}
