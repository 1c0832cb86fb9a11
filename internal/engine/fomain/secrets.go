package fomain

import (
	"regexp"
	"slices"
	"strings"
)

// SecretTokensKey is the setting that lists the words which mark a key as secret.
const SecretTokensKey = "Common.SecretSettingTokens"

// Mask stands in for a secret value wherever one would be shown.
const Mask = "********"

// SecretRule tells secret settings from public ones. It holds the lower-case words that mark a key.
type SecretRule []string

// SecretRule returns the engine's default words, ProxyPass, and the words that these configs add.
// The defaults always count: a game that names a word of its own still has passwords.
func (c *Config) SecretRule(others ...*Config) SecretRule {
	words := SecretRule{"secret", "token", "password", "apikey", "proxypass"}
	for _, config := range append([]*Config{c}, others...) {
		words = append(words, strings.Fields(strings.ToLower(strings.TrimPrefix(config.Get(SecretTokensKey), "+")))...)
	}
	return words
}

var harmlessValue = regexp.MustCompile(`^(|0|1|(?i:true|false)|(\s*\$TARGET_(ENV|FILE)\{[^}]*\})+)$`)

// IsSecret reports whether a setting gives a secret away.
func (r SecretRule) IsSecret(setting Setting) bool {
	key := strings.ToLower(setting.Key)
	return setting.Key != SecretTokensKey &&
		slices.ContainsFunc(r, func(word string) bool { return strings.Contains(key, word) }) &&
		!harmlessValue.MatchString(setting.Value)
}

// userOfURL finds the credentials in a value such as a database's address, whose key has no secret word.
var userOfURL = regexp.MustCompile(`://\S+@`)

// Shown returns the value to print for a setting.
func (r SecretRule) Shown(setting Setting) string {
	if r.IsSecret(setting) {
		return Mask
	}
	return userOfURL.ReplaceAllLiteralString(setting.Value, "://"+Mask+"@")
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
