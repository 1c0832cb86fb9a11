package appdir

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// ReadOwn returns the names of the game's ELF files from an AppDir's manifest. The others beside them were added for them to load.
func ReadOwn(file content.File) ([]string, error) {
	const maxSize = 16 << 20
	data, err := file.ReadAtMost(maxSize)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fault.Inputf("%s: %w", file.Where, err)
	}
	return slices.Sorted(maps.Keys(m.Sources)), nil
}
