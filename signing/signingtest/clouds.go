package signingtest

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/kms/apiv1/kmspb"
	"github.com/go-jose/go-jose/v4"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing/throwaway"
)

// Keys are the P-256 and RSA keys that a cloud holds, by name.
type Keys map[string]crypto.Signer

// sign refuses, as the services do, an algorithm that is not the one for the digest.
func (k Keys) sign(name, algorithm string, digest []byte) ([]byte, error) {
	if !strings.HasSuffix(algorithm, "256") {
		return nil, fmt.Errorf("%s does not fit a digest of %d bytes", algorithm, len(digest))
	}
	return k[name].Sign(rand.Reader, digest, crypto.SHA256)
}

// Cloud is a stand-in for a key service on loopback, which its real SDK talks to.
type Cloud struct {
	// Env gives a process static credentials and the endpoint. Any other address, for metadata too, fails the test.
	Env []string
	URI func(key string) string
}

func startCloud(t testing.TB, handler http.Handler) (host string, env []string) {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	astray := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("an SDK asked for %s %s", r.Host, r.URL)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(astray.Close)
	home := t.TempDir()
	return server.Listener.Addr().String(), []string{
		"HOME=" + home, "SSL_CERT_FILE=" + testtool.WriteFile(t, home, "root.pem", string(throwaway.PEM(server.Certificate()))),
		"HTTP_PROXY=" + astray.URL, "HTTPS_PROXY=" + astray.URL, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1",
		"GCE_METADATA_HOST=" + astray.Listener.Addr().String(), "AWS_EC2_METADATA_DISABLED=true", "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + astray.URL,
	}
}

// NewAWS starts a stand-in for AWS KMS.
func NewAWS(t testing.TB, keys Keys) Cloud {
	host, env := startCloud(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			KeyID            string `json:"KeyId"`
			SigningAlgorithm string
			Message          []byte
		}
		err := json.NewDecoder(r.Body).Decode(&request)
		assert.NoError(t, err)
		assert.Contains(t, r.Header.Get("Authorization"), "Credential=test/")
		var reply struct {
			PublicKey, Signature []byte
			KeyMetadata          struct{ SigningAlgorithms []string }
		}
		name := path.Base(request.KeyID)
		reply.KeyMetadata.SigningAlgorithms = []string{"ECDSA_SHA_256"}
		if _, isRSA := keys[name].(*rsa.PrivateKey); isRSA {
			reply.KeyMetadata.SigningAlgorithms = []string{"RSASSA_PKCS1_V1_5_SHA_256", "RSASSA_PSS_SHA_256"}
		}
		if request.Message != nil {
			reply.Signature, err = keys.sign(name, request.SigningAlgorithm, request.Message)
		} else {
			reply.PublicKey, err = x509.MarshalPKIXPublicKey(keys[name].Public())
		}
		assert.NoError(t, errors.Join(err, json.NewEncoder(w).Encode(reply)))
	}))
	env = append(env, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=static", "AWS_REGION=eu-west-1", "AWS_CA_BUNDLE=", "AWS_PROFILE=")
	return Cloud{env, func(key string) string { return "awskms://" + host + "/alias/" + key }}
}

