package verify

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/signingtest"
)

// The stored releases stand for those that are out in the world. They are never made again.
const frozenDir = "../../../testdata/schema1"

// This one is in the current layout, with a directory, a ZIP, a tar.gz and an MSI.
func TestAKeySignedReleaseOfSchema1StillVerifies(t *testing.T) {
	trust, err := signing.TrustKey(filepath.Join(frozenDir, "release.pub"))
	require.NoError(t, err)
	requireFrozen(t, frozenDir, trust, "5f0422cc7b5ec24c339ec679a1dfd77d0ea3b9619c0df167b3f3aa580e347e4d", "installers")
}

// This one is in the classic layout, with every other kind of artifact, every platform, a tool and an included file.
func TestAKeylessReleaseOfSchema1StillVerifies(t *testing.T) {
	dir := filepath.Join(frozenDir, "keyless")
	trust, err := signing.TrustIdentity(signingtest.JobIdentity, signingtest.JobIssuer, filepath.Join(dir, "trusted_root.json"))
	require.NoError(t, err)
	requireFrozen(t, dir, trust, "1444bcf2ef4b3fca347c69133d0ff2cfa676aea6c98b39b57e0a0c2e01576a2d")
}

// requireFrozen runs on a made-up clock, in a year when every certificate has expired.
func requireFrozen(t *testing.T, dir string, trust *signing.Trust, identity string, moreChecks ...string) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)))
		b := built{t: t, dir: filepath.Join(dir, "release.tar.gz"), policy: Policy{Trust: trust}}
		b.trustRoots(filepath.Join(dir, "root.pem"))
		report := b.verify()
		assert.Equal(t, identity, report.Identity.String())
		requirePassed(t, report, OK, append(moreChecks,
			"signature", "provenance", "SBOM", "files", "archives", "packs", "binaries", "debug symbols", "configs", "served runtimes",
			"served packs", "metadata version", "compatibility", "Authenticode", "certificate chains", "timestamps")...)
	})
}
