package verify

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/signing"
)

// The fixture stands for releases that are out in the world. It is never made again.
func TestAReleaseOfSchema1StillVerifies(t *testing.T) {
	dir := filepath.Join("..", "..", "testdata", "schema1")
	trust, err := signing.TrustKey(filepath.Join(dir, "release.pub"))
	require.NoError(t, err)
	b := built{t, filepath.Join(dir, "release.tar.gz"), Policy{Trust: trust}}
	b.trustRoots(filepath.Join(dir, "root.pem"))

	longAfterItsCertificatesExpired := time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)
	report := b.verifyWith(Options{Now: longAfterItsCertificatesExpired})
	for _, check := range report.Checks {
		requirePassed(t, report, OK, check.Name)
	}
}
