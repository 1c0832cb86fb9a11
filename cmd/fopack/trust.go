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
	wishes, err := signerWishes(c)
	if err = errors.Join(err, refuseEmpty(c, "profile", "authenticode-roots", "timestamp-roots")); err != nil {
		return verify.Policy{}, err
	}
	wishes.Profile, wishes.Unsigned = c.String("profile"), c.Bool("unsigned")
	wishes.AuthenticodeRoots, wishes.TimestampRoots = c.String("authenticode-roots"), c.String("timestamp-roots")
	switch {
	case wishes.Unsigned && (wishes.Key != "" || wishes.Identity != ""):
		return verify.Policy{}, fault.Usagef("--key, --identity and --unsigned exclude each other")
	case wishes.Unsigned && wishes.TrustedRoot != "":
		return verify.Policy{}, fault.Usagef("--trusted-root is for keyless signatures only")
	}
	return wishes.Policy(releaseName, ui)
}

// signerWishes reads the flags that say who must have signed a release, and which release it must be.
func signerWishes(c *cli.Context) (trust.Wishes, error) {
	wishes := trust.Wishes{Trust: project.Trust{
		Key: c.String("key"), Identity: c.String("identity"), Issuer: c.String("issuer"), TrustedRoot: c.String("trusted-root"),
	}}
	err := refuseEmpty(c, "expect", "key", "identity", "issuer", "trusted-root")
	switch keyless := wishes.Identity != "" || wishes.Issuer != ""; {
	case err != nil:
	case wishes.Key != "" && keyless:
		err = fault.Usagef("--key and --identity exclude each other")
	case keyless && (wishes.Identity == "" || wishes.Issuer == ""):
		err = fault.Usagef("--identity and --issuer go together")
	case wishes.Key != "" && wishes.TrustedRoot != "":
		err = fault.Usagef("--trusted-root is for keyless signatures only")
	}
	err = errors.Join(err, parseExpected(c, &wishes.Expect))
	return wishes, err
}

func parseExpected(c *cli.Context, digest *content.Digest) error {
	text := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(c.String("expect"))), "sha256:")
	if c.String("expect") != "" && (digest.UnmarshalText([]byte(text)) != nil || digest.IsZero()) {
		return fault.Usagef("--expect: %q is not a SHA-256 of 64 hex digits", c.String("expect")).
			Hintf("a release's identity is the SHA-256 of its release.json; build and verify print it")
	}
	return nil
}
