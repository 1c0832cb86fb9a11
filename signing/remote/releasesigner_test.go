package remote

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/signingtest"
)

var manifest = []byte(`{"schema":1}`)

func newKeyFile(t *testing.T, password signing.PasswordFunc) (string, *signing.Trust) {
	pair, err := signing.GenerateKey(password)
	require.NoError(t, err)
	trust, err := signing.TrustKey(tempFile(t, pair.Public))
	require.NoError(t, err)
	return tempFile(t, pair.Private), trust
}

// requireSigns checks both kinds of bundle, and that they name the signer that was announced.
func requireSigns(t *testing.T, signer signing.Signer, trust *signing.Trust) (blobBundle []byte) {
	t.Helper()
	announced, err := signer.Identity(t.Context())
	require.NoError(t, err)

	blobBundle, err = signer.SignBlob(t.Context(), manifest)
	require.NoError(t, err)
	found, err := trust.VerifyBlob(blobBundle, manifest)
	require.NoError(t, err)
	assert.Equal(t, announced, found)
	_, err = trust.VerifyBlob(blobBundle, manifest[1:])
	assert.ErrorIs(t, err, signing.ErrChanged)

	statement := fmt.Appendf(nil, `{"_type":"https://in-toto.io/Statement/v1","subject":[{"name":"f","digest":{"sha256":"%x"}}],"predicateType":"https://game.example","predicate":{}}`, sha256.Sum256(manifest))
	bundle, err := signer.SignStatement(t.Context(), statement)
	require.NoError(t, err)
	payload, found, err := trust.VerifyStatement(bundle)
	require.NoError(t, err)
	assert.Equal(t, announced, found)
	assert.Equal(t, statement, payload)
	return blobBundle
}

func TestReleaseKeyInAFile(t *testing.T) {
	private, trust := newKeyFile(t, nil)
	signer, err := OpenReleaseSigner(t.Context(), ReleaseOptions{Key: private, Trust: trust})
	require.NoError(t, err)
	require.NoError(t, signer.Preflight(t.Context()))
	requireSigns(t, signer, trust)

	_, otherTrust := newKeyFile(t, nil)
	signer, err = OpenReleaseSigner(t.Context(), ReleaseOptions{Key: private, Trust: otherTrust})
	require.NoError(t, err)
	assert.EqualError(t, signer.Preflight(t.Context()), fmt.Sprintf("the profile signs as %s, but trusts only %s", trust, otherTrust))
}

func TestPasswordIsAskedAtOnceAndTriedInPreflight(t *testing.T) {
	asked := 0
	password := func() ([]byte, error) {
		asked++
		return []byte{byte(asked)}, nil
	}
	private, _ := newKeyFile(t, password)
	signer, err := OpenReleaseSigner(t.Context(), ReleaseOptions{Key: private, Password: password})
	require.NoError(t, err)
	assert.Equal(t, 2, asked)
	assert.ErrorIs(t, signer.Preflight(t.Context()), signing.ErrWrongPassword)
	assert.Equal(t, 2, asked)
}

// asJob gives the test exactly these of the variables that carry a CI job's identity.
func asJob(t *testing.T, token, requestURL, requestToken string) {
	t.Setenv(tokenVariable, token)
	t.Setenv(githubURLVariable, requestURL)
	t.Setenv(githubTokenVariable, requestToken)
}

func openKeyless(t *testing.T, fulcio, rekor string) *ReleaseSigner {
	signer, err := OpenReleaseSigner(t.Context(), ReleaseOptions{Key: Keyless, Fulcio: fulcio, Rekor: rekor})
	require.NoError(t, err)
	require.NoError(t, signer.Preflight(t.Context()))
	return signer
}

func TestKeylessSigning(t *testing.T) {
	for _, ci := range []string{"GitHub", "GitLab"} {
		t.Run(ci, func(t *testing.T) {
			sigstore := signingtest.NewSigstore(t)
			asJob(t, sigstore.Token+"\n", "", "")
			if ci == "GitHub" {
				asJob(t, "", sigstore.URL+"/token?api-version=2", signingtest.JobRequestToken)
			}
			signer := openKeyless(t, sigstore.URL+"/", sigstore.URL)
			assert.Zero(t, sigstore.Certificates.Load(), "preflight calls no service")

			trust, err := signing.TrustIdentity(signingtest.JobIdentity, signingtest.JobIssuer, sigstore.TrustedRoot)
			require.NoError(t, err)
			bundle := requireSigns(t, signer, trust)
			assert.EqualValues(t, 1, sigstore.Certificates.Load())
			assert.EqualValues(t, 2, sigstore.Entries.Load())

			output := testtool.Run(t, "cosign", "verify-blob", "--bundle", tempFile(t, bundle), "--trusted-root", sigstore.TrustedRoot, "--insecure-ignore-sct",
				"--certificate-identity", signingtest.JobIdentity, "--certificate-oidc-issuer", signingtest.JobIssuer, tempFile(t, manifest))
			assert.Contains(t, output, "Verified OK")
		})
	}
}

