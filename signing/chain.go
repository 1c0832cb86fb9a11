package signing

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/fopack/fopack/internal/fault"
)

const expiryWarning = 30 * 24 * time.Hour

// Chain is a code-signing certificate followed by its issuers, nearest first. Where a root is
// cross-signed, it holds both ways to a root.
type Chain []*x509.Certificate

// NewChain picks the signer's certificate and its issuers out of one or more. Their order does
// not matter, and one that is out of date is passed over if another can stand in for it.
// key can be nil while it is not at hand; the signer is then the one that is no authority.
func NewChain(certificates []*x509.Certificate, key *Key, now time.Time) (Chain, error) {
	certificates = slices.SortedFunc(slices.Values(certificates), func(a, b *x509.Certificate) int {
		return cmp.Or(b.NotAfter.Compare(a.NotAfter), bytes.Compare(a.Raw, b.Raw))
	})
	inDate := func(certificate *x509.Certificate) bool { return checkDates(certificate, now) == nil }
	signers := preferring(certificates, func(candidate *x509.Certificate) bool {
		if key != nil {
			return key.matches(candidate)
		}
		return !candidate.IsCA
	})
	signers = preferring(signers, func(candidate *x509.Certificate) bool { return checkCodeSigningUsage(candidate) == nil })
	chain := Chain{preferring(signers, inDate)[0]}
	if key != nil && !key.matches(chain[0]) {
		return nil, chain.checkKey(key)
	}
	for i := 0; i < len(chain); i++ {
		issuers := slices.DeleteFunc(slices.Clone(certificates), func(other *x509.Certificate) bool { return !issued(other, chain[i]) })
		for _, issuer := range preferring(issuers, inDate) {
			if !slices.ContainsFunc(chain, issuer.Equal) && (inDate(issuer) || !chain.hasRoot()) {
				chain = append(chain, issuer)
			}
		}
	}
	return chain, nil
}

// preferring returns the certificates that are wanted, or all of them if none is.
func preferring(certificates []*x509.Certificate, wanted func(*x509.Certificate) bool) []*x509.Certificate {
	if !slices.ContainsFunc(certificates, wanted) {
		return certificates
	}
	return slices.DeleteFunc(slices.Clone(certificates), func(certificate *x509.Certificate) bool { return !wanted(certificate) })
}

func (c Chain) hasRoot() bool { return slices.ContainsFunc(c, selfIssued) }

func issued(issuer, certificate *x509.Certificate) bool {
	return !selfIssued(certificate) && bytes.Equal(issuer.RawSubject, certificate.RawIssuer) &&
		certificate.CheckSignatureFrom(issuer) == nil
}

func selfIssued(certificate *x509.Certificate) bool {
	return bytes.Equal(certificate.RawSubject, certificate.RawIssuer)
}

func (k *Key) matches(certificate *x509.Certificate) bool {
	return cryptoutils.EqualKeys(k.public.key, certificate.PublicKey) == nil
}

func (c Chain) checkKey(key *Key) error {
	if !key.matches(c[0]) {
		return fault.Inputf("the certificate %q does not belong to the code-signing key", nameOf(c[0].Subject)).
			Hintf("a renewed certificate often comes with a new key; use the two that were issued together")
	}
	return nil
}

// embedded is what a signature carries: Windows has the root already, or would not trust it.
func (c Chain) embedded() []*x509.Certificate {
	return slices.Concat(c[:1], slices.DeleteFunc(slices.Clone(c[1:]), selfIssued))
}

// Preflight finds every reason why Windows would reject a signature made now with this chain.
func (c Chain) Preflight(trust CodeTrust, now time.Time) (warnings []string, _ error) {
	var problems []error
	if err := checkCodeSigningUsage(c[0]); err != nil {
		problems = append(problems, err)
	}
	for _, certificate := range c {
		if err := checkDates(certificate, now); err != nil {
			problems = append(problems, err)
		} else if certificate.NotAfter.Sub(now) < expiryWarning {
			warnings = append(warnings, fmt.Sprintf("the certificate %q expires on %s",
				nameOf(certificate.Subject), certificate.NotAfter.Format(time.DateOnly)))
		}
	}
	top := c[len(c)-1]
	switch {
	case trust.roots != nil && len(problems) == 0:
		if err := c.checkRoots(trust, now); err != nil {
			problems = append(problems, err)
		}
	case trust.roots != nil || c.hasRoot():
	case len(c) == 1:
		problems = append(problems, missingIssuer(top))
	default:
		warnings = append(warnings, fmt.Sprintf("the chain is complete only if %q is a root; add that certificate to be sure",
			nameOf(top.Issuer)))
	}
	return warnings, errors.Join(problems...)
}

func (c Chain) checkRoots(trust CodeTrust, now time.Time) error {
	_, err := c[0].Verify(x509.VerifyOptions{
		Roots:         trust.roots,
		Intermediates: poolOf(c.embedded()),
		CurrentTime:   now,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
	})
	if err == nil {
		return nil
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) && !c.hasRoot() {
		return missingIssuer(c[len(c)-1])
	}
	return fmt.Errorf("the certificate %q does not chain to the trusted roots: %w", nameOf(c[0].Subject), err)
}

func missingIssuer(certificate *x509.Certificate) error {
	return fault.Inputf("the chain is incomplete: %q is missing, which issued %q",
		nameOf(certificate.Issuer), nameOf(certificate.Subject)).
		Hintf("append your authority's intermediate certificates to the certificate file")
}

func checkCodeSigningUsage(leaf *x509.Certificate) error {
	unrestricted := len(leaf.ExtKeyUsage)+len(leaf.UnknownExtKeyUsage) == 0 || slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageAny)
	signsCode := unrestricted || slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageCodeSigning)
	signs := leaf.KeyUsage == 0 || leaf.KeyUsage&x509.KeyUsageDigitalSignature != 0
	switch {
	case !signsCode || !signs:
		return fmt.Errorf("the certificate %q does not allow code signing", nameOf(leaf.Subject))
	case leaf.PublicKeyAlgorithm != x509.RSA && leaf.PublicKeyAlgorithm != x509.ECDSA:
		return fmt.Errorf("the certificate %q has an %s key; Authenticode needs RSA or ECDSA", nameOf(leaf.Subject), leaf.PublicKeyAlgorithm)
	}
	return nil
}
