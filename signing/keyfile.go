package signing

import (
	"bytes"
	"crypto"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/fopack/fopack/internal/fault"
)

// ErrWrongPassword reports a key that the password does not open.
var ErrWrongPassword = errors.New("wrong password")

// PasswordFunc supplies a key's password. It is called only for an encrypted key.
type PasswordFunc func() ([]byte, error)

// KeyPair is the contents of a new key's two files.
type KeyPair struct {
	Private, Public []byte
	Fingerprint     string
}

// GenerateKey makes a P-256 key pair in the form of `cosign generate-key-pair`. With a nil
// password the private key is plain PKCS#8, which loads at once but which cosign must import.
func GenerateKey(password PasswordFunc) (KeyPair, error) {
	var ask cryptoutils.PassFunc
	if password != nil {
		ask = func(bool) ([]byte, error) {
			secret, err := password()
			return append([]byte{}, secret...), err // the library takes nil for "do not encrypt"
		}
	}
	private, public, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), ask)
	if err != nil {
		return KeyPair{}, err
	}
	keys, err := parsePublicKeys(public)
	if err != nil {
		return KeyPair{}, err
	}
	return KeyPair{private, public, keys[0].Fingerprint()}, nil
}

// LoadKey reads a private key from a file or env://NAME: cosign's format, PEM (encrypted or
// not), or PKCS#12. Each may be in base64, or as `certutil -encode` writes it.
func LoadKey(ref string, password PasswordFunc) (*Key, error) {
	locked, err := ReadKey(ref, password)
	if err != nil {
		return nil, err
	}
	return locked.Unlock()
}

// LockedKey is a private key that has been read, along with its password.
type LockedKey struct {
	ref          string
	block        *pem.Block // nil for PKCS#12
	pkcs12       []byte
	certificates []*x509.Certificate
	password     []byte
	noPassword   error // why none could be had; the empty password is still tried
}

// ReadKey is the first half of [LoadKey]: it reads the file and asks for the password.
// The slow half, [LockedKey.Unlock], can then run beside other work.
func ReadKey(ref string, password PasswordFunc) (*LockedKey, error) {
	data, err := readRef(ref)
	if err != nil {
		return nil, err
	}
	key := &LockedKey{ref: ref}
	if err := key.parse(data); err != nil {
		return nil, fault.Inputf("%s: %w", ref, err)
	}
	if key.encrypted() {
		key.noPassword = errors.New("no password was given")
		if password != nil {
			key.password, key.noPassword = password()
		}
	}
	return key, nil
}

func (k *LockedKey) parse(data []byte) error {
	blocks, err := pemBlocks(data)
	if err != nil {
		return err
	}
	// certutil -encode calls whatever it is given a certificate.
	if len(blocks) == 1 && blocks[0].Type == "CERTIFICATE" {
		if _, err := x509.ParseCertificate(blocks[0].Bytes); err != nil {
			return k.parse(blocks[0].Bytes)
		}
	}
	if len(blocks) == 0 {
		k.pkcs12 = data
		return nil
	}
	at := slices.IndexFunc(blocks, func(block *pem.Block) bool { return strings.HasSuffix(block.Type, "PRIVATE KEY") })
	if at < 0 {
		return fmt.Errorf("holds a %s, expected a private key", strings.ToLower(blocks[0].Type))
	}
	k.block = blocks[at]
	k.certificates, err = certificatesIn(blocks)
	return err
}

func (k *LockedKey) encrypted() bool {
	if k.block != nil {
		return strings.HasPrefix(k.block.Type, "ENCRYPTED ") || k.block.Headers["DEK-Info"] != ""
	}
	_, _, _, err := pkcs12.DecodeChain(k.pkcs12, "")
	return errors.Is(err, pkcs12.ErrIncorrectPassword)
}

// Unlock decrypts the key.
func (k *LockedKey) Unlock() (*Key, error) {
	private, certificates, err := k.decode()
	if errors.Is(err, ErrWrongPassword) {
		return nil, k.wrongPassword()
	}
	if err != nil {
		return nil, fault.In(k.ref, err)
	}
	signer, ok := private.(crypto.Signer)
	if !ok {
		return nil, fault.Inputf("%s: this kind of key cannot sign; expected ECDSA, RSA or Ed25519", k.ref)
	}
	key, err := NewKey(signer)
	if err != nil {
		return nil, fault.Inputf("%s: %w", k.ref, err)
	}
	key.Certificates = certificates
	return key, nil
}

// wrongPassword names what a CI secret does to a password: an unset one is empty, and a pasted
// one can end in a line break.
func (k *LockedKey) wrongPassword() error {
	switch {
	case k.noPassword != nil:
		return fmt.Errorf("%s is encrypted: %w", k.ref, k.noPassword)
	case len(k.password) == 0:
		return fault.Inputf("%s: %w: the one that was given is empty", k.ref, ErrWrongPassword)
	case len(bytes.TrimSpace(k.password)) < len(k.password):
		return fault.Inputf("%s: %w: the one that was given has a blank or a line break at an end", k.ref, ErrWrongPassword)
	}
	return fault.Inputf("%s: %w", k.ref, ErrWrongPassword)
}

func (k *LockedKey) decode() (crypto.PrivateKey, []*x509.Certificate, error) {
	if k.block == nil {
		return decodePKCS12(k.pkcs12, string(k.password))
	}
	password := cryptoutils.StaticPasswordFunc(append([]byte{}, k.password...))
	private, err := cryptoutils.UnmarshalPEMToPrivateKey(pem.EncodeToMemory(k.block), password)
	switch {
	case err == nil:
		return private, k.certificates, nil
	case k.encrypted() && !isUnsupported(err):
		return nil, nil, ErrWrongPassword
	}
	return nil, nil, unreadableKey(err.Error(), "pkey -aes256")
}

func unreadableKey(reason, opensslCommand string) error {
	return fault.Inputf("this form of key cannot be read: %s", reason).Hintf("convert it with `openssl %s -in OLD -out NEW`", opensslCommand)
}

// isUnsupported tells a cipher that the libraries lack from a failed decryption. They have
// no error values for either.
func isUnsupported(err error) bool {
	return strings.Contains(err.Error(), "supported") || strings.Contains(err.Error(), "unknown")
}

func decodePKCS12(data []byte, password string) (crypto.PrivateKey, []*x509.Certificate, error) {
	private, first, others, err := pkcs12.DecodeChain(data, password)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return nil, nil, ErrWrongPassword
	case err != nil && strings.Contains(err.Error(), "indefinite length"):
		return nil, nil, unreadableKey("PKCS#12 in BER encoding, as browsers export it", "pkcs12")
	case err != nil && strings.Contains(err.Error(), "error reading P12 data"):
		return nil, nil, fault.Inputf("is neither a PEM private key nor a PKCS#12 file").
			Hintf("a variable holds only text, so put a .pfx into it as base64; convert a DER key with `openssl pkey -inform DER`")
	case err != nil:
		return nil, nil, unreadableKey(err.Error(), "pkcs12")
	}
	return private, append([]*x509.Certificate{first}, others...), nil
}
