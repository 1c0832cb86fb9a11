package signing_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/msi"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/remote"
	"github.com/fopack/fopack/signing/signingtest"
)

func TestSigningChangesOnlyTheSignature(t *testing.T) {
	first, second := newStudio(t), newStudio(t)
	for name, unsigned := range signables(t) {
		t.Run(name, func(t *testing.T) {
			_, err := signing.ReadCodeSignature(sized(unsigned))
			require.ErrorIs(t, err, signing.ErrNotSigned)

			signed := sign(t, first.options(), unsigned)
			resigned := sign(t, second.options(), signed)
			assert.Equal(t, digestOf(t, unsigned), digestOf(t, signed))
			assert.Equal(t, digestOf(t, unsigned), digestOf(t, resigned))
			assert.Equal(t, first.Chain[0], signatureOf(t, signed).Certificate)

			signature := signatureOf(t, resigned)
			assert.Equal(t, content.Digest(sha256.Sum256(second.Chain[0].Raw)), signature.CertificateSHA256())
			assert.Equal(t, "Test Publisher", signature.Subject())
			assert.WithinDuration(t, time.Now(), signature.Timestamp, time.Minute)
		})
	}
}

func TestOsslsigncodeAcceptsOurSignatures(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	authority := signingtest.NewAuthority(t)
	withRSA := studio{signingtest.NewPublisher(t, authority, key), signingtest.NewTimestampServer(t, authority)}
	files := signables(t)
	files["many sectors.msi"] = installer(t, 9<<20) // its sector table outgrows the header
	for _, s := range []studio{newStudio(t), withRSA} {
		options := s.options()
		options.Description = "Игра"
		for name, unsigned := range files {
			signingtest.Osslsigncode(t, write(t, name, sign(t, options, unsigned)), s.RootFile, true)
		}
	}
}

func TestWeAcceptOsslsigncodeSignatures(t *testing.T) {
	s := newStudio(t)
	for name, unsigned := range signables(t) {
		extra := "-ph"
		if filepath.Ext(name) == ".msi" {
			extra = "-add-msi-dse"
		}
		for _, flags := range [][]string{{"-h", "sha256"}, {"-h", "sha512"}, {"-h", "sha256", extra}} {
			in := write(t, name, unsigned)
			out := filepath.Join(filepath.Dir(in), "signed")
			args := []string{"sign", "-certs", s.ChainFile, "-key", s.KeyFile, "-ts", s.server.URL, "-in", in, "-out", out}
			testtool.Run(t, "osslsigncode", append(args, flags...)...)
			signed := testtool.ReadFile(t, out)
			judgement, err := signatureOf(t, signed).Judge(codeTrust(t, s.RootFile, ""), time.Now())
			require.NoError(t, err, name, flags)
			assert.Equal(t, signing.Judgement{ChainChecked: true, TimestampChecked: true}, judgement)
			assert.Equal(t, digestOf(t, unsigned), digestOf(t, signed), name, flags)
		}
	}
}

func TestSignaturesThatWindowsWouldRefuse(t *testing.T) {
	authority := signingtest.NewAuthority(t)
	for problem, test := range map[string]struct {
		usage x509.ExtKeyUsage
		hash  string
	}{
		"does not allow code signing": {x509.ExtKeyUsageServerAuth, "sha256"},
		"MD5":                         {x509.ExtKeyUsageCodeSigning, "md5"},
	} {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		require.NoError(t, err)
		p := signingtest.NewPublisher(t, authority, key, func(c *x509.Certificate) { c.ExtKeyUsage[0] = test.usage })
		in := write(t, "game.dll", program(t, "win64"))
		testtool.Run(t, "osslsigncode", "sign", "-certs", p.ChainFile, "-key", p.KeyFile, "-h", test.hash, "-in", in, "-out", in+".signed")
		_, err = signatureOf(t, testtool.ReadFile(t, in+".signed")).Judge(signing.CodeTrust{}, time.Now())
		assert.ErrorContains(t, err, problem, "this takes no roots to find")
	}
}

func TestSignedInstallerStillOpens(t *testing.T) {
	opened, err := msi.Open(sized(sign(t, newStudio(t).options(), installer(t, 20000))))
	require.NoError(t, err)
	at := slices.IndexFunc(opened.Files, func(file msi.File) bool { return file.Path == "Game.exe" })
	payload, err := io.ReadAll(opened.Files[at].Open())
	require.NoError(t, err)
	assert.Equal(t, sample.Noise("payload", 20000), payload)
}

