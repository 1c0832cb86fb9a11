package main

import (
	"errors"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/fopack/fopack/internal/audit/trust"
	"github.com/fopack/fopack/internal/audit/verify"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/project"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/pack"
	"github.com/fopack/fopack/signing"
)

// finishedFlags say whom to believe about the release that another is made from. what names that release in the help.
func finishedFlags(what string) []cli.Flag {
	text := func(name, usage string) cli.Flag {
		return &cli.StringFlag{Category: "Trust in " + what + ":", Name: name, Usage: usage}
	}
	return slices.Concat([]cli.Flag{
		text("expect", "require the identity `DIGEST`, the SHA-256 of its release.json"),
		text("key", "require a signature by the public key in `PUB`, a file or env://NAME"),
		text("identity", "require a keyless signature by `ID`"),
		text("issuer", "the OIDC issuer of that identity, a `URL`"),
		text("trusted-root", "the Sigstore trusted root `FILE` for keyless signatures"),
	}, registryFlags())
}

// leniency says which releases pass that no trusted signer vouches for, besides one that --expect names
// and the output of a profile that does not sign.
type leniency int

const (
	vouchedOnly  leniency = iota
	unlessSigned          // one with no signature
	anySigner
)

// openFinished opens and verifies a release that a profile's release is to be made from. The caller closes it.
func openFinished(c *cli.Context, ui *console, name string, profile *project.Profile, allowed leniency) (_ *pack.Finished, err error) {
	wishes, err := signerWishes(c)
	if err != nil {
		return nil, err
	}
	r, err := openRelease(c, ui, name)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Close())
		}
	}()
	if err := r.NeedManifest(); err != nil {
		return nil, err
	}
	policy, err := finishedPolicy(ui, wishes, r, profile, allowed)
	if err != nil {
		return nil, err
	}
	if err := verify.Authenticate(r, policy); err != nil {
		return nil, withOldKeyHint(name, err, policy.Trust != nil && r.Manifest.Signers.Release != nil && policy.Expect.IsZero())
	}
	if at := slices.IndexFunc(r.Manifest.Files, func(file manifests.File) bool { _, found := r.Find(file.Path); return !found }); at >= 0 {
		return nil, fault.Inputf("%s: %s is missing, and only a whole release can be made into another", name, r.Manifest.Files[at].Path).
			Hintf("use a copy with every package; in a registry, one that was published with its servers")
	}
	report, err := verify.Release(c.Context, r, verify.Options{Policy: policy, ForBinaries: c.IsSet("binaries-from"), Reporter: ui})
	if err != nil {
		return nil, err
	}
	// A code certificate that has expired is a reason to sign again.
	if profile.Sign != nil && profile.Sign.Authenticode != nil {
		report.Checks = slices.DeleteFunc(report.Checks, func(check verify.Check) bool { return check.Name == "certificate chains" })
	}
	if err := report.Err(); err != nil {
		return nil, fault.In(name, err)
	}
	ui.Infof("verified %s: %s %s, profile %s, identity sha256:%s", name, printable(report.Game), printable(report.Version), printable(report.Profile), r.Identity)
	return &pack.Finished{Release: r, Signed: policy.Trust != nil}, nil
}

func finishedPolicy(ui *console, wishes trust.Wishes, r *release.Release, profile *project.Profile, allowed leniency) (policy verify.Policy, err error) {
	_, hasBundle := r.Find(manifests.BundleFile)
	signed, namesSigner := hasBundle || r.Manifest.Signers.Release != nil, wishes.Key != "" || wishes.Identity != ""
	switch {
	case !namesSigner && (allowed == anySigner || allowed == unlessSigned && !signed || wishes.Expect == r.Identity):
		// An identity fixes every byte, whoever signed them.
		policy.Unsigned = true
		if signed {
			if trusted, err := trust.Of(profile, r.Name); err == nil && verify.Authenticate(r, trusted) == nil {
				policy = trusted
			}
		}
	case namesSigner || isLocalOutput(r):
		if wishes.TrustedRoot == "" && wishes.Identity != "" && profile.Trust != nil {
			wishes.TrustedRoot = profile.Trust.TrustedRoot
		}
		policy, err = wishes.Policy(r.Name, ui)
	default:
		policy, err = trust.Of(profile, r.Name)
	}
	switch {
	case err != nil || namesSigner || policy.Unsigned:
	case signed && policy.Trust == nil:
		err = fault.Unavailablef("%s: is signed, and no trusted key says who must have signed it", r.Name).
			Hintf("add trust to the profile, pass --key PUB, or name the release by its identity with --expect")
	case !signed:
		err = fault.Inputf("%s: has no signature, so nothing says whose binaries it holds", r.Name).
			Hintf("name it by its identity with --expect, or build with --unsigned")
	}
	// The profile's roots are for the signatures to come. Those that the release has are held to its own manifest.
	policy.Expect, policy.CodeTrust, policy.NeedsAuthenticode, policy.NeedsTimestamps = wishes.Expect, signing.CodeTrust{}, false, false
	return policy, err
}

// isLocalOutput reports whether a release is the output of one of the project's profiles, which then speaks for it.
func isLocalOutput(r *release.Release) bool {
	file, err := project.Load(project.FileName)
	if err != nil || r.Dir == "" {
		return false
	}
	dir, err := os.Stat(r.Dir)
	for _, profile := range file.Profiles {
		if output, outputErr := os.Stat(profile.Output); err == nil && outputErr == nil && os.SameFile(dir, output) {
			return true
		}
	}
	return false
}

func withOldKeyHint(name string, err error, mayBeOldKey bool) error {
	problems := fault.Split(fault.In(name, err))
	if mayBeOldKey && fault.HintOf(problems[0]) == "" {
		return fault.Inputf("%w", problems[0]).Hintf("if the keys have changed since it was signed, name the old public key with --key")
	}
	return errors.Join(problems...)
}
