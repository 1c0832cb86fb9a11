package toolchain

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
)

// Settings are a section of the main config at Path.
type Settings struct {
	Section *fomain.Section
	Path    string
}

// Text returns a setting's value with its references resolved.
func (s Settings) Text(key string) (string, error) {
	value, err := s.Section.Resolve(key, filepath.Dir(s.Path))
	return value, fault.In(s.Path, err)
}

// Typed returns a setting's line as it stands in the file, comment included, or "".
func (s Settings) Typed(key string) string {
	text, _ := content.ReadText(s.Path) // it has been read before, and this only improves a message
	lines := strings.Split(text, "\n")
	for _, setting := range s.Section.Settings {
		if setting.Key == key && setting.Line >= 1 && setting.Line <= len(lines) {
			return lines[setting.Line-1]
		}
	}
	return ""
}

// File returns the file that a setting names. ok is false if the setting is empty or wrong.
func (s Settings) File(key string) (file content.File, ok bool, err error) {
	typed, err := s.Text(key)
	if err != nil || typed == "" {
		return file, false, err
	}
	path := fomain.PathFrom(filepath.Dir(s.Path), typed)
	if file, err = content.Stat(filepath.Base(path), path); errors.Is(err, fs.ErrNotExist) {
		err = s.Problemf(key, "names %s, which does not exist", path)
	}
	return file, err == nil, err
}

// Problemf reports a fault in a setting, with its file and line.
func (s Settings) Problemf(key, format string, args ...any) *fault.Error {
	return fault.Inputf("%s: %w", s.Path, s.Section.Problemf(key, format, args...))
}
