package pack

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

const binariesDir = "Binaries"

// entryDir is a binary entry that was found on disk.
type entryDir struct {
	postfix.Entry
	dir string
}

// checkInputDirs lets an input be missing, as one of several may not have been built, but not all of them.
func checkInputDirs(inputs []string) error {
	const hint = "build the game first, or point the inputs at the build's output directory"
	found := false
	for _, input := range inputs {
		info, err := os.Stat(input)
		if err == nil && !info.IsDir() {
			return fault.Inputf("%s: the input is not a directory", input).Hintf(hint)
		}
		found = found || !errors.Is(err, fs.ErrNotExist)
	}
	if !found {
		return fault.Inputf("%s: the input directory does not exist", strings.Join(inputs, ", ")).Hintf(hint)
	}
	return nil
}

// findBuilt returns the directory, in the first input that has one, where the build left the marker of name.
// The directory is still returned when its build is stale, so that its other problems are found too.
func (p *planner) findBuilt(name string, relativeDirs ...string) (string, error) {
	for _, input := range p.Project.Inputs {
		for _, relative := range relativeDirs {
			dir := fomain.PathFrom(input, relative)
			if err := p.checkBuildHash(dir, name); !errors.Is(err, fs.ErrNotExist) {
				return dir, err
			}
		}
	}
	marker := filepath.Join(relativeDirs[0], name+layout.HashExtension)
	return "", fault.Inputf("%s: not found in %s", marker, strings.Join(p.Project.Inputs, ", ")).
		Hintf("build or bake that part of the game first, or point the inputs at the build's output directory")
}

// checkBuildHash compares the marker of name with the release's hash. The first marker read sets a hash that was not given.
func (p *planner) checkBuildHash(dir, name string) error {
	marker := filepath.Join(dir, name+layout.HashExtension)
	hash, err := layout.ReadMarker(marker)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fault.Inputf("%s: %w, so the build of %s is unknown", marker, fs.ErrNotExist, name)
	case err != nil:
		return err
	case p.BuildHash == "":
		p.BuildHash = hash
	case hash != p.BuildHash:
		return fault.Inputf("%s: stale build hash %.80q, expected %q", marker, hash, p.BuildHash).
			Hintf("build and bake everything from one commit")
	}
	if !slices.Contains(p.markers, marker) {
		p.markers = append(p.markers, marker)
	}
	return nil
}

// checkMarkersAgain catches a build or a bake of another commit that was under way while the inputs were listed.
func (p *plan) checkMarkersAgain() error {
	for _, marker := range p.markers {
		if hash, _ := layout.ReadMarker(marker); hash != p.BuildHash {
			return fault.Inputf("%s: changed while fopack was working", marker).Hintf("let the game's build finish, then run fopack again")
		}
	}
	return nil
}

func (p *planner) findEntry(entry postfix.Entry, name string) (entryDir, bool) {
	dirs := entry.Directories()
	for i := range dirs {
		dirs[i] = filepath.Join(binariesDir, dirs[i])
	}
	dir, err := p.findBuilt(name, dirs...)
	if dir == "" && p.borrowed != nil {
		err = fault.Inputf("%s: holds no %s of %s", p.BinariesFrom.Name, name, entry).
			Hintf("take the binaries from a release that has this package, or leave it out with --package")
	}
	p.fail(err)
	return entryDir{entry, dir}, dir != ""
}

// file returns a file of the entry. A link may not lead out of it, so that nothing private ships.
func (e entryDir) file(name string) (content.File, error) {
	path := filepath.Join(e.dir, name)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return content.File{}, fault.Inputf("%s: %w", path, fs.ErrNotExist)
	}
	realDir, err := content.RealPath(e.dir)
	if err == nil {
		_, err = content.Resolve(path, realDir)
	}
	if err != nil {
		return content.File{}, err
	}
	return content.Stat(binariesDir+"/"+filepath.Base(e.dir)+"/"+name, path)
}

func (e entryDir) has(name string) bool {
	_, err := os.Lstat(filepath.Join(e.dir, name))
	return !errors.Is(err, fs.ErrNotExist)
}
