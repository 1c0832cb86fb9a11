// Package managed rebuilds the pack that holds a game's C# scripts. The baked
// pack has the class libraries of the baking host; a package needs those of its
// own platform, and only the ones that the scripts reach.
package managed

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// Dir is the directory of class libraries, in a pack and in a binary entry.
const Dir = "ManagedRuntime"

const (
	manifestName = "runtime.manifest"
	libraryDir   = "lib/netcoreapp/"
	coreLibrary  = "System.Private.CoreLib"
)

// FindPack returns the one of a side's packs that has class libraries in its
// baked directory, or "" for a game without managed scripts.
func FindPack(packs []string, dirOf func(pack string) string) (string, error) {
	var found []string
	for _, pack := range packs {
		if info, err := os.Stat(filepath.Join(dirOf(pack), Dir)); err == nil && info.IsDir() {
			found = append(found, pack)
		}
	}
	switch len(found) {
	case 0:
		return "", nil
	case 1:
		return found[0], checkComplete(filepath.Join(dirOf(found[0]), Dir))
	}
	return "", fault.Inputf("the packs %s each have a %s directory, expected one", strings.Join(found, " and "), Dir)
}

func checkComplete(dir string) error {
	var problems []error
	for _, name := range []string{manifestName, libraryDir + coreLibrary + ".dll"} {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || info.Size() == 0 {
			problems = append(problems, fault.Inputf("%s: missing or empty", path).
				Hintf("a game with managed scripts needs the class libraries in its bake and beside each of its binaries"))
		}
	}
	return errors.Join(problems...)
}

// Runtime is the class libraries of one binary entry.
type Runtime struct {
	manifestPath string
	libraries    map[string]library // by assembly name
}

type library struct {
	file   content.File
	digest string // as the manifest has it
}

var manifestLine = regexp.MustCompile(`^([0-9a-f]{64})  (` + libraryDir + `([^/\\]+)\.dll)$`)

// Open reads the manifest of the class libraries in a binary entry's directory.
func Open(entryDir string) (*Runtime, error) {
	dir := filepath.Join(entryDir, Dir)
	if err := checkComplete(dir); err != nil {
		return nil, err
	}
	files, err := content.Tree{Dir: dir, Boundary: entryDir}.List()
	if err != nil {
		return nil, err
	}
	runtime := &Runtime{manifestPath: filepath.Join(dir, manifestName), libraries: map[string]library{}}
	text, err := content.ReadText(runtime.manifestPath)
	if err == nil {
		err = runtime.parseManifest(text, files)
	}
	if err != nil {
		return nil, err
	}
	return runtime, nil
}

func (r *Runtime) parseManifest(text string, files []content.File) error {
	onDisk := map[string]content.File{}
	for _, file := range files {
		onDisk[file.Path] = file
	}
	var problems []error
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		refuse := func(what string) { problems = append(problems, fault.Inputf("%s:%d: %s", r.manifestPath, i+1, what)) }
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		match := manifestLine.FindStringSubmatch(line)
		if match == nil {
			refuse("expected a SHA-256 in lower case, two spaces and " + libraryDir + "<Assembly>.dll")
			continue
		}
		digest, path, name := match[1], match[2], match[3]
		file, exists := onDisk[path]
		if _, repeated := r.libraries[name]; repeated {
			refuse(path + " is listed twice")
		} else if !exists {
			refuse(path + " is listed but missing")
		}
		r.libraries[name] = library{file, digest}
	}
	if _, listed := r.libraries[coreLibrary]; !listed {
		problems = append(problems, fault.Inputf("%s: %s.dll is not listed", r.manifestPath, coreLibrary))
	}
	return errors.Join(problems...)
}

// CheckSame fails unless other has the same libraries: a package for several
// architectures has one pack for them all.
func (r *Runtime) CheckSame(other *Runtime) error {
	if maps.EqualFunc(r.libraries, other.libraries, func(a, b library) bool { return a.digest == b.digest }) {
		return nil
	}
	return fault.Inputf("%s and %s differ, but one package holds one set of class libraries", r.manifestPath, other.manifestPath).
		Hintf("declare a package for each architecture")
}
