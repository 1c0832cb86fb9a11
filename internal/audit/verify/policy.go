package verify

import (
	"bytes"
	"errors"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

// Policy says what makes a release trustworthy. It never comes from the release.
// The zero value trusts nobody, so nothing passes under it.
type Policy struct {
	Trust    *signing.Trust // who must have signed
	Unsigned bool           // without Trust, ask for no signature
	Expect   content.Digest // the identity that the release must have, if not zero
	Profile  string         // that it must be of, if not empty

	CodeTrust signing.CodeTrust
	// NeedsAuthenticode fails a game binary that is not signed, whatever release.json says.
	NeedsAuthenticode bool
	// NeedsTimestamps fails a signature that has none.
	NeedsTimestamps bool
}

// Check refuses a policy under which no release can pass.
func (p Policy) Check() error {
	if p.Trust == nil && !p.Unsigned {
		return fault.Unavailablef("no trusted key: nothing says who must have signed the release").
			Hintf("pass --key PUB, or --identity and --issuer, or add trust to the profile; --unsigned asks for no signature")
	}
	return nil
}

// Authenticate proves under the policy that a release's manifest and provenance are genuine. It reads no other file.
func Authenticate(r *release.Release, policy Policy) error {
	if err := errors.Join(policy.Check(), r.NeedManifest()); err != nil {
		return err
	}
	var report Report
	report.add(authenticate(r, policy)...)
	return report.Err()
}

func authenticate(r *release.Release, policy Policy) []Check {
	checks := []Check{checkSignature(r, policy), checkProvenance(r, policy)}
	if policy.Profile != "" && policy.Profile != r.Manifest.Profile {
		checks = append(checks, judged("profile", "", fault.Inputf("%s: is of the profile %.80q, expected %q", releaseFile, r.Manifest.Profile, policy.Profile)))
	}
	if policy.Expect.IsZero() {
		return checks
	}
	if policy.Trust != nil && r.Manifest.WasApprovedAs(policy.Expect) {
		return append(checks, judged("identity", "signed from the expected one", nil))
	}
	var err error
	if r.Identity != policy.Expect {
		err = fault.Inputf("%s: the identity is sha256:%s, expected sha256:%s", releaseFile, r.Identity, policy.Expect)
	}
	return append(checks, judged("identity", "the expected one", err))
}

func checkSignature(r *release.Release, policy Policy) Check {
	const name = "signature"
	if policy.Trust == nil {
		return withoutTrust(name, policy)
	}
	file, found := r.Find(manifests.BundleFile)
	if !found {
		return judged(name, "", fault.Inputf("%s: is missing, and the release must be signed by %s", fault.Path(manifests.BundleFile), policy.Trust).
			Hintf("--unsigned accepts a release that has no signature"))
	}
	bundle, err := readBundle(file)
	if err != nil {
		return judged(name, "", err)
	}
	signer, err := policy.Trust.VerifyBlob(bundle, r.ManifestBytes)
	if errors.Is(err, signing.ErrChanged) {
		return judged(name, "", fault.Inputf("%s: %w, or %s is not its signature", releaseFile, err, manifests.BundleFile))
	}
	if claimed := r.Manifest.Signers.Release; err == nil && claimed != nil {
		if other := (signing.Identity{Key: claimed.Key, Subject: claimed.Identity, Issuer: claimed.Issuer}); other != signer {
			return judged(name, "", fault.Inputf("%s: names %s as its signer, and is signed by %s", releaseFile, other, signer))
		}
	}
	return judged(name, "by "+signer.String(), fault.In(manifests.BundleFile, err))
}

// readBundle bounds the memory that decoding takes. A bundle has few values, though its statement may name every included file.
func readBundle(file content.File) ([]byte, error) {
	const maxValues = 10_000
	bundle, err := file.ReadAtMost(manifests.MaxSize)
	if bytes.Count(bundle, []byte(",")) > maxValues {
		return nil, in(file, "has more than %d values, so it is no Sigstore bundle", maxValues)
	}
	return bundle, err
}

func withoutTrust(name string, policy Policy) Check {
	if err := policy.Check(); err != nil {
		return judged(name, "", err)
	}
	return skip{NotChecked, "no signature was asked for"}.check(name)
}

func checkProvenance(r *release.Release, policy Policy) Check {
	const name = "provenance"
	file, found := r.Find(manifests.ProvenanceFile)
	switch {
	case !found && r.Manifest.Provenance:
		return judged(name, "", missing(manifests.ProvenanceFile))
	case !found:
		return skip{NotApplicable, "the release has none"}.check(name)
	}
	runURL, err := readProvenance(file, policy.Trust, r.Identity)
	switch {
	case err == nil && policy.Trust == nil:
		return skip{NotChecked, "it is about this release, but its signer is not known"}.check(name)
	case runURL == "":
		return judged(name, "a local build", err)
	}
	return judged(name, "built by "+runURL, err)
}

func readProvenance(file content.File, trust *signing.Trust, identity content.Digest) (runURL string, err error) {
	bundle, err := readBundle(file)
	if err != nil {
		return "", err
	}
	statement, err := signing.UnverifiedStatement(bundle)
	if err == nil {
		runURL, err = manifests.CheckProvenance(statement, identity)
		err = fault.About(releaseFile, err)
	}
	// This comes last, as keyless verification decodes the statement without limits.
	if err == nil && trust != nil {
		_, _, err = trust.VerifyStatement(bundle)
	}
	return runURL, fault.In(file.Where, err)
}
