package layout

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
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
	manifest := filepath.Join(b.Dir, usageFile)
	text, err := b.readText(usageFile)
	if err != nil {
		return nil, err
	}
	parsed, err := parseUsage(text)
	if err != nil {
		return nil, fault.In(manifest, err)
	}
	var stale []error
	if parsed.buildHash != b.BuildHash {
		stale = append(stale, fault.Inputf("BuildHash is %q, expected %q", parsed.buildHash, b.BuildHash).Hintf("bake the game again"))
	}
	configHash, err := ReadMarker(filepath.Join(b.Dir, configHashMarker))
	if err == nil && parsed.configHash != configHash {
		stale = append(stale, fault.Inputf("BakingConfigHash is %q, but %s holds %q", parsed.configHash, configHashMarker, configHash).Hintf("bake the game again"))
	}
	return parsed, errors.Join(err, fault.In(manifest, errors.Join(stale...)))
}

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
	var problems []error
	problemf := func(format string, args ...any) {
		problems = append(problems, fault.In(filepath.Join(b.Dir, usageFile), fault.Inputf(format, args...)))
	}
	if !isPlainPath(pack) {
		problemf("pack name %q is not a plain relative path", pack)
		return listing{err: problems[0]}
	}
	if err := b.checkPackDir(pack); err != nil {
		return listing{err: err}
	}
	seen := make(map[string]bool, len(paths)) // listed files, and whether the disk has shown them
	directories := map[string]bool{}
	for _, name := range paths {
		if _, repeated := seen[name]; repeated {
			problemf("pack %s lists %q twice", pack, name)
		} else if !isPlainPath(name) {
			problemf("pack %s lists %q, which is not a plain relative path", pack, name)
		} else {
			seen[name] = false
			for dir := name[:max(strings.LastIndexByte(name, '/'), 0)]; dir != "" && dir != "." && !directories[dir]; dir = path.Dir(dir) {
				directories[dir] = true
			}
		}
	}
	// Walking the directories, and not opening each path, is what demands the exact case.
	var unlisted []string
	files, err := content.Tree{Dir: b.PackDir(pack), Skip: func(name string) bool {
		if _, listed := seen[name]; listed {
			seen[name] = true
		} else if !directories[name] {
			unlisted = append(unlisted, name)
			return true
		}
		return false
	}}.List()
	files = slices.DeleteFunc(files, func(file content.File) bool { return directories[file.Path] && !seen[file.Path] })
	if len(files) < len(seen) {
		for _, name := range paths {
			if shown, listed := seen[name]; listed && !shown {
				problemf("pack %s lists %q, which is not on disk%s", pack, name, caseTwinNote(name, unlisted))
			} else if listed && !has(files, name) && isDir(filepath.Join(b.PackDir(pack), name)) {
				problemf("pack %s lists %q, which is a directory, not a regular file", pack, name)
			}
		}
	}
	b.reportUnlisted(pack, unlisted)
	return listing{files, errors.Join(append(problems, err)...)}
}

func (b *Bake) reportUnlisted(pack string, names []string) {
	// Baked configs need not be listed, as most are not meant to ship.
	names = slices.DeleteFunc(names, isBakedConfig)
	if len(names) > 0 {
		b.Report.Infof("pack %s: not in %s, so left out: %s", pack, usageFile, examples(names))
	}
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
