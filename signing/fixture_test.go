package signing_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/msi"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/remote"
	"github.com/fopack/fopack/signing/signingtest"
)

func program(t testing.TB, arch string) []byte {
	binary, err := sample.StandIn("Windows-"+arch, sample.Companion, "test")
	require.NoError(t, err)
	return binary.Data
}

func installer(t testing.TB, payloadSize int) []byte {
	file, err := os.Create(filepath.Join(t.TempDir(), "game.msi"))
	require.NoError(t, err)
	defer file.Close()
	product := msi.Product{NiceName: "Game", MainBase: "Game", Version: "1.0", Arch: "win64", UpgradeCode: "5f0c2a1e-7b3d-4c9a-8e61-0d2f4b6a8c13"}
	files := []content.File{content.Bytes("Game.exe", sample.Noise("payload", payloadSize))}
	require.NoError(t, msi.Write(t.Context(), file, product, files, msi.Options{}))
	return testtool.ReadFile(t, file.Name())
}

// signables returns one file of each shape that the formats treat differently.
func signables(t testing.TB) map[string][]byte {
	return map[string][]byte{
		"win64.dll":   program(t, "win64"),
		"win32.dll":   program(t, "win32"),
		"overlay.dll": append(program(t, "arm64"), "odd"...),
		"game.msi":    installer(t, 20000),
	}
}

func write(t testing.TB, name string, data []byte) string {
	return testtool.WriteFile(t, t.TempDir(), name, string(data))
}

func sized(data []byte) (io.ReaderAt, int64) { return bytes.NewReader(data), int64(len(data)) }

// studio is a publisher with a timestamp server under the same root.
type studio struct {
	signingtest.Publisher
	server *signingtest.TimestampServer
}

func newStudio(t testing.TB) studio {
	authority := signingtest.NewAuthority(t)
	return studio{signingtest.NewPublisher(t, authority, nil), signingtest.NewTimestampServer(t, authority)}
}

func (s studio) options() remote.CodeOptions {
	return remote.CodeOptions{Key: s.KeyFile, Certificate: s.ChainFile, Timestamp: []string{s.server.URL}}
}

// sign returns data as signed by a signer that is opened anew, as in a new run.
func sign(t testing.TB, options remote.CodeOptions, data []byte) []byte {
	t.Helper()
	signer, _, err := remote.OpenCodeSigner(t.Context(), options)
	require.NoError(t, err)
	path := write(t, "file", data)
	_, err = signer.Sign(t.Context(), path)
	require.NoError(t, err)
	return testtool.ReadFile(t, path)
}

func signatureOf(t testing.TB, data []byte) *signing.CodeSignature {
	t.Helper()
	signature, err := signing.ReadCodeSignature(sized(data))
	require.NoError(t, err)
	return signature
}

func digestOf(t testing.TB, data []byte) content.Digest {
	t.Helper()
	digest, err := signing.CodeDigest(sized(data))
	require.NoError(t, err)
	return digest
}

func codeTrust(t testing.TB, roots, timestampRoots string) signing.CodeTrust {
	t.Helper()
	trust, err := signing.LoadCodeTrust(roots, timestampRoots)
	require.NoError(t, err)
	return trust
}
