package signing_test

import (
	"crypto/x509"
	"encoding/asn1"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing"
	"github.com/fopack/fopack/signing/remote"
	"github.com/fopack/fopack/signing/signingtest"
)

func TestJudge(t *testing.T) {
	authority, stranger := signingtest.NewAuthority(t), newStudio(t)
	server := signingtest.NewTimestampServer(t, authority)
	publisher := signingtest.NewPublisher(t, authority, nil)
	lifetime := signingtest.NewPublisher(t, authority, nil, func(c *x509.Certificate) {
		c.UnknownExtKeyUsage = []asn1.ObjectIdentifier{{1, 3, 6, 1, 4, 1, 311, 10, 3, 13}}
	})
	signedBy := func(p signingtest.Publisher, timestamp string) *signing.CodeSignature {
		options := remote.CodeOptions{Key: p.KeyFile, Certificate: p.ChainFile, Timestamp: []string{timestamp}}
		return signatureOf(t, sign(t, options, program(t, "win64")))
	}
	stamped, bare, stampedElsewhere := signedBy(publisher, server.URL), signedBy(publisher, remote.NoTimestamp), signedBy(publisher, stranger.server.URL)
	now, expired := time.Now(), publisher.Chain[0].NotAfter.Add(time.Hour)
	root, otherRoot := publisher.RootFile, stranger.RootFile
	both, chainOnly := signing.Judgement{ChainChecked: true, TimestampChecked: true}, signing.Judgement{ChainChecked: true}

	for name, test := range map[string]struct {
		signature             *signing.CodeSignature
		roots, timestampRoots string
		at                    time.Time
		want                  signing.Judgement
		problem               string
		exit                  fault.Kind
	}{
		"no roots":                       {signature: stamped, at: now},
		"one root for both":              {signature: stamped, roots: root, at: now, want: both},
		"a root for each":                {signature: stampedElsewhere, roots: root, timestampRoots: otherRoot, at: now, want: both},
		"no root for the timestamp":      {signature: stampedElsewhere, roots: root, at: now, want: chainOnly},
		"no timestamp":                   {signature: bare, roots: root, at: now, want: chainOnly},
		"expired since the timestamp":    {signature: stamped, roots: root, at: expired, want: both},
		"another root":                   {stamped, otherRoot, "", now, both, "does not chain", fault.Input},
		"another timestamp root":         {stamped, root, otherRoot, now, both, "the timestamp by", fault.Input},
		"expired without a timestamp":    {bare, root, "", expired, both, "has no timestamp", fault.Input},
		"expired, no timestamp or roots": {bare, "", "", expired, both, "expired on", fault.Input},
		"expired, timestamp unchecked":   {stampedElsewhere, root, "", expired, both, "cannot be checked", fault.Unavailable},
		"expired lifetime certificate":   {signedBy(lifetime, server.URL), root, "", expired, both, "expired on", fault.Input},
	} {
		judgement, err := test.signature.Judge(codeTrust(t, test.roots, test.timestampRoots), test.at)
		if test.problem == "" {
			assert.NoError(t, err, name)
			assert.Equal(t, test.want, judgement, name)
		} else if assert.ErrorContains(t, err, test.problem, name) {
			assert.Equal(t, test.exit, fault.KindOf(err), name)
		}
	}
}

func TestTimestampOutsideACertificatesLifeIsRefused(t *testing.T) {
	s := newStudio(t)
	for holder, expiry := range map[string]time.Time{"Test Publisher": s.Chain[0].NotAfter, "Test Timestamps": s.Chain[1].NotAfter} {
		s.server.SetClock(expiry.Add(time.Hour))
		signer, _, err := remote.OpenCodeSigner(t.Context(), s.options())
		assert.NoError(t, err)
		_, err = signer.Sign(t.Context(), write(t, "game.dll", program(t, "win64")))
		assert.ErrorIs(t, err, signing.ErrExpired)
		assert.ErrorContains(t, err, holder)
	}
}

func TestUnusableRootsCannotCheck(t *testing.T) {
	_, err := signing.LoadCodeTrust(write(t, "roots.pem", []byte("text")), "")
	assert.ErrorIs(t, err, signing.ErrTrustRoot)
	assert.Equal(t, fault.Unavailable, fault.KindOf(err))
}
