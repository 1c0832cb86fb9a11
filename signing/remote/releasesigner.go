// Package remote opens the signers that a profile describes, including those that need the
// network: timestamp servers, key services and keyless signing.
//
// [OpenReleaseSigner] and [OpenCodeSigner] contact nothing. A service is first called when
// its answer is needed.
package remote

import (
	"context"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing"
)

// Keyless is the value of [ReleaseOptions.Key] that signs as the CI job, in a public log.
const Keyless = "keyless"

// ReleaseOptions says how release.json and the provenance are signed.
type ReleaseOptions struct {
	// Key is a file, env://NAME, a KMS URI or [Keyless].
	Key      string
	Password signing.PasswordFunc
	// Fulcio and Rekor replace the public services for keyless signing.
	Fulcio, Rekor string
	// Trust, if set, must accept the signer; else the release would fail verification.
	Trust *signing.Trust
}

// ReleaseSigner is the [signing.Signer] of a profile.
type ReleaseSigner struct {
	open  func() (signing.Signer, error)
	local bool
	trust *signing.Trust
}

// OpenReleaseSigner reads the key and asks for its password. It returns at once: the key is
// decrypted by the first method that is called, which can run beside other work. ctx governs
// later calls to a key service.
func OpenReleaseSigner(ctx context.Context, options ReleaseOptions) (*ReleaseSigner, error) {
	if options.Key == Keyless {
		signer, err := newKeyless(options.Fulcio, options.Rekor)
		if err != nil {
			return nil, err
		}
		return &ReleaseSigner{open: func() (signing.Signer, error) { return signer, nil }, trust: options.Trust}, nil
	}
	key, err := openKey(ctx, options.Key, options.Password)
	if err != nil {
		return nil, err
	}
	return &ReleaseSigner{func() (signing.Signer, error) { return key.load() }, key.local, options.Trust}, nil
}

// Preflight finds what it can without the network: a wrong password, or an untrusted key.
func (r *ReleaseSigner) Preflight(ctx context.Context) error {
	if !r.local {
		return nil
	}
	_, err := r.Identity(ctx)
	return err
}

// Identity implements [signing.Signer]. Calling it early makes a failing service fail early.
func (r *ReleaseSigner) Identity(ctx context.Context) (signing.Identity, error) {
	signer, err := r.open()
	if err != nil {
		return signing.Identity{}, err
	}
	identity, err := signer.Identity(ctx)
	if err == nil && r.trust != nil && r.trust.Accept(identity) != nil {
		err = fault.Inputf("the profile signs as %s, but trusts only %s", identity, r.trust).
			Hintf("the release would fail `fopack verify`; make `sign` and `trust` agree")
	}
	return identity, err
}

// SignBlob implements [signing.Signer].
func (r *ReleaseSigner) SignBlob(ctx context.Context, data []byte) ([]byte, error) {
	signer, err := r.open()
	if err != nil {
		return nil, err
	}
	return signer.SignBlob(ctx, data)
}

// SignStatement implements [signing.Signer].
func (r *ReleaseSigner) SignStatement(ctx context.Context, statement []byte) ([]byte, error) {
	signer, err := r.open()
	if err != nil {
		return nil, err
	}
	return signer.SignStatement(ctx, statement)
}
