package fomain

import (
	"strings"

	"github.com/fopack/fopack/internal/secret"
)

// SecretTokensKey is the setting that lists the words which mark a key as secret.
const SecretTokensKey = "Common.SecretSettingTokens"

// Mask stands in for a secret value wherever one would be shown.
const Mask = secret.Mask

// SecretRule applies a game's [secret.Rule] to its settings.
type SecretRule secret.Rule

// SecretRule returns the rule with the words that these configs add.
func (c *Config) SecretRule(others ...*Config) (words SecretRule) {
	for _, config := range append([]*Config{c}, others...) {
		words = append(words, strings.Fields(strings.ToLower(strings.TrimPrefix(config.Get(SecretTokensKey), "+")))...)
	}
	return words
}

// IsSecret reports whether a setting gives a secret away.
func (r SecretRule) IsSecret(setting Setting) bool {
	return setting.Key != SecretTokensKey && secret.Rule(r).Holds(setting.Key, setting.Value)
}

// Shown returns the value to print for a setting.
func (r SecretRule) Shown(setting Setting) string {
	if setting.Key == SecretTokensKey {
		return setting.Value
	}
	return secret.Rule(r).Shown(setting.Key, setting.Value)
}

// Secrets returns the keys, from every section, that give a secret away.
func (c *Config) Secrets(rule SecretRule) (keys []string) {
	for _, section := range append([]Section{c.Section}, c.Sections...) {
		for _, setting := range section.Settings {
			if rule.IsSecret(setting) {
				keys = append(keys, setting.Key)
			}
		}
	}
	return keys
}

// IsAlwaysPublic reports a setting that every game tells its players, so that it may be printed with no client at hand to ask.
func IsAlwaysPublic(key string) bool {
	switch key {
	case GameNameKey, GameVersionKey, PinsKey, UncompressedKey, PortKey, HostKey:
		return true
	}
	return false
}

// IsClientConfigFile reports whether a slash path names a config that was baked for players.
func IsClientConfigFile(name string) bool {
	return IsConfigFile(name) && strings.HasSuffix(name, "-"+string(Client))
}
