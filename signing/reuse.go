package signing

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fopack/fopack/internal/safefile"
)

// keptPath names a signature by everything that shapes it. A hook's signatures are never
// kept: nothing tells which certificate it would use next time.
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
