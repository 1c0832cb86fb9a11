package main

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/signingtest"
)

func (p *signingProject) record(name string) string { return p.path(signedRelease + "/" + name) }

func (p *signingProject) provenance() []byte {
	statement, err := signing.UnverifiedStatement(p.read(signedRelease + "/" + manifests.ProvenanceFile))
	require.NoError(p.t, err)
	return statement
}

func TestCosignAndFopackAcceptEachOthersBundles(t *testing.T) {
	p := newSigningProject(t, sample.Game{})
	cosign := signingtest.NewCosign(t, "secret")
	p.env = []string{"COSIGN_PASSWORD=secret"}
	manifest, bundle, provenance := p.record(manifests.ReleaseFile), p.record(manifests.BundleFile), p.record(manifests.ProvenanceFile)

	cosign.Run("generate-key-pair", "--output-key-prefix", p.path("cosign"))
	p.sign, p.trust = "key: cosign.key", "key: cosign.pub"
	p.run("build").exits(t, 0)
	cosign.Verify("verify-blob", p.path("cosign.pub"), bundle, manifest)
	cosign.Verify("verify-blob-attestation", p.path("cosign.pub"), provenance, "--type", "slsaprovenance1", manifest)

	var statement struct {
		PredicateType string
		Predicate     json.RawMessage
	}
	require.NoError(t, json.Unmarshal(p.provenance(), &statement))
	assert.Equal(t, "https://slsa.dev/provenance/v1", statement.PredicateType, "cosign does not check the type")
	predicate := p.write("predicate.json", statement.Predicate)

	p.run("keygen", "ours").exits(t, 0)
	cosign.Sign("sign-blob", p.path("ours.key"), bundle, manifest)
	assert.Contains(t, p.run("verify", "--key", "ours.pub").exits(t, 1).stderr, "as its signer, and is signed by")
	p.sign, p.trust = "key: ours.key", "key: ours.pub"
	p.run("build").exits(t, 0)
	cosign.Sign("sign-blob", p.path("ours.key"), bundle, manifest)
	cosign.Sign("attest-blob", p.path("ours.key"), provenance, "--type", "slsaprovenance1", "--predicate", predicate, manifest)
	p.run("verify", "--key", "ours.pub").exits(t, 0)

	cosign.Sign("attest-blob", p.path("ours.key"), provenance, "--type", "https://game.example/other", "--predicate", predicate, manifest)
	assert.Contains(t, p.run("verify", "--key", "ours.pub").exits(t, 1).stderr, "the predicate type is")
}

func TestVerifyRefusesOtherReleaseSignatures(t *testing.T) {
	p := newSigningProject(t, sample.Game{})
	p.run("build").exits(t, 0)
	other, err := signing.GenerateKey(nil)
	require.NoError(t, err)
	assert.Contains(t, p.run("verify", "--key", p.write("other.pub", other.Public)).exits(t, 1).stderr,
		manifests.BundleFile+": not signed by the trusted signer")
	assert.Contains(t, p.run("verify", "--key", p.write("empty.pub", nil)).exits(t, 3).stderr, "holds no PEM public key")

	p.run("build", "--compatibility", "other", "--output", "other").exits(t, 0)
	p.write(signedRelease+"/"+manifests.ProvenanceFile, p.read("other/"+manifests.ProvenanceFile))
	assert.Contains(t, p.run("verify").exits(t, 1).stderr, "is about another release")

	require.NoError(t, os.Remove(p.record(manifests.BundleFile)))
	assert.Contains(t, p.run("verify").exits(t, 1).stderr, manifests.BundleFile+": is missing")
}

func TestRecordsDescribeTheBuild(t *testing.T) {
	p := newSigningProject(t, sample.Game{Companions: []string{"SDL3"}})
	const job = "https://git.example/game/-/jobs/9"
	p.env = []string{"GITHUB_ACTIONS=", "GITLAB_CI=true", "CI_JOB_URL=" + job, "SOURCE_DATE_EPOCH=1700000000"}
	p.run("build").exits(t, 0)
	assert.Contains(t, p.run("verify").exits(t, 0).stdout, job)
	for _, input := range []string{"Game.fomain", signedEntry + "/Game_Client.exe", signedEntry + "/SDL3.dll"} {
		assert.Contains(t, string(p.provenance()), fmt.Sprintf("%x", sha256.Sum256(p.read(input))), input)
	}
	assert.NotContains(t, string(p.provenance()), filepath.Base(filepath.Dir(p.dir)), "it tells nothing of the host")

	sbom := string(p.read(signedRelease + "/" + manifests.SBOMFile))
	assert.Contains(t, sbom, "2023-11-14T22:13:20Z")
	assert.Contains(t, sbom, fmt.Sprintf("%x", sha256.Sum256(p.read(signedClient+"/SDL3.dll"))))
	testtool.Run(t, "pyspdxtools", "-i", p.record(manifests.SBOMFile))
}

