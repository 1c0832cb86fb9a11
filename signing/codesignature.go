package signing

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sassoftware/relic/v8/lib/authenticode"
	"github.com/sassoftware/relic/v8/lib/pkcs7"
	"github.com/sassoftware/relic/v8/lib/pkcs9"
	"github.com/sassoftware/relic/v8/lib/x509tools"

	"github.com/fopack/fopack/internal/content"
)

// ErrNotSigned reports a PE or MSI file without an Authenticode signature.
var ErrNotSigned = errors.New("has no Authenticode signature")

// CodeSignature is an intact Authenticode signature. Whether its signer is to be trusted is
// a separate question: see [CodeSignature.Judge].
type CodeSignature struct {
	// Certificate is the signer's.
	Certificate *x509.Certificate
	// Timestamp is the time that its timestamp states, or zero without one.
	Timestamp time.Time

	raw    []byte
	parsed pkcs9.TimestampedSignature
	hash   crypto.Hash
	digest []byte
}

// CertificateSHA256 identifies the signer's certificate.
func (s *CodeSignature) CertificateSHA256() content.Digest {
	return sha256.Sum256(s.Certificate.Raw)
}

// Subject is the name on the signer's certificate.
func (s *CodeSignature) Subject() string { return nameOf(s.Certificate.Subject) }

// ReadCodeSignature reads the first signature of a PE or MSI file and checks that it covers
// the file's present contents. It fails with [ErrNotSignable], [ErrNotSigned],
// [ErrBadSignature] or [ErrChanged]; with the last it also returns the signature.
func ReadCodeSignature(r io.ReaderAt, size int64) (*CodeSignature, error) {
	file, err := openSignable(r, size)
	if err != nil {
		return nil, err
	}
	return signatureOf(file)
}

func signatureOf(file signable) (*CodeSignature, error) {
	if !file.signed() {
		return nil, ErrNotSigned
	}
	raw, err := file.signature()
	if err != nil {
		return nil, err
	}
	signature, err := parseCodeSignature(raw)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSignature, err)
	}
	digest, err := file.signedDigest(signature.hash)
	if err == nil && !bytes.Equal(digest, signature.digest) {
		err = ErrChanged
	}
	return signature, err
}

// parseCodeSignature checks a signature and its timestamp against the certificates in them.
func parseCodeSignature(raw []byte) (signature *CodeSignature, err error) {
	defer func() {
		// relic indexes into fields that a damaged signature can leave empty.
		if recover() != nil {
			signature, err = nil, errors.New("malformed PKCS#7 structure")
		}
	}()
	message, err := pkcs7.Unmarshal(raw)
	if err != nil {
		return nil, err
	}
	signed := message.Content.ContentInfo
	if !signed.ContentType.Equal(authenticode.OidSpcIndirectDataContent) || len(message.Content.SignerInfos) != 1 {
		return nil, errors.New("not an Authenticode structure")
	}
	signer, err := message.Content.Verify(nil, false)
	if err != nil {
		return nil, err
	}
	signature = &CodeSignature{Certificate: signer.Certificate, raw: raw}
	if signature.parsed, err = pkcs9.VerifyOptionalTimestamp(signer); err != nil {
		return nil, fmt.Errorf("timestamp: %w", err)
	}
	if stamp := signature.parsed.CounterSignature; stamp != nil {
		signature.Timestamp = stamp.SigningTime
	}
	var subject struct {
		Description asn1.RawValue
		Digest      authenticode.DigestInfo
	}
	if err := signed.Unmarshal(&subject); err != nil {
		return nil, err
	}
	signature.digest = subject.Digest.Digest
	signature.hash, err = x509tools.PkixDigestToHashE(subject.Digest.DigestAlgorithm)
	return signature, err
}
