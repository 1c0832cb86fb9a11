package updater

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// engineGroups are the groups in which a client's engine has settings. A game may add its own to them.
var engineGroups = strings.Fields(`AngelScript Audio Baking Client ClientNetwork Common Critter CritterView Geometry Hex Input
	ManagedScript Mapper Network Platform Render Script SpriteMesh Timer View Web`)

// needsRestart reports a change in a setting of the engine. A baked config leaves out what is off, so one that was
// just switched on is not in the binary's own config. It is told by its group, unless the game's metadata declares it.
func needsRestart(builtIn, before, after *fomain.Config, metadata []byte) bool {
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
	isEngines := func(key string) bool {
		// Metadata has each name after its length, so it can be found without knowing the file's tables.
		declaration := append(binary.LittleEndian.AppendUint16(nil, uint16(len(key))), key...)
		return slices.Contains(groups, groupOf(key)) && !slices.Contains(ofGame, key) &&
			(builtIn.Get(key) != "" || !bytes.Contains(metadata, declaration))
	}
	return slices.ContainsFunc(slices.Concat(before.Settings, after.Settings), func(setting fomain.Setting) bool {
		return before.Get(setting.Key) != after.Get(setting.Key) && isEngines(setting.Key)
	})
}

// metadata returns what can be read of the client's metadata.
func (u *update) metadata() []byte {
	const maxSize = 32 << 20
	pair, err := u.install.Pair(fomain.MetadataPack + postfix.PackExtension)
	if err != nil {
		return nil
	}
	entry, found := pair.Lookup(contents.MetadataFile(fomain.Client))
	if !found {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(pair.Open(entry), maxSize))
	return data
}

// PinsOf returns the server keys that a config accepts. owner names it in an error.
func PinsOf(owner string, config *fomain.Config) ([]channelkey.Public, error) {
	pins, err := channelkey.ParsePins(config.Get(fomain.PinsKey))
	if err != nil {
		return nil, fault.Unavailablef("%s: %s: %w", owner, fomain.PinsKey, err).Hintf("name the server's key with --server-key")
	}
	return pins, nil
}
