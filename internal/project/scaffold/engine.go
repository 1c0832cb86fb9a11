package scaffold

import (
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project/cmake"
)

// Engine is the generation of a game's engine, as far as its main config tells.
type Engine string

// The generations that fopack can package.
const (
	Classic Engine = "classic"
	Current Engine = "current"
	Unknown Engine = "unknown"
)

// Describe says what the generation means for the user.
func (e Engine) Describe() string {
	switch e {
	case Classic:
		return "classic layout (before 2026.1.107), which fopack supports"
	case Current:
		return "current layout (2026.1.107 or later), which fopack supports"
	default:
		return "not known from the .fomain; 'fopack check' will tell"
	}
}

// engineOf fails only for an engine that is too old. Other faults of the main config are for check to name.
func engineOf(game *cmake.Project) (Engine, error) {
	if game.MainConfig.Unresolved != "" || game.MainConfig.Text == "" {
		return Unknown, nil
	}
	path := fomain.PathFrom(game.Dir, game.MainConfig.Text)
	text, err := content.ReadText(path)
	if err != nil {
		return Unknown, nil //nolint:nilerr // CMake may have yet to write the file
	}
	main := fomain.Parse(text)
	found, err := layout.Of(main)
	_, writesPacks := main.Lookup("Baking.ResourcePackMinCompressGain")
	switch {
	case found.ResourcesPath:
		return Current, nil
	case err != nil:
		return "", fault.Inputf("the engine is too old: %s: %w", filepath.Base(path), err).Hintf("%s", fault.HintOf(err))
	case writesPacks:
		return Classic, nil
	}
	return Unknown, nil
}
