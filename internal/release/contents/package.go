// Package contents says what a package or a packaged program is, from its own bytes.
// A manifest may say where to look, and is not believed.
package contents

import (
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/postfix"
)

// Package is a client, a server or a tool.
type Package struct {
	// Tree has the paths of an ordinary package, also if the files lie in AppDirs or a macOS bundle. Wrapped says that they do.
	Tree    release.Tree
	Wrapped bool
	// Bundled are the loader and the system's libraries in an AppDir. No update replaces them.
	Bundled []content.File
	// Programs holds the binaries that the package runs or loads, companions too, but not a server's payloads.
	Programs []*Program
	// Main is the first patched program, a host before a runtime. It is nil in a package without resources,
	// and nothing below is set then.
	Main *Program

	Side     fomain.Side
	Metadata content.File // the package's own Metadata pack, if it has one
	Packed   PackedConfig // the config in it
	// Config is what Main runs on: the packed config if it accepts that, else the one patched in.
	Config        *fomain.Config
	Compatibility string // "" when the config does not tell
	Directories   layout.Directories
	// Resources is the tree in which Directories lie. It differs from Tree on Web and Android.
	Resources release.Tree

	reader *Reader
}

// Open reads a package. With an error it also returns the package, as far as it could be read.
func Open(tree release.Tree) (*Package, error) {
	return new(Reader).Open(tree)
}

// Open is like the function of that name.
func (r *Reader) Open(tree release.Tree) (*Package, error) {
	p := &Package{Tree: tree, reader: r}
	wrapping := p.unwrap()
	p.Resources = p.Tree
	return p, errors.Join(wrapping, p.read())
}

func (p *Package) read() error {
	if err := p.findPrograms(); err != nil {
		return err
	}
	if p.Main == nil {
		return p.checkReadings()
	}
	p.Side = fomain.Client
	if p.Main.Role == Server {
		p.Side = fomain.Server
	}
	p.Directories = layout.DirectoriesOf(p.Main.Config)
	err := p.findResources()
	if file, found := p.Resources.Find(path.Join(p.packDirectory(), fomain.MetadataPack+postfix.PackExtension)); found {
		p.Metadata = file
		err = ReadPack(file, func(pack *fores.Pack) (err error) {
			p.Packed, err = ReadPackedConfig(pack)
			return err
		})
	}
	text := p.Main.RunsOn(p.Packed)
	p.Config, p.Compatibility = fomain.Parse(text), layout.Compatibility(text)
	p.Directories = layout.DirectoriesOf(p.Config)
	return errors.Join(err, p.checkReadings())
}

// checkReadings names each program whose bytes can be read in two ways.
func (p *Package) checkReadings() error {
	var problems []error
	for _, program := range p.Programs {
		if errors.Is(program.Problem, binpatch.ErrAmbiguous) {
			problems = append(problems, fault.In(program.File.Where, program.Problem))
		} else if program.IsDesktop() && program.Role != Server { // nothing goes by a server's name
			problems = append(problems, fault.In(program.File.Where, program.CheckBuildName()))
		}
	}
	return errors.Join(problems...)
}

// CheckGeneration refuses a package of the engines whose packs are ZIP files, of which nothing can be judged.
func (p *Package) CheckGeneration() error {
	if p.Main == nil {
		return nil
	}
	zipped := slices.ContainsFunc(p.Config.PackFiles(p.Side), func(name string) bool {
		_, isPack := p.Resources.Find(path.Join(p.packDirectory(), name+postfix.PackExtension))
		_, isZip := p.Resources.Find(path.Join(p.packDirectory(), name+".zip"))
		return isZip && !isPack
	})
	if !zipped && len(p.Config.AllPacks()) > 0 {
		return nil
	}
	return fault.Unavailablef("%s: is of the engine's ZIP generation: its config names no %s packs", fault.Path(p.Main.File.Where), postfix.PackExtension).
		Hintf("fopack reads the classic and current layouts; update the engine")
}

