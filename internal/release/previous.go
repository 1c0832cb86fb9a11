package release

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/manifests"
)

// ManifestAbove returns the nearest release.json in a directory above a path, or nil. Nobody has vouched for it.
func ManifestAbove(diskPath string) *manifests.Release {
	const levels = 6 // a Gradle project keeps its library the deepest
	dir, _ := filepath.Abs(diskPath)
	for range levels {
		dir = filepath.Dir(dir)
		if manifest, err := ManifestIn(dir); !errors.Is(err, fs.ErrNotExist) {
			return manifest
		}
	}
	return nil
}

// ManifestIn reads the release.json of a directory. Nobody has vouched for it.
func ManifestIn(dir string) (*manifests.Release, error) {
	file, err := content.Stat(manifests.ReleaseFile, filepath.Join(dir, manifests.ReleaseFile))
	if err != nil {
		return nil, err
	}
	data, err := file.ReadAtMost(manifests.MaxSize)
	if err != nil {
		return nil, err
	}
	manifest, err := manifests.Decode(data)
	return manifest, fault.In(dir, err)
}

// ChangeFinder returns a function that lists the files of the release in a directory whose bytes are not the listed ones.
// It fits safefile.StageOptions.Changed, and hashes a file again only if its size or its time has changed.
// untouched may be nil; a file that it vouches for is not hashed at all.
func ChangeFinder(ctx context.Context, untouched func(diskPath string, digest content.Digest) bool) func(dir string) ([]string, error) {
	type seen struct {
		path           string
		digest         content.Digest
		size, modified int64
	}
	var intact sync.Map // of seen
	return func(dir string) ([]string, error) {
		manifest, err := ManifestIn(dir)
		if err != nil {
			return nil, err
		}
		changed := make([]string, len(manifest.Files))
		err = parallel.Each(ctx, 0, len(changed), func(i int) error {
			listed := manifest.Files[i]
			diskPath := filepath.Join(dir, listed.Path)
			info, err := os.Lstat(diskPath)
			if err != nil || !info.Mode().IsRegular() {
				return nil //nolint:nilerr // nothing is lost with a missing file, and a link is judged as such
			}
			state := seen{listed.Path, listed.SHA256, info.Size(), info.ModTime().UnixNano()}
			if _, known := intact.Load(state); known || untouched != nil && untouched(diskPath, listed.SHA256) {
				return nil
			}
			if file, _ := content.StatHashed(listed.Path, diskPath); file.SHA256 == listed.SHA256 {
				intact.Store(state, true)
			} else {
				changed[i] = listed.Path
			}
			return nil
		})
		if err == nil {
			// Later looks are quick, and the last one follows the swap, which an interrupt must not turn into a failure.
			ctx = context.WithoutCancel(ctx)
		}
		return slices.DeleteFunc(changed, func(name string) bool { return name == "" }), err
	}
}
