package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"io"
	"maps"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/secret"
	"github.com/fopack/fopack/signing"
)

// keySource yields a private key, loading it at most once.
type keySource struct {
	load func() (*signing.Key, error)
	// local keys load without the network.
	local bool
}

const shownLines = 20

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
	key := &serviceKey{ctx: ctx, uri: ref, name: uri[1], connect: linkedServices[uri[0]]}
	if key.connect == nil {
		key.name = cliplugin.PluginBinaryPrefix + uri[1]
		if _, err := exec.LookPath(key.name); err != nil {
			return keySource{}, fault.Unavailablef("a %s key needs the program %s, which is not on PATH", uri[0], key.name).
				Hintf("install a Sigstore KMS plugin for this service; %s need none", strings.Join(slices.Sorted(maps.Keys(linkedServices)), ", "))
		}
		key.connect = func(context.Context, string) (service, error) { return plugin{key.name, ref[len(uri[0]):]}, nil }
	}
	return keySource{load: sync.OnceValues(key.load)}, nil
}

// LoadKey opens a private key in a file, in env://NAME or in a key service. ctx governs the calls to a service.
func LoadKey(ctx context.Context, ref string, password signing.PasswordFunc) (*signing.Key, error) {
	source, err := openKey(ctx, ref, password)
	if err != nil {
		return nil, err
	}
	return source.load()
}

// service is the part of Sigstore's interface to a key service that signing needs.
type service interface {
	PublicKey(...signature.PublicKeyOption) (crypto.PublicKey, error)
	SignMessage(io.Reader, ...signature.SignOption) ([]byte, error)
}

// serviceKey is a [crypto.Signer] whose key stays in a service.
type serviceKey struct {
	ctx       context.Context // crypto.Signer passes none
	uri, name string
	connect   func(ctx context.Context, uri string) (service, error)
	service   service
	public    crypto.PublicKey // fetched once
}

func (k *serviceKey) load() (_ *signing.Key, err error) {
	k.public, err = interruptible(k.ctx, func() (_ crypto.PublicKey, err error) {
		if k.service, err = k.connect(k.ctx, k.uri); err != nil {
			return nil, err
		}
		return k.service.PublicKey(options.WithContext(k.ctx))
	})
	if err != nil {
		return nil, k.failed(err)
	}
	key, err := signing.NewKey(k)
	return key, fault.In(k.name, err)
}

func (k *serviceKey) Public() crypto.PublicKey { return k.public }

func (k *serviceKey) Sign(_ io.Reader, digest []byte, opts crypto.SignerOpts) ([]byte, error) {
	signed, err := interruptible(k.ctx, func() ([]byte, error) {
		if opts.HashFunc() != 0 {
			return k.service.SignMessage(bytes.NewReader(nil),
				options.WithContext(k.ctx), options.WithCryptoSignerOpts(opts.HashFunc()), options.WithDigest(digest))
		}
		// Ed25519 signs the message itself. The plugins' protocol says so by naming no hash.
		if _, isPlugin := k.service.(plugin); isPlugin {
			return k.service.SignMessage(bytes.NewReader(digest), options.WithContext(k.ctx))
		}
		return k.service.SignMessage(bytes.NewReader(digest), options.WithContext(k.ctx), options.WithCryptoSignerOpts(opts.HashFunc()))
	})
	if err != nil {
		return nil, k.failed(err)
	}
	return signed, nil
}

// failed names the service, and masks what it echoed of the environment and of the URI's query, which can hold a PIN.
func (k *serviceKey) failed(err error) error {
	_, query, _ := strings.Cut(k.uri, "?")
	known := []string{query}
	values, _ := url.ParseQuery(query)
	for _, value := range values {
		known = append(known, value...)
	}
	return cmp.Or[error](k.ctx.Err(), fault.Unavailablef("%s: %s", k.name, strings.TrimSpace(secret.Tail([]byte(err.Error()), shownLines, known...))))
}
