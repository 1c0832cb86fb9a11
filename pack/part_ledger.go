package pack

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fopack/fopack/internal/cache"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/safefile"
)

// ledger records which part wrote which files, since fopack removes no others. It is kept in the cache, because
// a shared output has no release.json and ships as it is. Without it a part only replaces the files that it writes.
type ledger struct {
	Parts map[string]ledgerPart `json:"parts"` // by directory name

	path string
}

type ledgerPart struct {
	Identity string   `json:"identity"`
	Files    []string `json:"files"`
}

func readLedger(output string) *ledger {
	l := &ledger{}
	if dir, err := cache.Dir(); err == nil {
		l.path = filepath.Join(dir, "parts", fmt.Sprintf("%x.json", sha256.Sum256([]byte(realOrPlanned(output)))))
	}
	data, _ := os.ReadFile(l.path)
	if json.Unmarshal(data, l) != nil || l.Parts == nil {
		l.Parts = map[string]ledgerPart{}
	}
	for dir, part := range l.Parts {
		// Only what is still there counts: CMake empties the output before each release.
		part.Files = slices.DeleteFunc(part.Files, func(name string) bool {
			info, err := os.Lstat(filepath.Join(output, name))
			return err != nil || !filepath.IsLocal(name) || !info.Mode().IsRegular()
		})
		l.Parts[dir] = part
	}
	return l
}

func (l *ledger) owners(name string) (dirs []string) {
	for dir, part := range l.Parts {
		if _, found := slices.BinarySearch(part.Files, name); found {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (l *ledger) write(report progress.Reporter) {
	data, err := json.Marshal(l)
	if err == nil && l.path != "" {
		if err = os.MkdirAll(filepath.Dir(l.path), 0o700); err == nil {
			err = safefile.WriteFile(l.path, data, 0o600)
		}
	}
	if err != nil {
		report.Debugf("the part's files are not recorded: %v", err)
	}
}
