package signing

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/internal/secret"
)

// keptPath names a signature by everything that shapes it.
func (a *Authenticode) keptPath(digest []byte, server string) string {
	h := sha256.New()
	fmt.Fprintf(h, "%x %q %q\n", digest, a.Description, server)
	for _, certificate := range a.Chain.embedded() {
		h.Write(certificate.Raw)
	}
	return filepath.Join(a.ReuseDir, fmt.Sprintf("%x.p7s", h.Sum(nil)))
}

// reusable returns an earlier run's signature for this digest, or nil.
func (a *Authenticode) reusable(digest []byte) *CodeSignature {
	if a.ReuseDir == "" {
		return nil
	}
	servers := []string{""}
	if a.Timestamper != nil {
		servers = a.Timestamper.Servers()
	}
	for _, server := range servers {
		if signature := a.readKept(a.keptPath(digest, server), digest); signature != nil {
			return signature
		}
	}
	return nil
}

// readKept takes the file's name only as a way to find it: each fact is checked again from
// its contents.
func (a *Authenticode) readKept(path string, digest []byte) *CodeSignature {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	signature, err := a.check(raw)
	if err != nil || !bytes.Equal(signature.digest, digest) || !signature.Certificate.Equal(a.Chain[0]) ||
		!slices.EqualFunc(signature.parsed.Intermediates, a.Chain.embedded(), (*x509.Certificate).Equal) ||
		signature.Timestamp.IsZero() != (a.Timestamper == nil) {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // the cache evicts what is oldest
	return signature
}

// keep ignores failures: they cost a later run one signature, and this run nothing.
func (a *Authenticode) keep(signature *CodeSignature, server string) {
	if a.ReuseDir != "" && os.MkdirAll(a.ReuseDir, 0o700) == nil {
		_ = safefile.WriteFile(a.keptPath(signature.digest, server), signature.raw, 0o600)
	}
}

// variableName finds a variable as sh, cmd or PowerShell spell it, and a quoted name as other languages look one up.
var variableName = regexp.MustCompile(`(?:\$env:|\$\{?|%|env:|["'])(\w+)`)

// habitsOf sums up all that shows how a hook signs: its own text, and the variables that this text names, but for credentials.
func habitsOf(program string) []byte {
	const longestScript = 1 << 20 // a hook may be a vendor's large program
	hash := sha256.New()
	var script bytes.Buffer
	if file, err := os.Open(program); err == nil {
		_, _ = io.CopyN(io.MultiWriter(hash, &script), file, longestScript)
		_, _ = io.Copy(hash, file)
		_ = file.Close()
	}
	for _, found := range variableName.FindAllStringSubmatch(script.String(), -1) {
		if value := os.Getenv(found[1]); value != "" && secret.HideOutput(value) == value {
			fmt.Fprintf(hash, "%s=%q\n", found[1], value)
		}
	}
	return hash.Sum(nil)
}

// keptPath names what a hook made of some input.
func (h *Hook) keptPath(input []byte) string {
	return filepath.Join(h.ReuseDir, fmt.Sprintf("%x.p7s", sha256.Sum256(slices.Concat(input, h.habits()))))
}

// shortLived is the longest life of a certificate that a service replaces as a matter of course. Azure's last three days.
const shortLived = 7 * 24 * time.Hour

// reusable returns the hook's earlier signature for this digest, if it is still valid and like the one that the hook has just made.
// A certificate that lasts is replaced for a reason, such as a stolen key, so its signatures go with it.
func (h *Hook) reusable(digest []byte) *CodeSignature {
	if h.ReuseDir == "" || h.latest == nil {
		return nil
	}
	path := h.keptPath(digest)
	raw, _ := os.ReadFile(path)
	kept, _ := parseCodeSignature(raw)
	if kept == nil || kept.Timestamp.IsZero() != h.latest.Timestamp.IsZero() {
		return nil
	}
	old := kept.Certificate
	judged, err := kept.Judge(h.Trust, time.Now())
	// Anyone can make a certificate with the publisher's name, so another one counts only if a trusted root stands behind it.
	renewed := judged.ChainChecked && bytes.Equal(old.RawSubject, h.latest.Certificate.RawSubject) && old.NotAfter.Sub(old.NotBefore) <= shortLived
	if err != nil || !renewed && !old.Equal(h.latest.Certificate) {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return kept
}

// reattach puts a kept signature into an unsigned file. It returns nil, and writes nothing, if that does not cover the file.
func reattach(file *os.File, parsed signable, kept *CodeSignature) (*CodeSignature, error) {
	// This is the form that a signature has when it leaves an installer's metadata out.
	if digest, err := parsed.signedDigest(kept.hash); err == nil && bytes.Equal(digest, kept.digest) {
		if _, isInstaller := parsed.(msiFile); isInstaller {
			return kept, attachToInstaller(file, kept.raw, nil)
		}
	} else if digest, err = parsed.digest(crypto.SHA256); err != nil || !bytes.Equal(digest, kept.digest) {
		return nil, err
	}
	return kept, parsed.attach(file, kept.raw)
}

func (h *Hook) keep(signature *CodeSignature, digest []byte) {
	if h.ReuseDir != "" && os.MkdirAll(h.ReuseDir, 0o700) == nil {
		_ = safefile.WriteFile(h.keptPath(digest), signature.raw, 0o600)
	}
}
