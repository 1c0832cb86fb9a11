package install

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/cache"
)

// passedCheck describes a file when it was found sound, by what the engine's cache goes by.
type passedCheck struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Identity uint64 `json:"identity"`
}

// passedChecks spare a run the hashing of the one before. They are only a cache, so
// they live outside the install and their errors are ignored.
type passedChecks struct {
	path string // "" keeps nothing for the next run

	mu      sync.Mutex
	known   map[string]passedCheck // by path
	changed bool
}

func loadPassedChecks(cacheDir, installedDir string) *passedChecks {
	p := &passedChecks{known: map[string]passedCheck{}}
	if cacheDir == "" {
		return p
	}
	p.path = filepath.Join(cacheDir, cache.ClientsDir, fmt.Sprintf("%x.passed.json", sha256.Sum256([]byte(installedDir))))
	var loaded map[string]passedCheck
	info, statErr := os.Stat(p.path)
	data, readErr := os.ReadFile(p.path)
	if statErr != nil || readErr != nil || json.Unmarshal(data, &loaded) != nil {
		return p
	}
	// A file that is no older than its record could have changed within one tick of the clock.
	maps.DeleteFunc(loaded, func(_ string, found passedCheck) bool { return found.Modified >= info.ModTime().UnixNano() })
	maps.Copy(p.known, loaded)
	return p
}

func describe(file *os.File, identity fores.Hash) (passedCheck, error) {
	info, err := file.Stat()
	if err != nil {
		return passedCheck{}, err
	}
	return passedCheck{info.Size(), info.ModTime().UnixNano(), uint64(identity)}, nil
}

func (p *passedChecks) has(file *os.File, identity fores.Hash) bool {
	now, err := describe(file, identity)
	p.mu.Lock()
	defer p.mu.Unlock()
	return err == nil && p.known[file.Name()] == now
}

func (p *passedChecks) add(file *os.File, identity fores.Hash) {
	now, err := describe(file, identity)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.known[file.Name()], p.changed = now, true
	}
}

func (p *passedChecks) save() {
	if p == nil || p.path == "" || !p.changed {
		return
	}
	data, _ := json.Marshal(p.known)
	_ = os.MkdirAll(filepath.Dir(p.path), 0o700)
	_ = os.WriteFile(p.path, data, 0o600)
}