func TestKeylessRelease(t *testing.T) {
	p := newSigningProject(t, sample.Game{})
	sigstore := signingtest.NewSigstore(t)
	p.env = []string{"SIGSTORE_ID_TOKEN=" + sigstore.Token}
	p.sign = fmt.Sprintf("key: keyless, sigstore: {fulcio: %[1]q, rekor: %[1]q}", sigstore.URL)
	p.trust = fmt.Sprintf("identity: %q, issuer: %q, trusted_root: %q", signingtest.JobIdentity, signingtest.JobIssuer, sigstore.TrustedRoot)
	p.run("check").exits(t, 0)
	p.run("build", "--unsigned").exits(t, 0)
	assert.Zero(t, sigstore.Certificates.Load())

	built := p.run("build", "--verbose").exits(t, 0)
	assert.NotContains(t, built.stdout+built.stderr, sigstore.Token)
	assert.EqualValues(t, 2, sigstore.Entries.Load())
	assert.Contains(t, string(p.read(signedRelease+"/"+manifests.ReleaseFile)), signingtest.JobIdentity)
	assert.Contains(t, p.run("verify").exits(t, 0).stdout, signingtest.JobIdentity)
	p.run("verify", "--identity", signingtest.JobIdentity+"0", "--issuer", signingtest.JobIssuer, "--trusted-root", sigstore.TrustedRoot).exits(t, 1)
}

func TestNoSecretIsPrintedOrRecorded(t *testing.T) {
	p := newSigningProject(t, sample.Game{})
	const keyPassword, codePassword = "release-pass-41", "code-pass-97"
	pair, err := signing.GenerateKey(func() ([]byte, error) { return []byte(keyPassword), nil })
	require.NoError(t, err)
	archive, err := pkcs12.LegacyDES.Encode(p.publisher.Key, p.publisher.Chain[0], p.publisher.Chain[1:], codePassword)
	require.NoError(t, err)
	encodedArchive := base64.StdEncoding.EncodeToString(archive)
	rawCodeKey, err := p.publisher.Key.(*ecdsa.PrivateKey).Bytes()
	require.NoError(t, err)
	p.write("release.pub", pair.Public)
	p.sign = `key: "env://RELEASE_KEY"`
	p.authenticode = fmt.Sprintf(`key: "env://CODE_KEY", timestamp: [%q]`, p.server.URL+"/?account="+codePassword)
	withPasswords := func(key, code string) {
		p.env = []string{"RELEASE_KEY=" + string(pair.Private), "CODE_KEY=" + encodedArchive, "FOPACK_KEY_PASSWORD=" + key, "FOPACK_AUTHENTICODE_PASSWORD=" + code}
	}

	withPasswords(codePassword, keyPassword)
	swapped := p.run("build", "--verbose").exits(t, 1)
	assert.Contains(t, swapped.stderr, "env://RELEASE_KEY: wrong password")
	assert.Contains(t, swapped.stderr, "env://CODE_KEY: wrong password")
	assert.NoDirExists(t, p.path("dist"))

	withPasswords(keyPassword, codePassword)
	seen := map[string]string{"failed build": swapped.stdout + swapped.stderr}
	for _, command := range []string{"check", "build --json", "verify", "inspect " + signedRelease} {
		ran := p.run(append(strings.Fields(command), "--verbose")...).exits(t, 0)
		seen[command] = ran.stdout + ran.stderr
	}
	for _, dir := range []string{"dist", ".cache"} {
		require.NoError(t, filepath.WalkDir(p.path(dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				seen[path] = string(testtool.ReadFile(t, path))
			}
			return err
		}))
	}
	seen["provenance"] = string(p.provenance())
	secrets := []string{keyPassword, codePassword, strings.Split(string(pair.Private), "\n")[4], encodedArchive[200:240], string(rawCodeKey)}
	for where, text := range seen {
		for i, secret := range secrets {
			assert.False(t, strings.Contains(text, secret), "secret %d is in %s", i, where)
		}
	}
}
