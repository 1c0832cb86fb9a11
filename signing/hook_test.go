//go:build unix

package signing_test

import (
	"context"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/secret"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/signingtest"
)

func newHook(t *testing.T, script string) *signing.Hook {
	testtool.Need(t, "cp") // the scripts use the basic Unix tools
	path := write(t, "my hook", []byte("#!/bin/sh"+script))
	require.NoError(t, os.Chmod(path, 0o755))
	hook, err := signing.NewHook(path)
	require.NoError(t, err)
	return hook
}

// replacing returns a hook that overwrites its file with data.
func replacing(t *testing.T, data []byte) *signing.Hook {
	return newHook(t, "\ncp '"+write(t, "result", data)+`' "$1"`)
}

func TestHookThatSigns(t *testing.T) {
	s := newStudio(t)
	for name, unsigned := range signables(t) {
		signature, err := replacing(t, sign(t, s.options(), unsigned)).Sign(t.Context(), write(t, "a $b; "+name, unsigned))
		require.NoError(t, err, name)
		assert.Equal(t, s.Chain[0], signature.Certificate)
	}
}

func TestHookSignaturesAreReusedUntilAVariableThatItNamesChanges(t *testing.T) {
	s, calls := newStudio(t), write(t, "calls", nil)
	unsigned, reuseDir := program(t, "win64"), t.TempDir()
	script := "\n: \"${PROFILE}\" $SERVICE_TOKEN caf\xe9; echo >>'" + calls + "'; cp '" + write(t, "result", sign(t, s.options(), unsigned)) + `' "$1"`
	for _, c := range []struct {
		name, value string
		kept        int
	}{{"PROFILE", "test", 1}, {"UNNAMED", "1", 1}, {"caf\xe9", "1", 1}, {"SERVICE_TOKEN", "for-this-run", 1}, {"PROFILE", "public", 2}} {
		t.Setenv(c.name, c.value)
		hook := newHook(t, script)
		hook.ReuseDir = reuseDir
		before := len(testtool.ReadFile(t, calls))
		for range 2 {
			_, err := hook.Sign(t.Context(), write(t, "game.dll", unsigned))
			require.NoError(t, err)
		}
		assert.Len(t, testtool.ReadFile(t, calls), before+1, "%q", c.name)
		assert.Len(t, testtool.ReadTree(t, reuseDir), c.kept, "%q", c.name)
	}
}

func TestAKeptSignatureOfAnotherCertificateNeedsATrustedRoot(t *testing.T) {
	authority, unsigned := signingtest.NewAuthority(t), program(t, "win64")
	forThreeDays := func() studio {
		publisher := signingtest.NewPublisher(t, authority, nil, func(c *x509.Certificate) { c.NotAfter = c.NotBefore.Add(72 * time.Hour) })
		return studio{publisher, signingtest.NewTimestampServer(t, authority)}
	}
	earlier, today := forThreeDays(), forThreeDays()
	for roots, want := range map[string]studio{"": today, today.RootFile: earlier} {
		result, reuseDir := write(t, "result", nil), t.TempDir()
		var signature *signing.CodeSignature
		for _, signer := range []studio{earlier, today} {
			require.NoError(t, os.WriteFile(result, sign(t, signer.options(), unsigned), 0o600))
			hook := newHook(t, "\ncp '"+result+`' "$1"`)
			hook.ReuseDir, hook.Trust = reuseDir, codeTrust(t, roots, "")
			var err error
			signature, err = hook.Sign(t.Context(), write(t, "game.dll", unsigned))
			require.NoError(t, err)
		}
		assert.True(t, signature.Certificate.Equal(want.Chain[0]), "roots %q", roots)
	}
}

func TestHookResultsThatAreRefused(t *testing.T) {
	s := newStudio(t)
	unsigned := program(t, "win64")
	signed := sign(t, s.options(), unsigned)
	untrusted := replacing(t, signed)
	untrusted.Trust = codeTrust(t, newStudio(t).RootFile, "")
	for problem, test := range map[string]struct {
		hook *signing.Hook
		file []byte
	}{
		"has no Authenticode signature":   {newHook(t, "\nexit 0"), unsigned},
		"still has its old signature":     {newHook(t, "\nexit 0"), signed},
		"more than the signature changed": {replacing(t, sign(t, s.options(), program(t, "win32"))), unsigned},
		"not a Windows program":           {replacing(t, nil), unsigned},
		"does not chain":                  {untrusted, unsigned},
		"interpreter was not found":       {newHook(t, "\r\nexit 0\r\n"), unsigned},
	} {
		_, err := test.hook.Sign(t.Context(), write(t, "game.dll", test.file))
		assert.ErrorContains(t, err, problem)
		assert.Equal(t, fault.Input, fault.KindOf(err), problem)
	}
}

func TestFailingHookIsQuotedWithoutCredentials(t *testing.T) {
	t.Setenv("HSM_PASSWORD", "hunter2")
	err := newHook(t, "\necho \"login $HSM_PASSWORD\"; echo 'no token present' >&2; exit 7").Run(t.Context(), "file")
	assert.ErrorContains(t, err, "exit status 7\n  login "+secret.Mask+"\n  no token present")
	assert.Equal(t, fault.Unavailable, fault.KindOf(err))

	err = newHook(t, "\necho 'http://me:pw@tsa.example/a?key=k pkcs11:id=1;pin-value=12'; exit 1").Run(t.Context(), "file")
	assert.ErrorContains(t, err, "http://********@tsa.example/a?******** pkcs11:id=1;pin-value=********")
}

func TestInterruptedHookCanCleanUp(t *testing.T) {
	t.Chdir(t.TempDir())
	hook := newHook(t, "\ntrap 'mv busy released; exit 1' TERM; touch busy; while :; do sleep 0.02; done")
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- hook.Run(ctx, "file") }()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.FileExists(t, "busy") }, time.Minute, 5*time.Millisecond)
	cancel()
	assert.ErrorIs(t, <-done, context.Canceled)
	assert.FileExists(t, "released")
}

func TestHookGetsOneAbsolutePathAtATime(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	hook := newHook(t, "\nmkdir busy && echo \"$# $1\" >last && sleep 0.01 && rmdir busy")
	var group errgroup.Group
	for range 4 {
		group.Go(func() error { return hook.Run(t.Context(), "lib.dylib") })
	}
	require.NoError(t, group.Wait())
	assert.Equal(t, "1 "+filepath.Join(dir, "lib.dylib")+"\n", string(testtool.ReadFile(t, "last")))
}

func TestHookMustBeAProgram(t *testing.T) {
	for _, path := range []string{"sh -c true", t.TempDir(), write(t, "plain", nil)} {
		_, err := signing.NewHook(path)
		assert.ErrorContains(t, err, path+" cannot be run")
	}
}
