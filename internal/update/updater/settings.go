package updater

import (
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
)

// engineGroups are the groups of settings that a client's engine reads.
var engineGroups = strings.Fields("Audio Baking Client ClientNetwork Common Geometry Hex Input Network Render Timer View Web")

// needsRestart reports a change in a setting of the engine. A baked config leaves out what is off, so one that was
// just switched on is not in the binary's own config, and is told by its group.
func needsRestart(builtIn, before, after *fomain.Config) bool {
	groupOf := func(key string) string {
		group, _, _ := strings.Cut(key, ".")
		return group
	}
	// These are a game's, though a binary's config has them.
	const bootstrapKey = "Baking.BootstrapGameSettings"
	ofGame := strings.Fields(builtIn.Get(bootstrapKey) + " " + after.Get(bootstrapKey))
	groups := slices.Clone(engineGroups)
	for _, setting := range builtIn.Settings {
		if !slices.Contains(ofGame, setting.Key) {
			groups = append(groups, groupOf(setting.Key))
		}
	}
	return slices.ContainsFunc(slices.Concat(before.Settings, after.Settings), func(setting fomain.Setting) bool {
		return before.Get(setting.Key) != after.Get(setting.Key) && slices.Contains(groups, groupOf(setting.Key)) && !slices.Contains(ofGame, setting.Key)
	})
}

// PinsOf returns the server keys that a config accepts. owner names it in an error.
func PinsOf(owner string, config *fomain.Config) ([]channelkey.Public, error) {
	pins, err := channelkey.ParsePins(config.Get(fomain.PinsKey))
	if err != nil {
		return nil, fault.Unavailablef("%s: %s: %w", owner, fomain.PinsKey, err).Hintf("name the server's key with --server-key")
	}
	return pins, nil
}
