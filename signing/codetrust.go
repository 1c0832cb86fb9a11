package signing

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fopack/fopack/internal/fault"
)

// ErrExpired reports a certificate that is outside its validity period.
var ErrExpired = errors.New("certificate out of date")

// CodeTrust holds the roots that Authenticode signatures are judged against. The system's
// roots are never used, so the zero value checks no chain.
type CodeTrust struct {
	roots, timestampRoots *x509.CertPool
}

// LoadCodeTrust reads the roots for code-signing and for timestamp certificates. Either
// reference can be empty. Without timestamp roots, a timestamp is accepted if it chains to
// the code-signing roots, and is left unchecked otherwise.
func LoadCodeTrust(roots, timestampRoots string) (CodeTrust, error) {
	code, codeErr := loadPool(roots)
	timestamp, timestampErr := loadPool(timestampRoots)
	return CodeTrust{code, timestamp}, errors.Join(codeErr, timestampErr)
}

func loadPool(ref string) (*x509.CertPool, error) {
	if ref == "" {
		return nil, nil
	}
	certificates, err := LoadCertificates(ref)
	if err != nil {
		return nil, fault.Unavailablef("%w: %v", ErrTrustRoot, err)
	}
	return poolOf(certificates), nil
}

// Judgement says which checks of a signature had roots to run with.
type Judgement struct {
	ChainChecked     bool
	TimestampChecked bool
}

// Judge checks the signer's certificate, its chain and the timestamp. A certificate that has
// expired by now passes only if a timestamp says that it signed in time.
func (s *CodeSignature) Judge(trust CodeTrust, now time.Time) (Judgement, error) {
	if s.hash == crypto.MD5 {
		return Judgement{}, errors.New("the signature is over an MD5 digest, which proves nothing")
	}
	if err := checkCodeSigningUsage(s.Certificate); err != nil {
		return Judgement{}, err
	}
	timestampChecked, err := s.checkTimestamp(trust)
	if err != nil {
		return Judgement{}, err
	}
	judgement := Judgement{TimestampChecked: timestampChecked}
	signedAt := s.Timestamp
	if signedAt.IsZero() || expiresDespiteTimestamp(s.Certificate) {
		signedAt = now
	}
	if err := checkDates(s.Certificate, signedAt); err != nil {
		if s.Timestamp.IsZero() {
			err = fmt.Errorf("%w, and the signature has no timestamp", err)
		}
		return judgement, err
	}
	if trust.roots == nil {
		return judgement, nil
	}
	if err := s.checkChain(trust, signedAt); err != nil {
		return judgement, fmt.Errorf("the certificate %q does not chain to the trusted roots: %w", s.Subject(), err)
	}
	if !timestampChecked && !signedAt.Equal(now) && s.checkChain(trust, now) != nil {
		return judgement, fault.Unavailablef("%w: the chain of %q has expired, and its timestamp by %q cannot be checked",
			ErrTrustRoot, s.Subject(), nameOf(s.parsed.CounterSignature.Certificate.Subject)).
			Hintf("add the timestamp authority's root to the trusted roots")
	}
	judgement.ChainChecked = true
	return judgement, nil
}

func (s *CodeSignature) checkChain(trust CodeTrust, at time.Time) error {
	return s.parsed.Signature.VerifyChain(trust.roots, nil, x509.ExtKeyUsageCodeSigning, at)
}

func (s *CodeSignature) checkTimestamp(trust CodeTrust) (checked bool, err error) {
	stamp := s.parsed.CounterSignature
	if stamp == nil {
		return false, nil
	}
	authority := nameOf(stamp.Certificate.Subject)
	// Go takes a certificate that states no usage as fit for any; RFC 3161 does not.
	if !slices.Contains(stamp.Certificate.ExtKeyUsage, x509.ExtKeyUsageTimeStamping) {
		return false, fmt.Errorf("the timestamp is by %q, which is no timestamp authority", authority)
	}
	if err := checkDates(stamp.Certificate, stamp.SigningTime); err != nil {
		return false, fmt.Errorf("the timestamp of %s: %w", stamp.SigningTime.Format(time.DateOnly), err)
	}
	if trust.timestampRoots == nil {
		return trust.roots != nil && stamp.VerifyChain(trust.roots, nil) == nil, nil
	}
	if err := stamp.VerifyChain(trust.timestampRoots, nil); err != nil {
		return false, fmt.Errorf("the timestamp by %q does not chain to the trusted roots: %w", authority, err)
	}
	return true, nil
}

// expiresDespiteTimestamp looks for Microsoft's "lifetime signing" usage.
func expiresDespiteTimestamp(certificate *x509.Certificate) bool {
	return slices.ContainsFunc(certificate.UnknownExtKeyUsage, asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 311, 10, 3, 13}.Equal)
}

func checkDates(certificate *x509.Certificate, at time.Time) error {
	name := nameOf(certificate.Subject)
	switch {
	case at.After(certificate.NotAfter):
		return fmt.Errorf("%w: %q expired on %s", ErrExpired, name, certificate.NotAfter.Format(time.DateOnly))
	case at.Before(certificate.NotBefore):
		return fmt.Errorf("%w: %q is not valid before %s", ErrExpired, name, certificate.NotBefore.Format(time.RFC3339))
	}
	return nil
}

func nameOf(name pkix.Name) string {
	if name.CommonName != "" {
		return name.CommonName
	}
	return name.String()
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}
