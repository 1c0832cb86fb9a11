package signing

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing/signingtest"
)

const testPredicate = "https://game.example/predicate/v1"

var manifest = []byte(`{"schema":1}`)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func statementAbout(data []byte) []byte {
	return fmt.Appendf(nil, `{"_type":"https://in-toto.io/Statement/v1","subject":[{"name":"file","digest":{"sha256":"%x"}}],"predicateType":%q,"predicate":{}}`,
		sum(crypto.SHA256, data), testPredicate)
}

func newTrustedKey(t testing.TB) (*Key, *Trust) {
	pair := newPair(t)
	return must(LoadKey(tempFile(t, pair.Private), nil)), must(TrustKey(tempFile(t, pair.Public)))
}

func editBundle(t *testing.T, data []byte, edit func(*keyBundle)) []byte {
	var bundle keyBundle
	require.NoError(t, json.Unmarshal(data, &bundle))
	edit(&bundle)
	return must(json.Marshal(bundle))
}

func TestVerifyBlobTellsItsFailuresApart(t *testing.T) {
	key, trust := newTrustedKey(t)
	other, _ := newTrustedKey(t)
	bundle := must(key.SignBlob(t.Context(), manifest))
	signer, err := trust.VerifyBlob(bundle, manifest)
	require.NoError(t, err)
	assert.Equal(t, must(key.Identity(t.Context())), signer)

	foreign := must(other.SignBlob(t.Context(), manifest))
	for name, test := range map[string]struct {
		bundle, data []byte
		want         error
	}{
		"changed data":      {bundle, []byte(`{"schema":2}`), ErrChanged},
		"another key":       {foreign, manifest, ErrOtherSigner},
		"borrowed hint":     {editBundle(t, foreign, func(b *keyBundle) { b.Material.PublicKey.Hint = key.public.id[:] }), manifest, ErrBadSignature},
		"changed signature": {editBundle(t, bundle, func(b *keyBundle) { b.Message.Signature[20]++ }), manifest, ErrBadSignature},
		"changed digest":    {editBundle(t, bundle, func(b *keyBundle) { b.Message.Digest.Digest[0]++ }), manifest, ErrBadSignature},
		"cut short":         {bundle[:100], manifest, ErrBadSignature},
		"a statement":       {must(key.SignStatement(t.Context(), statementAbout(manifest))), manifest, ErrBadSignature},
	} {
		_, err := trust.VerifyBlob(test.bundle, test.data)
		assert.ErrorIs(t, err, test.want, name)
		assert.Equal(t, fault.Input, fault.KindOf(err), name)
	}
}

func TestVerifyStatement(t *testing.T) {
	key, trust := newTrustedKey(t)
	_, otherTrust := newTrustedKey(t)
	bundle := must(key.SignStatement(t.Context(), statementAbout(manifest)))
	statement, _, err := trust.VerifyStatement(bundle)
	require.NoError(t, err)
	assert.Equal(t, statementAbout(manifest), statement)
	assert.Equal(t, statement, must(UnverifiedStatement(bundle)))

	_, _, err = otherTrust.VerifyStatement(bundle)
	assert.ErrorIs(t, err, ErrOtherSigner)
	_, _, err = trust.VerifyStatement(editBundle(t, bundle, func(b *keyBundle) { b.Envelope.Payload = statementAbout(nil) }))
	assert.ErrorIs(t, err, ErrBadSignature)
	_, _, err = trust.VerifyStatement(must(key.SignBlob(t.Context(), manifest)))
	assert.ErrorIs(t, err, ErrBadSignature)
}

func TestUnusableTrustCannotCheck(t *testing.T) {
	t.Setenv("TUF_ROOT", t.TempDir())
	emptyRoot := `{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`
	for _, path := range []string{"", filepath.Join(t.TempDir(), "absent"), tempFile(t, "text"), tempFile(t, emptyRoot)} {
		_, keyErr := TrustKey(path)
		_, identityErr := TrustIdentity("someone", "https://issuer.example", path)
		for _, err := range []error{keyErr, identityErr} {
			assert.ErrorIs(t, err, ErrTrustRoot)
			assert.Equal(t, fault.Unavailable, fault.KindOf(err))
		}
	}
}

func TestTrustInSeveralKeys(t *testing.T) {
	pairs := []KeyPair{newPair(t), newPair(t)}
	trust := must(TrustKey(tempFile(t, slices.Concat(pairs[0].Public, pairs[1].Public))))
	for _, pair := range pairs {
		key := must(LoadKey(tempFile(t, pair.Private), nil))
		assert.Equal(t, Identity{Key: pair.Fingerprint}, must(trust.VerifyBlob(must(key.SignBlob(t.Context(), manifest)), manifest)))
	}
}

func TestPayloadSignatureIsBoundToItsType(t *testing.T) {
	key, _ := newTrustedKey(t)
	other, _ := newTrustedKey(t)
	signature := must(key.SignPayload("a", manifest))
	assert.LessOrEqual(t, len(signature), 72)
	assert.NoError(t, key.Public().VerifyPayload("a", manifest, signature))
	assert.ErrorIs(t, key.Public().VerifyPayload("b", manifest, signature), ErrBadSignature)
	assert.ErrorIs(t, key.Public().VerifyPayload("a", manifest[1:], signature), ErrBadSignature)
	assert.ErrorIs(t, other.Public().VerifyPayload("a", manifest, signature), ErrBadSignature)
}

func TestCosignAgreesOnEveryKindOfKey(t *testing.T) {
	file := tempFile(t, manifest)
	for name, private := range map[string]crypto.Signer{
		"P-256":   must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		"P-384":   must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		"RSA":     must(rsa.GenerateKey(rand.Reader, 2048)),
		"Ed25519": ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cosign := signingtest.NewCosign(t, "secret")
			prefix := filepath.Join(t.TempDir(), "imported")
			cosign.Run("import-key-pair", "--key", tempFile(t, must(cryptoutils.MarshalPrivateKeyToPEM(private))), "--output-key-prefix", prefix)
			key := must(LoadKey(prefix+".key", password("secret")))
			// cosign needs this flag for its own P-384 signatures too.
			hash := "--signature-digest-algorithm=" + cmp.Or(map[string]string{"P-384": "sha384"}[name], "sha256")
			cosign.Verify("verify-blob", prefix+".pub", tempFile(t, must(key.SignBlob(t.Context(), manifest))), hash, file)
			cosign.Verify("verify-blob-attestation", prefix+".pub", tempFile(t, must(key.SignStatement(t.Context(), statementAbout(manifest)))), hash, "--type", testPredicate, file)

			if name == "Ed25519" {
				return // cosign 3.0 fails its own check when it signs a blob with such a key
			}
			trust := must(TrustKey(prefix + ".pub"))
			cosign.Sign("sign-blob", prefix+".key", prefix+".json", file)
			_, err := trust.VerifyBlob(testtool.ReadFile(t, prefix+".json"), manifest)
			assert.NoError(t, err)
		})
	}
}

func FuzzBundle(f *testing.F) {
	key, trust := newTrustedKey(f)
	f.Add(must(key.SignBlob(f.Context(), manifest)))
	f.Add(must(key.SignStatement(f.Context(), statementAbout(manifest))))
	f.Fuzz(func(t *testing.T, bundle []byte) {
		_, err := trust.VerifyBlob(bundle, []byte("never signed"))
		assert.Error(t, err)
		if statement, _, err := trust.VerifyStatement(bundle); err == nil {
			assert.Equal(t, statementAbout(manifest), statement)
		}
	})
}
