package main

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing/signingtest"
	"github.com/fopack/fopack/signing/throwaway"
)

func TestEachWindowsFileIsSignedOnce(t *testing.T) {
	p := newSigningProject(t, sample.Game{Companions: []string{"SDL3"}})
	p.run("build").exits(t, 0)
	assert.Equal(t, p.distinctCode(), p.server.Calls())

	clientRuntime := p.read(signedClient + "/MyGame.dll")
	assert.True(t, bytes.Equal(clientRuntime, p.zipMember("MyGame.dll")))
	served, err := filepath.Glob(p.path(signedRelease + "/Game-Server-*/PlatformBinaries/*/MyGame.dll"))
	require.NoError(t, err)
	require.Len(t, served, 1)
	assert.True(t, bytes.Equal(clientRuntime, testtool.ReadFile(t, served[0])))

	verdict := p.run("verify").exits(t, 0).stdout
	assert.Contains(t, verdict, p.allSigned())
	assert.NotContains(t, verdict, "not checked")
	assert.Regexp(t, `certificate chains.*not checked|not checked.*certificate chains`, p.run("verify", "--key", "release.pub").exits(t, 0).stdout)
	assert.Contains(t, p.run("inspect", signedClient+"/MyGame.exe").exits(t, 0).stdout, "Test Publisher")

	p.run("build", "--unsigned", "--output", "rebuilt").exits(t, 0)
	assert.Contains(t, p.run("verify", "--rebuild", "rebuilt").exits(t, 0).stdout, "but for a signature")

	files := p.windowsFiles()
	assert.GreaterOrEqual(t, len(files), 5)
	for _, path := range files {
		signingtest.Osslsigncode(t, path, p.publisher.RootFile, true)
	}
}

func TestInputsThatArriveSigned(t *testing.T) {
	p := newSigningProject(t, sample.Game{Companions: []string{"Vendor"}})
	p.signAsStranger(signedEntry + "/Vendor.dll")
	p.signAsStranger(signedEntry + "/Game_Client.exe")
	check := p.run("check").exits(t, 0)
	assert.Regexp(t, `Game_Client\.exe.*sign`, check.stdout+check.stderr)
	assert.Zero(t, p.server.Calls())

	p.run("build").exits(t, 0)
	assert.True(t, bytes.Equal(p.read(signedEntry+"/Vendor.dll"), p.read(signedClient+"/Vendor.dll")))
	assert.Contains(t, p.run("verify").exits(t, 0).stdout, `not judged: Vendor.dll by "Stranger"`)
	signingtest.Osslsigncode(t, p.path(signedClient+"/MyGame.exe"), p.publisher.RootFile, true)
}

func limitedFromThirdCall(call int) signingtest.Failure {
	if call < 3 {
		return signingtest.Failure{}
	}
	return signingtest.Failure{Status: http.StatusTooManyRequests, RetryAfter: "3600"}
}

func TestRateLimitedTimestampServerFailsOver(t *testing.T) {
	p := newSigningProject(t, sample.Game{Companions: []string{"SDL3"}})
	spare := signingtest.NewTimestampServer(t, p.authority)
	p.signCodeWith(p.publisher.KeyFile, p.publisher.ChainFile, p.server.URL, spare.URL)
	p.server.Fail(limitedFromThirdCall)
	assert.Contains(t, p.run("build").exits(t, 0).stderr, "HTTP 429")
	assert.Equal(t, 3, p.server.Calls())
	assert.Equal(t, p.distinctCode()-2, spare.Calls())
	p.run("verify").exits(t, 0)
}

