package main

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/trust"
	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/manifests"
)

// trustFlags are the flags of every command that decides whether to believe a release.
func trustFlags() []cli.Flag {
	const category = "Trust:"
	text := func(name, usage string) cli.Flag {
		return &cli.StringFlag{Category: category, Name: name, Usage: usage}
	}
	return []cli.Flag{
		text("profile", "trust what profile `P` of fopack.yaml trusts (default: the profile whose output is the release, else release)"),
		text("key", "trust the public key in `PUB`, a file or env://NAME"),
		text("identity", "trust keyless signatures by `ID`"),
		text("issuer", "the OIDC issuer of that identity, a `URL`"),
		text("trusted-root", "the Sigstore trusted root `FILE` for keyless signatures"),
		&cli.BoolFlag{Category: category, Name: "unsigned", Usage: "ask for no signature", DisableDefaultText: true},
		text("expect", "require the identity `DIGEST`, the SHA-256 of release.json"),
		text("authenticode-roots", "require Authenticode signatures that chain to the certificates in `PEM`"),
		text("timestamp-roots", "require timestamps that chain to the certificates in `PEM`"),
	}
}

// selectionFlags narrow a command to a part of a release.
func selectionFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "without-server", Usage: "take the client packages only", DisableDefaultText: true},
		&cli.StringSliceFlag{Name: "package", Usage: "take only the package `NAME`; may be repeated"},
	}
}

func selectionOf(c *cli.Context) manifests.Selection {
	return manifests.Selection{WithoutServer: c.Bool("without-server"), Packages: c.StringSlice("package")}
}

func trustPolicy(c *cli.Context, ui *console, releaseName string) (verify.Policy, error) {
	wishes := trust.Wishes{Profile: c.String("profile"), Unsigned: c.Bool("unsigned"), Trust: project.Trust{
		Key: c.String("key"), Identity: c.String("identity"), Issuer: c.String("issuer"), TrustedRoot: c.String("trusted-root"),
		AuthenticodeRoots: c.String("authenticode-roots"), TimestampRoots: c.String("timestamp-roots"),
	}}
	if err := errors.Join(checkTrustFlags(c, wishes.Trust), parseExpected(c, &wishes.Expect)); err != nil {
		return verify.Policy{}, err
	}
	return wishes.Policy(releaseName, ui)
}

func checkTrustFlags(c *cli.Context, flagged project.Trust) error {
	// An empty value is an unset variable in a script, and must not loosen the policy.
	for _, flag := range trustFlags() {
		if name := flag.Names()[0]; c.IsSet(name) && c.String(name) == "" {
			return fault.Usagef("--%s is empty", name)
		}
	}
	keyless := flagged.Identity != "" || flagged.Issuer != ""
	switch {
	case c.Bool("unsigned") && (flagged.Key != "" || keyless), flagged.Key != "" && keyless:
		return fault.Usagef("--key, --identity and --unsigned exclude each other")
	case keyless && (flagged.Identity == "" || flagged.Issuer == ""):
		return fault.Usagef("--identity and --issuer go together")
	case flagged.TrustedRoot != "" && (flagged.Key != "" || c.Bool("unsigned")):
		return fault.Usagef("--trusted-root is for keyless signatures only")
	}
	return nil
}

func parseExpected(c *cli.Context, digest *content.Digest) error {
	text := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(c.String("expect"))), "sha256:")
	if c.String("expect") != "" && (digest.UnmarshalText([]byte(text)) != nil || digest.IsZero()) {
		return fault.Usagef("--expect: %q is not a SHA-256 of 64 hex digits", c.String("expect")).
			Hintf("a release's identity is the SHA-256 of its release.json; build and verify print it")
	}
	return nil
}
