package remote

import (
	"context"
	"crypto"
	"io"
	"os/exec"
	"strings"
	"sync"

	"github.com/sigstore/sigstore/pkg/signature/kms"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing"
)

// keySource yields a private key, loading it at most once.
type keySource struct {
	load func() (*signing.Key, error)
	// local keys load without the network.
	local bool
}

// openKey prepares a key in a file, a variable or a key service. It asks for any password at
// once, and leaves the slow part, decrypting or calling the service, to load.
func openKey(ctx context.Context, ref string, password signing.PasswordFunc) (keySource, error) {
	scheme, _, isURI := strings.Cut(ref, "://")
	if !isURI || strings.HasPrefix(ref, signing.EnvScheme) {
		locked, err := signing.ReadKey(ref, password)
		if err != nil {
			return keySource{}, err
		}
		return keySource{load: sync.OnceValues(locked.Unlock), local: true}, nil
	}
	plugin := cliplugin.PluginBinaryPrefix + scheme
	if _, err := exec.LookPath(plugin); err != nil {
		return keySource{}, fault.Unavailablef("a %s:// key needs the program %s, which is not on PATH", scheme, plugin).
			Hintf("install the Sigstore KMS plugin for this service")
	}
	return keySource{load: sync.OnceValues(func() (*signing.Key, error) { return loadServiceKey(ctx, ref, plugin) })}, nil
}

// serviceKey signs through a plugin. Errors name the plugin, as a key's URI can hold a PIN.
type serviceKey struct {
	plugin string
	signer crypto.Signer
	public crypto.PublicKey // fetched once: each call starts a process and a request
}

func loadServiceKey(ctx context.Context, ref, plugin string) (*signing.Key, error) {
	key := &serviceKey{plugin: plugin}
	service, err := kms.Get(ctx, ref, crypto.SHA256)
	if err != nil {
		return nil, key.failed(err)
	}
	if key.public, err = service.PublicKey(options.WithContext(ctx)); err != nil {
		return nil, key.failed(err)
	}
	if key.signer, _, err = service.CryptoSigner(ctx, nil); err != nil {
		return nil, key.failed(err)
	}
	return signing.NewKey(key)
}

func (k *serviceKey) Public() crypto.PublicKey { return k.public }

func (k *serviceKey) Sign(random io.Reader, digest []byte, opts crypto.SignerOpts) ([]byte, error) {
	signature, err := k.signer.Sign(random, digest, opts)
	if err != nil {
		return nil, k.failed(err)
	}
	return signature, nil
}

func (k *serviceKey) failed(err error) error { return fault.Unavailablef("%s: %w", k.plugin, err) }
