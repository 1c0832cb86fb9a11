package managed

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// Rebuild returns a side's files of the managed pack, sorted, with the baked
// class libraries replaced by those of r that the pack's assemblies reach. Each
// library taken is checked against its digest in the manifest.
func (r *Runtime) Rebuild(baked []content.File) ([]content.File, error) {
	files := slices.DeleteFunc(slices.Clone(baked), func(file content.File) bool { return strings.HasPrefix(file.Path, Dir+"/") })
	own, needed, err := r.scripts(files)
	problems := []error{err}

	selected := map[string]content.File{}
	for queue := append(needed, coreLibrary); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		library, listed := r.libraries[name]
		// Class libraries refer to optional ones that a runtime need not have.
		if _, done := selected[name]; done || !listed || own[name] && name != coreLibrary {
			continue
		}
		file, references, err := library.read(r.manifestPath)
		selected[name], queue, problems = file, append(queue, references...), append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}

	var manifest []byte
	for _, name := range slices.Sorted(maps.Keys(selected)) {
		file := selected[name]
		manifest = fmt.Appendf(manifest, "%s  %s\n", file.SHA256, file.Path)
		files = append(files, file.Named(Dir+"/"+file.Path))
	}
	files = append(files, content.Bytes(Dir+"/"+manifestName, manifest))
	content.Sort(files)
	return files, nil
}

// scripts returns the pack's own assemblies, and the class libraries that they name.
func (r *Runtime) scripts(files []content.File) (own map[string]bool, needed []string, err error) {
	var scripts []content.File
	own = map[string]bool{}
	for _, file := range files {
		if strings.HasPrefix(file.Path, "Assemblies/") && path.Ext(file.Path) == ".dll" {
			scripts, own[stem(file)] = append(scripts, file), true
		}
	}
	var problems []error
	for _, file := range scripts {
		references, err := referencesOf(file)
		problems = append(problems, err)
		for _, name := range references {
			if _, listed := r.libraries[name]; !listed && !own[name] {
				problems = append(problems, fault.Inputf("%s: needs the assembly %s, which is neither in its pack nor in %s",
					place(file), name, r.manifestPath))
			}
		}
		needed = append(needed, references...)
	}
	return own, needed, errors.Join(problems...)
}

func (l library) read(manifestPath string) (content.File, []string, error) {
	file, err := l.file.Hashed()
	if err != nil {
		return file, nil, err
	}
	if file.SHA256.String() != l.digest {
		return file, nil, fault.Inputf("%s: its SHA-256 is %s, but %s lists %s", place(file), file.SHA256, manifestPath, l.digest).
			Hintf("build the binaries again")
	}
	references, err := referencesOf(file)
	return file, references, err
}

func referencesOf(file content.File) ([]string, error) {
	var found assembly
	err := file.Read(func(r *content.Reader) (err error) {
		if found, err = readAssembly(r, file.Size); err != nil {
			return fault.In(place(file), err)
		}
		if found.name != stem(file) {
			return fault.Inputf("%s: holds the assembly %q, but the runtime finds an assembly by its file's name", place(file), found.name)
		}
		return nil
	})
	return found.references, err
}

func stem(file content.File) string { return strings.TrimSuffix(path.Base(file.Path), ".dll") }

func place(file content.File) string { return cmp.Or(file.Disk(), file.Path) }
