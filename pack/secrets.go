package pack

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
)

// maxSniffed is how much of a file is searched for a secret. Keys and configs are far smaller.
const maxSniffed = 1 << 20

func (p *planner) secretsIn(config *fomain.Config, configs *layout.Configs) []string {
	others := []*fomain.Config{p.game.main, {Section: *p.game.settings}}
	if configs != nil {
		others = append(others, configs.Full.Config)
	}
	return slices.DeleteFunc(config.Secrets(config.SecretRule(others...)), func(key string) bool {
		return slices.Contains(p.Project.PublicSettings, key)
	})
}

func (p *planner) refuseSecrets(diskPath string, config *fomain.Config, configs *layout.Configs) {
	for _, key := range p.secretsIn(config, configs) {
		p.fail(fault.Inputf("%s: %s has a value, and every player could read this secret", diskPath, key).
			Hintf("empty it in the sub-config or use $TARGET_ENV{NAME}, and bake again; " +
				"if it is meant to be public, name it in public_settings (-public-setting)"))
	}
}

func (p *planner) checkClientSecrets(client *side) {
	p.refuseSecrets(client.Full.Path, client.Full.Config, client.Configs)
	p.refuseSecrets(client.Patched.Path, client.Patched.Config, client.Configs)
}

func (p *planner) warnOfServerSecrets(server *side) {
	if keys := p.secretsIn(server.Full.Config, server.Configs); len(keys) > 0 {
		p.warnf("the server package holds %s in clear text; keep it private, or use $TARGET_FILE{path}", strings.Join(keys, ", "))
	}
}

// checkPackedSecrets looks into the files of a client pack whose names suggest a config or a key.
func (p *planner) checkPackedSecrets(configs *layout.Configs, files []content.File) {
	for _, file := range files {
		if extension := path.Ext(file.Path); fomain.IsConfigFile(file.Path) || isKeyStore(extension) || extension == ".pem" || extension == ".key" {
			p.refuseSecretFile(file, configs)
		}
	}
}

func isKeyStore(extension string) bool {
	switch strings.ToLower(extension) {
	case ".p12", ".pfx", ".jks", ".keystore", ".pvk":
		return true
	}
	return false
}

// refuseSecretFile stops a private key, or a config with a secret, on its way to players. It returns the file's first bytes.
func (p *planner) refuseSecretFile(file content.File, configs *layout.Configs) (head []byte) {
	head = make([]byte, min(file.Size, maxSniffed))
	if p.fail(file.Read(func(r *content.Reader) error {
		_, err := io.ReadFull(r, head)
		return err
	})) {
		return nil
	}
	text, err := content.DecodeText(head)
	if err != nil {
		text = string(head)
	}
	if isKeyStore(path.Ext(file.Path)) || holdsPrivateKey(head, text) || p.isChannelSecret(file, text) || p.isSigningKey(file) {
		p.fail(fault.Inputf("%s: is a private key, and would ship with the release", file.Disk()).
			Hintf("move the key elsewhere, or narrow the pattern that matches it"))
	} else if fomain.IsConfigFile(file.Path) {
		p.refuseSecrets(file.Disk(), fomain.Parse(text), configs)
	}
	return head
}

// A header alone is not a key: manuals quote it, and TLS libraries hold it as a literal.
var privateKeyText = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn]|[\w-]+: .*)*[A-Za-z0-9+/]{40}` +
	`|PuTTY-User-Key-File-\d:`)

// holdsPrivateKey also looks through base64, in which keys are handed to CI jobs.
func holdsPrivateKey(data []byte, text string) bool {
	decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	return hasKeyText(text) || isBinaryKey(data) || hasKeyText(string(decoded)) || isBinaryKey(decoded)
}

func hasKeyText(text string) bool {
	return (strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "PuTTY-")) && privateKeyText.MatchString(text)
}

func isBinaryKey(data []byte) bool {
	const sequence = 0x30
	if len(data) < 8 || data[0] != sequence {
		return false
	}
	// PKCS#12 opens with version 3 and a second sequence, after a length of up to four bytes.
	if bytes.Contains(data[:min(len(data), 9)], []byte{0x02, 0x01, 0x03, sequence}) {
		return true
	}
	_, pkcs8 := x509.ParsePKCS8PrivateKey(data)
	_, pkcs1 := x509.ParsePKCS1PrivateKey(data)
	_, sec1 := x509.ParseECPrivateKey(data)
	return pkcs8 == nil || pkcs1 == nil || sec1 == nil
}

// isChannelSecret tells the updater's secret key from any other 64 hex digits by its name, or by its public half being pinned.
func (p *planner) isChannelSecret(file content.File, text string) bool {
	secret, err := channelkey.ParseSecret(text)
	return err == nil && (path.Ext(file.Path) == ".key" || slices.Contains(p.serverKeys(), secret.Public()))
}

func (p *planner) isSigningKey(file content.File) bool {
	sign := p.Profile.Sign
	if sign == nil {
		return false
	}
	isFile := func(key string) bool {
		a, errA := os.Stat(key)
		b, errB := os.Stat(file.Disk())
		return errA == nil && errB == nil && os.SameFile(a, b)
	}
	return isFile(sign.Key) || sign.Authenticode != nil && isFile(sign.Authenticode.Key)
}
