package signing

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// EnvScheme starts a reference to an environment variable, usable wherever a key or
// certificate file is.
const EnvScheme = "env://"

const pemStart = "-----BEGIN"

// keyText finds the start of PEM text, of that as base64, or of a PKCS#12 file as base64.
var keyText = regexp.MustCompile(pemStart + `|LS0tLS1CRUdJTi|MI[A-Za-z0-9+/]{60}`)

// readRef returns the bytes of a file or of the variable in env://NAME. Its errors do not
// quote a reference that is itself a secret.
func readRef(ref string) ([]byte, error) {
	data, err := readFileOrVariable(ref)
	switch {
	case err == nil:
		return withoutBase64(data), nil
	case keyText.MatchString(ref):
		return nil, fault.Usagef("the text of a key or certificate stands where its name is expected").
			Hintf("give the name of a file, or env://NAME for a variable that holds the text")
	case strings.Contains(ref, "pkcs11:"):
		return nil, fault.Usagef("a pkcs11: URI cannot be opened").
			Hintf("reach a hardware token through a signing hook or a Sigstore KMS plugin")
	}
	return nil, err
}

// withoutBase64 undoes the encoding that gets a file into a CI secret, which holds only text. No key is base64 by itself.
func withoutBase64(data []byte) []byte {
	text, _ := content.DecodeText(data)
	if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil && len(decoded) > 0 {
		return decoded
	}
	return data
}

func readFileOrVariable(ref string) ([]byte, error) {
	name, inEnv := strings.CutPrefix(ref, EnvScheme)
	if !inEnv {
		return os.ReadFile(ref)
	}
	value := os.Getenv(name)
	if value == "" {
		return nil, fault.Unavailablef("%s: the environment variable %s is empty or not set", ref, name)
	}
	return []byte(value), nil
}

// pemBlocks returns the blocks of a PEM text, and none for binary data.
func pemBlocks(data []byte) ([]*pem.Block, error) {
	decoded, err := content.DecodeText(data)
	if err != nil && bytes.Contains(data, []byte(pemStart)) {
		return nil, err
	}
	var text []byte
	for line := range strings.Lines(decoded) {
		text = append(text, strings.TrimSpace(line)+"\n"...)
	}
	var blocks []*pem.Block
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	// pem.Decode passes over a damaged block without a word.
	if len(blocks) != bytes.Count(text, []byte(pemStart)) {
		if bytes.Contains(text, []byte(`-----\n`)) {
			return nil, errors.New(`a PEM block has the two characters \n in place of its line breaks`)
		}
		return nil, errors.New("a PEM block is cut short, damaged, has quotes around it, or has lost its line breaks")
	}
	return blocks, nil
}

// LoadCertificates reads the PEM or DER certificates in a file or env://NAME.
func LoadCertificates(ref string) ([]*x509.Certificate, error) {
	data, err := readRef(ref)
	if err != nil {
		return nil, err
	}
	certificates, err := parseCertificates(data)
	if err != nil {
		return nil, fault.In(ref, err)
	}
	return certificates, nil
}

func parseCertificates(data []byte) ([]*x509.Certificate, error) {
	blocks, err := pemBlocks(data)
	if err != nil {
		return nil, err
	}
	// certutil -encode wraps a whole PEM file as if it were one certificate.
	if len(blocks) == 1 && bytes.Contains(blocks[0].Bytes, []byte(pemStart)) {
		return parseCertificates(blocks[0].Bytes)
	}
	certificates, err := certificatesIn(blocks)
	if err != nil || len(certificates) > 0 {
		return certificates, err
	}
	if certificates, _ = x509.ParseCertificates(data); len(certificates) == 0 {
		return nil, fault.Inputf("holds no PEM or DER certificate").
			Hintf("`openssl pkcs7 -print_certs` turns a .p7b or .spc file into PEM")
	}
	return certificates, nil
}

func certificatesIn(blocks []*pem.Block) ([]*x509.Certificate, error) {
	var certificates []*x509.Certificate
	for _, block := range blocks {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", len(certificates)+1, err)
		}
		certificates = append(certificates, certificate)
	}
	return certificates, nil
}
