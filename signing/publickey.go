package signing

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"github.com/fopack/fopack/internal/fault"
)

// PublicKey checks the signatures of one [Key].
type PublicKey struct {
	key       crypto.PublicKey
	id        [sha256.Size]byte
	hash      crypto.Hash // zero for Ed25519, which signs the message itself
	verifiers []signature.Verifier
}

func newPublicKey(key crypto.PublicKey) (*PublicKey, error) {
	details, err := signature.GetDefaultAlgorithmDetails(key)
	if err != nil {
		return nil, errors.New("unsupported key; expected ECDSA (P-256, P-384, P-521), RSA (2048, 3072, 4096) or Ed25519")
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	usual, err := signature.LoadVerifierFromAlgorithmDetails(key, details)
	if err != nil {
		return nil, err
	}
	// Depending on its version and flags, cosign uses SHA-256 on every curve, and prehashes
	// for Ed25519.
	other, err := signature.LoadVerifierWithOpts(key, options.WithHash(crypto.SHA256), options.WithED25519ph())
	if err != nil {
		return nil, err
	}
	return &PublicKey{key, sha256.Sum256(der), details.GetHashType(), []signature.Verifier{usual, other}}, nil
}

// LoadPublicKey reads the one PEM public key in a file or env://NAME.
func LoadPublicKey(ref string) (*PublicKey, error) {
	keys, err := loadPublicKeys(ref)
	if err != nil {
		return nil, err
	}
	if len(keys) > 1 {
		return nil, fault.Usagef("%s: holds %d public keys, expected one", ref, len(keys))
	}
	return keys[0], nil
}

func loadPublicKeys(ref string) ([]*PublicKey, error) {
	data, err := readRef(ref)
	if err != nil {
		return nil, fault.Unavailablef("%w: %w", ErrTrustRoot, err)
	}
	keys, err := parsePublicKeys(data)
	if err != nil {
		return nil, fault.Unavailablef("%w: %s: %w", ErrTrustRoot, ref, err).
			Hintf("give the PREFIX.pub file that `fopack keygen` or cosign wrote")
	}
	return keys, nil
}

func parsePublicKeys(data []byte) ([]*PublicKey, error) {
	blocks, err := pemBlocks(data)
	if err != nil {
		return nil, err
	}
	if len(blocks) == 0 {
		return nil, errors.New("holds no PEM public key")
	}
	keys := make([]*PublicKey, len(blocks))
	for i, block := range blocks {
		if block.Type != string(cryptoutils.PublicKeyPEMType) {
			return nil, fmt.Errorf("holds a block of type %q, expected a public key", strings.ToLower(block.Type))
		}
		key, err := x509.ParsePKIXPublicKey(block.Bytes)
		if err != nil {
			return nil, err
		}
		if keys[i], err = newPublicKey(key); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// Fingerprint is the SHA-256 of the key's DER encoding, in hex.
func (p *PublicKey) Fingerprint() string { return hex.EncodeToString(p.id[:]) }

// VerifyPayload checks a signature from [Key.SignPayload]. It fails with [ErrBadSignature].
func (p *PublicKey) VerifyPayload(payloadType string, payload, signature []byte) error {
	if !p.verifies(envelopeBytes(payloadType, payload), signature) {
		return ErrBadSignature
	}
	return nil
}

func (p *PublicKey) verifies(message, signature []byte) bool {
	for _, verifier := range p.verifiers {
		if verifier.VerifySignature(bytes.NewReader(signature), bytes.NewReader(message)) == nil {
			return true
		}
	}
	return false
}
