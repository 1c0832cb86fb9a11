package signing

import (
	"context"
	"crypto"
	"encoding/json"
	"fmt"
)

// StatementType is the DSSE payload type of an in-toto statement.
const StatementType = "application/vnd.in-toto+json"

const bundleType = "application/vnd.dev.sigstore.bundle.v0.3+json"

// keyBundle is the part of the Sigstore bundle format that a signature by a key needs.
type keyBundle struct {
	MediaType string `json:"mediaType"`
	Material  struct {
		PublicKey struct {
			Hint []byte `json:"hint"`
		} `json:"publicKey"`
	} `json:"verificationMaterial"`
	Message  *messageSignature `json:"messageSignature,omitempty"`
	Envelope *envelope         `json:"dsseEnvelope,omitempty"`
}

type messageSignature struct {
	Digest    messageDigest `json:"messageDigest"`
	Signature []byte        `json:"signature"`
}

type messageDigest struct {
	Algorithm string `json:"algorithm"`
	Digest    []byte `json:"digest"`
}

type envelope struct {
	Payload     []byte              `json:"payload"`
	PayloadType string              `json:"payloadType"`
	Signatures  []envelopeSignature `json:"signatures"`
}

type envelopeSignature struct {
	Sig []byte `json:"sig"`
}

// SignBlob returns a bundle that `cosign verify-blob` accepts.
func (k *Key) SignBlob(_ context.Context, data []byte) ([]byte, error) {
	signature, err := k.sign(data)
	if err != nil {
		return nil, err
	}
	hash := max(k.public.hash, crypto.SHA256)
	digest := messageDigest{fmt.Sprintf("SHA2_%d", hash.Size()*8), sum(hash, data)}
	return k.marshal(keyBundle{Message: &messageSignature{digest, signature}})
}

// SignStatement returns a bundle that `cosign verify-blob-attestation` accepts.
func (k *Key) SignStatement(_ context.Context, statement []byte) ([]byte, error) {
	signature, err := k.SignPayload(StatementType, statement)
	if err != nil {
		return nil, err
	}
	return k.marshal(keyBundle{Envelope: &envelope{statement, StatementType, []envelopeSignature{{signature}}}})
}

func (k *Key) marshal(bundle keyBundle) ([]byte, error) {
	bundle.MediaType = bundleType
	bundle.Material.PublicKey.Hint = k.public.id[:]
	return json.Marshal(bundle)
}
