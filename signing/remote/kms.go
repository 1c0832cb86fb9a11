package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"io"
	"os/exec"
	"regexp"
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

var serviceURI = regexp.MustCompile(`^([\w+.-]+)://`)

// openKey prepares a key in a file, a variable or a key service. It asks for any password at
// once, and leaves the slow part, decrypting or calling the service, to load.
func openKey(ctx context.Context, ref string, password signing.PasswordFunc) (keySource, error) {
	uri := serviceURI.FindStringSubmatch(ref)
	if uri == nil || uri[0] == signing.EnvScheme {
		locked, err := signing.ReadKey(ref, password)
		if err != nil {
			return keySource{}, err
		}
		return keySource{load: sync.OnceValues(locked.Unlock), local: true}, nil
	}
	key := &serviceKey{ctx: ctx, uri: ref, plugin: cliplugin.PluginBinaryPrefix + uri[1]}
	if _, err := exec.LookPath(key.plugin); err != nil {
		return keySource{}, fault.Unavailablef("a %s key needs the program %s, which is not on PATH", uri[0], key.plugin).
			Hintf("install the Sigstore KMS plugin for this service")
	}
	return keySource{load: sync.OnceValues(key.load)}, nil
}

// serviceKey is a [crypto.Signer] that signs through a plugin.
type serviceKey struct {
	ctx         context.Context // crypto.Signer passes none
	uri, plugin string
	service     kms.SignerVerifier
	public      crypto.PublicKey // fetched once: each call starts a process and a request
}

func (k *serviceKey) load() (_ *signing.Key, err error) {
	if k.service, err = kms.Get(k.ctx, k.uri, crypto.SHA256); err != nil {
		return nil, k.failed(err)
	}
	k.public, err = interruptible(k.ctx, func() (crypto.PublicKey, error) { return k.service.PublicKey(options.WithContext(k.ctx)) })
	if err != nil {
		return nil, k.failed(err)
	}
	key, err := signing.NewKey(k)
	return key, fault.In(k.plugin, err)
}

func (k *serviceKey) Public() crypto.PublicKey { return k.public }

func (k *serviceKey) Sign(_ io.Reader, digest []byte, opts crypto.SignerOpts) ([]byte, error) {
	signature, err := interruptible(k.ctx, func() ([]byte, error) {
		if opts.HashFunc() == 0 { // Ed25519 signs the message itself
			return k.service.SignMessage(bytes.NewReader(digest), options.WithContext(k.ctx))
		}
		return k.service.SignMessage(bytes.NewReader(nil),
			options.WithContext(k.ctx), options.WithCryptoSignerOpts(opts.HashFunc()), options.WithDigest(digest))
	})
	if err != nil {
		return nil, k.failed(err)
	}
	return signature, nil
}

// failed names the plugin and masks the URI's query, which can hold a PIN.
func (k *serviceKey) failed(err error) error {
	reason := err.Error()
	if _, query, _ := strings.Cut(k.uri, "?"); query != "" {
		reason = strings.ReplaceAll(reason, query, "***")
	}
	return cmp.Or[error](k.ctx.Err(), fault.Unavailablef("%s: %s", k.plugin, reason))
}
