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
func (a *Authenticode) keptPath(digest []byte) string {
	h := sha256.New()
	fmt.Fprintf(h, "%x %q %v\n", digest, a.Description, a.Timestamper)
	for _, certificate := range a.Chain.embedded() {
		h.Write(certificate.Raw)
	}
	return filepath.Join(a.ReuseDir, fmt.Sprintf("%x.p7s", h.Sum(nil)))
}

// reusable returns an earlier run's signature for this digest, or nil. The file's name is
// only a way to find it: each fact is checked again from its contents.
func (a *Authenticode) reusable(digest []byte) *CodeSignature {
	if a.ReuseDir == "" {
		return nil
	}
	path := a.keptPath(digest)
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
func (a *Authenticode) keep(signature *CodeSignature) {
	if a.ReuseDir != "" && os.MkdirAll(a.ReuseDir, 0o700) == nil {
		_ = safefile.WriteFile(a.keptPath(signature.digest), signature.raw, 0o600)
	}
}