func (p *Package) findPrograms() error {
	for _, file := range p.Tree.Files {
		android := isAndroidLibrary(file.Path)
		if strings.Contains(file.Path, "/") && !android {
			continue
		}
		program := p.reader.Program(p.Tree, file)
		if errors.Is(program.Problem, errTooManyConfigs) {
			return fault.In(file.Where, program.Problem)
		}
		if len(p.Programs) == MaxPrograms {
			return fault.Inputf("%s: has more than %d binaries", fault.Path(p.Tree.Name), MaxPrograms)
		}
		if android {
			program.takeForAndroid()
		}
		if program.Image != nil || program.Role != Companion || Stem(file.Path) != file.Path || IsLibraryName(file.Path) || file.Executable {
			p.Programs = append(p.Programs, program)
		}
	}
	p.pairHostsAndRuntimes()
	for _, program := range p.Programs {
		if program.Patched != nil && (p.Main == nil || p.Main.Role == Runtime && program.Role != Runtime) {
			p.Main = program
		}
	}
	return nil
}

// pairHostsAndRuntimes follows the host, which loads whatever library has its own name.
// So a file keeps its role when it is swapped for one that looks like something else.
func (p *Package) pairHostsAndRuntimes() {
	libraries := map[string][]*Program{}
	for _, program := range p.Programs {
		if name := program.File.Path; hasLibraryExtension(name) {
			libraries[Stem(name)] = append(libraries[Stem(name)], program)
		}
	}
	for _, host := range p.Programs {
		if hasLibraryExtension(host.File.Path) {
			continue
		}
		for _, library := range libraries[Stem(host.File.Path)] {
			if host.Role == Host || library.Role == Runtime && (host.Role != Server || host.Patched == nil || host.MayBeHost()) {
				host.Role, library.Role = Host, Runtime
			}
		}
	}
}

// WithRole returns the programs that have a role.
func (p *Package) WithRole(role Role) []*Program {
	return slices.DeleteFunc(slices.Clone(p.Programs), func(program *Program) bool { return program.Role != role })
}

// RuntimeOf returns the library that a host loads, or nil.
func (p *Package) RuntimeOf(host *Program) *Program { return p.partner(host, Runtime) }

// HostOf returns the program that loads a runtime, or nil.
func (p *Package) HostOf(runtime *Program) *Program { return p.partner(runtime, Host) }

func (p *Package) partner(of *Program, role Role) *Program {
	for _, program := range p.Programs {
		if program.Role == role && Stem(program.File.Path) == Stem(of.File.Path) {
			return program
		}
	}
	return nil
}

func (p *Package) packDirectory() string {
	if p.Side == fomain.Server {
		return p.Directories.Server
	}
	return p.Directories.Client
}

// Packs returns the packs that the package mounts, in order. Missing ones are left out, and joined in the error.
func (p *Package) Packs() ([]content.File, error) { return p.packs(p.Side, p.packDirectory()) }

func (p *Package) packs(side fomain.Side, dir string) (files []content.File, err error) {
	var missing []error
	lookAlikes := sync.OnceValue(func() content.LookAlikes { return content.LookAlikesOf(p.Resources.Sub(dir).Paths()) })
	for _, name := range p.Config.PackFiles(side) {
		if file, found := p.Resources.Find(path.Join(dir, name+postfix.PackExtension)); found {
			files = append(files, file)
		} else {
			wanted := path.Join(dir, name+postfix.PackExtension)
			missing = append(missing, fault.Inputf("%s: is missing, and the config of %s needs it%s",
				fault.Path(p.Resources.Where(wanted)), path.Base(p.Main.File.Path), lookAlikes().Note(name+postfix.PackExtension)))
		}
	}
	return files, errors.Join(missing...)
}

// MetadataVersion is like the function of that name, for files that Packs or Served returned.
// It also returns the pack that decides.
func (p *Package) MetadataVersion(side fomain.Side, packs []content.File) (string, content.File, error) {
	for _, file := range slices.Backward(packs) {
		if version, err := p.reader.metadataVersion(file, side); version != "" || err != nil {
			return version, file, err
		}
	}
	return "", content.File{}, nil
}
