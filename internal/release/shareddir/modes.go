package shareddir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// ModesFile is in the output while that holds a program.
const ModesFile = ".lf-package-modes.json"

// modeManifest is how the engine's tools carry the modes of loose files off a Windows host.
type modeManifest struct {
	Version int                 `json:"version"`
	Files   map[string]fileMode `json:"files"`

	path string
}

type fileMode string

// readModes reads an output's manifest, less the records that are about to be replaced.
func readModes(output string, replaced func(name string) bool) (*modeManifest, error) {
	m := &modeManifest{path: filepath.Join(output, ModesFile)}
	text, err := content.ReadText(m.path)
	if errors.Is(err, fs.ErrNotExist) {
		m.Version, m.Files = 1, map[string]fileMode{}
		return m, nil
	}
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(m); err != nil {
		return nil, fault.In(m.path, err)
	}
	if m.Version != 1 || m.Files == nil || decoder.More() {
		return nil, fault.Inputf("%s: expected one object with version 1 and files", m.path)
	}
	maps.DeleteFunc(m.Files, func(name string, _ fileMode) bool { return replaced(name) })
	var problems []error
	for name, mode := range m.Files {
		if mode != manifests.ModePlain && mode != manifests.ModeExecutable {
			problems = append(problems, fault.Inputf("%s: %s has the mode %q, expected 644 or 755", m.path, name, mode))
		} else if info, err := os.Stat(filepath.Join(output, name)); manifests.CheckPath(name) != nil || err != nil || info.IsDir() {
			problems = append(problems, fault.Inputf("%s: %q is not a file of the output", m.path, name).
				Hintf("%s", startOver))
		}
	}
	return m, errors.Join(problems...)
}

func (m *modeManifest) record(file manifests.File) {
	if file.Mode == manifests.ModeExecutable {
		m.Files[file.Path] = manifests.ModeExecutable
	}
}

func (m *modeManifest) write() error {
	if len(m.Files) == 0 {
		if err := os.Remove(m.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(m); err != nil {
		return err
	}
	return safefile.WriteFile(m.path, text.Bytes(), 0o644)
}
