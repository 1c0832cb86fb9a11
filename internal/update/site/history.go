package site

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/versions"
	"github.com/fopack/fopack/manifests"
)

const historyDir = "history"

// History is where the signed manifest of a version stays after its downloads are retired. By it a launcher knows an old client.
func History(versionDir string) string { return path.Join(historyDir, versionDir) }

// recordsOf returns a release's manifest and its signatures, by name.
func recordsOf(r *release.Release) (map[string][]byte, error) {
	records := map[string][]byte{manifests.ReleaseFile: r.ManifestBytes}
	for _, name := range []string{manifests.BundleFile, manifests.ProvenanceFile} {
		if file, found := r.Find(name); found {
			var err error
			if records[name], err = file.ReadAtMost(manifests.MaxSize); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

// addToHistory takes an earlier release that the site never had, since there are players who have it.
func (e *exporter) addToHistory(r *release.Release, versionDir string) error {
	if slices.Contains(e.history, versionDir) {
		return nil
	}
	e.history = append(e.history, versionDir)
	records, err := recordsOf(r)
	if err != nil {
		return err
	}
	return e.addFiles(History(versionDir), records)
}

// StoredHistory returns the directories in the history of a site on disk.
func StoredHistory(root string) (dirs []string, err error) {
	entries, err := os.ReadDir(filepath.Join(root, historyDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && name == release.PortableName(name) {
			dirs = append(dirs, name)
		}
	}
	return dirs, err
}

func newestFirst(dirs []string) []string {
	dirs = slices.Sorted(slices.Values(dirs))
	slices.SortStableFunc(dirs, func(a, b string) int { order, _ := versions.Compare(b, a); return order })
	return dirs
}