func TestRerunAsksOnlyForMissingSignatures(t *testing.T) {
	p := newSigningProject(t, sample.Game{})
	p.server.Fail(limitedFromThirdCall)
	p.run("build").exits(t, 3)
	assert.NoDirExists(t, p.path(signedRelease))

	p.server.Fail(nil)
	before := p.server.Calls()
	p.run("build").exits(t, 0)
	assert.Equal(t, p.distinctCode()-2, p.server.Calls()-before)
	p.run("verify").exits(t, 0)

	renewed := signingtest.NewPublisher(t, p.authority, p.publisher.Key)
	p.signCodeWith(renewed.KeyFile, renewed.ChainFile, p.server.URL)
	before = p.server.Calls()
	p.run("build").exits(t, 0)
	assert.Equal(t, p.distinctCode(), p.server.Calls()-before)
	assert.Contains(t, string(p.read(signedRelease+"/release.json")), fmt.Sprintf("%x", sha256.Sum256(renewed.Chain[0].Raw)))
}

func TestAllTimestampServersDownMakesNoRelease(t *testing.T) {
	p := newSigningProject(t, sample.Game{})
	spare := signingtest.NewTimestampServer(t, p.authority)
	p.signCodeWith(p.publisher.KeyFile, p.publisher.ChainFile, p.server.URL, spare.URL)
	for _, server := range []*signingtest.TimestampServer{p.server, spare} {
		server.Fail(func(int) signingtest.Failure { return signingtest.Failure{Status: http.StatusServiceUnavailable} })
	}
	stderr := p.run("build").exits(t, 3).stderr
	assert.Contains(t, stderr, "no timestamp server answered: "+p.server.URL+": HTTP 503")
	assert.NoDirExists(t, p.path(signedRelease))
}

func TestBadCertificatesStopTheBuild(t *testing.T) {
	p := newSigningProject(t, sample.Game{})
	expiring := func(in time.Duration) string {
		return signingtest.NewPublisher(t, p.authority, p.publisher.Key, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(in) }).ChainFile
	}
	for problem, chain := range map[string]string{
		`"Test Intermediate" is missing`: p.write("leaf.pem", throwaway.PEM(p.publisher.Chain[0])),
		`"Test Publisher" expired on`:    expiring(-time.Hour),
		"does not belong":                signingtest.NewPublisher(t, p.authority, nil).ChainFile,
	} {
		p.signCodeWith(p.publisher.KeyFile, chain, p.server.URL)
		for _, command := range []string{"check", "build"} {
			stderr := p.run(command).exits(t, 1).stderr
			assert.Contains(t, stderr, problem)
			assert.Contains(t, stderr, filepath.Base(chain))
		}
	}
	assert.NoDirExists(t, p.path("dist"))
	assert.Zero(t, p.server.Calls())

	p.signCodeWith(p.publisher.KeyFile, expiring(24*time.Hour), p.server.URL)
	assert.Regexp(t, `warning: .*"Test Publisher" expires on`, p.run("check").exits(t, 0).stderr)
}

func TestVerifyRefusesOtherCodeSignatures(t *testing.T) {
	p := newSigningProject(t, sample.Game{})
	p.run("build", "--unsigned", "--output", "unsigned").exits(t, 0)
	assert.Regexp(t, `MyGame\.exe: (?s:.*)has no Authenticode signature`,
		p.run("verify", "unsigned", "--unsigned", "--authenticode-roots", p.publisher.RootFile).exits(t, 1).stderr)

	p.run("build").exits(t, 0)
	otherRoot := p.write("other.pem", signingtest.NewAuthority(t).RootPEM())
	assert.Contains(t, p.run("verify", "--authenticode-roots", otherRoot).exits(t, 1).stderr, "does not chain to the trusted roots")

	const host = signedClient + "/MyGame.exe"
	p.signAsStranger(host)
	assert.Regexp(t, `MyGame\.exe: (?s:.*)is signed by "Stranger"`, p.run("verify").exits(t, 1).stderr)
	p.write(host, p.read("unsigned/Game-Client-PublicGame/MyGame.exe"))
	assert.Regexp(t, `MyGame\.exe: (?s:.*)has no Authenticode signature`, p.run("verify").exits(t, 1).stderr)
}

func (p *signingProject) writeHook(script string) {
	if runtime.GOOS == "windows" {
		p.t.Skip("the hook is a shell script")
	}
	require.NoError(p.t, os.Chmod(p.write("sign.sh", []byte("#!/bin/sh\nset -e\n"+script)), 0o755))
}

