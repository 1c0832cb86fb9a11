package install

import (
	"os"
	"path/filepath"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/postfix"
)

// longestInstall is how much later than the host a pack may have been written, and still be its installer's.
const longestInstall = time.Hour

// updaterTraces are what the engine's updater leaves in a portable client: its cache, before it fetches a pack, and its index, afterwards.
func (in *Install) updaterTraces() (cache, index string) {
	name := layout.CacheDir(in.Program.Config)
	if safefile.CheckName(name, safefile.Host) != nil {
		name = layout.CacheDir(&fomain.Config{})
	}
	return filepath.Join(in.Dir, name), filepath.Join(in.installedDir, postfix.PackIndex)
}

// NoteUpdate makes the engine's cache directory, as its updater would. Call it before a pack is replaced whole:
// in a portable client whose packs name no version, nothing else would show that the pack is not the installer's.
func (in *Install) NoteUpdate() error {
	if in.Root != "" || layout.BuiltInCompatibility(in.Program.ConfigText) != "" {
		return nil
	}
	cache, _ := in.updaterTraces()
	return in.disk.MkdirAll(cache)
}

// IsOriginal reports whether the disk shows that a pack is the one that came with the host.
func (in *Install) IsOriginal(name string) bool {
	paths := in.PackPaths(name)
	if len(paths) != 1 || in.Root != "" && content.Inside(paths[0], in.Root) {
		return false
	}
	pack, packErr := os.Stat(paths[0])
	host, hostErr := os.Stat(in.Path)
	if packErr != nil || hostErr != nil {
		return false
	}
	cache, index := in.updaterTraces()
	for _, path := range []string{cache, index} {
		// Once an updater has run, only the date of an archive counts, since a copy dates old and new packs alike.
		if trace, err := os.Stat(path); err == nil && (!pack.ModTime().Equal(host.ModTime()) || trace.ModTime().Sub(pack.ModTime()) <= longestInstall) {
			return false
		}
	}
	return pack.ModTime().Sub(host.ModTime()) <= longestInstall
}
