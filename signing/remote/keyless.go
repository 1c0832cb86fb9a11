package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/sign"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing"
)

// The public Sigstore services.
const (
	publicFulcio = "https://fulcio.sigstore.dev"
	publicRekor  = "https://rekor.sigstore.dev"
)

// Where CI jobs find their identity.
const (
	tokenVariable       = "SIGSTORE_ID_TOKEN"
	githubURLVariable   = "ACTIONS_ID_TOKEN_REQUEST_URL"
	githubTokenVariable = "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
)

const (
	serviceRetries = 2
	// A certificate lasts ten minutes, and must still be valid when the log records its use.
	renewBefore = 2 * time.Minute
)

// keyless signs with a key that lives for one run, certified for the CI job's identity.
type keyless struct {
	fulcio, rekor string
	keypair       *sign.EphemeralKeypair

	mutex       sync.Mutex
	certificate *x509.Certificate
}

func newKeyless(fulcio, rekor string) (*keyless, error) {
	if err := errors.Join(checkJobToken(), checkServices(fulcio, rekor)); err != nil {
		return nil, err
	}
	keypair, err := sign.NewEphemeralKeypair(nil)
	if err != nil {
		return nil, err
	}
	return &keyless{fulcio: strings.TrimRight(cmp.Or(fulcio, publicFulcio), "/"), rekor: cmp.Or(rekor, publicRekor), keypair: keypair}, nil
}

func checkJobToken() error {
	if os.Getenv(tokenVariable) == "" && (os.Getenv(githubURLVariable) == "" || os.Getenv(githubTokenVariable) == "") {
		return fault.Unavailablef("keyless signing needs the OIDC token of a CI job, and there is none").
			Hintf("on GitHub grant `id-token: write`; elsewhere put a token for the audience \"sigstore\" in %s", tokenVariable)
	}
	return nil
}

func checkServices(fulcio, rekor string) error {
	switch {
	case fulcio == "" && rekor == "":
		return nil
	case fulcio == "" || rekor == "":
		// Were one to default alone, a private instance would publish to the public log, or the reverse.
		return fault.Usagef("keyless signing needs the addresses of both Fulcio and Rekor, or of neither")
	}
	return errors.Join(checkService("Fulcio", fulcio), checkService("Rekor", rekor))
}

// checkService refuses a credential in an address: the clients would not send it, but would print it.
func checkService(name, address string) error {
	if parsed, ok := parseWebAddress(address); !ok || parsed.User != nil || parsed.RawQuery != "" {
		return fault.Usagef("the address of %s must be an http:// or https:// URL with no user, password or query", name)
	}
	return nil
}

// Identity is read from the certificate: how token claims map to a subject is Fulcio's choice.
func (k *keyless) Identity(ctx context.Context) (signing.Identity, error) {
	certificate, err := k.currentCertificate(ctx)
	if err != nil {
		return signing.Identity{}, err
	}
	return signing.IdentityOf(certificate)
}

func (k *keyless) SignBlob(ctx context.Context, data []byte) ([]byte, error) {
	return k.sign(ctx, &sign.PlainData{Data: data})
}

func (k *keyless) SignStatement(ctx context.Context, statement []byte) ([]byte, error) {
	return k.sign(ctx, &sign.DSSEData{Data: statement, PayloadType: signing.StatementType})
}

func (k *keyless) sign(ctx context.Context, content sign.Content) ([]byte, error) {
	certificate, err := k.currentCertificate(ctx)
	if err != nil {
		return nil, err
	}
	log := sign.NewRekor(&sign.RekorOptions{BaseURL: k.rekor, Retries: serviceRetries})
	signed, err := interruptible(ctx, func() (*bundle.Bundle, error) {
		signed, err := sign.Bundle(content, k.keypair, sign.BundleOptions{
			Context:             ctx,
			CertificateProvider: issuedCertificate(certificate.Raw),
			TransparencyLogs:    []sign.Transparency{log},
		})
		return &bundle.Bundle{Bundle: signed}, err
	})
	if err != nil {
		return nil, fault.Unavailablef("recording the signature in the Rekor log: %w", err)
	}
	spaced, err := signed.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, spaced)
	return compact.Bytes(), err
}

func (k *keyless) currentCertificate(ctx context.Context) (*x509.Certificate, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.certificate != nil && time.Until(k.certificate.NotAfter) > renewBefore {
		return k.certificate, nil
	}
	token, err := jobToken(ctx)
	if err != nil {
		return nil, fault.Unavailablef("getting the job's OIDC token: %w", err)
	}
	authority := sign.NewFulcio(&sign.FulcioOptions{BaseURL: k.fulcio, Retries: serviceRetries})
	der, err := interruptible(ctx, func() ([]byte, error) {
		return authority.GetCertificate(ctx, k.keypair, &sign.CertificateProviderOptions{IDToken: token})
	})
	if err != nil {
		reason := strings.ReplaceAll(err.Error(), token, "***")
		return nil, cmp.Or[error](ctx.Err(), fault.Unavailablef("getting a certificate from Fulcio: %s", reason))
	}
	k.certificate, err = x509.ParseCertificate(der)
	return k.certificate, err
}

// issuedCertificate gives sigstore-go a certificate that was fetched ahead of signing.
type issuedCertificate []byte

func (c issuedCertificate) GetCertificate(context.Context, sign.Keypair, *sign.CertificateProviderOptions) ([]byte, error) {
	return c, nil
}

func jobToken(ctx context.Context) (string, error) {
	if token := strings.TrimSpace(os.Getenv(tokenVariable)); token != "" {
		return token, nil
	}
	address, err := url.Parse(os.Getenv(githubURLVariable))
	if err != nil {
		return "", errors.New(githubURLVariable + " is not an address")
	}
	query := address.Query()
	query.Set("audience", "sigstore")
	address.RawQuery = query.Encode()
	header := http.Header{"Authorization": {"Bearer " + os.Getenv(githubTokenVariable)}}
	body, err := fetch(ctx, http.MethodGet, address.String(), header, nil)
	if err != nil {
		return "", err
	}
	var answer struct {
		Value string `json:"value"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Value == "" {
		return "", errors.New("the answer holds no token")
	}
	return answer.Value, nil
}
