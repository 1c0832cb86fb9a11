package remote

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/kms"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin/handler"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/secret"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/signingtest"
)

// TestMain puts a key service on PATH. Its URIs are test://PATH-OF-A-KEY-FILE.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"sigstore-kms-test": func() {
		if err := runPlugin(); err != nil {
			_ = handler.WriteErrorResponse(os.Stdout, err)
			os.Exit(1)
		}
	}})
}

const pluginFault = "TEST_PLUGIN_FAULT"

type fileService struct {
	kms.SignerVerifier
	key signature.Signer
}

func (s fileService) PublicKey(opts ...signature.PublicKeyOption) (crypto.PublicKey, error) {
	return s.key.PublicKey(opts...)
}

func (s fileService) SignMessage(message io.Reader, opts ...signature.SignOption) ([]byte, error) {
	return s.key.SignMessage(message, opts...)
}

func runPlugin() error {
	args, err := handler.GetPluginArgs(os.Args)
	if err != nil {
		return err
	}
	switch os.Getenv(pluginFault) {
	case "hang in " + args.MethodName:
		time.Sleep(time.Minute)
	case "say nothing in " + args.MethodName:
		_, err := fmt.Print("{}")
		return err
	}
	key, err := signature.LoadSignerFromPEMFile(args.InitOptions.KeyResourceID, args.InitOptions.HashFunc, cryptoutils.SkipPassword)
	if err != nil {
		return fmt.Errorf("no access to %s", args.InitOptions.KeyResourceID)
	}
	_, err = handler.Dispatch(os.Stdout, os.Stdin, args, fileService{key: key})
	return err
}

func TestReleaseKeyInAKeyService(t *testing.T) {
	private, trust := newKeyFile(t, nil)
	signer, err := OpenReleaseSigner(t.Context(), ReleaseOptions{Key: "test://" + private, Trust: trust})
	require.NoError(t, err)
	requireSigns(t, signer, trust)

	edwards := signingtest.NewPublisher(t, signingtest.NewAuthority(t), ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	signer, err = OpenReleaseSigner(t.Context(), ReleaseOptions{Key: "test://" + edwards.KeyFile})
	require.NoError(t, err)
	_, err = signer.SignBlob(t.Context(), manifest)
	assert.NoError(t, err)
}

func TestCodeKeyInAKeyService(t *testing.T) {
	authority := signingtest.NewAuthority(t)
	publisher, other := signingtest.NewPublisher(t, authority, nil), signingtest.NewPublisher(t, authority, nil)
	signWith := func(keyFile string) (*signing.CodeSignature, error) {
		options := CodeOptions{Key: "test://" + keyFile, Certificate: publisher.ChainFile, Timestamp: []string{NoTimestamp}}
		signer, _, err := OpenCodeSigner(t.Context(), options)
		require.NoError(t, err)
		return signer.Sign(t.Context(), unsignedDLL(t))
	}
	signed, err := signWith(publisher.KeyFile)
	require.NoError(t, err)
	assert.Equal(t, publisher.Chain[0], signed.Certificate)
	_, err = signWith(other.KeyFile)
	assert.ErrorContains(t, err, "does not belong to the code-signing key")
}

func TestKeyServiceFailures(t *testing.T) {
	_, err := OpenReleaseSigner(t.Context(), ReleaseOptions{Key: "absent://key"})
	assert.ErrorContains(t, err, "sigstore-kms-absent, which is not on PATH")
	assert.Equal(t, fault.Unavailable, fault.KindOf(err))

	signer, err := OpenReleaseSigner(t.Context(), ReleaseOptions{Key: "test://key?pin=hunter2"})
	require.NoError(t, err)
	require.NoError(t, signer.Preflight(t.Context()), "preflight does not call the service")
	_, err = signer.Identity(t.Context())
	assert.EqualError(t, err, "sigstore-kms-test: no access to key?"+secret.Mask)
	assert.Equal(t, fault.Unavailable, fault.KindOf(err))
}

func TestPluginThatHangsOrSaysNothing(t *testing.T) {
	private, _ := newKeyFile(t, nil)
	open := func(ctx context.Context) *ReleaseSigner {
		signer, err := OpenReleaseSigner(ctx, ReleaseOptions{Key: "test://" + private})
		require.NoError(t, err)
		return signer
	}
	for _, method := range []string{"publicKey", "signMessage"} {
		t.Setenv(pluginFault, "say nothing in "+method)
		_, err := open(t.Context()).SignBlob(t.Context(), manifest)
		assert.EqualError(t, err, "sigstore-kms-test: the answer is incomplete")

		t.Setenv(pluginFault, "hang in "+method)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(300*time.Millisecond, cancel)
		_, err = open(ctx).SignBlob(ctx, manifest)
		assert.ErrorIs(t, err, context.Canceled)
	}
}
