package shareddir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
)

// PartID tells the parts of one output apart.
type PartID struct {
	Dir       string `json:"dir"`     // a package's directory, kept or not, or an include's target
	Machine   string `json:"machine"` // a package's archs and postfix, which its directory's name may not show
	Tokens    string `json:"tokens"`
	BuildHash string `json:"build_hash"`
}

func (id PartID) isInclude() bool { return id.Machine == "" }

// isKinOf reports whether two parts differ in no more than their tokens and their build.
func (id PartID) isKinOf(other PartID) bool {
	return id.Dir == other.Dir && id.Machine == other.Machine
}

// owns reports whether a path of the output lies in the part's own directory.
func (id PartID) owns(name string) bool { return strings.HasPrefix(name+"/", id.Dir+"/") }

// supersedes reports whether this part takes the place of a file that an earlier one wrote.
func (id PartID) supersedes(earlier PartID, name string) bool {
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

// ledger records which parts wrote which files, since fopack removes no others.
type ledger struct {
	writers map[string][]PartID // by a file's slash path
	path    string
}

func readLedger(output string) (*ledger, error) {
	l := &ledger{path: filepath.Join(output, release.LedgerFile)}
	data, err := os.ReadFile(l.path)
	if err == nil {
		err = json.Unmarshal(data, &l.writers)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Inputf("%s: %w", l.path, err).Hintf("%s", startOver)
	}
	if l.writers == nil {
		l.writers = map[string][]PartID{}
	}
	// The ledger travels with the output, so no link may lead it elsewhere.
	root, err := os.OpenRoot(output)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Only what is still there counts: people delete what they want made anew.
	maps.DeleteFunc(l.writers, func(name string, writers []PartID) bool {
		info, err := root.Lstat(name)
		return err != nil || len(writers) == 0 || !filepath.IsLocal(name) || !info.Mode().IsRegular()
	})
	return l, nil
}

// withdraw forgets the writers that id supersedes, and returns the files that this leaves to nobody, sorted.
func (l *ledger) withdraw(id PartID) (outdated []string) {
	for name, writers := range l.writers {
		l.writers[name] = slices.DeleteFunc(writers, func(earlier PartID) bool { return id.supersedes(earlier, name) })
		if len(l.writers[name]) == 0 {
			delete(l.writers, name)
			outdated = append(outdated, name)
		}
	}
	slices.Sort(outdated)
	return outdated
}

func (l *ledger) record(id PartID, name string) { l.writers[name] = append(l.writers[name], id) }

func (l *ledger) write() error {
	data, err := json.Marshal(l.writers)
	if err != nil {
		return err
	}
	return safefile.WriteFile(l.path, data, 0o644)
}
