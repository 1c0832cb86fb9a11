package signingtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
)

// Osslsigncode requires that osslsigncode accepts a file's signature, its timestamp if it is
// to have one, and its PE checksum.
func Osslsigncode(t testing.TB, path, rootFile string, timestamped bool) {
	t.Helper()
	output := testtool.Run(t, "osslsigncode", "verify", "-CAfile", rootFile, "-TSA-CAfile", rootFile, "-in", path)
	assert.Contains(t, output, "\nSignature verification: ok", path)
	assert.NotContains(t, output, "invalid PE checksum", path)
	if timestamped {
		assert.Contains(t, output, "Timestamp Server Signature verification: ok", path)
	}
}

// Cosign runs cosign with a key, and with flags that keep it from every online service.
type Cosign struct {
	t                             testing.TB
	password, trustedRoot, config string
}

// NewCosign prepares an empty trusted root and an empty list of services.
func NewCosign(t testing.TB, password string) Cosign {
	t.Helper()
	dir := t.TempDir()
	c := Cosign{t, password, filepath.Join(dir, "root.json"), filepath.Join(dir, "config.json")}
	c.Run("trusted-root", "create", "--out", c.trustedRoot)
	c.Run("signing-config", "create", "--out", c.config)
	return c
}

// Run runs a command that needs no service, and returns all that it printed.
func (c Cosign) Run(args ...string) string {
	c.t.Helper()
	command := exec.CommandContext(c.t.Context(), testtool.Need(c.t, "cosign"), args...)
	command.Env = append(os.Environ(), "COSIGN_PASSWORD="+c.password)
	output, err := command.CombinedOutput()
	require.NoError(c.t, err, "cosign %q:\n%s", args, output)
	return string(output)
}

// Sign runs sign-blob or attest-blob.
func (c Cosign) Sign(command, key, bundle string, args ...string) {
	c.t.Helper()
	offline := []string{command, "--yes", "--key", key, "--bundle", bundle, "--signing-config", c.config, "--trusted-root", c.trustedRoot}
	c.Run(slices.Concat(offline, args)...)
}

// Verify requires that verify-blob or verify-blob-attestation succeeds.
func (c Cosign) Verify(command, key, bundle string, args ...string) {
	c.t.Helper()
	offline := []string{command, "--key", key, "--bundle", bundle, "--trusted-root", c.trustedRoot, "--insecure-ignore-tlog"}
	assert.Contains(c.t, c.Run(slices.Concat(offline, args)...), "Verified OK")
}