// NewAzure starts a stand-in for Azure Key Vault. The token comes from a script in place of Azure's command.
func NewAzure(t testing.TB, keys Keys) Cloud {
	host, env := startCloud(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer static" {
			_, domain, _ := strings.Cut(r.Host, ".") // the SDK wants the resource to be the vault's parent domain
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer authorization="https://%s/tenant", resource="https://%s"`, r.Host, domain))
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		name := strings.Split(r.URL.Path, "/")[2]
		if r.Method == http.MethodGet {
			assert.NoError(t, json.NewEncoder(w).Encode(map[string]jose.JSONWebKey{"key": {Key: keys[name].Public()}}))
			return
		}
		var request struct{ Alg, Value string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		digest, _ := base64.RawURLEncoding.DecodeString(request.Value)
		signature, err := keys.sign(name, request.Alg, digest)
		if _, isCurve := keys[name].(*ecdsa.PrivateKey); isCurve && err == nil {
			var pair struct{ R, S *big.Int }
			_, err = asn1.Unmarshal(signature, &pair)
			signature = append(pair.R.FillBytes(make([]byte, 32)), pair.S.FillBytes(make([]byte, 32))...)
		}
		assert.NoError(t, err)
		_, _ = fmt.Fprintf(w, `{"value": %q}`, base64.RawURLEncoding.EncodeToString(signature))
	}))
	az := testtool.WriteFile(t, t.TempDir(), "az", "#!/bin/sh\necho '{\"accessToken\": \"static\", \"expires_on\": 4102444800}'\n")
	require.NoError(t, os.Chmod(az, 0o755))
	env = append(env, "AZURE_TOKEN_CREDENTIALS=AzureCLICredential", "PATH="+filepath.Dir(az)+":"+os.Getenv("PATH"))
	return Cloud{env, func(key string) string { return "azurekms://" + host + "/" + key }}
}

type googleKMS struct {
	kmspb.UnimplementedKeyManagementServiceServer
	keys Keys
}

func googleKeyName(resource string) string { return strings.Split(resource, "/")[7] }

func (googleKMS) GetCryptoKey(context.Context, *kmspb.GetCryptoKeyRequest) (*kmspb.CryptoKey, error) {
	return &kmspb.CryptoKey{Purpose: kmspb.CryptoKey_ASYMMETRIC_SIGN}, nil
}

func (g googleKMS) GetCryptoKeyVersion(_ context.Context, request *kmspb.GetCryptoKeyVersionRequest) (*kmspb.CryptoKeyVersion, error) {
	version := &kmspb.CryptoKeyVersion{Name: request.GetName(), Algorithm: kmspb.CryptoKeyVersion_EC_SIGN_P256_SHA256}
	if _, isRSA := g.keys[googleKeyName(request.GetName())].(*rsa.PrivateKey); isRSA {
		version.Algorithm = kmspb.CryptoKeyVersion_RSA_SIGN_PKCS1_3072_SHA256
	}
	return version, nil
}

func (g googleKMS) GetPublicKey(_ context.Context, request *kmspb.GetPublicKeyRequest) (*kmspb.PublicKey, error) {
	public, err := cryptoutils.MarshalPublicKeyToPEM(g.keys[googleKeyName(request.GetName())].Public())
	return &kmspb.PublicKey{Pem: string(public)}, err
}

func (g googleKMS) AsymmetricSign(_ context.Context, request *kmspb.AsymmetricSignRequest) (*kmspb.AsymmetricSignResponse, error) {
	signature, err := g.keys[googleKeyName(request.GetName())].Sign(rand.Reader, request.GetDigest().GetSha256(), crypto.SHA256)
	checksum := crc32.Checksum(signature, crc32.MakeTable(crc32.Castagnoli))
	return &kmspb.AsymmetricSignResponse{Signature: signature, SignatureCrc32C: wrapperspb.Int64(int64(checksum)), VerifiedDigestCrc32C: true}, err
}

// NewGoogle starts a stand-in for Google Cloud KMS. A service account signs its own tokens, so none is fetched.
func NewGoogle(t testing.TB, keys Keys) Cloud {
	server := grpc.NewServer()
	kmspb.RegisterKeyManagementServiceServer(server, googleKMS{keys: keys})
	host, env := startCloud(t, server)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	private, err := cryptoutils.MarshalPrivateKeyToPEM(key)
	require.NoError(t, err)
	account := fmt.Sprintf(`{"type": "service_account", "client_email": "ci@example.com", "private_key": %q, "token_uri": "https://%s/token"}`, private, host)
	env = append(env, "CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDKMS=https://"+host+"/", "GOOGLE_APPLICATION_CREDENTIALS="+testtool.WriteFile(t, t.TempDir(), "account.json", account))
	return Cloud{env, func(key string) string {
		return "gcpkms://projects/game/locations/global/keyRings/ci/cryptoKeys/" + key + "/cryptoKeyVersions/1"
	}}
}