func TestChangesAfterSigningAreFound(t *testing.T) {
	options := newStudio(t).options()
	pe, installer := sign(t, options, program(t, "win64")), sign(t, options, installer(t, 20000))
	flip := func(data []byte, at int) []byte {
		data = slices.Clone(data)
		data[at] ^= 1
		return data
	}
	entryAt := int(binary.LittleEndian.Uint32(pe[0x3c:])) + 168 // where the header places the certificate table
	tableAt := int(binary.LittleEndian.Uint32(pe[entryAt:]))
	placed := func(data []byte, at int) []byte {
		binary.LittleEndian.PutUint64(data[entryAt:], uint64(len(data)-at)<<32|uint64(at))
		return data
	}
	padded := sign(t, options, append(program(t, "win64"), "odd"...))
	for name, test := range map[string]struct {
		data []byte
		want error
	}{
		"bytes in the table": {placed(append(slices.Clone(pe), "smuggled"...), tableAt), signing.ErrBadSignature},
		"table revision":     {flip(pe, tableAt+5), signing.ErrBadSignature},
		"table type":         {flip(pe, tableAt+6), signing.ErrBadSignature},
		"padding removed":    {placed(slices.Delete(padded, tableAt+3, tableAt+8), tableAt+3), signing.ErrChanged},
		"code":               {flip(pe, 1030), signing.ErrChanged},
		"appended bytes":     {append(slices.Clone(pe), make([]byte, 8)...), signing.ErrBadSignature},
		"cut short":          {pe[:len(pe)-8], signing.ErrBadSignature},
		"timestamp":          {flip(pe, len(pe)-20), signing.ErrBadSignature},
		"cabinet":            {flip(installer, bytes.Index(installer, []byte("MSCF"))+500), signing.ErrChanged},
		"stream name":        {flip(installer, bytes.Index(installer, []byte("m\x00a\x00t\x00i\x00o\x00n\x00"))), signing.ErrChanged},
		"text":               {[]byte("MZ is how this text starts"), signing.ErrNotSignable},
		"empty":              {nil, signing.ErrNotSignable},
	} {
		_, err := signing.ReadCodeSignature(sized(test.data))
		assert.ErrorIs(t, err, test.want, name)
	}
}

func TestFinishedSignaturesAreReused(t *testing.T) {
	s := newStudio(t)
	options := s.options()
	options.ReuseDir = t.TempDir()
	for name, unsigned := range signables(t) {
		first, calls := sign(t, options, unsigned), s.server.Calls()
		assert.True(t, bytes.Equal(first, sign(t, options, unsigned)), name)
		assert.Equal(t, calls, s.server.Calls(), name)
	}

	added := newStudio(t).server
	options.Timestamp = []string{added.URL, s.server.URL}
	sign(t, options, program(t, "win64"))
	assert.Zero(t, added.Calls(), "adding a server keeps the old signatures")
	options.Timestamp = []string{added.URL}
	sign(t, options, program(t, "win64"))
	assert.Equal(t, 1, added.Calls(), "dropping a server drops its signatures")
}

func TestOnlyTheRightSignatureIsReused(t *testing.T) {
	s := newStudio(t)
	unsigned := program(t, "win64")
	keptBy := func(options remote.CodeOptions, data []byte) string {
		options.ReuseDir = t.TempDir()
		sign(t, options, data)
		entries, err := os.ReadDir(options.ReuseDir)
		require.NoError(t, err)
		require.Len(t, entries, 1)
		return filepath.Join(options.ReuseDir, entries[0].Name())
	}
	untimed, foreignTime := s.options(), s.options()
	untimed.Timestamp = []string{remote.NoTimestamp}
	foreignTime.Timestamp = []string{newStudio(t).server.URL}
	options := s.options()
	options.Trust = codeTrust(t, "", s.RootFile)
	kept := keptBy(options, unsigned)
	options.ReuseDir = filepath.Dir(kept)

	otherCertificate := newStudio(t).options()
	otherCertificate.Timestamp = options.Timestamp
	for name, planted := range map[string][]byte{
		"another file":        testtool.ReadFile(t, keptBy(options, program(t, "win32"))),
		"another certificate": testtool.ReadFile(t, keptBy(otherCertificate, unsigned)),
		"no timestamp":        testtool.ReadFile(t, keptBy(untimed, unsigned)),
		"untrusted timestamp": testtool.ReadFile(t, keptBy(foreignTime, unsigned)),
		"cut short":           testtool.ReadFile(t, kept)[:500],
	} {
		require.NoError(t, os.WriteFile(kept, planted, 0o600))
		calls := s.server.Calls()
		assert.Equal(t, s.Chain[0], signatureOf(t, sign(t, options, unsigned)).Certificate, name)
		assert.Equal(t, calls+1, s.server.Calls(), name)
	}
}

func FuzzReadCodeSignature(f *testing.F) {
	options := newStudio(f).options()
	signed := map[content.Digest]bool{}
	for _, unsigned := range [][]byte{program(f, "win32"), installer(f, 10)} {
		signed[digestOf(f, unsigned)] = true
		f.Add(unsigned)
		f.Add(sign(f, options, unsigned))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = signing.CodeDigest(sized(data))
		signature, err := signing.ReadCodeSignature(sized(data))
		if err == nil && signature.Subject() == "Test Publisher" {
			assert.True(t, signed[digestOf(t, data)], "a signature verifies over contents that were never signed")
		}
	})
}
