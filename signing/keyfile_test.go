package signing

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing/signingtest"
)

func password(text string) PasswordFunc {
	return func() ([]byte, error) { return []byte(text), nil }
}

func neverAsked(t *testing.T) PasswordFunc {
	return func() ([]byte, error) {
		t.Error("a password was asked for")
		return nil, nil
	}
}

func tempFile[Text string | []byte](t testing.TB, text Text) string {
	return testtool.WriteFile(t, t.TempDir(), "file", string(text))
}

func newPair(t testing.TB) KeyPair {
	pair, err := GenerateKey(nil)
	require.NoError(t, err)
	return pair
}

func TestKeysLoadAsPeopleSaveThem(t *testing.T) {
	pair := newPair(t)
	utf16 := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	for name, save := range map[string]func(string) string{
		"clean":           func(text string) string { return text },
		"CRLF":            strings.NewReplacer("\n", "\r\n").Replace,
		"BOM":             func(text string) string { return "\ufeff" + text },
		"PowerShell":      func(text string) string { return utf16(strings.ReplaceAll(text, "\n", "\r\n")) },
		"indented":        strings.NewReplacer("\n", " \t\n    ").Replace,
		"no last newline": strings.TrimSpace,
		"with a heading":  func(text string) string { return "Bag Attributes\n  friendlyName: ключ\n" + text },
	} {
		t.Run(name, func(t *testing.T) {
			key, err := LoadKey(tempFile(t, save(string(pair.Private))), neverAsked(t))
			require.NoError(t, err)
			assert.Equal(t, pair.Fingerprint, key.Public().Fingerprint())
			public, err := LoadPublicKey(tempFile(t, save(string(pair.Public))))
			require.NoError(t, err)
			assert.Equal(t, pair.Fingerprint, public.Fingerprint())
		})
	}
}

func TestKeyFromEnvironment(t *testing.T) {
	pair := newPair(t)
	t.Setenv("TEST_KEY", string(pair.Private))
	key, err := LoadKey("env://TEST_KEY", nil)
	require.NoError(t, err)
	assert.Equal(t, pair.Fingerprint, key.Public().Fingerprint())

	_, err = LoadKey("env://TEST_NO_SUCH_KEY", nil)
	assert.ErrorContains(t, err, "TEST_NO_SUCH_KEY is empty or not set")
}

func TestUnusableKeysAreNamedAndNeverQuoted(t *testing.T) {
	pair := newPair(t)
	private := string(pair.Private)
	secret := strings.Split(private, "\n")[2]
	for cause, ref := range map[string]string{
		"holds a public key, expected a private key": tempFile(t, pair.Public),
		"has lost its line breaks":                   tempFile(t, strings.ReplaceAll(private, "\n", " ")),
		"cut short":                                  tempFile(t, private[:len(private)-30]),
		"neither a PEM private key nor a PKCS#12":    tempFile(t, ""),
		"PKCS#12 in BER encoding":                    tempFile(t, "\x30\x80\x02\x01\x03\x00\x00"),
	} {
		_, err := LoadKey(ref, nil)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), secret)
	}
	_, err := LoadPublicKey(tempFile(t, private))
	require.ErrorIs(t, err, ErrTrustRoot)
	assert.ErrorContains(t, err, `"private key", expected a public key`)
}

func TestSecretInPlaceOfANameIsNotQuoted(t *testing.T) {
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	archive, err := pkcs12.LegacyDES.Encode(publisher.Key, publisher.Chain[0], nil, "")
	require.NoError(t, err)
	private, encode := newPair(t).Private, base64.StdEncoding.EncodeToString
	for _, secret := range []string{string(private), encode(private), encode(archive), "pkcs11:token=game?pin-value=hunter2"} {
		for _, ref := range []string{secret, "game/" + secret, EnvScheme + secret} {
			_, err := LoadKey(ref, nil)
			require.Equal(t, fault.Usage, fault.KindOf(err))
			assert.NotContains(t, err.Error(), secret[:30])
		}
	}
}

func TestEncryptedKey(t *testing.T) {
	pair, err := GenerateKey(password("пароль"))
	require.NoError(t, err)
	path := tempFile(t, pair.Private)

	key, err := LoadKey(path, password("пароль"))
	require.NoError(t, err)
	assert.Equal(t, pair.Fingerprint, key.Public().Fingerprint())

	_, err = LoadKey(path, password("other"))
	require.ErrorIs(t, err, ErrWrongPassword)
	assert.EqualError(t, err, path+": wrong password")
	for given, cause := range map[string]string{"": "is empty", "пароль\r\n": "line break"} {
		_, err = LoadKey(path, password(given))
		assert.ErrorContains(t, err, cause)
	}

	_, err = LoadKey(path, func() ([]byte, error) { return nil, fault.Unavailablef("no terminal") })
	assert.EqualError(t, err, path+" is encrypted: no terminal")
	assert.Equal(t, fault.Unavailable, fault.KindOf(err))
}

func TestEmptyPasswordNeedsNoTerminal(t *testing.T) {
	pair, err := GenerateKey(func() ([]byte, error) { return nil, nil })
	require.NoError(t, err)
	assert.Contains(t, string(pair.Private), "ENCRYPTED SIGSTORE", "cosign reads no other form")
	_, err = LoadKey(tempFile(t, pair.Private), func() ([]byte, error) { return nil, errors.New("no terminal") })
	assert.NoError(t, err)
}

