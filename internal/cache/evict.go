package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	temporarySuffix = ".tmp"
	// A temporary file that has not grown for this long was left by a killed build.
	abandonedAfter = time.Hour
)

// entryName tells the cache's own files from others, in case its directory is
// set to one that is in use for something else.
var entryName = regexp.MustCompile(`^\.?[0-9a-f]{64}`)

type entry struct {
	path     string
	size     int64
	lastUsed time.Time
}

// listEntries returns the entries in the named subdirs of a cache, the last used first.
func listEntries(dir string, subdirs ...string) (entries []entry) {
	for _, subdir := range subdirs {
		files, _ := os.ReadDir(filepath.Join(dir, subdir))
		for _, file := range files {
			if info, err := file.Info(); err == nil && info.Mode().IsRegular() && entryName.MatchString(file.Name()) {
				entries = append(entries, entry{filepath.Join(dir, subdir, file.Name()), info.Size(), info.ModTime()})
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return b.lastUsed.Compare(a.lastUsed) })
	return entries
}

// trim removes the entries that were used longest ago until the rest fit.
func (c *Cache) trim() {
	if c.dir == "" {
		return
	}
	var total int64
	for _, e := range listEntries(c.dir, packsDir, signaturesDir) {
		evict := time.Since(e.lastUsed) > abandonedAfter
		if !strings.HasSuffix(e.path, temporarySuffix) {
			total += e.size
			evict = total > c.maxSize
		}
		if evict {
			_ = os.Remove(e.path)
		}
	}
}

// Cleaned is what Clean removed.
type Cleaned struct {
	Dir   string `json:"dir"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

// Clean removes all that fopack has put into the cache, and no other file.
func Clean() (Cleaned, error) {
	dir, err := Dir()
	if err != nil {
		return Cleaned{}, err
	}
	cleaned := Cleaned{Dir: dir}
	var problems []error
	all := []string{packsDir, signaturesDir, ClientsDir, partsDir}
	for _, subdir := range all {
		if _, err := os.ReadDir(filepath.Join(dir, subdir)); !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
	}
	for _, e := range listEntries(dir, all...) {
		if err := os.Remove(e.path); err == nil {
			cleaned.Files++
			cleaned.Bytes += e.size
		} else if !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
	}
	return cleaned, errors.Join(problems...)
}
