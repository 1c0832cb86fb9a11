package main

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/verify"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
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

// trustPolicy gives the policy for the release that the user named. It comes from the flags or the local
// fopack.yaml, and never from a file inside the release. With neither, the policy fails its Check.
func trustPolicy(c *cli.Context, ui *console, releaseName string) (verify.Policy, error) {
	flagged := project.Trust{
		Key: c.String("key"), Identity: c.String("identity"), Issuer: c.String("issuer"), TrustedRoot: c.String("trusted-root"),
		AuthenticodeRoots: c.String("authenticode-roots"), TimestampRoots: c.String("timestamp-roots"),
	}
	policy := verify.Policy{Unsigned: c.Bool("unsigned")}
	if err := errors.Join(checkTrustFlags(c, flagged), parseExpected(c, &policy.Expect)); err != nil {
		return policy, err
	}
	trust, namesSigner := flagged, flagged.Key != "" || flagged.Identity != ""
	if c.IsSet("profile") || !namesSigner && !policy.Unsigned {
		profile, err := trustedProfile(c, ui, releaseName)
		if err != nil {
			return policy, err
		}
		if profile != nil && !policy.Unsigned {
			trust = inheritTrust(flagged, profile.Trust)
			policy.NeedsAuthenticode = profile.Sign != nil && profile.Sign.Authenticode != nil
			policy.Unsigned = !namesSigner && profile.Sign == nil && profile.Trust == nil && isSameDirectory(profile.Output, releaseName)
		}
	}
	return loadTrust(policy, trust, releaseName)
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

// trustedProfile returns the local profile that speaks for a release, or nil.
func trustedProfile(c *cli.Context, ui *console, releaseName string) (*project.Profile, error) {
	if isInsideRelease(project.FileName, releaseName) {
		ui.Warnf("%s lies inside the release, so it is no source of trust", project.FileName)
		return nil, nil
	}
	file, err := project.Load(project.FileName)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !c.IsSet("profile"):
		return nil, nil
	case err != nil:
		return nil, err
	case c.IsSet("profile"):
		return file.Profile(c.String("profile"))
	}
	for _, name := range append([]string{project.DefaultProfile}, slices.Sorted(maps.Keys(file.Profiles))...) {
		if profile := file.Profiles[name]; profile != nil && isSameDirectory(profile.Output, releaseName) {
			return profile, nil
		}
	}
	return file.Profiles[project.DefaultProfile], nil
}

// inheritTrust fills in from a profile what the flags left open.
func inheritTrust(trust project.Trust, profile *project.Trust) project.Trust {
	if profile == nil {
		return trust
	}
	if trust.Key == "" && trust.Identity == "" {
		trust.Key, trust.Identity, trust.Issuer = profile.Key, profile.Identity, profile.Issuer
	}
	trust.TrustedRoot = cmp.Or(trust.TrustedRoot, profile.TrustedRoot)
	trust.AuthenticodeRoots = cmp.Or(trust.AuthenticodeRoots, profile.AuthenticodeRoots)
	trust.TimestampRoots = cmp.Or(trust.TimestampRoots, profile.TimestampRoots)
	return trust
}

func loadTrust(policy verify.Policy, trust project.Trust, releaseName string) (verify.Policy, error) {
	for _, path := range []string{trust.Key, trust.TrustedRoot, trust.AuthenticodeRoots, trust.TimestampRoots} {
		if path != "" && isInsideRelease(path, releaseName) {
			return policy, fault.Unavailablef("%s: lies inside the release, so it cannot vouch for it", path).
				Hintf("get it from the publisher by another way than the release")
		}
	}
	var signerErr, rootsErr error
	if trust.Key != "" {
		policy.Trust, signerErr = signing.TrustKey(trust.Key)
	} else if trust.Identity != "" {
		policy.Trust, signerErr = signing.TrustIdentity(trust.Identity, trust.Issuer, trust.TrustedRoot)
	}
	policy.CodeTrust, rootsErr = signing.LoadCodeTrust(trust.AuthenticodeRoots, trust.TimestampRoots)
	policy.NeedsAuthenticode = policy.NeedsAuthenticode || trust.AuthenticodeRoots != "" || trust.TimestampRoots != ""
	policy.NeedsTimestamps = trust.TimestampRoots != ""
	return policy, errors.Join(signerErr, rootsErr)
}

// releaseDirectory is the real path of a release on disk, which its release.json may stand for.
func releaseDirectory(releaseName string) (string, bool) {
	if filepath.Base(releaseName) == manifests.ReleaseFile {
		releaseName = filepath.Dir(releaseName)
	}
	dir, err := content.RealPath(releaseName)
	return dir, err == nil && releaseName != ""
}

func isInsideRelease(path, releaseName string) bool {
	dir, onDisk := releaseDirectory(releaseName)
	resolved, err := content.RealPath(path)
	return onDisk && err == nil && content.Inside(resolved, dir)
}

func isSameDirectory(path, releaseName string) bool {
	dir, onDisk := releaseDirectory(releaseName)
	resolved, err := content.RealPath(path)
	return onDisk && err == nil && resolved == dir
}
