package loader

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
)

// Unresolved is a symbol that no loaded file of the package defines.
type Unresolved struct {
	binpatch.Symbol
	Importer *Module
	// Libraries are those of the package of which one should have it. Without any, it may well come from the system.
	Libraries []*Module
}

// Unresolved lists the imports of modules that neither the package meets, nor are known to come from the system.
func (p *Process) Unresolved(modules []*Module) (unresolved []Unresolved) {
	for _, module := range modules {
		var suspects func(name string) []*Module
		first := len(unresolved)
		for _, symbol := range module.Imports {
			library := module.found[symbol.Library]
			switch {
			case symbol.Weak, symbol.Library != "" && library == nil:
			case library != nil && module.Format != binpatch.ELF:
				if !library.offers(symbol.Symbol, 0) {
					unresolved = append(unresolved, Unresolved{symbol.Symbol, module, []*Module{library}})
				}
			// The functions of libdl and libpthread have moved into the C library.
			case partOf(symbol.Library) == glibc && module.found["libc.so.6"] == nil:
			case library != nil:
				if p.Definer(symbol.Symbol) == nil || len(library.Versions) > 0 && !slices.Contains(library.Versions, symbol.Version) {
					unresolved = append(unresolved, Unresolved{symbol.Symbol, module, []*Module{library}})
				}
			case p.Definer(symbol.Symbol) == nil:
				if suspects == nil {
					suspects = p.suspectsOf(module)
				}
				unresolved = append(unresolved, Unresolved{symbol.Symbol, module, suspects(symbol.Name)})
			}
		}
		unresolved = append(unresolved, module.unmetVersions(unresolved[first:])...)
	}
	return unresolved
}

// unmetVersions lists the versions that a library of the package lacks, and that no known symbol stands for.
// The loader demands those of weak symbols too, and some that only mark a feature.
func (m *Module) unmetVersions(known []Unresolved) (unmet []Unresolved) {
	for _, need := range m.Needs {
		library := m.found[need.Name]
		for _, version := range need.Versions {
			if library != nil && len(library.Versions) > 0 && !slices.Contains(library.Versions, version) &&
				!slices.ContainsFunc(known, func(symbol Unresolved) bool { return symbol.Version == version }) {
				unmet = append(unmet, Unresolved{binpatch.Symbol{Name: version}, m, []*Module{library}})
			}
		}
	}
	return unmet
}

// Definer returns the first module that exports a symbol, or nil.
func (p *Process) Definer(symbol binpatch.Symbol) *Module {
	for _, module := range p.Modules {
		if module.defines(symbol) {
			return module
		}
	}
	return nil
}

func (m *Module) defines(symbol binpatch.Symbol) bool {
	if m.exported == nil {
		m.exported = map[string][]string{}
		for _, export := range m.Exports {
			m.exported[export.Name] = append(m.exported[export.Name], export.Version)
		}
	}
	return slices.ContainsFunc(m.exported[symbol.Name], func(version string) bool {
		return version == symbol.Version || version == "" || symbol.Version == ""
	})
}

// offers also looks into the libraries that a Mach-O library passes on. One of the system's may have anything.
func (m *Module) offers(symbol binpatch.Symbol, depth int) bool {
	const maxDepth = 3
	return m.defines(symbol) || slices.ContainsFunc(m.Needs, func(need binpatch.Need) bool {
		library := m.found[need.Name]
		return need.Reexported && (library == nil || depth == maxDepth || library.offers(symbol, depth+1))
	})
}

