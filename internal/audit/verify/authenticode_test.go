package verify

import (
	"crypto/x509"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/signingtest"
)

func signedGame() sample.Game { return sample.Game{Companions: []string{"SDL3"}} }

func signedPackages() []string {
	return []string{"Client Windows win64 Raw+Zip+Wix", "Server Linux x64 TarGz"}
}

func signedBy(t *testing.T, publisher signingtest.Publisher, timestamp string) string {
	key, _ := releaseKey(t)
	return fmt.Sprintf("sign: {key: '%s', authenticode: {key: '%s', certificate: '%s', timestamp: '%s'}}", key, publisher.KeyFile, publisher.ChainFile, timestamp)
}

func buildSigned(t *testing.T, publisher signingtest.Publisher, timestamp string) built {
	b := build(t, signedGame(), append(signedPackages(), signedBy(t, publisher, timestamp))...)
	b.trustRoots(publisher.RootFile)
	return b
}

func (b *built) trustRoots(file string) {
	trust, err := signing.LoadCodeTrust(file, "")
	require.NoError(b.t, err)
	b.policy.CodeTrust, b.policy.NeedsAuthenticode = trust, file != ""
}

func TestAuthenticodePolicy(t *testing.T) {
	authority := signingtest.NewAuthority(t)
	publisher, stranger := signingtest.NewPublisher(t, authority, nil), signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	good := buildSigned(t, publisher, signingtest.NewTimestampServer(t, authority).URL)
	unsigned, foreign := build(t, signedGame(), signedPackages()...), buildSigned(t, stranger, "none")
	requirePassed(t, good.verify(), OK, "Authenticode", "certificate chains", "timestamps")
	requirePassed(t, foreign.verify(), NotApplicable, "timestamps")

	t.Run("without roots", func(t *testing.T) {
		b := good.copy(t)
		b.trustRoots("")
		requirePassed(t, b.verify(), NotChecked, "certificate chains", "timestamps")
	})
	t.Run("other roots", func(t *testing.T) {
		b := good.copy(t)
		b.trustRoots(stranger.RootFile)
		requireFailed(t, b.verify(), "certificate chains", "does not chain to the trusted roots")
	})
	t.Run("roots ask for signatures", func(t *testing.T) {
		b := unsigned.copy(t)
		b.trustRoots(publisher.RootFile)
		report := b.verify()
		for _, name := range []string{"MyGame.exe", "MyGame-1.4.0-64.msi", ".tar.gz/" + windowsServed + "/MyGame_Headless.dll"} {
			requireFailed(t, report, "Authenticode", name+": has no Authenticode signature")
		}
	})
	for _, name := range []string{windowsClient + "/MyGame.exe", "MyGame-1.4.0-64.msi"} {
		for message, from := range map[string]built{": has no Authenticode signature": unsigned, ": is signed by": foreign} {
			b := good.copy(t)
			b.trustRoots("")
			b.take(from, name)
			b.forge()
			requireFailed(t, b.verify(), "Authenticode", name+message)
		}
	}
	t.Run("stripped, with the pin dropped", func(t *testing.T) {
		b := good.copy(t)
		b.trustRoots("")
		b.take(unsigned, "MyGame-1.4.0-64.msi")
		b.forge(func(m *manifests.Release) { m.Signers.Authenticode = nil })
		requireFailed(t, b.verify(), "Authenticode", ".msi: has no Authenticode signature")
	})
	t.Run("timestamp roots ask for timestamps", func(t *testing.T) {
		b := foreign.copy(t)
		b.policy.NeedsTimestamps = true
		requireFailed(t, b.verify(), "timestamps", "MyGame.exe: has no timestamp")
	})
	t.Run("changed after signing", func(t *testing.T) {
		b := good.copy(t)
		b.replace(windowsClient+"/MyGame.exe", "####", "###\n")
		b.forge()
		requireFailed(t, b.verify(), "Authenticode", "MyGame.exe: changed after it was signed")
	})
}

func TestAThirdPartysSignatureIsReportedAndNotJudged(t *testing.T) {
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	vendor := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil, func(c *x509.Certificate) { c.Subject.CommonName = "Vendor" })
	b := build(t, signedGame(), "Client Windows win64 Raw", signedBy(t, publisher, "none"))
	b.trustRoots(publisher.RootFile)

	dir := t.TempDir()
	plain := testtool.WriteFile(t, dir, "plain.dll", string(standIn(t, "Windows-win64", sample.Companion)))
	testtool.Run(t, "osslsigncode", "sign", "-certs", vendor.ChainFile, "-key", vendor.KeyFile, "-in", plain, "-out", filepath.Join(dir, "signed.dll"))
	b.write(windowsClient+"/SDL3.dll", testtool.ReadFile(t, dir, "signed.dll"))
	b.forge()
	report := b.verify()
	requirePassed(t, report, OK, "Authenticode")
	assert.Contains(t, row(t, report, "Authenticode").Detail, `not judged: SDL3.dll by "Vendor"`)
}

func TestAnExpiredCertificateNeedsATimestamp(t *testing.T) {
	authority := signingtest.NewAuthority(t)
	expiry := time.Now().Add(time.Hour)
	publisher := signingtest.NewPublisher(t, authority, nil, func(c *x509.Certificate) { c.NotAfter = expiry })
	later := Options{Now: expiry.Add(time.Hour)}
	requirePassed(t, buildSigned(t, publisher, signingtest.NewTimestampServer(t, authority).URL).verifyWith(later), OK, "certificate chains")
	requireFailed(t, buildSigned(t, publisher, "none").verifyWith(later), "certificate chains", "the signature has no timestamp")
}

func TestRebuildDiffersInSignaturesOnly(t *testing.T) {
	signed := buildSigned(t, signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil), "none")
	against := func(other built) *Report { return signed.verifyWith(Options{Rebuild: other.open()}) }
	rebuilt := build(t, signedGame(), signedPackages()...)
	requirePassed(t, against(rebuilt), OK, "rebuild")
	requireFailed(t, against(signed), "rebuild", "is the release itself")

	changed := signedGame()
	changed.Revision = 1
	report := against(build(t, changed, signedPackages()...))
	for _, where := range []string{windowsClient + "/", ".zip/", ".msi/", windowsServed + "/"} {
		requireFailed(t, report, "rebuild", where+"MyGame.dll: differs from that of")
	}

	changed = signedGame()
	changed.Settings = []string{"Packaging.MsiUpgradeCode = 99999999-2222-3333-4444-555555555555"}
	requireFailed(t, against(build(t, changed, signedPackages()...)), "rebuild", ".msi: has other tables")

	// The rebuild's manifest is not believed either.
	rebuilt.write(windowsClient+"/MyGame.pdb", nil)
	rebuilt.remove(windowsClient + "/SDL3.dll")
	report = against(rebuilt)
	requireFailed(t, report, "rebuild", "MyGame.pdb: differs")
	requireFailed(t, report, "rebuild", "SDL3.dll: is not in")
}
