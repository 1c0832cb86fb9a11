package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/release/contents"
)

// maxConfigSize is the largest file whose keys are compared.
const maxConfigSize = 4 << 20

// isConfig tells a main config or a baked one.
func isConfig(change Change) bool {
	return fomain.IsConfigFile(change.Path) && max(change.OldSize, change.NewSize) <= maxConfigSize
}

// A valueRule says which values of settings a report may show. No pattern finds every secret
// of a server, such as a webhook's URL, so by default it shows only what players get anyway.
type valueRule struct {
	configs          []*fomain.Config // whose words mark secrets
	oldKeys, newKeys map[string]bool  // those that each side's players get
	showServerValues bool
}

func newValueRule(old, updated *side, showServerValues bool) valueRule {
	return valueRule{slices.Concat(old.configs(), updated.configs()), old.playersKeys(), updated.playersKeys(), showServerValues}
}

// playersKeys asks a side's clients, or else what its servers hand to theirs.
func (s *side) playersKeys() map[string]bool {
	keys := map[string]bool{}
	add := func(config *fomain.Config) {
		for _, setting := range config.Settings {
			keys[setting.Key] = true
		}
	}
	for _, client := range s.clients() {
		add(client.Config)
	}
	for _, server := range s.servers() {
		if len(keys) == 0 {
			add(servedConfig(server))
		}
	}
	return keys
}

// servedConfig is empty where it cannot be read, which hides more and never less.
func servedConfig(server *pkg) *fomain.Config {
	if packed, _, _ := server.ServedConfig(); packed.Side == fomain.Client {
		return fomain.Parse(packed.Text)
	}
	for _, file := range server.Tree.Sub(server.Directories.PlatformBinaries).Files {
		if !contents.IsLibraryName(file.Path) {
			continue
		}
		if payload := new(contents.Reader).Program(server.Tree, file); payload.Patched != nil {
			return payload.Config
		}
	}
	return &fomain.Config{}
}

// compare lists the keys that differ; ofPlayers says that both texts are a client's. A key is
// masked on both sides if the words of either text, or of any package, make it a secret.
func (r valueRule) compare(oldText, newText string, ofPlayers bool) (changes []Setting) {
	oldConfig, newConfig := fomain.Parse(oldText), fomain.Parse(newText)
	rule := oldConfig.SecretRule(append(slices.Clone(r.configs), newConfig)...)
	old, updated := flatten(oldConfig, oldText), flatten(newConfig, newText)
	all := maps.Clone(old)
	maps.Copy(all, updated)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		isOpen := ofPlayers || r.showServerValues || key == compatibilityKey || fomain.IsAlwaysPublic(key) || strings.HasPrefix(key, "[ResourcePack ")
		shown := func(setting fomain.Setting, playersKeys map[string]bool) string {
			if isOpen || playersKeys[key] || setting.Value == "" {
				return rule.Shown(setting)
			}
			return fomain.Mask
		}
		before, wasSet := old[key]
		after, isSet := updated[key]
		if wasSet && isSet && before.Value == after.Value {
			continue
		}
		change := Setting{Kind: Changed, Key: key, Old: shown(before, r.oldKeys), New: shown(after, r.newKeys)}
		switch {
		case !wasSet:
			change.Kind = Added
		case !isSet:
			change.Kind = Removed
		}
		changes = append(changes, change)
	}
	return changes
}

const compatibilityKey = "(compatibility)"

// flatten names each setting by its section, as in "[ResourcePack Art] ClientOnly".
func flatten(config *fomain.Config, text string) map[string]fomain.Setting {
	settings := map[string]fomain.Setting{}
	if compatibility := layout.BuiltInCompatibility(text); compatibility != "" {
		settings[compatibilityKey] = fomain.Setting{Value: compatibility}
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