func TestKeylessRenewsItsCertificateInALongBuild(t *testing.T) {
	sigstore := signingtest.NewSigstore(t)
	asJob(t, sigstore.Token, "", "")
	signer, err := newKeyless(sigstore.URL, sigstore.URL)
	require.NoError(t, err)
	_, err = signer.Identity(t.Context())
	require.NoError(t, err)
	signer.certificate.NotAfter = time.Now().Add(time.Minute)
	_, err = signer.SignBlob(t.Context(), manifest)
	require.NoError(t, err)
	assert.EqualValues(t, 2, sigstore.Certificates.Load())
}

func TestKeylessFailures(t *testing.T) {
	sigstore := signingtest.NewSigstore(t)
	asJob(t, "", "", "")
	_, err := OpenReleaseSigner(t.Context(), ReleaseOptions{Key: Keyless, Fulcio: sigstore.URL, Rekor: sigstore.URL})
	assert.ErrorContains(t, err, "needs the OIDC token of a CI job")

	asJob(t, sigstore.Token, "", "")
	_, err = OpenReleaseSigner(t.Context(), ReleaseOptions{Key: Keyless, Fulcio: sigstore.URL})
	assert.ErrorContains(t, err, "both Fulcio and Rekor")

	for _, address := range []string{"http://hunter2@127.0.0.1", "http://127.0.0.1/?key=hunter2", "hunter2.example"} {
		_, err = OpenReleaseSigner(t.Context(), ReleaseOptions{Key: Keyless, Fulcio: address, Rekor: address})
		assert.Len(t, fault.Split(err), 2)
		assert.NotContains(t, err.Error(), "hunter2")
	}

	for problem, test := range map[string]struct{ token, requestToken, rekor string }{
		"OIDC token: HTTP 400": {"", "wrong", sigstore.URL},
		"refused: Bearer ***":  {sigstore.Token + "x", "", sigstore.URL},
		"in the Rekor log":     {sigstore.Token, "", serve(t, http.NotFound)},
	} {
		asJob(t, test.token, sigstore.URL+"/token", test.requestToken)
		_, err := openKeyless(t, sigstore.URL, test.rekor).SignBlob(t.Context(), manifest)
		assert.ErrorContains(t, err, problem)
		assert.Equal(t, fault.Unavailable, fault.KindOf(err))
	}
}

func TestKeylessSignerIsComparedWithoutATrustedRoot(t *testing.T) {
	sigstore := signingtest.NewSigstore(t)
	asJob(t, sigstore.Token, "", "")
	signer := openKeyless(t, sigstore.URL, sigstore.URL)
	bundle, err := signer.SignBlob(t.Context(), manifest)
	require.NoError(t, err)
	signer.trust = signing.TrustName(signingtest.JobIdentity, signingtest.JobIssuer)
	_, err = signer.Identity(t.Context())
	assert.NoError(t, err)
	_, err = signer.trust.VerifyBlob(bundle, manifest)
	assert.ErrorIs(t, err, signing.ErrBadSignature, "a name alone verifies nothing")

	signer.trust = signing.TrustName("another job", signingtest.JobIssuer)
	_, err = signer.Identity(t.Context())
	assert.ErrorContains(t, err, "but trusts only another job")
}

func TestSilentKeylessServiceCanBeInterrupted(t *testing.T) {
	sigstore := signingtest.NewSigstore(t)
	asJob(t, sigstore.Token, "", "")
	for _, silent := range []string{"Fulcio", "Rekor"} {
		ctx, cancel := context.WithCancel(t.Context())
		services := map[string]string{"Fulcio": sigstore.URL, "Rekor": sigstore.URL}
		services[silent] = serve(t, func(http.ResponseWriter, *http.Request) {
			cancel()
			<-t.Context().Done()
		})
		start := time.Now()
		_, err := openKeyless(t, services["Fulcio"], services["Rekor"]).SignBlob(ctx, manifest)
		assert.ErrorIs(t, err, context.Canceled)
		assert.Less(t, time.Since(start), requestTimeout, "the client's own timeout did not end it")
	}
}
