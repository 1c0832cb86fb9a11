package main

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing/signingtest"
	"github.com/fopack/fopack/signing/throwaway"
)

// publicOnly lets an authority certify a key that stays in a service.
type publicOnly struct {
	crypto.Signer
	key crypto.PublicKey
}

func (p publicOnly) Public() crypto.PublicKey { return p.key }

// signsInService builds with both keys in a service, and has fopack and osslsigncode judge the result.
func (p *signingProject) signsInService(releaseURI, codeURI string, releaseKey, codeKey crypto.PublicKey) {
	t := p.t
	certified, err := p.authority.Issue(throwaway.CodeSigning("Test Publisher"), publicOnly{key: codeKey})
	require.NoError(t, err)
	public, err := cryptoutils.MarshalPublicKeyToPEM(releaseKey)
	require.NoError(t, err)
	p.write("release.pub", public)
	p.sign = fmt.Sprintf("key: %q", releaseURI)
	p.signCodeWith(codeURI, p.write("service.pem", certified.ChainPEM()), p.server.URL)
	p.run("build").exits(t, 0)
	assert.Contains(t, p.run("verify").exits(t, 0).stdout, p.allSigned())
	p.run("delta", signedClient, signedClient, "same.fodelta", "--key", releaseURI).exits(t, 0)
	signingtest.Osslsigncode(t, p.path(signedClient+"/MyGame.exe"), p.publisher.RootFile, true)
}

func TestKeysInTheClouds(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-ins are trusted through SSL_CERT_FILE")
	}
	t.Parallel()
	release, releaseErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	code, codeErr := rsa.GenerateKey(rand.Reader, 3072) // the least that a public authority certifies
	require.NoError(t, errors.Join(releaseErr, codeErr))
	for name, start := range map[string]func(testing.TB, signingtest.Keys) signingtest.Cloud{
		"AWS": signingtest.NewAWS, "Azure": signingtest.NewAzure, "Google": signingtest.NewGoogle,
	} {
		t.Run(name, func(t *testing.T) {
			p, cloud := newSigningProject(t, sample.Game{}), start(t, signingtest.Keys{"release": release, "code": code})
			p.env = cloud.Env
			p.signsInService(cloud.URI("release"), cloud.URI("code"), release.Public(), code.Public())
		})
	}
}

func TestKeysInVault(t *testing.T) {
	vault := testtool.Need(t, "vault")
	p := newSigningProject(t, sample.Game{})
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	p.env = []string{"VAULT_ADDR=http://" + free.Addr().String(), "VAULT_TOKEN=test-root-token", "HOME=" + p.dir}
	command := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), vault, args...)
		command.Env = append(os.Environ(), p.env...)
		return command
	}
	server := command("server", "-dev", "-dev-no-store-token", "-dev-root-token-id=test-root-token", "-dev-listen-address="+free.Addr().String())
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	require.Eventually(t, func() bool { return command("secrets", "enable", "transit").Run() == nil }, time.Minute, 200*time.Millisecond)

	create := func(name, kind string) string {
		output, err := command("write", "-format=json", "transit/keys/"+name, "type="+kind).Output()
		require.NoError(t, err)
		var created struct {
			Data struct {
				Keys map[string]struct {
					Public string `json:"public_key"`
				}
			}
		}
		require.NoError(t, json.Unmarshal(output, &created))
		return created.Data.Keys["1"].Public
	}
	release, releaseErr := base64.StdEncoding.DecodeString(create("release", "ed25519"))
	code, codeErr := cryptoutils.UnmarshalPEMToPublicKey([]byte(create("code", "rsa-3072")))
	require.NoError(t, errors.Join(releaseErr, codeErr))
	p.signsInService("hashivault://release", "hashivault://code", ed25519.PublicKey(release), code)
}

func TestACertificateMayBeRenewedDuringABuild(t *testing.T) {
	osslsigncode := testtool.Need(t, "osslsigncode")
	p := newSigningProject(t, sample.Game{})
	renewed := signingtest.NewPublisher(t, p.authority, nil)
	p.authenticode = "hook: sign.sh, timestamp: none"
	p.writeHook(fmt.Sprintf(`if mkdir %q; then set -- "$1" %q %q; else set -- "$1" %q %q; fi
%s sign -key "$2" -certs "$3" -in "$1" -out "$1.new"; mv "$1.new" "$1"`,
		p.path("first"), p.publisher.KeyFile, p.publisher.ChainFile, renewed.KeyFile, renewed.ChainFile, osslsigncode))
	p.run("build").exits(t, 0)
	assert.Contains(t, string(p.read(signedRelease+"/release.json")), "other_certificates_sha256")
	assert.Contains(t, p.run("verify").exits(t, 0).stdout, p.allSigned())
}

func TestAHookWhoseCertificateChangesOutOfSight(t *testing.T) {
	osslsigncode := testtool.Need(t, "osslsigncode")
	for life, reused := range map[time.Duration]bool{72 * time.Hour: true, 365 * 24 * time.Hour: false} {
		t.Run(life.String(), func(t *testing.T) {
			p := newSigningProject(t, sample.Game{})
			p.authenticode = "hook: sign.sh, timestamp: none"
			p.writeHook(fmt.Sprintf(`echo >>%q; %s sign -key %q -certs %q -in "$1" -out "$1.new"; mv "$1.new" "$1"`,
				p.path("calls"), osslsigncode, p.path("token.key"), p.path("token.pem")))
			var programs []string
			for range 2 {
				publisher := signingtest.NewPublisher(t, p.authority, nil, func(c *x509.Certificate) {
					c.NotBefore = time.Now().Add(-time.Hour)
					c.NotAfter = c.NotBefore.Add(life)
				})
				p.write("token.key", testtool.ReadFile(t, publisher.KeyFile))
				p.write("token.pem", testtool.ReadFile(t, publisher.ChainFile))
				p.write("calls", nil)
				p.run("build").exits(t, 0)
				programs = append(programs, string(p.read(signedClient+"/MyGame.exe"))+string(p.read(signedClient+"/MyGame.dll")))
			}
			assert.Equal(t, reused, programs[0] == programs[1])
			assert.NotContains(t, string(p.read(signedRelease+"/release.json")), "other_certificates_sha256")
			assert.Len(t, p.read("calls"), map[bool]int{true: 1, false: p.distinctCode()}[reused])
		})
	}
}

func TestThirdPartiesMayBeLeftUnsigned(t *testing.T) {
	p := newSigningProject(t, sample.Game{Companions: []string{"Vendor"}})
	p.authenticode += ", third_parties: leave"
	p.run("build").exits(t, 0)
	assert.True(t, bytes.Equal(p.read(signedEntry+"/Vendor.dll"), p.read(signedClient+"/Vendor.dll")))
	assert.Equal(t, p.distinctCode()-1, p.server.Calls())
	p.run("verify").exits(t, 0)
}
