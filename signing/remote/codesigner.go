package remote

import (
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing"
)

// NoTimestamp is the only entry of [CodeOptions.Timestamp] that signs without a timestamp.
const NoTimestamp = "none"

// CodeOptions says how Windows programs and installers are signed.
type CodeOptions struct {
	// Hook is a program that signs. It stands alone: only Trust and ReuseDir apply with it.
	Hook string
	// Key is a PEM or PKCS#12 file, env://NAME or a KMS URI.
	Key      string
	Password signing.PasswordFunc
	// Certificate names the chain. It can be empty when the key's file holds it.
	Certificate string
	// Timestamp lists RFC 3161 servers in order of preference, or is [NoTimestamp] alone.
	Timestamp []string
	// Description is the program name that Windows shows when it asks for consent.
	Description string
	// Trust, where it has roots, must accept the chain and every timestamp.
	Trust signing.CodeTrust
	// ReuseDir, if set, keeps finished signatures for later runs.
	ReuseDir string
	// Notify, if set, is told of each failed request to a timestamp server.
	Notify func(format string, args ...any)
}

// OpenCodeSigner loads the key and the chain and checks them, reporting all problems together.
// A key service's key is compared with the certificate before the first signature; ctx governs
// the calls to it.
func OpenCodeSigner(ctx context.Context, options CodeOptions) (_ signing.CodeSigner, warnings []string, _ error) {
	if options.Hook != "" {
		hook, err := signing.NewHook(options.Hook)
		if err != nil {
			return nil, nil, err
		}
		hook.Trust, hook.ReuseDir = options.Trust, options.ReuseDir
		return hook, nil, nil
	}
	timestamper, timestampErr := openTimestamper(options)
	source, keyErr := openKey(ctx, options.Key, options.Password)
	var key *signing.Key
	if source.local {
		key, keyErr = source.load()
	}
	if keyErr != nil && options.Certificate == "" {
		return nil, nil, errors.Join(timestampErr, keyErr)
	}
	chain, warnings, chainErr := loadChain(options, key)
	if err := errors.Join(timestampErr, keyErr, chainErr); err != nil {
		return nil, warnings, err
	}
	return &signing.Authenticode{
		Key:         source.load,
		Chain:       chain,
		Timestamper: timestamper,
		Description: options.Description,
		Trust:       options.Trust,
		ReuseDir:    options.ReuseDir,
	}, warnings, nil
}

func openTimestamper(options CodeOptions) (signing.Timestamper, error) {
	switch {
	case slices.Equal(options.Timestamp, []string{NoTimestamp}):
		return nil, nil
	case len(options.Timestamp) == 0:
		return nil, fault.Usagef("Authenticode signing needs a timestamp server").
			Hintf("list one under `timestamp`, or write `timestamp: none` for signatures that expire with the certificate")
	case options.Notify == nil:
		options.Notify = func(string, ...any) {}
	}
	return newTimestamper(options.Timestamp, options.Notify)
}

// loadChain takes the chain from the certificate file and from what was stored with the key.
func loadChain(options CodeOptions, key *signing.Key) (_ signing.Chain, warnings []string, _ error) {
	name, certificates := options.Key, []*x509.Certificate(nil)
	if options.Certificate != "" {
		loaded, err := signing.LoadCertificates(options.Certificate)
		if err != nil {
			return nil, nil, err
		}
		name, certificates = options.Certificate, loaded
	}
	if key != nil {
		certificates = append(certificates, key.Certificates...)
	}
	if len(certificates) == 0 {
		return nil, nil, fault.Usagef("the code-signing key comes with no certificate").
			Hintf("name the certificate chain under `certificate`")
	}
	chain, err := signing.NewChain(certificates, key, time.Now())
	if err != nil {
		return nil, nil, fault.In(name, err)
	}
	warnings, err = chain.Preflight(options.Trust, time.Now())
	for i, warning := range warnings {
		warnings[i] = name + ": " + warning
	}
	return chain, warnings, fault.In(name, err)
}
