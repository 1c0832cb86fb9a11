package layout

import "github.com/fopack/fopack/internal/engine/fomain"

// ServerDirectories returns the settings through which a server finds its package's directories, with their slash paths.
func ServerDirectories(config *fomain.Config) []fomain.Setting {
	dirs := DirectoriesOf(config)
	if _, shared := config.Lookup(resourcesPathKey); shared {
		return []fomain.Setting{{Key: resourcesPathKey, Value: dirs.Server}, {Key: platformBinariesPathKey, Value: dirs.PlatformBinaries}}
	}
	return []fomain.Setting{
		{Key: serverResourcesKey, Value: dirs.Server},
		{Key: clientResourcesKey, Value: dirs.Served},
		{Key: platformBinariesKey, Value: dirs.PlatformBinaries},
	}
}
