package contents

import (
	"path"
	"slices"

	"github.com/fopack/fopack/internal/engine/loader"
)

// Directory is the package as a loader sees it, with the libraries that an AppDir's launcher adds.
func (p *Package) Directory() *loader.Directory {
	files := slices.Clone(p.Tree.Files)
	for _, file := range p.Bundled {
		files = append(files, file.Named(path.Join(loader.LauncherDir, path.Base(file.Path))))
	}
	return loader.NewDirectory(files)
}

// Started lists the game's own programs, each with its runtime. Only what they load counts for a package's
// needs: a library that lies unused, or is opened if it is there, stops nothing.
func (p *Package) Started() (programs []loader.Program) {
	for _, program := range p.Programs {
		if program.Role == Companion || program.Role == Runtime && p.HostOf(program) != nil {
			continue
		}
		started := loader.Program{Path: program.File.Path}
		if runtime := p.RuntimeOf(program); runtime != nil && runtime != program {
			started.Runtime = runtime.File.Path
		}
		programs = append(programs, started)
	}
	return programs
}
