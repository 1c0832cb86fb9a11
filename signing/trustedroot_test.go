package signing

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing/signingtest"
)

const (
	publicSubject = "https://github.com/sigstore/sigstore-js/.github/workflows/release.yml@refs/heads/main"
	publicIssuer  = "https://token.actions.githubusercontent.com"
)

// publicExample returns the path of a file that sigstore-go ships from the public instance.
func publicExample(t *testing.T, name string) string {
	module := testtool.Run(t, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/sigstore/sigstore-go")
	return filepath.Join(strings.TrimSpace(module), "examples", name)
}

func TestRealPublicBundleVerifiesOffline(t *testing.T) {
	root := publicExample(t, "trusted-root-public-good.json")
	bundle := testtool.ReadFile(t, publicExample(t, "bundle-provenance.json"))
	trust := must(TrustIdentity(publicSubject, publicIssuer, root))
	statement, signer, err := trust.VerifyStatement(bundle)
	require.NoError(t, err)
	assert.Equal(t, Identity{Subject: publicSubject, Issuer: publicIssuer}, signer)
	assert.Contains(t, string(statement), "pkg:npm/sigstore@")

	_, keyTrust := newTrustedKey(t)
	for name, test := range map[string]struct {
		trust *Trust
		want  error
	}{
		"another branch":   {must(TrustIdentity(publicSubject+"2", publicIssuer, root)), ErrOtherSigner},
		"another issuer":   {must(TrustIdentity(publicSubject, "https://gitlab.example", root)), ErrOtherSigner},
		"a key":            {keyTrust, ErrOtherSigner},
		"another instance": {must(TrustIdentity(publicSubject, publicIssuer, signingtest.NewSigstore(t).TrustedRoot)), ErrBadSignature},
	} {
		_, _, err := test.trust.VerifyStatement(bundle)
		assert.ErrorIs(t, err, test.want, name)
	}

	changed := must(parseBundle(bundle))
	changed.GetDsseEnvelope().Payload = bytes.Replace(statement, []byte("sigstore@"), []byte("sigstorf@"), 1)
	_, _, err = trust.VerifyStatement(must(changed.MarshalJSON()))
	assert.ErrorIs(t, err, ErrBadSignature)

	unlogged := must(parseBundle(bundle))
	unlogged.VerificationMaterial.TlogEntries = nil
	_, _, err = trust.VerifyStatement(must(unlogged.MarshalJSON()))
	assert.ErrorIs(t, err, ErrBadSignature)
}

func TestTrustedRootDefaultsToCosignsCopy(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("TUF_ROOT", cache)
	root := testtool.ReadFile(t, publicExample(t, "trusted-root-public-good.json"))
	testtool.WriteFile(t, cache, "tuf-repo-cdn.sigstore.dev/targets/trusted_root.json", string(root))
	_, _, err := must(TrustIdentity(publicSubject, publicIssuer, "")).VerifyStatement(testtool.ReadFile(t, publicExample(t, "bundle-provenance.json")))
	assert.NoError(t, err)
}

func TestVirtualAuthority(t *testing.T) {
	const subject, issuer = "release@game.example", "https://issuer.example"
	virtual := must(ca.NewVirtualSigstore())
	trust := must(TrustIdentity(subject, issuer, signingtest.WriteTrustedRoot(t, virtual, virtual.FulcioCertificateAuthorities()[0])))
	check := func(signed *ca.TestEntity, data []byte) error {
		return trust.verifyKeyless(signed, verify.WithArtifact(bytes.NewReader(data)))
	}
	assert.NoError(t, check(must(virtual.Sign(subject, issuer, manifest)), manifest))
	assert.NoError(t, check(must(virtual.Attest(subject, issuer, statementAbout(manifest))), manifest))
	assert.Error(t, check(must(virtual.Sign(subject, issuer, manifest)), []byte("other data")))
	assert.ErrorContains(t, check(must(virtual.Sign("other@game.example", issuer, manifest)), manifest), "identity")
	assert.Error(t, check(must(must(ca.NewVirtualSigstore()).Sign(subject, issuer, manifest)), manifest))
}
