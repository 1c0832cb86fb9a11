// Package throwaway makes certificate authorities that nobody trusts, for the demo and for
// tests. Its keys are P-256, which take microseconds to generate.
package throwaway

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

const year = 365 * 24 * time.Hour

// Credential is a private key and its certificate.
type Credential struct {
	Key crypto.Signer
	// Chain runs from the key's certificate to the root.
	Chain []*x509.Certificate
}

// NewAuthority makes a root and returns an intermediate authority under it.
func NewAuthority(name string) (*Credential, error) {
	authority := func(role string) *x509.Certificate {
		return &x509.Certificate{
			Subject:               pkix.Name{CommonName: name + " " + role},
			NotBefore:             time.Now().Add(-10 * year),
			NotAfter:              time.Now().Add(10 * year),
			KeyUsage:              x509.KeyUsageCertSign,
			IsCA:                  true,
			BasicConstraintsValid: true,
		}
	}
	root, err := new(Credential).Issue(authority("Root"), nil)
	if err != nil {
		return nil, err
	}
	return root.Issue(authority("Intermediate"), nil)
}

// CodeSigning is the template of a code-signing certificate.
func CodeSigning(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotBefore:   time.Now().Add(-24 * time.Hour),
		NotAfter:    time.Now().Add(5 * year),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
	}
}

// Issue certifies key, or a new key if it is nil. The zero Credential issues self-signed
// certificates.
func (c *Credential) Issue(template *x509.Certificate, key crypto.Signer) (issued *Credential, err error) {
	if key == nil {
		if key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, err
		}
	}
	parent, parentKey := template, key
	if c.Key != nil {
		parent, parentKey = c.Chain[0], c.Key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &Credential{key, append([]*x509.Certificate{certificate}, c.Chain...)}, nil
}

// KeyPEM returns the private key as unencrypted PKCS#8.
func (c *Credential) KeyPEM() ([]byte, error) { return cryptoutils.MarshalPrivateKeyToPEM(c.Key) }

// ChainPEM returns the whole chain.
func (c *Credential) ChainPEM() []byte { return PEM(c.Chain...) }

// RootPEM returns the certificate that a verifier has to trust.
func (c *Credential) RootPEM() []byte { return PEM(c.Chain[len(c.Chain)-1]) }

// PEM encodes certificates.
func PEM(certificates ...*x509.Certificate) []byte {
	var text []byte
	for _, certificate := range certificates {
		text = append(text, cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, certificate.Raw)...)
	}
	return text
}
