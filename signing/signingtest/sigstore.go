package signingtest

import (
	"bytes"
	"crypto"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-openapi/runtime"
	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing/throwaway"
)

// The CI job that a [Sigstore] knows.
const (
	JobIdentity = "https://ci.example/game/release.yml@refs/tags/v1"
	JobIssuer   = "https://token.ci.example"
	// JobRequestToken is what the job shows to get its OIDC token.
	JobRequestToken = "request-token-of-the-job"
	jobSubject      = "repo:game:ref:refs/tags/v1"
)

// Sigstore stands in for GitHub's token service (at /token), Fulcio and Rekor, on one address.
type Sigstore struct {
	URL string
	// Token is the job's OIDC token, the only one that is given a certificate.
	Token string
	// TrustedRoot is the path of the trusted_root.json for this instance.
	TrustedRoot string
	// Certificates and Entries count what was issued and what was logged.
	Certificates, Entries atomic.Int32

	authority *throwaway.Credential
	log       *ca.VirtualSigstore
}

// NewSigstore starts the services. They stop with the test.
func NewSigstore(t testing.TB) *Sigstore {
	t.Helper()
	authority, err := throwaway.NewAuthority("Test Fulcio")
	require.NoError(t, err)
	log, err := ca.NewVirtualSigstore()
	require.NoError(t, err)
	claims := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"sub":%q}`, jobSubject))
	s := &Sigstore{Token: "e30." + claims + ".c2lnbmVkLWJ5LXRoZS1jaQ", authority: authority, log: log}
	s.TrustedRoot = WriteTrustedRoot(t, log, &root.FulcioCertificateAuthority{
		Root: authority.Chain[1], Intermediates: authority.Chain[:1], ValidityPeriodStart: time.Now().Add(-time.Hour),
	})
	mux := http.NewServeMux()
	mux.Handle("GET /token", answerJSON(http.StatusOK, s.token))
	mux.Handle("POST /api/v2/signingCert", answerJSON(http.StatusOK, s.certify))
	mux.Handle("POST /api/v1/log/entries", answerJSON(http.StatusCreated, s.record))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// WriteTrustedRoot writes a trusted_root.json with an authority and the log of a virtual Sigstore.
func WriteTrustedRoot(t testing.TB, log *ca.VirtualSigstore, authority root.CertificateAuthority) string {
	t.Helper()
	logs := log.RekorLogs()
	for id, entry := range logs {
		var err error
		entry.ID, err = hex.DecodeString(id) // the virtual log leaves it in hex
		require.NoError(t, err)
	}
	trusted, err := root.NewTrustedRoot(root.TrustedRootMediaType01, []root.CertificateAuthority{authority}, nil, nil, logs)
	require.NoError(t, err)
	text, err := trusted.MarshalJSON()
	require.NoError(t, err)
	return testtool.WriteFile(t, t.TempDir(), "trusted_root.json", string(text))
}

const entryID = "entry"

func answerJSON(status int, answer func(*http.Request) ([]byte, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := answer(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("ETag", entryID)
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

func requireBearer(r *http.Request, token string) error {
	if got := r.Header.Get("Authorization"); got != "Bearer "+token {
		return fmt.Errorf("refused: %s", got)
	}
	return nil
}

func (s *Sigstore) token(r *http.Request) ([]byte, error) {
	if audience := r.URL.Query().Get("audience"); audience != "sigstore" {
		return nil, fmt.Errorf("wrong audience %q", audience)
	}
	return fmt.Appendf(nil, `{"value":%q}`, s.Token), requireBearer(r, JobRequestToken)
}

// publicOnly lets a certificate be issued for someone else's key.
type publicOnly struct {
	crypto.Signer
	key crypto.PublicKey
}

func (p publicOnly) Public() crypto.PublicKey { return p.key }

func (s *Sigstore) certify(r *http.Request) ([]byte, error) {
	if err := requireBearer(r, s.Token); err != nil {
		return nil, err
	}
	key, err := provenKey(r)
	if err != nil {
		return nil, err
	}
	identity, err := url.Parse(JobIdentity)
	if err != nil {
		return nil, err
	}
	template := throwaway.CodeSigning("")
	template.NotAfter = time.Now().Add(10 * time.Minute)
	template.URIs = []*url.URL{identity}
	template.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 1}, Value: []byte(JobIssuer)}}
	issued, err := s.authority.Issue(template, publicOnly{key: key})
	if err != nil {
		return nil, err
	}
	s.Certificates.Add(1)
	return fmt.Appendf(nil, `{"signedCertificateEmbeddedSct":{"chain":{"certificates":[%q]}}}`, throwaway.PEM(issued.Chain[0])), nil
}

// provenKey returns the key of a request whose sender has signed the token's subject with it.
func provenKey(r *http.Request) (crypto.PublicKey, error) {
	var body struct {
		PublicKeyRequest struct {
			PublicKey         struct{ Content string }
			ProofOfPossession []byte
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	key, err := cryptoutils.UnmarshalPEMToPublicKey([]byte(body.PublicKeyRequest.PublicKey.Content))
	if err != nil {
		return nil, err
	}
	verifier, err := signature.LoadDefaultVerifier(key)
	if err != nil {
		return nil, err
	}
	return key, verifier.VerifySignature(bytes.NewReader(body.PublicKeyRequest.ProofOfPossession), bytes.NewReader([]byte(jobSubject)))
}

// record validates an entry with Rekor's own code, and makes it the one leaf of a log.
func (s *Sigstore) record(r *http.Request) ([]byte, error) {
	proposed, err := models.UnmarshalProposedEntry(r.Body, runtime.JSONConsumer())
	if err != nil {
		return nil, err
	}
	entry, err := types.CreateVersionedEntry(proposed)
	if err != nil {
		return nil, err
	}
	body, err := types.CanonicalizeEntry(r.Context(), entry)
	if err != nil {
		return nil, err
	}
	logID, err := s.log.RekorLogID()
	if err != nil {
		return nil, err
	}
	promise := tlog.RekorPayload{Body: base64.StdEncoding.EncodeToString(body), IntegratedTime: time.Now().Unix(), LogID: logID}
	var proof models.LogEntryAnonVerification
	if proof.SignedEntryTimestamp, err = s.log.RekorSignPayload(promise); err != nil {
		return nil, err
	}
	if proof.InclusionProof, err = s.log.GetInclusionProof(body); err != nil {
		return nil, err
	}
	s.Entries.Add(1)
	return json.Marshal(models.LogEntry{entryID: {
		Body: promise.Body, IntegratedTime: &promise.IntegratedTime, LogID: &logID, LogIndex: &promise.LogIndex, Verification: &proof,
	}})
}
