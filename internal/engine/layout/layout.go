package layout

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
)

// Layout says which of the engine's four changes a game has. The classic layout has none, the current one all.
type Layout struct {
	UsageManifest   bool `json:"usage_manifest"`   // Resources.usage.json selects the files
	MetadataConfigs bool `json:"metadata_configs"` // configs are baked into Metadata, and one ships there
	EmbeddedConfigs bool `json:"embedded_configs"` // a smaller config is patched into binaries
	ResourcesPath   bool `json:"resources_path"`   // Common.ResourcesPath names one directory for all packs
}

func (l Layout) String() string {
	var changes []string
	for _, change := range []struct {
		present bool
		name    string
	}{
		{l.UsageManifest, "usage manifest"},
		{l.MetadataConfigs, "configs in Metadata"},
		{l.EmbeddedConfigs, "embedded configs"},
		{l.ResourcesPath, resourcesPathKey},
	} {
		if change.present {
			changes = append(changes, change.name)
		}
	}
	switch len(changes) {
	case 0:
		return "classic"
	case 4:
		return "current"
	}
	return "classic with " + strings.Join(changes, ", ")
}

// HasOpenGL reports whether the engine has the OpenGL variant of the Windows client.
func (l Layout) HasOpenGL() bool { return !l.MetadataConfigs && !l.ResourcesPath }

// Of returns what the main config alone shows of the layout, and refuses the generation that predates .fores.
func Of(main *fomain.Config) (Layout, error) {
	has := func(key string) bool {
		_, exists := main.Lookup(key)
		return exists
	}
	if has("Baking.ZipCompressLevel") && !has("Baking.ResourcePackMinCompressGain") {
		return Layout{}, main.Problemf("Baking.ZipCompressLevel",
			"without Baking.ResourcePackMinCompressGain marks the engine's ZIP generation, which reads .zip packs; fopack writes .fores").
			Hintf("update the engine, or keep its own packager")
	}
	if !has(resourcesPathKey) {
		return Layout{}, nil
	}
	var problems []error
	for _, key := range []string{serverResourcesKey, clientResourcesKey, platformBinariesKey, "Baking.CacheResources", "Baking.ResourcesDir"} {
		if has(key) {
			problems = append(problems, main.Problemf(key, "is rejected by engines that have %s", resourcesPathKey).Hintf("remove it"))
		}
	}
	if !has(platformBinariesPathKey) {
		problems = append(problems, main.Problemf(platformBinariesPathKey, "is missing, and is needed beside %s", resourcesPathKey))
	}
	return Layout{ResourcesPath: true}, errors.Join(problems...)
}

// detect adds the changes that show in the bake.
func (b *Bake) detect() error {
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(b.Dir, name))
		return err == nil
	}
	baked := func(dir, kind string) bool {
		return exists(b.configName(dir, kind, fomain.Client)) || exists(b.configName(dir, kind, fomain.Server))
	}
	l := &b.Layout
	l.UsageManifest = exists(usageFile)
	l.MetadataConfigs = baked(fomain.MetadataPack, fullConfig)
	l.EmbeddedConfigs = baked(fomain.MetadataPack, embeddedConfig)
	const rebake = "bake the game again with the engine that built its binaries"
	switch {
	case l.EmbeddedConfigs && !l.MetadataConfigs:
		return fault.Inputf("%s: has embedded configs for %s, but not the full ones", filepath.Join(b.Dir, fomain.MetadataPack), b.Config).
			Hintf(rebake)
	case l.ResourcesPath && !l.MetadataConfigs && baked(ClassicConfigsPack, fullConfig):
		return fault.Inputf("%s: configs are baked into the %s pack, but an engine with %s reads them from %s",
			b.Dir, ClassicConfigsPack, resourcesPathKey, fomain.MetadataPack).
			Hintf("give the Metadata pack the line 'Bakers = Metadata Config ClientConfig', remove the Configs pack, and bake again")
	case l.ResourcesPath && !l.UsageManifest:
		return fault.Inputf("%s: stale or misplaced bake: the game sets %s, but there is no %s", b.Dir, resourcesPathKey, usageFile).Hintf(rebake)
	case l.ResourcesPath && !l.MetadataConfigs:
		return fault.Inputf("%s: stale or misplaced bake: the game sets %s, but there is no %s", b.Dir, resourcesPathKey,
			b.configName(fomain.MetadataPack, fullConfig, fomain.Client)).Hintf(rebake)
	}
	return nil
}
