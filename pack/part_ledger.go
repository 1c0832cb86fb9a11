package pack

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/cache"
	"github.com/fopack/fopack/internal/safefile"
)

// partID tells the parts of one output apart.
type partID struct {
	Dir       string `json:"dir"`     // a package's directory, kept or not, or an include's target
	Machine   string `json:"machine"` // a package's archs and postfix, which its directory's name may not show
	Tokens    string `json:"tokens"`
	BuildHash string `json:"build_hash"`
}

func (pkg *plannedPackage) partID(buildHash string) partID {
	machine := strings.TrimSpace(strings.Join(pkg.manifest().Archs, "+") + " " + pkg.Postfix)
	return partID{pkg.name, machine, pkg.Tokens.String(), buildHash}
}

func (id partID) isInclude() bool { return id.Machine == "" }

// isKinOf reports whether two parts differ in no more than their tokens and their build.
func (id partID) isKinOf(other partID) bool {
	return id.Dir == other.Dir && id.Machine == other.Machine
}

// owns reports whether a path of the output lies in the part's own directory.
func (id partID) owns(name string) bool { return strings.HasPrefix(name+"/", id.Dir+"/") }

// supersedes reports whether this part takes the place of a file that an earlier one wrote.
func (id partID) supersedes(earlier partID, name string) bool {
	switch {
	case earlier.isInclude() && !id.isInclude():
		return id.owns(name)
	case !earlier.isKinOf(id):
		return false
	case earlier.Tokens == id.Tokens || earlier.BuildHash != id.BuildHash:
		return true
	}
	// Other tokens for the same build may be a second part, as Wix beside Zip. The engine's packager clears only these two.
	return id.owns(name) || name == id.Dir+".zip"
}

// ledger records which parts wrote which files, since fopack removes no others. It is kept in the cache, because
// a shared output has no release.json and ships as it is. Without it a part only replaces the files that it writes.
type ledger struct {
	writers map[string][]partID // by a file's slash path
	path    string
}

func readLedger(output string) *ledger {
	l := &ledger{}
	if dir, err := cache.Dir(); err == nil {
		l.path = filepath.Join(dir, "parts", fmt.Sprintf("%x.json", sha256.Sum256([]byte(realOrPlanned(output)))))
	}
	data, _ := os.ReadFile(l.path)
	if json.Unmarshal(data, &l.writers) != nil || l.writers == nil {
		l.writers = map[string][]partID{}
	}
	// Only what is still there counts: CMake empties the output before each release.
	maps.DeleteFunc(l.writers, func(name string, _ []partID) bool {
		info, err := os.Lstat(filepath.Join(output, name))
		return err != nil || !filepath.IsLocal(name) || !info.Mode().IsRegular()
	})
	return l
}

// withdraw forgets the writers that id supersedes, and returns the files that this leaves to nobody, sorted.
func (l *ledger) withdraw(id partID) (outdated []string) {
	for name, writers := range l.writers {
		l.writers[name] = slices.DeleteFunc(writers, func(earlier partID) bool { return id.supersedes(earlier, name) })
		if len(l.writers[name]) == 0 {
			delete(l.writers, name)
			outdated = append(outdated, name)
		}
	}
	slices.Sort(outdated)
	return outdated
}

func (l *ledger) record(id partID, name string) { l.writers[name] = append(l.writers[name], id) }

func (l *ledger) write() error {
	data, err := json.Marshal(l.writers)
	if err != nil || l.path == "" {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	return safefile.WriteFile(l.path, data, 0o600)
}