// suspectsOf tells which libraries of the package should define a symbol whose source the importer does not name.
// That is certain if the linker saw every system library and each gives all its symbols versions. Those of the
// compiler and glibc do; others, such as zlib, have versions for their later functions only.
// Otherwise a library is held to the names that start like those which are taken from it, such as "SDL_".
func (p *Process) suspectsOf(importer *Module) func(name string) []*Module {
	var own []*Module
	versioned := map[string]bool{}
	for _, need := range importer.Needs {
		if library := importer.found[need.Name]; library != nil {
			own = append(own, library)
		} else {
			versioned[need.Name] = partOf(need.Name) == glibc || need.Name == "libstdc++.so.6" || need.Name == "libgcc_s.so.1"
		}
	}
	system := ExpectationsOf(p.Modules).Libraries
	certain := importer.Format == binpatch.ELF && !slices.ContainsFunc(system, func(library SystemLibrary) bool {
		return !versioned[library.Name] && !strings.HasPrefix(library.Name, "ld-linux")
	})
	byPrefix := map[string][]*Module{}
	for _, symbol := range importer.Imports {
		if i := slices.IndexFunc(own, func(library *Module) bool { return library.defines(symbol.Symbol) }); i >= 0 {
			byPrefix[prefixOf(symbol.Name)] = own[i : i+1]
		}
	}
	return func(name string) []*Module {
		prefix := prefixOf(name)
		isRival := func(library SystemLibrary) bool {
			return strings.Contains(strings.ToLower(library.Name), prefix) || familyOf(library.Name) == familyOf(byPrefix[prefix][0].FileName())
		}
		if byPrefix[prefix] != nil && prefix != "" && !slices.ContainsFunc(system, isRival) {
			return byPrefix[prefix]
		}
		if certain {
			return own
		}
		return nil
	}
}

// familyOf is alike for libraries that may share a prefix, such as libicuuc and libicutu.
func familyOf(library string) string {
	name := strings.TrimPrefix(strings.ToLower(path.Base(library)), "lib")
	return name[:min(len(name), 3)]
}

func prefixOf(symbol string) string {
	if prefix, _, found := strings.Cut(symbol, "_"); found && len(prefix) >= 3 {
		return strings.ToLower(prefix)
	}
	return ""
}

// Program is what one process starts with: a program, and the runtime that it loads, if it has one.
type Program struct{ Path, Runtime string }

// Run loads a program for each of its machines.
func (d *Directory) Run(program Program) (processes []*Process, err error) {
	first, firstErr := d.Binary(program.Path)
	runtime, runtimeErr := d.Binary(program.Runtime)
	if err := errors.Join(firstErr, runtimeErr); err != nil || first == nil {
		return nil, err
	}
	for _, slice := range first.Slices {
		process := d.Start(slice.Machine)
		for _, binary := range []*Binary{first, runtime} {
			if _, err := process.Load(binary, false); err != nil {
				return nil, err
			}
		}
		processes = append(processes, process)
	}
	return processes, nil
}

// Nested returns the paths of the libraries in subdirectories that a program loads, or that a binary beside it does.
func (d *Directory) Nested(program string) (paths []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		if strings.Contains(name, "/") {
			continue
		}
		processes, err := d.Run(Program{program, name})
		if err != nil {
			return nil, err
		}
		for _, process := range processes {
			for _, module := range process.Modules {
				if name := module.FileName(); strings.Contains(name, "/") && !slices.Contains(paths, name) {
					paths = append(paths, name)
				}
			}
		}
	}
	return paths, nil
}

// CheckSymbols refuses a package in which a library lacks a symbol that is imported from it.
func (d *Directory) CheckSymbols(programs []Program) error {
	type pair struct{ importer, libraries string }
	var order []pair
	lacking := map[pair][]string{}
	for _, program := range programs {
		processes, err := d.Run(program)
		if err != nil {
			return err
		}
		for _, process := range processes {
			for _, symbol := range process.Unresolved(process.Modules) {
				key := pair{symbol.Importer.FileName(), FileNames(symbol.Libraries)}
				if key.libraries == "" {
					continue
				}
				if lacking[key] == nil {
					order = append(order, key)
				}
				lacking[key] = append(lacking[key], symbol.String())
			}
		}
	}
	var problems []error
	for _, key := range order {
		problems = append(problems, fault.Inputf("%s: imports %s, which the package's %s lacks", key.importer, Few(lacking[key]), key.libraries).
			Hintf("ship the version of the library that it was linked with"))
	}
	return errors.Join(problems...)
}
