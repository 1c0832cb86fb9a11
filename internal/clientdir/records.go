package clientdir

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
)

// A record is what a run found out about a file.
type record interface {
	// fileTime is the time of the file's last change that the record rests on, or zero.
	fileTime() int64
}

// records spare a run the work of the one before. They are only a cache, so
// they live outside the install and their errors are ignored.
type records[R record] struct {
	path string // "" keeps nothing for the next run

	mu      sync.Mutex
	known   map[string]R
	changed bool
}

// loadRecords reads the records of one kind about subject, which is a path.
func loadRecords[R record](cacheDir, kind, subject string) *records[R] {
	r := &records[R]{known: map[string]R{}}
	if cacheDir == "" {
		return r
	}
	r.path = filepath.Join(cacheDir, "clients", fmt.Sprintf("%x.%s.json", sha256.Sum256([]byte(subject)), kind))
	var loaded map[string]R
	info, statErr := os.Stat(r.path)
	data, readErr := os.ReadFile(r.path)
	if statErr != nil || readErr != nil || json.Unmarshal(data, &loaded) != nil {
		return r
	}
	// A file that is no older than its record could have changed within one tick of the clock.
	maps.DeleteFunc(loaded, func(_ string, found R) bool { return found.fileTime() >= info.ModTime().UnixNano() })
	maps.Copy(r.known, loaded)
	return r
}

func (r *records[R]) get(key string) (R, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	found, known := r.known[key]
	return found, known
}

func (r *records[R]) put(key string, found R) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known[key], r.changed = found, true
}

func (r *records[R]) save() {
	if r == nil || r.path == "" || !r.changed {
		return
	}
	data, _ := json.Marshal(r.known)
	_ = os.MkdirAll(filepath.Dir(r.path), 0o700)
	_ = os.WriteFile(r.path, data, 0o600)
}
