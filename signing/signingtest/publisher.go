package signingtest

import (
	"crypto"
	"crypto/x509"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing/throwaway"
)

// Publisher is a code-signing certificate, with the files in which a publisher would keep it.
type Publisher struct {
	*throwaway.Credential
	KeyFile, ChainFile, RootFile string
}

// NewAuthority returns a new intermediate authority under a new root.
func NewAuthority(t testing.TB) *throwaway.Credential {
	t.Helper()
	authority, err := throwaway.NewAuthority("Test")
	require.NoError(t, err)
	return authority
}

// NewPublisher has authority certify key, or a new key if it is nil. Each change edits the
// certificate before it is issued.
func NewPublisher(t testing.TB, authority *throwaway.Credential, key crypto.Signer, changes ...func(*x509.Certificate)) Publisher {
	t.Helper()
	template := throwaway.CodeSigning("Test Publisher")
	for _, change := range changes {
		change(template)
	}
	credential, err := authority.Issue(template, key)
	require.NoError(t, err)
	keyPEM, err := credential.KeyPEM()
	require.NoError(t, err)
	dir := t.TempDir()
	return Publisher{
		Credential: credential,
		KeyFile:    testtool.WriteFile(t, dir, "code.key", string(keyPEM)),
		ChainFile:  testtool.WriteFile(t, dir, "chain.pem", string(credential.ChainPEM())),
		RootFile:   testtool.WriteFile(t, dir, "root.pem", string(credential.RootPEM())),
	}
}
