// Package loader works out what a system's loader would do with a game's binaries: which of a package's
// libraries it finds, which symbols it misses, and what it asks of the machine. Nothing is run.
package loader

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/binpatch"
)

// maxModules bounds the work on a package of made-up libraries.
const maxModules = 1000

// LauncherDir is where, apart from the programs' own directory, a launcher is taken to let the loader search.
const LauncherDir = "lib"

// Directory holds the files of a package, by their paths from its programs. It reads each binary once,
// and is not safe for concurrent use.
type Directory struct {
	files  map[string]content.File
	folded map[string]string // Windows and macOS ignore case
	read   map[string]*Binary
}

// NewDirectory indexes files.
func NewDirectory(files []content.File) *Directory {
	d := &Directory{files: map[string]content.File{}, folded: map[string]string{}, read: map[string]*Binary{}}
	for _, file := range files {
		d.files[file.Path], d.folded[strings.ToLower(file.Path)] = file, file.Path
	}
	return d
}

// Has reports a file at a path.
func (d *Directory) Has(name string) bool {
	_, found := d.files[name]
	return found
}

// Binary is a file and its tables.
type Binary struct {
	File   content.File
	Format binpatch.Format
	Slices []binpatch.Linkage // none if the file is no binary
}

// Read reads a binary's tables. What is no sound binary has none: other checks say what is wrong with it.
func Read(file content.File) (*Binary, error) {
	binary := &Binary{File: file}
	return binary, file.Examine(func(r *io.SectionReader) error {
		image, damage := binpatch.Open(r, r.Size())
		if damage != nil || image.Managed.Size > 0 {
			return nil //nolint:nilerr // see above
		}
		binary.Format = image.Format
		var err error
		binary.Slices, err = image.Linkage(r)
		return err
	})
}

// Binary returns the file at a path, or nil.
func (d *Directory) Binary(name string) (binary *Binary, err error) {
	if file, found := d.files[name]; found && d.read[name] == nil && !file.Special {
		d.read[name], err = Read(file)
	}
	return d.read[name], err
}

// Module is one machine's code in a loaded file.
type Module struct {
	*Binary
	binpatch.Linkage
	// Unreachable marks a library that lies beside the program, where no run path leads. Only a launcher makes it load.
	Unreachable bool
	// Delayed marks a library that Windows loads at the first call.
	Delayed  bool
	LoadedBy *Module

	elsewhere bool               // it does not lie in the directory
	found     map[string]*Module // by the name that it asks for
	exported  map[string][]string
}

// FileName is the module's path in its package.
func (m *Module) FileName() string { return m.File.Path }

// Process is a program and all that it has loaded.
type Process struct {
	Modules []*Module

	directory *Directory
	machine   binpatch.Machine
}

// Start returns a process for a machine, with nothing loaded.
func (d *Directory) Start(machine binpatch.Machine) *Process {
	return &Process{directory: d, machine: machine}
}

// Load adds a binary and the libraries that it needs, and returns the modules that are new. The first binary is
// the program. A binary that is elsewhere has none of the package's files in its own directory.
func (p *Process) Load(binary *Binary, elsewhere bool) ([]*Module, error) {
	first := len(p.Modules)
	root := p.add(binary)
	if root == nil {
		return nil, nil
	}
	if root.elsewhere = elsewhere; first > 0 {
		root.LoadedBy = p.Modules[0]
	}
	for i := first; i < len(p.Modules); i++ {
		module := p.Modules[i]
		for _, need := range module.Needs {
			library, err := p.find(module, need)
			if err != nil {
				return nil, err
			}
			module.found[need.Name] = library
		}
	}
	root.loadAtOnce()
	return slices.Clone(p.Modules[first:]), nil
}

// loadAtOnce clears Delayed on all that plain imports lead to, whatever else imports it.
func (m *Module) loadAtOnce() {
	m.Delayed = false
	for _, need := range m.Needs {
		if library := m.found[need.Name]; library != nil && library.Delayed && !need.Delayed {
			library.loadAtOnce()
		}
	}
}

func (p *Process) add(binary *Binary) *Module {
	if binary == nil || len(p.Modules) == maxModules {
		return nil
	}
	i := slices.IndexFunc(binary.Slices, func(slice binpatch.Linkage) bool { return slice.Machine == p.machine })
	if i < 0 {
		return nil
	}
	module := &Module{Binary: binary, Linkage: binary.Slices[i], found: map[string]*Module{}}
	p.Modules = append(p.Modules, module)
	return module
}

// find returns nil for a library that is left to the system.
func (p *Process) find(module *Module, need binpatch.Need) (*Module, error) {
	if i := slices.IndexFunc(p.Modules, func(loaded *Module) bool { return loaded.Name == need.Name }); i >= 0 {
		return p.Modules[i], nil
	}
	reachable, byLauncher := p.candidates(module, need.Name)
	for i, name := range slices.Concat(reachable, byLauncher) {
		if module.Format != binpatch.ELF {
			name = p.directory.folded[strings.ToLower(name)]
		}
		binary, err := p.directory.Binary(name)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(p.Modules, func(loaded *Module) bool { return loaded.Binary == binary }); at >= 0 {
			return p.Modules[at], nil
		}
		if library := p.add(binary); library != nil {
			library.LoadedBy, library.Unreachable, library.Delayed = module, i >= len(reachable), true // until loadAtOnce reaches it
			return library, nil
		}
	}
	return nil, nil
}

// candidates lists the paths in the package that the loader tries, and those that a launcher could add.
func (p *Process) candidates(module *Module, name string) (reachable, byLauncher []string) {
	if module.Format == binpatch.PE {
		return []string{name}, nil
	}
	searched, isSearched := strings.CutPrefix(name, "@rpath/")
	if module.Format == binpatch.ELF {
		isSearched = !strings.Contains(name, "/")
	}
	if !isSearched {
		reachable = p.expand(module, name)
	}
	for owner := module; owner != nil && isSearched; owner = owner.LoadedBy {
		if owner == module || owner.InheritedRunPaths {
			for _, dir := range owner.RunPaths {
				reachable = append(reachable, p.expand(owner, dir+"/"+searched)...)
			}
		}
		if owner == module && len(owner.RunPaths) > 0 && !owner.InheritedRunPaths {
			break // DT_RUNPATH turns off what would be inherited
		}
	}
	// A bundle's libraries lie outside the program's directory, and are listed as if they were in it.
	if module.Format == binpatch.MachO && slices.ContainsFunc(reachable, func(name string) bool { return strings.HasPrefix(name, "../") }) {
		reachable = append(reachable, path.Base(name))
	}
	return reachable, []string{path.Base(name), path.Join(LauncherDir, path.Base(name))}
}

// expand gives the path in the package that a path of a module stands for, if there is one.
func (p *Process) expand(module *Module, written string) []string {
	anchor, rest, _ := strings.Cut(written, "/")
	switch anchor {
	case "$ORIGIN", "${ORIGIN}", "@loader_path":
		if !module.elsewhere {
			return []string{path.Join(path.Dir(module.FileName()), rest)}
		}
	case "@executable_path", ".": // the engine must be started in its own directory
		return []string{path.Clean(rest)}
	}
	return nil
}

// Library returns the module that serves one of m's needs, or nil if the system must.
func (m *Module) Library(name string) *Module { return m.found[name] }
