package layout

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

const (
	usageFile        = "Resources.usage.json"
	configHashMarker = "Resources.baking-config-hash"
)

// readUsage returns nil only if the manifest cannot be parsed.
func (b *Bake) readUsage() (*usage, error) {
	text, err := b.readText(usageFile)
	if err != nil {
		return nil, err
	}
	parsed, err := parseUsage(text)
	if err != nil {
		return nil, fault.In(b.usagePath(), err)
	}
	return parsed, errors.Join(
		b.checkMarker("BuildHash", parsed.buildHash, BakeName+HashExtension),
		b.checkMarker("BakingConfigHash", parsed.configHash, configHashMarker),
	)
}

// checkMarker compares a field of the manifest with the file that repeats it.
func (b *Bake) checkMarker(field, value, marker string) error {
	held, err := ReadMarker(filepath.Join(b.Dir, marker))
	if err == nil && held != value {
		return fault.Inputf("%s: %s is %.80q, but %s holds %.80q", b.usagePath(), field, value, marker, held).Hintf("bake the game again")
	}
	return err
}

func (b *Bake) usagePath() string { return filepath.Join(b.Dir, usageFile) }

// listUsed checks every pack of the manifest, whether or not this release needs it.
func (b *Bake) listUsed(manifest *usage) error {
	var problems []error
	for _, pack := range slices.Sorted(maps.Keys(manifest.packs)) {
		b.listed[pack] = b.listUsedPack(pack, manifest.packs[pack])
		problems = append(problems, b.listed[pack].err)
	}
	return errors.Join(problems...)
}

func (b *Bake) listUsedPack(pack string, paths []string) listing {
	if !isPlainPath(pack) {
		return listing{err: fault.Inputf("%s: pack name %q is not a plain relative path", b.usagePath(), pack)}
	}
	if err := b.checkPackDir(pack); err != nil {
		return listing{err: err}
	}
	chosen, pathsErr := selectPaths(paths)
	// Walking the directories, and not opening each path, is what demands the exact case.
	files, walkErr := content.Tree{Dir: b.PackDir(pack), Skip: chosen.skips}.List()
	files = slices.DeleteFunc(files, func(file content.File) bool { return chosen.parents[file.Path] && !chosen.seen[file.Path] })
	if len(files) < len(chosen.seen) {
		pathsErr = errors.Join(pathsErr, chosen.explainMissing(b.PackDir(pack), files))
	}
	// Baked configs need not be listed, as most are not meant to ship.
	unlisted := slices.DeleteFunc(chosen.unlisted, isBakedConfig)
	if len(unlisted) > 0 {
		b.Report.Infof("pack %s: not in %s, so left out: %s", pack, usageFile, examples(unlisted))
	}
	return listing{files, errors.Join(fault.In(b.usagePath()+": pack "+pack, pathsErr), walkErr), unlisted}
}

// selection is one pack's paths in the manifest, and what a walk of its directory has shown.
type selection struct {
	seen     map[string]bool // has every listed path
	parents  map[string]bool
	unlisted []string
}

func selectPaths(paths []string) (*selection, error) {
	s := &selection{seen: make(map[string]bool, len(paths)), parents: map[string]bool{}}
	var problems []error
	for _, name := range paths {
		if content.IsLitter(name) {
			continue
		}
		if _, repeated := s.seen[name]; repeated {
			problems = append(problems, fault.Inputf("lists %q twice", name))
			continue
		}
		if !isPlainPath(name) {
			problems = append(problems, fault.Inputf("lists %q, which is not a plain relative path", name))
			continue
		}
		s.seen[name] = false
		for dir := parentOf(name); dir != "" && !s.parents[dir]; dir = parentOf(dir) {
			s.parents[dir] = true
		}
	}
	return s, errors.Join(problems...)
}

// parentOf is path.Dir for a clean path, with "" for the top.
func parentOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

// skips is called for each name on disk.
func (s *selection) skips(name string) bool {
	if _, listed := s.seen[name]; listed {
		s.seen[name] = true
	} else if !s.parents[name] {
		s.unlisted = append(s.unlisted, name)
		return true
	}
	return false
}

// explainMissing names the listed paths that the walk gave no file for, and no error either.
func (s *selection) explainMissing(dir string, found []content.File) error {
	var problems []error
	present := content.LookAlikesOf(s.unlisted)
	for _, name := range slices.Sorted(maps.Keys(s.seen)) {
		if !s.seen[name] {
			problems = append(problems, fault.Inputf("lists %q, which is not on disk%s", name, present.Note(name)).
				Hintf("bake the game again"))
		} else if !has(found, name) && isDir(filepath.Join(dir, name)) {
			problems = append(problems, fault.Inputf("lists %q, which is a directory, not a regular file", name))
		}
	}
	return errors.Join(problems...)
}

func isPlainPath(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.ContainsAny(name, "\x00\\:")
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func has(sorted []content.File, name string) bool {
	_, found := content.Find(sorted, name)
	return found
}
