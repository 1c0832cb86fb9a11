package inspect

import (
	"slices"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/release/contents"
)

// HideServerValues masks the values in a server's config. No pattern finds all of its
// secrets, and one file does not tell which of its settings players get too.
func (d *Description) HideServerValues() {
	if b := d.Binary; b != nil && (b.Role == contents.Server || slices.Contains(b.PossibleRoles, contents.Server)) {
		b.Config.hideValues()
	}
	if p := d.Pack; p != nil && !fomain.IsClientConfigFile(p.ConfigFile) {
		p.Config.hideValues()
	}
}

func (c *Config) hideValues() {
	if c == nil {
		return
	}
	for i, setting := range c.Settings {
		if !fomain.IsAlwaysPublic(setting.Key) {
			c.Settings[i].Value = fomain.Mask
		}
	}
}
