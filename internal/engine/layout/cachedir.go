package layout

import (
	"cmp"
	"path"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
)

// CacheDir is where the engine keeps what it can make again, as a slash path from its writable root. Callers confine it.
func CacheDir(config *fomain.Config) string {
	return path.Clean(strings.ReplaceAll(cmp.Or(config.Get("Common.CachePath"), config.Get("Baking.CacheResources"), "Cache"), `\`, "/"))
}
