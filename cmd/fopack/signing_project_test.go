package main

import (
	"archive/zip"
	"bytes"
	"crypto/x509"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/remote"
	"github.com/fopack/fopack/signing/signingtest"
	"github.com/fopack/fopack/signing/throwaway"
)

// Paths in a signingProject.
const (
	signedRelease = "dist/release"
	signedClient  = signedRelease + "/Game-Client-PublicGame"
	signedEntry   = sample.BinariesDir + "/Client-Windows-win64"
)

// signingProject is a game with a Windows client and a Linux server, and all that signs it.
type signingProject struct {
	t         *testing.T
	dir       string
	authority *throwaway.Credential
	publisher signingtest.Publisher
	server    *signingtest.TimestampServer
	env       []string
	// sign, authenticode and trust are the insides of those YAML mappings.
	sign, authenticode, trust string
}

func newSigningProject(t *testing.T, game sample.Game) *signingProject {
	t.Parallel()
	authority := signingtest.NewAuthority(t)
	p := &signingProject{
		t: t, dir: t.TempDir(), authority: authority,
		publisher: signingtest.NewPublisher(t, authority, nil), server: signingtest.NewTimestampServer(t, authority),
		sign: "key: release.key",
	}
	game.Entries = []string{"Client-Windows-win64", "Server-Linux-x64"}
	require.NoError(t, game.Write(p.dir))
	pair, err := signing.GenerateKey(nil)
	require.NoError(t, err)
	p.write("release.key", pair.Private)
	p.write("release.pub", pair.Public)
	p.trust = fmt.Sprintf("key: release.pub, authenticode_roots: %q", p.publisher.RootFile)
	p.signCodeWith(p.publisher.KeyFile, p.publisher.ChainFile, p.server.URL)
	return p
}

func (p *signingProject) signCodeWith(key, certificate string, servers ...string) {
	p.authenticode = fmt.Sprintf("key: %q, certificate: %q, timestamp: [%s]", key, certificate, `"`+strings.Join(servers, `", "`)+`"`)
}

func (p *signingProject) path(name string) string { return filepath.Join(p.dir, name) }

func (p *signingProject) read(name string) []byte { return testtool.ReadFile(p.t, p.dir, name) }

func (p *signingProject) write(name string, data []byte) string {
	return testtool.WriteFile(p.t, p.dir, name, string(data))
}

// run writes fopack.yaml from the project's present fields, and runs fopack.
func (p *signingProject) run(args ...string) outcome {
	sign := p.sign
	if p.authenticode != "" {
		sign += ", authenticode: {" + p.authenticode + "}"
	}
	p.write("fopack.yaml", fmt.Appendf(nil, sample.ProjectHead+`profiles:
  release:
    config: PublicGame
    packages:
      - {target: Client, platform: Windows, arch: win64, pack: Raw+Zip+Wix}
      - {target: Server, platform: Linux, arch: x64, pack: Raw}
    sign: {%s}
    trust: {%s}
`, sign, p.trust))
	command := fopackCommand(p.t, p.dir, args...)
	command.Env = slices.Concat(command.Env, p.env)
	return runCommand(command)
}

// windowsFiles lists the programs, libraries and installers that lie loose in the release.
func (p *signingProject) windowsFiles() (paths []string) {
	require.NoError(p.t, filepath.WalkDir(p.path(signedRelease), func(path string, _ fs.DirEntry, err error) error {
		if slices.Contains([]string{".exe", ".dll", ".msi"}, filepath.Ext(path)) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// distinctCode counts those that differ in more than a signature.
func (p *signingProject) distinctCode() int {
	digests := map[content.Digest]bool{}
	for _, path := range p.windowsFiles() {
		data := testtool.ReadFile(p.t, path)
		digest, err := signing.CodeDigest(bytes.NewReader(data), int64(len(data)))
		require.NoError(p.t, err)
		digests[digest] = true
	}
	return len(digests)
}

// allSigned is what verify says when each of them was signed once.
func (p *signingProject) allSigned() string {
	return fmt.Sprintf(`%d distinct files signed by "Test Publisher"`, p.distinctCode())
}

func (p *signingProject) zipMember(name string) []byte {
	archive, err := zip.OpenReader(p.path(signedClient + ".zip"))
	require.NoError(p.t, err)
	defer archive.Close()
	data, err := fs.ReadFile(archive, name)
	require.NoError(p.t, err)
	return data
}

// signAsStranger signs a file with the certificate of an unrelated publisher.
func (p *signingProject) signAsStranger(name string) {
	stranger := signingtest.NewPublisher(p.t, signingtest.NewAuthority(p.t), nil, func(c *x509.Certificate) { c.Subject.CommonName = "Stranger" })
	signer, _, err := remote.OpenCodeSigner(p.t.Context(), remote.CodeOptions{
		Key: stranger.KeyFile, Certificate: stranger.ChainFile, Timestamp: []string{remote.NoTimestamp},
	})
	require.NoError(p.t, err)
	_, err = signer.Sign(p.t.Context(), p.path(name))
	require.NoError(p.t, err)
}
