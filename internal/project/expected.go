package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

// ExpectedClient is a client that a server must be able to update.
type ExpectedClient struct {
	Platform postfix.Platform
	Arch     postfix.Arch
	Postfix  string
}

// ParseExpectedClient reads Platform:arch[:postfix].
func ParseExpectedClient(text string) (expected ExpectedClient, err error) {
	fields := strings.Split(text, ":")
	if len(fields) < 2 || len(fields) > 3 {
		return expected, fault.Usagef("is %q, expected Platform:arch[:postfix]", text)
	}
	expected.Postfix = strings.TrimSpace(strings.Join(fields[2:], ""))
	if expected.Platform, err = postfix.ParsePlatform(fields[0]); err == nil {
		expected.Arch, err = postfix.ParseArch(expected.Platform, fields[1])
	}
	if _, known := postfix.UpdateTarget(expected.Platform, expected.Arch); err == nil && !known {
		err = fmt.Errorf("the engine has no update target for %s %s", expected.Platform, expected.Arch)
	}
	if err != nil {
		return expected, fault.Usagef("%s: %w", text, err)
	}
	return expected, nil
}

func (c *checker) expectedClients(key string, p *Profile) {
	for i, text := range p.ExpectedClients {
		expected, err := ParseExpectedClient(text)
		if p.Expected = append(p.Expected, expected); err != nil {
			_ = c.problemf(fmt.Sprintf("%s[%d]", key, i), "%v", err)
		}
	}
	serves := func(pkg Package) bool { return pkg.Target == postfix.Server && !pkg.Tokens.Has(NoRes) }
	if len(p.Expected) > 0 && !slices.ContainsFunc(p.Packages, serves) {
		_ = c.problemf(key, "needs a Server package with resources in the same profile")
	}
}
