package signing

import (
	"cmp"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"

	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// TrustIdentity trusts keyless signatures by exactly this subject and OIDC issuer.
// trustedRoot names a Sigstore trusted_root.json; empty means the copy that
// `cosign initialize` keeps.
func TrustIdentity(subject, issuer, trustedRoot string) (*Trust, error) {
	if subject == "" || issuer == "" {
		return nil, fault.Usagef("trust in a keyless signer needs both an identity and an issuer")
	}
	path := cmp.Or(trustedRoot, cosignTrustedRoot())
	verifier, err := loadVerifier(path)
	if err != nil {
		return nil, fault.Unavailablef("%w: %s: %w", ErrTrustRoot, path, err).
			Hintf("give a Sigstore trusted_root.json with --trusted-root or trust.trusted_root; `cosign initialize` fetches the public one")
	}
	trust := TrustName(subject, issuer)
	trust.verifier = verifier
	return trust, nil
}

// TrustName trusts a keyless signer for [Trust.Accept] alone. It has no trusted root, so no
// bundle verifies under it.
func TrustName(subject, issuer string) *Trust {
	return &Trust{signers: []Identity{{Subject: subject, Issuer: issuer}}}
}

// IdentityOf reads the subject and OIDC issuer from the certificate of a keyless signature.
func IdentityOf(leaf *x509.Certificate) (Identity, error) {
	summary, err := certificate.SummarizeCertificate(leaf)
	return Identity{Subject: summary.SubjectAlternativeName, Issuer: summary.Issuer}, err
}

func cosignTrustedRoot() string {
	home, _ := os.UserHomeDir() // without one the file is not found, which is reported
	cache := cmp.Or(os.Getenv("TUF_ROOT"), filepath.Join(home, ".sigstore", "root"))
	if !filepath.IsAbs(cache) {
		return "" // never take trust from the working directory, which may be the release
	}
	return filepath.Join(cache, "tuf-repo-cdn.sigstore.dev", "targets", "trusted_root.json")
}

func loadVerifier(path string) (*verify.Verifier, error) {
	text, err := content.ReadText(path)
	if err != nil {
		return nil, err
	}
	material, err := root.NewTrustedRootFromJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	if len(material.FulcioCertificateAuthorities()) == 0 || len(material.RekorLogs()) == 0 {
		return nil, errors.New("it must list a certificate authority and a transparency log")
	}
	rules := []verify.VerifierOption{verify.WithTransparencyLog(1), verify.WithObserverTimestamps(1)}
	if len(material.CTLogs()) > 0 {
		rules = append(rules, verify.WithSignedCertificateTimestamps(1))
	}
	return verify.NewVerifier(material, rules...)
}

func (t *Trust) verifyKeyless(signed verify.SignedEntity, artifact verify.ArtifactPolicyOption) error {
	identity, err := verify.NewShortCertificateIdentity(t.signers[0].Issuer, "", t.signers[0].Subject, "")
	if err != nil {
		return err
	}
	_, err = t.verifier.Verify(signed, verify.NewPolicy(artifact, verify.WithCertificateIdentity(identity)))
	return err
}
