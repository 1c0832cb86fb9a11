package project

import (
	"errors"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/postfix"
)

// Token is one word of a package's "pack" value.
type Token string

// The tokens that the code asks about. Those that leave an artifact are all in package artifact.
const (
	Raw               Token = "Raw"
	SingleZip         Token = "SingleZip"
	Root              Token = "Root"
	Wix               Token = "Wix"
	Apk               Token = "Apk"
	App               Token = "App"
	AppImage          Token = "AppImage"
	Portable          Token = "Portable"
	Debug             Token = "Debug"
	NoRes             Token = "NoRes"
	Headless          Token = "Headless"
	Service           Token = "Service"
	Daemon            Token = "Daemon"
	TotalProfiling    Token = "TotalProfiling"
	OnDemandProfiling Token = "OnDemandProfiling"
	OGL               Token = "OGL"
	Lib               Token = "Lib"
	WebServer         Token = "WebServer"
)

// tokenRule says where a token applies. An empty list means everywhere.
type tokenRule struct {
	token     Token
	artifact  bool
	platforms []postfix.Platform
	targets   []postfix.Target
}

func tokenRules() []tokenRule {
	type (
		platforms = []postfix.Platform
		targets   = []postfix.Target
	)
	desktop := platforms{postfix.Windows, postfix.Linux, postfix.MacOS}
	windows := platforms{postfix.Windows}
	game, client, server := targets{postfix.Client, postfix.Server}, targets{postfix.Client}, targets{postfix.Server}
	var rules []tokenRule
	for kind := range artifact.Kinds() {
		rules = append(rules, tokenRule{Token(kind.Token), true, kind.Platforms, kind.Targets})
	}
	rules = slices.CompactFunc(rules, func(a, b tokenRule) bool { return a.token == b.token })
	return append(rules, []tokenRule{
		{Portable, false, platforms{postfix.Linux}, nil},
		{Debug, false, nil, nil},
		{NoRes, false, desktop, nil},
		{Headless, false, desktop, game},
		{Service, false, windows, server},
		{Daemon, false, platforms{postfix.Linux}, server},
		{TotalProfiling, false, desktop, game},
		{OnDemandProfiling, false, desktop, game},
		{OGL, false, windows, client},
		{Lib, false, windows, targets{postfix.Client, postfix.Baker}},
		{WebServer, false, platforms{postfix.Web}, client},
	}...)
}

func (r tokenRule) fits(target postfix.Target, platform postfix.Platform) bool {
	return (r.platforms == nil || slices.Contains(r.platforms, platform)) && (r.targets == nil || slices.Contains(r.targets, target))
}

// Tokens is a set of tokens, in a fixed order.
type Tokens []Token

// Has reports whether the set holds a token.
func (t Tokens) Has(token Token) bool { return slices.Contains(t, token) }

// Strings returns the tokens as text.
func (t Tokens) Strings() []string {
	words := make([]string, len(t))
	for i, token := range t {
		words[i] = string(token)
	}
	return words
}

func (t Tokens) String() string { return strings.Join(t.Strings(), "+") }

func parseTokens(text string, target postfix.Target, platform postfix.Platform) (Tokens, error) {
	var tokens, fitting, artifacts Tokens
	var problems []error
	words := strings.Split(text, "+")
	for _, rule := range tokenRules() {
		before := len(words)
		words = slices.DeleteFunc(words, func(word string) bool { return strings.EqualFold(strings.TrimSpace(word), string(rule.token)) })
		given, fits := len(words) < before, rule.fits(target, platform)
		if fits {
			fitting = append(fitting, rule.token)
		}
		if fits && rule.artifact {
			artifacts = append(artifacts, rule.token)
		}
		if given && fits {
			tokens = append(tokens, rule.token)
		} else if given {
			problems = append(problems, fault.Usagef("token %s does not apply to a %s %s", rule.token, platform, target))
		}
	}
	for _, word := range words {
		problems = append(problems, unknownToken(strings.TrimSpace(word), fitting))
	}
	if len(problems) == 0 && !slices.ContainsFunc(artifacts, tokens.Has) {
		problems = append(problems, fault.Usagef("%s leaves no artifact", text).Hintf("add one of: %s", strings.Join(artifacts.Strings(), ", ")))
	}
	return tokens, errors.Join(problems...)
}

func unknownToken(word string, fitting Tokens) error {
	if strings.EqualFold(word, "Bundle") {
		return fault.Usagef("token %s does nothing in the engine's packager", word).Hintf("remove it; App makes a macOS bundle")
	}
	return fault.Usagef("unknown token %q", word).Hintf("join tokens with +; this package takes: %s", strings.Join(fitting.Strings(), ", "))
}
