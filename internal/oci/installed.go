package oci

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
)

// installed is the release that a pull replaces. It has no files if there is none.
type installed struct {
	name  string // the directory as the user gave it
	dir   string
	files release.Tree
}

// read returns the files in dir that next may replace, and refuses what it should not follow.
func (old *installed) read(ctx context.Context, dir string, next *manifests.Release, allowOlder bool) ([]string, error) {
	r, err := release.Open(ctx, dir)
	if err != nil {
		return nil, fault.In(old.name, err)
	}
	defer func() { _ = r.Close() }()
	switch current := r.Manifest; {
	case current == nil:
		return nil, nil
	case current.Game != next.Game || current.DevName != next.DevName || current.Profile != next.Profile:
		return nil, fault.Inputf("%s: holds %s (%s, profile %s), and this release is %s (%s, profile %s)",
			old.name, current.Game, current.DevName, current.Profile, next.Game, next.DevName, next.Profile).
			Hintf("pull into another directory")
	case !allowOlder && compareVersions(current.Version, next.Version) > 0:
		return nil, fault.Inputf("%s: holds version %s, which is newer than %s", old.name, current.Version, next.Version).
			Hintf("pass --allow-older to roll back")
	}
	old.dir, old.files = dir, r.Tree
	return r.Manifest.Written(), nil
}

// reusable hashes the old files that claim to have wanted bytes, and returns those
// that do. It also reports whether the directory is just what is wanted.
func (old *installed) reusable(ctx context.Context, wanted []layer) (files map[blob]content.File, complete bool, err error) {
	isWanted := map[blob]bool{}
	for _, l := range wanted {
		isWanted[l.blob] = true
	}
	hashed := make([]content.File, len(old.files.Files))
	err = parallel.Each(ctx, 0, len(hashed), func(i int) error {
		file := old.files.Files[i]
		// The files that are derived from release.json have no listed digest.
		if !file.SHA256.IsZero() && !isWanted[blob{file.SHA256, file.Size}] {
			return nil
		}
		// What cannot be read is downloaded.
		if onDisk, err := content.Stat(file.Path, filepath.Join(old.dir, file.Path)); err == nil {
			hashed[i], _ = onDisk.Hashed()
		}
		return nil
	})
	files = map[blob]content.File{}
	have := make([]layer, len(hashed))
	for i, file := range hashed {
		entry := old.files.Files[i]
		have[i] = layer{entry.Path, entry.Executable, blob{file.SHA256, file.Size}}
		if !entry.HasMode && i < len(wanted) {
			have[i].executable = wanted[i].executable
		}
		files[have[i].blob] = file
	}
	return files, slices.Equal(have, wanted), err
}
