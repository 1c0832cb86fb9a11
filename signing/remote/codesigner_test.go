package remote

import (
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/signingtest"
	"github.com/fopack/fopack/signing/throwaway"
)

func tempFile(t *testing.T, data []byte) string {
	return testtool.WriteFile(t, t.TempDir(), "file", string(data))
}

func unsignedDLL(t *testing.T) string {
	binary, err := sample.StandIn("Windows-win64", sample.Companion, "test")
	require.NoError(t, err)
	return tempFile(t, binary.Data)
}

func TestPreflight(t *testing.T) {
	authority := signingtest.NewAuthority(t)
	server := signingtest.NewTimestampServer(t, authority)
	good, stranger := signingtest.NewPublisher(t, authority, nil), signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	leaf, intermediate, root := good.Chain[0], good.Chain[1], good.Chain[2]
	chain := func(certificates ...*x509.Certificate) string { return tempFile(t, throwaway.PEM(certificates...)) }
	changed := func(change func(*x509.Certificate)) string {
		return signingtest.NewPublisher(t, authority, good.Key, change).ChainFile
	}
	expiringIn := func(d time.Duration) string {
		return changed(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(d) })
	}
	edwards := signingtest.NewPublisher(t, authority, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))

	for name, test := range map[string]struct{ key, certificate, roots, warning, problem string }{
		"whole chain":           {certificate: good.ChainFile},
		"any order":             {certificate: chain(root, stranger.Chain[1], intermediate, leaf)},
		"root from trust":       {certificate: chain(leaf, intermediate), roots: good.RootFile},
		"key and chain in one":  {key: tempFile(t, slices.Concat(good.ChainPEM(), testtool.ReadFile(t, good.KeyFile)))},
		"31 days left":          {certificate: expiringIn(31 * 24 * time.Hour)},
		"29 days left":          {certificate: expiringIn(29 * 24 * time.Hour), warning: `"Test Publisher" expires on`},
		"root unknown":          {certificate: chain(leaf, intermediate), warning: `only if "Test Root" is a root`},
		"leaf alone":            {certificate: chain(leaf), problem: `"Test Intermediate" is missing`},
		"leaf and root":         {certificate: chain(leaf, root), problem: `"Test Intermediate" is missing`},
		"leaf and trusted root": {certificate: chain(leaf), roots: good.RootFile, problem: `"Test Intermediate" is missing`},
		"namesake issuer":       {certificate: chain(leaf, stranger.Chain[1]), problem: `"Test Intermediate" is missing`},
		"another root":          {certificate: good.ChainFile, roots: stranger.RootFile, problem: "does not chain"},
		"another key":           {certificate: stranger.ChainFile, problem: "does not belong to the code-signing key"},
		"no certificate":        {problem: "comes with no certificate"},
		"expired":               {certificate: expiringIn(-time.Hour), problem: `"Test Publisher" expired on`},
		"not yet valid":         {certificate: changed(func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Hour) }), problem: "not valid before"},
		"for a web server":      {certificate: changed(func(c *x509.Certificate) { c.ExtKeyUsage[0] = x509.ExtKeyUsageServerAuth }), problem: "does not allow code signing"},
		"Ed25519":               {key: edwards.KeyFile, certificate: edwards.ChainFile, problem: "needs RSA or ECDSA"},
	} {
		t.Run(name, func(t *testing.T) {
			trust, err := signing.LoadCodeTrust(test.roots, "")
			require.NoError(t, err)
			_, warnings, err := OpenCodeSigner(t.Context(), CodeOptions{
				Key: cmp.Or(test.key, good.KeyFile), Certificate: test.certificate, Timestamp: []string{server.URL}, Trust: trust,
			})
			if test.problem != "" {
				assert.ErrorContains(t, err, test.problem)
				assert.ErrorContains(t, err, test.certificate)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.warning == "", len(warnings) == 0, warnings)
			assert.Contains(t, strings.Join(warnings, "\n"), test.warning)
		})
	}
	assert.Zero(t, server.Calls())
}

func TestPreflightReportsEveryProblem(t *testing.T) {
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) })
	archive, err := pkcs12.LegacyDES.Encode(publisher.Key, publisher.Chain[0], nil, "secret")
	require.NoError(t, err)
	_, _, err = OpenCodeSigner(t.Context(), CodeOptions{
		Key: tempFile(t, archive), Password: func() ([]byte, error) { return []byte("wrong"), nil },
		Certificate: tempFile(t, throwaway.PEM(publisher.Chain[0])),
	})
	assert.Len(t, fault.Split(err), 4)
	for _, problem := range []string{"needs a timestamp server", "wrong password", "expired on", "is missing"} {
		assert.ErrorContains(t, err, problem)
	}
}

func TestTimestampsAreOffOnlyWhenAsked(t *testing.T) {
	publisher := signingtest.NewPublisher(t, signingtest.NewAuthority(t), nil)
	options := CodeOptions{Key: publisher.KeyFile, Certificate: publisher.ChainFile}
	for _, options.Timestamp = range [][]string{nil, {"tsa.example"}, {"http://tsa.example", NoTimestamp}} {
		_, _, err := OpenCodeSigner(t.Context(), options)
		assert.Equal(t, fault.Usage, fault.KindOf(err), options.Timestamp)
	}
	options.Timestamp = []string{NoTimestamp}
	signer, _, err := OpenCodeSigner(t.Context(), options)
	require.NoError(t, err)
	signature, err := signer.Sign(t.Context(), unsignedDLL(t))
	require.NoError(t, err)
	assert.Zero(t, signature.Timestamp)
}
