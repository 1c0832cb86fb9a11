package fomain

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
)

// ClientChoices returns, sorted, the keys by which a sub-config can set its clients apart from another's of the same version.
func (c *Config) ClientChoices() []string {
	keys := []string{}
	for _, section := range c.sectionsNamed("SubConfig") {
		for _, setting := range section.Settings {
			if isClientChoice(setting.Key) {
				keys = append(keys, setting.Key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func isClientChoice(key string) bool {
	group, _, _ := strings.Cut(key, ".")
	return reachesTheGame(key) && group != "Server" && group != "ServerNetwork" && !slices.Contains([]string{
		"Name", "Parent",
		GameVersionKey, "Network.ForceCompatibilityVersion", "Network.ForceMetadataVersion", // these differ between versions
		"Render.ForceOpenGL", // and this between the programs of a package
	}, key)
}

// DigestOf names the values of some keys. One that is missing counts as empty.
func (s *Section) DigestOf(keys []string) content.Digest {
	var lines []byte
	for _, key := range keys {
		lines = fmt.Appendf(lines, "%s=%s\n", key, s.Get(key))
	}
	return sha256.Sum256(lines)
}
