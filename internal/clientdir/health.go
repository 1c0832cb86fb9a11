package clientdir

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/fopack/fopack/fores"
)

// Health says how much of a local pack can be built on.
type Health int

// The states of a pack.
const (
	unchecked    Health = iota
	Intact              // base and patch
	DamagedPatch        // the base is sound, and some payloads of the patch are not
	Unusable            // the base is missing or damaged
)

// Health hashes a pack's base and decodes the payloads of its patch, unless
// they passed before and have not changed. Different packs may be checked at
// once. The result means nothing if ctx has ended.
func (in *Install) Health(ctx context.Context, name string) Health {
	local := in.mount(name)
	if local.health == unchecked {
		local.health = in.check(ctx, local)
	}
	return local.health
}

func (in *Install) check(ctx context.Context, local *localPack) Health {
	if local.err != nil {
		in.reporter.Debugf("%v", local.err)
		return Unusable
	}
	passes := func(file *os.File, identity fores.Hash, size int64, verify func(context.Context, fores.ReadOptions) error) bool {
		if in.passed.has(file, identity) {
			return true
		}
		task := in.reporter.Start("checking "+filepath.Base(file.Name()), size)
		defer task.Done()
		err := verify(ctx, fores.ReadOptions{Progress: task.Add})
		if err == nil {
			in.passed.add(file, identity)
		} else if ctx.Err() == nil {
			in.reporter.Warnf("%s: %v", file.Name(), err)
		}
		return err == nil
	}
	pair := local.pair
	if !passes(local.base, pair.Base.Header.PackHash, pair.Base.Header.Size(), pair.Base.VerifyHash) {
		return Unusable
	}
	if pair.Commit != nil && !passes(local.patch, pair.Commit.IndexHash, 0, pair.VerifyPatch) {
		return DamagedPatch
	}
	return Intact
}

// passedChecks remembers the files of one install that were found sound. It is
// only a cache, so it lives outside the install and its errors are ignored.
type passedChecks struct {
	path string // "" keeps nothing

	mu     sync.Mutex
	loaded map[string]stamp // by the file's path
	stamps map[string]stamp
}

type stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Identity uint64 `json:"identity"`
}

func loadPassedChecks(cacheDir, packDir string) *passedChecks {
	p := &passedChecks{stamps: map[string]stamp{}}
	if cacheDir == "" {
		return p
	}
	p.path = filepath.Join(cacheDir, "clients", fmt.Sprintf("%x.json", sha256.Sum256([]byte(packDir))))
	info, statErr := os.Stat(p.path)
	data, readErr := os.ReadFile(p.path)
	if statErr != nil || readErr != nil || json.Unmarshal(data, &p.loaded) != nil {
		return p
	}
	// A file that is no older than its record could have changed within one tick of the clock.
	maps.DeleteFunc(p.loaded, func(_ string, s stamp) bool { return s.Modified >= info.ModTime().UnixNano() })
	maps.Copy(p.stamps, p.loaded)
	return p
}

func stampOf(file *os.File, identity fores.Hash) (stamp, bool) {
	info, err := file.Stat()
	if err != nil {
		return stamp{}, false
	}
	return stamp{info.Size(), info.ModTime().UnixNano(), uint64(identity)}, true
}

func (p *passedChecks) has(file *os.File, identity fores.Hash) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, known := stampOf(file, identity)
	return known && p.stamps[file.Name()] == now
}

func (p *passedChecks) add(file *os.File, identity fores.Hash) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now, known := stampOf(file, identity); known {
		p.stamps[file.Name()] = now
	}
}

func (p *passedChecks) save() {
	if p == nil || p.path == "" || maps.Equal(p.loaded, p.stamps) {
		return
	}
	data, _ := json.Marshal(p.stamps)
	_ = os.MkdirAll(filepath.Dir(p.path), 0o700)
	_ = os.WriteFile(p.path, data, 0o600)
}
