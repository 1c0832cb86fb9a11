package main

import (
	"crypto/rand"
	"crypto/rsa"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/signingtest"
)

func scriptTest(ts *testscript.TestScript) testing.TB { return ts.Value(scriptT{}).(testing.TB) }

// scriptCodeKey is "codekey PREFIX": a new RSA key in PREFIX.key, its chain in PREFIX.pem and its root in PREFIX-root.pem.
func scriptCodeKey(ts *testscript.TestScript, _ bool, args []string) {
	t := scriptTest(ts)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	ts.Check(err)
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), key)
	dir, prefix := filepath.Split(ts.MkAbs(args[0]))
	for suffix, from := range map[string]string{".key": publisher.KeyFile, ".pem": publisher.ChainFile, "-root.pem": publisher.RootFile} {
		testtool.WriteFile(t, dir, prefix+suffix, string(testtool.ReadFile(t, from)))
	}
}

// scriptIcon is "icon FILE": an icon of one pixel.
func scriptIcon(ts *testscript.TestScript, _ bool, args []string) {
	const directory = "\x00\x00\x01\x00\x01\x00\x01\x01\x00\x00\x01\x00\x20\x00\x30\x00\x00\x00\x16\x00\x00\x00"
	const bitmap = "\x28\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x01\x00\x20\x00"
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), append([]byte(directory+bitmap), make([]byte, 32)...), 0o644))
}

// scriptIdentity is "identity NAME": the variable gets the identity that the last command printed.
func scriptIdentity(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(`Identity sha256:(\w+)`).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("no identity was printed")
	}
	ts.Setenv(args[0], found[1])
}

// scriptSameFiles is "samefiles A B": two releases have the same files and modes, but for their records.
func scriptSameFiles(ts *testscript.TestScript, _ bool, args []string) {
	t := scriptTest(ts)
	packages := func(dir string) testtool.State {
		files := testtool.Snapshot(t, ts.MkAbs(dir)).Files()
		maps.DeleteFunc(files, func(name string, _ testtool.Entry) bool {
			return strings.HasPrefix(name, "release.") && strings.HasSuffix(name, ".json") || name == manifests.ChecksumsFile
		})
		require.NotEmpty(t, files)
		return files
	}
	first, second := packages(args[0]), packages(args[1])
	for name, entry := range first {
		if second[name] != entry {
			ts.Fatalf("%s differs", name)
		}
	}
	require.Len(t, second, len(first))
}

// scriptProvenance is "provenance RELEASE": it prints the statement in the release's bundle.
func scriptProvenance(ts *testscript.TestScript, _ bool, args []string) {
	statement, err := signing.UnverifiedStatement([]byte(ts.ReadFile(filepath.Join(args[0], manifests.ProvenanceFile))))
	ts.Check(err)
	_, err = ts.Stdout().Write(statement)
	ts.Check(err)
}

// scriptJudged is "judged RELEASE PUB ROOT FILE...": cosign accepts the release, and osslsigncode those of its files.
func scriptJudged(ts *testscript.TestScript, _ bool, args []string) {
	t, dir := scriptTest(ts), ts.MkAbs(args[0])
	for _, name := range args[3:] {
		signingtest.Osslsigncode(t, filepath.Join(dir, name), ts.MkAbs(args[2]), false)
	}
	cosign, manifest := signingtest.NewCosign(t, ""), filepath.Join(dir, manifests.ReleaseFile)
	cosign.Verify("verify-blob", ts.MkAbs(args[1]), filepath.Join(dir, manifests.BundleFile), manifest)
	cosign.Verify("verify-blob-attestation", ts.MkAbs(args[1]), filepath.Join(dir, manifests.ProvenanceFile), "--type", "slsaprovenance1", manifest)
}

func TestAPublishedReleaseIsSignedAgainAndLendsItsBinaries(t *testing.T) {
	s := newStudio(t, "hunter2")
	s.bake("1.0.0")
	s.run(0, "build --compatibility c1")
	s.run(0, "publish dist/release REPO-clients:1.0.0 --without-server")
	require.Contains(t, s.run(1, "sign REPO-clients:1.0.0 --output again").stderr, "only a whole release")
	s.run(0, "publish dist/release REPO:1.0.0 --with-server")
	s.run(0, "sign REPO:1.0.0 --output again")
	s.run(0, "verify again --rebuild dist/release")

	s.bake("1.0.1")
	require.NoError(t, os.RemoveAll(s.path("Output", "Binaries")))
	s.run(0, "build --binaries-from REPO:1.0.0 --compatibility c1")
	require.Contains(t, s.run(0, "verify").stdout, "PASSED: MyGame 1.0.1")
}
