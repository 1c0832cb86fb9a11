package cache

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	temporarySuffix = ".tmp"
	// A temporary file that has not grown for this long was left by a killed build.
	abandonedAfter = time.Hour
	// Proofs have no size to evict them by, and a CI runner with a new secret adds its own in every build.
	proofsLast = 30 * 24 * time.Hour
)

// entryName tells the cache's own files from others, in case its directory is
// set to one that is in use for something else.
var entryName = regexp.MustCompile(`^\.?[0-9a-f]{64}`)

type entry struct {
	path     string
	size     int64
	lastUsed time.Time
}

// listEntries returns the entries in the named subdirs of a cache. It removes a link or a special file
// that has an entry's name, since writing that entry would write to somewhere else.
func listEntries(dir string, subdirs ...string) (entries []entry) {
	for _, subdir := range subdirs {
		files, _ := os.ReadDir(filepath.Join(dir, subdir))
		for _, file := range files {
			path := filepath.Join(dir, subdir, file.Name())
			switch info, err := file.Info(); {
			case err != nil || info.IsDir() || !entryName.MatchString(file.Name()):
			case info.Mode().IsRegular():
				entries = append(entries, entry{path, info.Size(), info.ModTime()})
			default:
				_ = os.Remove(path)
			}
		}
	}
	return entries
}

// index is the cache's entries, listed once for a build. What other builds add meanwhile is left to the next.
type index struct {
	sync.Mutex
	entries map[string]entry    // by path
	packs   map[string][]string // paths by key, and by line
	total   int64
}

// locked returns the index, which the caller unlocks.
func (c *Cache) locked() *index {
	x := &c.index
	if x.Lock(); x.entries == nil {
		x.entries, x.packs = map[string]entry{}, map[string][]string{}
		for _, e := range listEntries(c.dir, packsDir, chunksDir, proofsDir, outputsDir, signaturesDir) {
			switch temporary, unused := strings.HasSuffix(e.path, temporarySuffix), time.Since(e.lastUsed); {
			case temporary && unused > abandonedAfter, e.size == 0 && unused > proofsLast:
				_ = os.Remove(e.path)
			case !temporary:
				x.put(e)
			}
		}
	}
	return x
}

func (x *index) put(e entry) {
	old, known := x.entries[e.path]
	if name, isPack := parsePackName(e.path); isPack && !known {
		x.packs[name.key], x.packs[name.line] = append(x.packs[name.key], e.path), append(x.packs[name.line], e.path)
	}
	x.entries[e.path], x.total = e, x.total+e.size-old.size
}

func (x *index) remove(path string) {
	_ = os.Remove(path)
	x.total -= x.entries[path].size
	delete(x.entries, path)
}

// used makes a new or an old entry the last to be evicted.
func (c *Cache) used(path string, size int64) {
	if c.dir != "" {
		now := time.Now()
		_ = os.Chtimes(path, time.Time{}, now)
		x := c.locked()
		defer x.Unlock()
		x.put(entry{path, size, now})
	}
}

func (c *Cache) remove(path string) {
	x := c.locked()
	defer x.Unlock()
	x.remove(path)
}

// trim removes the entries that were used longest ago until the rest fit. It frees a little more, so that it seldom has to sort.
func (c *Cache) trim() {
	if c.dir == "" {
		return
	}
	x := c.locked()
	defer x.Unlock()
	if x.total <= c.maxSize {
		return
	}
	for _, e := range slices.Backward(slices.SortedFunc(maps.Values(x.entries), lastUsedFirst)) {
		if x.total > c.maxSize-c.maxSize/50 {
			x.remove(e.path)
		}
	}
}

func lastUsedFirst(a, b entry) int { return b.lastUsed.Compare(a.lastUsed) }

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
	all := []string{packsDir, chunksDir, proofsDir, outputsDir, signaturesDir, ClientsDir, partsDir}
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
