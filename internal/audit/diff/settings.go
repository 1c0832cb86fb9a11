package diff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
)

// maxConfigSize is the largest file whose keys are compared.
const maxConfigSize = 4 << 20

// isConfig tells a main config or a baked one.
func isConfig(change Change) bool {
	return fomain.IsConfigFile(change.Path) && max(change.OldSize, change.NewSize) <= maxConfigSize
}

// compareSettings lists the keys that differ. A key is masked on both sides if
// the words of either text, or of any package, make it a secret.
func (c *comparison) compareSettings(oldText, newText string) (changes []Setting) {
	oldConfig, newConfig := fomain.Parse(oldText), fomain.Parse(newText)
	rule := oldConfig.SecretRule(append(slices.Clone(c.configs), newConfig)...)
	old, updated := flatten(oldConfig, oldText), flatten(newConfig, newText)
	all := maps.Clone(old)
	maps.Copy(all, updated)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		before, wasSet := old[key]
		after, isSet := updated[key]
		change := Setting{Kind: Changed, Key: key, Old: rule.Shown(before), New: rule.Shown(after)}
		switch {
		case !wasSet:
			change.Kind = Added
		case !isSet:
			change.Kind = Removed
		case before.Value == after.Value:
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

// flatten names each setting by its section, as in "[ResourcePack Art] ClientOnly".
func flatten(config *fomain.Config, text string) map[string]fomain.Setting {
	settings := map[string]fomain.Setting{}
	if compatibility := layout.BuiltInCompatibility(text); compatibility != "" {
		settings["(compatibility)"] = fomain.Setting{Value: compatibility}
	}
	for _, setting := range config.Settings {
		settings[setting.Key] = setting
	}
	for _, section := range config.Sections {
		for _, setting := range section.Settings {
			settings["["+section.Name+" "+cmp.Or(section.Get("Name"), "?")+"] "+setting.Key] = setting
		}
	}
	return settings
}
