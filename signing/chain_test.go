package signing

import (
	"crypto/x509"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/signing/signingtest"
	"github.com/fopack/fopack/signing/throwaway"
)

func TestChainIsTheSameInAnyOrder(t *testing.T) {
	now, older := time.Now(), signingtest.NewAuthority(t)
	template := *older.Chain[0]
	template.RawSubject, template.Subject.CommonName, template.SubjectKeyId, template.AuthorityKeyId = nil, "New Root", nil, nil
	template.PublicKey = nil
	root, err := new(throwaway.Credential).Issue(&template, nil)
	require.NoError(t, err)
	cross, err := older.Issue(&template, root.Key)
	require.NoError(t, err)
	template.NotAfter = now.Add(-time.Hour)
	expiredCross, err := older.Issue(&template, root.Key)
	require.NoError(t, err)

	publisher := signingtest.NewPublisher(t, root, nil)
	reissued := func(change func(*x509.Certificate)) []*x509.Certificate {
		return signingtest.NewPublisher(t, root, publisher.Key, change).Chain[:1]
	}
	key, err := NewKey(publisher.Key)
	require.NoError(t, err)
	certificates := slices.Concat(publisher.Chain, cross.Chain, expiredCross.Chain, signingtest.NewAuthority(t).Chain,
		reissued(func(c *x509.Certificate) { c.NotAfter = now.Add(-time.Hour) }),
		reissued(func(c *x509.Certificate) { c.NotBefore, c.NotAfter = c.NotAfter, c.NotAfter.Add(time.Hour) }),
		reissued(func(c *x509.Certificate) { c.ExtKeyUsage[0] = x509.ExtKeyUsageServerAuth }))

	random := rand.New(rand.NewPCG(1, 2))
	for _, key := range slices.Repeat([]*Key{key, nil}, 5) {
		random.Shuffle(len(certificates), func(i, j int) { certificates[i], certificates[j] = certificates[j], certificates[i] })
		chain, err := NewChain(certificates, key, now)
		require.NoError(t, err)
		assert.Equal(t, throwaway.PEM(publisher.Chain[0], cross.Chain[0], older.Chain[0]), throwaway.PEM(chain.embedded()...))
		for _, roots := range []*x509.CertPool{nil, poolOf(root.Chain), poolOf(older.Chain[1:])} {
			warnings, err := chain.Preflight(CodeTrust{roots: roots}, now)
			assert.NoError(t, err)
			assert.Empty(t, warnings)
		}
	}
}