func TestHookSignsWithOsslsigncode(t *testing.T) {
	testtool.Need(t, "osslsigncode")
	p := newSigningProject(t, sample.Game{Settings: []string{"Packaging.CodeSigningHook = sign.sh"}})
	p.writeHook(`osslsigncode sign -certs "$CHAIN" -key "$CODE_KEY" -ts "$TSA" -in "$1" -out "$1.signed"; mv "$1.signed" "$1"`)
	p.env = []string{"CHAIN=" + p.publisher.ChainFile, "CODE_KEY=" + p.publisher.KeyFile, "TSA=" + p.server.URL}
	// The hook is named by the profile, then by the main config alone. The second run asks it for one signature, and keeps the old ones.
	var programs []string
	for run, setting := range []string{"hook: sign.sh", ""} {
		p.authenticode = setting
		p.run("build").exits(t, 0)
		assert.Equal(t, p.distinctCode()+run, p.server.Calls())
		assert.Contains(t, p.run("verify").exits(t, 0).stdout, p.allSigned())
		programs = append(programs, string(p.read(signedClient+"/MyGame.exe"))+string(p.read(signedClient+"/MyGame.dll")))
	}
	assert.True(t, programs[0] == programs[1])
	successor := signingtest.NewPublisher(t, p.authority, nil, func(c *x509.Certificate) { c.Subject.CommonName = "Successor" })
	p.env = append(p.env, "CHAIN="+successor.ChainFile, "CODE_KEY="+successor.KeyFile)
	p.run("build").exits(t, 0)
	assert.Regexp(t, `distinct files signed by "Successor"\n`, p.run("verify").exits(t, 0).stdout)
}

func TestHookThatDoesNotSignMakesNoRelease(t *testing.T) {
	p := newSigningProject(t, sample.Game{})
	p.authenticode = "hook: sign.sh"
	p.writeHook("echo 'token not inserted'; exit 1")
	assert.Regexp(t, `(?s)\.(exe|dll): the signing hook .* failed.*token not inserted`, p.run("build").exits(t, 3).stderr)
	p.writeHook("exit 0")
	assert.Regexp(t, `\.(exe|dll): the signing hook .* has no Authenticode signature`, p.run("build").exits(t, 1).stderr)
	assert.NoDirExists(t, p.path(signedRelease))
}

func TestPartsSignedOneAfterTheOtherHoldOneRuntime(t *testing.T) {
	p := newSigningProject(t, sample.Game{Settings: []string{"Packaging.CodeSigningHook = sign.sh"}})
	// The hook's clock moves, so that signing a file twice gives two results.
	p.writeHook(fmt.Sprintf(`echo "$1" >>%q && %s sign -key %q -certs %q -ts %q -time $(($(date +%%s) + $(wc -l <%[1]q))) -in "$1" -out "$1.new" && mv "$1.new" "$1"`,
		p.path("calls"), testtool.Need(t, "osslsigncode"), p.publisher.KeyFile, p.publisher.ChainFile, p.server.URL))
	for _, artifact := range []string{"Raw", "Zip", "Wix"} {
		require.NoError(t, os.RemoveAll(p.path(".cache")))
		packagePart(t, p.dir, artifact, "Client Windows win64 "+artifact).exits(t, 0)
		p.write("calls", nil)
		require.NoError(t, os.RemoveAll(p.path(".cache")))
		packagePart(t, p.dir, artifact, "Server Linux x64 Raw").exits(t, 0)
		assert.Contains(t, string(p.read("calls")), "MyGame_OpenGL.dll")
		assert.NotContains(t, string(p.read("calls")), "MyGame.dll", artifact)
	}
	const payload = "/Game-Server-LocalTest-Linux/PlatformBinaries/Windows-win64/MyGame.dll"
	assert.Equal(t, p.read("Raw/Game-Client-LocalTest/MyGame.dll"), p.read("Raw"+payload))
	assert.NotEqual(t, p.read("Raw"+payload), p.read("Zip"+payload), "another release is signed afresh")
}