func TestPKCS12(t *testing.T) {
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	for name, encoder := range map[string]*pkcs12.Encoder{"RC2": pkcs12.LegacyRC2, "3DES": pkcs12.LegacyDES, "AES": pkcs12.Modern2023} {
		t.Run(name, func(t *testing.T) {
			data, err := encoder.Encode(publisher.Key, publisher.Chain[0], publisher.Chain[1:], "secret")
			require.NoError(t, err)
			t.Setenv("TEST_PFX", base64.StdEncoding.EncodeToString(data)+"\n")
			for _, ref := range []string{tempFile(t, data), "env://TEST_PFX"} {
				key, err := LoadKey(ref, password("secret"))
				require.NoError(t, err)
				assert.Equal(t, publisher.Chain, key.Certificates)
				_, err = LoadKey(ref, password("wrong"))
				assert.ErrorIs(t, err, ErrWrongPassword)
			}
		})
	}
	open, err := pkcs12.Modern2023.Encode(publisher.Key, publisher.Chain[0], nil, "")
	require.NoError(t, err)
	_, err = LoadKey(tempFile(t, open), neverAsked(t))
	assert.NoError(t, err)
}

func TestKeysWrittenByOpenSSL(t *testing.T) {
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	for name, args := range map[string][]string{
		"PKCS#8":         {"pkcs8", "-topk8", "-in", publisher.KeyFile},
		"traditional":    {"ec", "-aes256", "-in", publisher.KeyFile},
		"PKCS#12":        {"pkcs12", "-export", "-inkey", publisher.KeyFile, "-in", publisher.ChainFile},
		"legacy PKCS#12": {"pkcs12", "-export", "-inkey", publisher.KeyFile, "-in", publisher.ChainFile, "-keypbe", "PBE-SHA1-3DES", "-certpbe", "PBE-SHA1-3DES", "-macalg", "sha1"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "key")
			testtool.Run(t, "openssl", append(args, "-passout", "pass:secret", "-out", path)...)
			key, err := LoadKey(path, password("secret"))
			require.NoError(t, err)
			assert.True(t, key.matches(publisher.Chain[0]))
			_, err = LoadKey(path, password("wrong"))
			assert.ErrorIs(t, err, ErrWrongPassword)
		})
	}
}

func TestRareKeyFormsSayHowToConvertThem(t *testing.T) {
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	for hint, args := range map[string][]string{
		"openssl pkey":   {"pkcs8", "-topk8", "-v1", "PBE-SHA1-3DES", "-in", publisher.KeyFile},
		"openssl pkcs12": {"pkcs12", "-export", "-nocerts", "-inkey", publisher.KeyFile},
	} {
		path := filepath.Join(t.TempDir(), "key")
		testtool.Run(t, "openssl", append(args, "-passout", "pass:secret", "-out", path)...)
		_, err := LoadKey(path, password("secret"))
		assert.ErrorContains(t, err, path+": this form of key cannot be read")
		assert.Contains(t, fault.HintOf(err), hint)
	}
}

func TestCertificatesLoadAsPEMOrDER(t *testing.T) {
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	for ref, want := range map[string][]*x509.Certificate{
		publisher.ChainFile:                 publisher.Chain,
		tempFile(t, publisher.Chain[0].Raw): publisher.Chain[:1],
	} {
		got, err := LoadCertificates(ref)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := LoadCertificates(publisher.KeyFile)
	assert.ErrorContains(t, err, "holds no PEM or DER certificate")
}

func FuzzKeyFile(f *testing.F) {
	publisher := signingtest.NewPublisher(f, signingtest.NewAuthority(f), nil)
	f.Add(newPair(f).Public)
	f.Add(append(testtool.ReadFile(f, publisher.KeyFile), publisher.ChainPEM()...))
	f.Fuzz(func(t *testing.T, data []byte) {
		if keys, err := parsePublicKeys(data); err == nil {
			assert.NotEmpty(t, keys)
		}
		if certificates, err := parseCertificates(data); err == nil {
			assert.NotEmpty(t, certificates)
		}
		if key := new(LockedKey); key.parse(data) == nil && key.block != nil {
			assert.Contains(t, string(pem.EncodeToMemory(&pem.Block{Type: key.block.Type})), "PRIVATE KEY")
		}
	})
}

func TestKeysAndCertificatesLoadAsCISecretsHoldThem(t *testing.T) {
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	pfx, err := pkcs12.Modern.Encode(publisher.Key, publisher.Chain[0], nil, "")
	require.NoError(t, err)
	pair, err := GenerateKey(nil)
	require.NoError(t, err)
	certutil := func(data []byte) string {
		return strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: data})), "\n", "\r\n")
	}
	encode := base64.StdEncoding.EncodeToString
	for name, text := range map[string]string{"certutil": certutil(pfx), "certutil of PEM": certutil(pair.Private), "base64 of PEM": encode(pair.Private)} {
		t.Setenv("SECRET", text)
		_, err := LoadKey("env://SECRET", nil)
		assert.NoError(t, err, name)
	}
	t.Setenv("SECRET", encode(pair.Public))
	_, err = LoadPublicKey("env://SECRET")
	assert.NoError(t, err)
	t.Setenv("SECRET", encode(publisher.Chain[0].Raw))
	_, err = LoadCertificates("env://SECRET")
	assert.NoError(t, err)
	t.Setenv("SECRET", strings.ReplaceAll(string(pair.Private), "\n", `\n`))
	_, err = LoadKey("env://SECRET", nil)
	assert.ErrorContains(t, err, `the two characters \n in place of its line breaks`)
}
