package signing

import (
	"bytes"
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/verify"
)

// The ways in which checking a signature fails.
var (
	ErrBadSignature = errors.New("the signature is not valid")
	ErrChanged      = errors.New("changed after it was signed")
	ErrOtherSigner  = errors.New("not signed by the trusted signer")
	ErrTrustRoot    = errors.New("no usable trust root")
)

// Trust says whose bundles are accepted. Checking never uses the network.
type Trust struct {
	signers  []Identity
	keys     []*PublicKey
	verifier *verify.Verifier // for an identity
}

// TrustKey trusts the PEM public key in a file or env://NAME. While a key is being rotated,
// the file can hold several.
func TrustKey(ref string) (*Trust, error) {
	keys, err := loadPublicKeys(ref)
	if err != nil {
		return nil, err
	}
	trust := &Trust{keys: keys}
	for _, key := range keys {
		trust.signers = append(trust.signers, Identity{Key: key.Fingerprint()})
	}
	return trust, nil
}

func (t *Trust) String() string {
	names := make([]string, len(t.signers))
	for i, signer := range t.signers {
		names[i] = signer.String()
	}
	return strings.Join(names, " or ")
}

// Accept fails with [ErrOtherSigner] unless signer is trusted.
func (t *Trust) Accept(signer Identity) error {
	if !slices.Contains(t.signers, signer) {
		return fmt.Errorf("%w: found %s, expected %s", ErrOtherSigner, signer, t)
	}
	return nil
}

// VerifyBlob checks a bundle over data and returns its signer. [ErrChanged] is about the
// data; other errors are about the bundle.
func (t *Trust) VerifyBlob(bundleJSON, data []byte) (Identity, error) {
	parsed, err := parseBundle(bundleJSON)
	if err != nil {
		return Identity{}, err
	}
	message := parsed.GetMessageSignature()
	if message == nil {
		return Identity{}, fmt.Errorf("%w: the bundle holds a statement, expected a signature over a file", ErrBadSignature)
	}
	signer, err := t.verify(parsed, data, message.GetSignature(), verify.WithArtifact(bytes.NewReader(data)))
	if errors.Is(err, ErrOtherSigner) {
		return Identity{}, err
	}
	if !isDigestOf(message.GetMessageDigest().GetDigest(), data) {
		if err == nil {
			return Identity{}, fmt.Errorf("%w: the bundle's digest is not the one that was signed", ErrBadSignature)
		}
		return Identity{}, ErrChanged
	}
	return signer, err
}

// VerifyStatement checks a bundle that holds an in-toto statement, and returns the statement
// and its signer. What the statement says is for the caller to judge.
func (t *Trust) VerifyStatement(bundleJSON []byte) ([]byte, Identity, error) {
	parsed, err := parseBundle(bundleJSON)
	if err != nil {
		return nil, Identity{}, err
	}
	envelope := parsed.GetDsseEnvelope()
	if envelope.GetPayloadType() != StatementType || len(envelope.GetSignatures()) != 1 {
		return nil, Identity{}, fmt.Errorf("%w: the bundle holds no in-toto statement with one signature", ErrBadSignature)
	}
	signed := envelopeBytes(StatementType, envelope.GetPayload())
	signer, err := t.verify(parsed, signed, envelope.GetSignatures()[0].GetSig(), verify.WithoutArtifactUnsafe())
	if err != nil {
		return nil, Identity{}, err
	}
	return envelope.GetPayload(), signer, nil
}

// UnverifiedStatement returns the statement in a bundle without checking who signed it.
func UnverifiedStatement(bundleJSON []byte) ([]byte, error) {
	parsed, err := parseBundle(bundleJSON)
	if err != nil {
		return nil, err
	}
	return parsed.GetDsseEnvelope().GetPayload(), nil
}

func (t *Trust) verify(parsed *bundle.Bundle, message, signature []byte, artifact verify.ArtifactPolicyOption) (Identity, error) {
	for i, key := range t.keys {
		if key.verifies(message, signature) {
			return t.signers[i], nil
		}
	}
	claimed, err := claimedSigner(parsed)
	if err != nil {
		return Identity{}, fmt.Errorf("%w: %w", ErrBadSignature, err)
	}
	if err := t.Accept(claimed); err != nil {
		return Identity{}, err
	}
	if t.verifier == nil {
		return Identity{}, ErrBadSignature
	}
	if err := t.verifyKeyless(parsed, artifact); err != nil {
		return Identity{}, fmt.Errorf("%w: %w", ErrBadSignature, err)
	}
	return claimed, nil
}

func parseBundle(data []byte) (*bundle.Bundle, error) {
	parsed := new(bundle.Bundle)
	if err := parsed.UnmarshalJSON(data); err != nil {
		return nil, fmt.Errorf("%w: not a Sigstore bundle: %w", ErrBadSignature, err)
	}
	return parsed, nil
}

// claimedSigner is the signer that a bundle names, before any check.
func claimedSigner(parsed *bundle.Bundle) (Identity, error) {
	material, err := parsed.VerificationContent()
	if err != nil {
		return Identity{}, err
	}
	if leaf := material.Certificate(); leaf != nil {
		return IdentityOf(leaf)
	}
	id, err := base64.StdEncoding.DecodeString(material.PublicKey().Hint())
	if err != nil || len(id) != crypto.SHA256.Size() {
		return Identity{Key: "without a fingerprint"}, nil
	}
	return Identity{Key: hex.EncodeToString(id)}, nil
}

func isDigestOf(digest, data []byte) bool {
	for _, hash := range []crypto.Hash{crypto.SHA256, crypto.SHA384, crypto.SHA512} {
		if len(digest) == hash.Size() {
			return bytes.Equal(digest, sum(hash, data))
		}
	}
	return false
}
