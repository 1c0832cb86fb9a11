package signing

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
)

// Identity says who signs a release: a key, or the subject and issuer of a keyless signature.
type Identity struct {
	Key     string // the key's fingerprint
	Subject string
	Issuer  string
}

func (i Identity) String() string {
	if i.Key != "" {
		return "key " + i.Key
	}
	return fmt.Sprintf("%s (issuer %s)", i.Subject, i.Issuer)
}

// Signer signs the records of a release. Its bundles are compact Sigstore v0.3 JSON.
type Signer interface {
	// Identity says who will sign. It fails if signing would.
	Identity(ctx context.Context) (Identity, error)
	// SignBlob returns a bundle with a signature over data.
	SignBlob(ctx context.Context, data []byte) ([]byte, error)
	// SignStatement returns a bundle that holds an in-toto statement in a DSSE envelope.
	SignStatement(ctx context.Context, statement []byte) ([]byte, error)
}

// Key is a private key, in memory or held by a key service. It is a [Signer].
type Key struct {
	// Certificates are those that were stored with the key, if any.
	Certificates []*x509.Certificate

	signer crypto.Signer
	public *PublicKey
}

// NewKey wraps an ECDSA, RSA or Ed25519 signer.
func NewKey(signer crypto.Signer) (*Key, error) {
	public, err := newPublicKey(signer.Public())
	if err != nil {
		return nil, err
	}
	return &Key{signer: signer, public: public}, nil
}

// Public returns the half of the key that checks its signatures.
func (k *Key) Public() *PublicKey { return k.public }

// Identity returns the key's fingerprint.
func (k *Key) Identity(context.Context) (Identity, error) {
	return Identity{Key: k.public.Fingerprint()}, nil
}

// SignPayload returns a bare signature over the DSSE encoding of a payload and its type.
// The type keeps a signature for one purpose from being valid for another.
func (k *Key) SignPayload(payloadType string, payload []byte) ([]byte, error) {
	return k.sign(envelopeBytes(payloadType, payload))
}

func (k *Key) sign(message []byte) ([]byte, error) {
	hash := k.public.hash
	signed := message
	if hash != 0 {
		signed = sum(hash, message)
	}
	signature, err := k.signer.Sign(rand.Reader, signed, hash)
	if err != nil {
		return nil, err
	}
	// A key service can be set to another padding or hash than the one that was asked for.
	if !k.public.verifies(message, signature) {
		return nil, errors.New("the key made a signature that its own public key rejects; an RSA key must use PKCS#1 v1.5 padding")
	}
	return signature, nil
}

func envelopeBytes(payloadType string, payload []byte) []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(payloadType), payloadType, len(payload), payload)
}

func sum(hash crypto.Hash, data []byte) []byte {
	h := hash.New()
	h.Write(data)
	return h.Sum(nil)
}
