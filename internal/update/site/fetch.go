package site

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// Fetch makes a release of a version's downloads in an empty directory, so that deltas can start from it.
// Each file is held to the manifest in records, which the caller has authenticated.
func (s Source) Fetch(ctx context.Context, records *release.Release, dir string, reporter progress.Reporter) (*release.Release, error) {
	index, err := s.Index(ctx)
	if err != nil {
		return nil, err
	}
	downloads, total := Downloads(records.Manifest), int64(0)
	clients := Clients(records.Manifest)
	// One form of each package is enough.
	downloads = slices.DeleteFunc(slices.Clone(downloads), func(d Download) bool {
		return !slices.ContainsFunc(clients, func(c Client) bool {
			files := slices.DeleteFunc(slices.Clone(c.Artifacts), func(form manifests.Artifact) bool { return !form.Kind.IsFile() })
			return slices.Contains(cheapestForms(files), manifests.Artifact{Kind: d.Kind, Path: d.Path})
		})
	})
	for _, d := range downloads {
		total += d.Size
	}
	task := reporter.Start("fetching "+s.String(), total)
	defer task.Done()
	files := slices.Clone(records.Files)
	for _, d := range downloads {
		path := filepath.Join(dir, d.Name)
		out, err := safefile.Create(path, 0o644)
		if err != nil {
			return nil, err
		}
		if _, err = s.Read(ctx, d.File, index.PartSize, out, task.Add); err == nil {
			err = out.Commit()
		}
		if out.Discard(); err != nil {
			return nil, err
		}
		file, err := content.Stat(d.Path, path)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return release.FromFiles(s.String(), files, io.NopCloser(nil))
}
