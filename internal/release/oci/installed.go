package oci

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/versions"
)

// installed is the release that a pull replaces. It has no files if there is none.
type installed struct {
	name  string // the directory as the user gave it
	dir   string
	files release.Tree
}

// read returns the files in dir that next may replace, and refuses what it should not follow.
func (old *installed) read(ctx context.Context, dir string, next label, allowOlder bool) ([]string, error) {
	r, err := release.Open(ctx, dir)
	if err != nil {
		return nil, fault.In(old.name, err)
	}
	defer func() { _ = r.Close() }()
	if r.Manifest == nil {
		return nil, nil
	}
	if err := checkSuccessor(labelOf(r, false), next, allowOlder); err != nil {
		return nil, fault.In(old.name, err)
	}
	old.dir, old.files = dir, r.Tree
	return r.Manifest.Written(), nil
}

func checkSuccessor(current, next label, allowOlder bool) error {
	switch order, known := versions.Compare(current.Version, next.Version); {
	case !current.sameLine(next):
		return fault.Inputf("holds %s, and this release is %s", current.line(), next.line()).Hintf("pull into another directory")
	case allowOlder:
	case !known:
		return fault.Inputf("holds version %q, which may be newer than %q: their names give no order", current.Version, next.Version).
			Hintf("pass --allow-older to replace it")
	case order > 0:
		return fault.Inputf("holds version %s, which is newer than %s", current.Version, next.Version).
			Hintf("pass --allow-older to roll back")
	}
	return nil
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
