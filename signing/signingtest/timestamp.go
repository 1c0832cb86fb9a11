// Package signingtest provides loopback stand-ins for the services that signing needs, and
// runs the outside tools that judge signatures.
package signingtest

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/signing/throwaway"
)

// TimestampServer is an RFC 3161 server whose clock moves on by a second with each token, so
// that no two tokens are alike.
type TimestampServer struct {
	URL string

	t          testing.TB
	credential *throwaway.Credential

	mutex   sync.Mutex
	calls   int
	now     time.Time
	failure func(call int) Failure
}

// Failure is an HTTP answer in place of a token. The zero value lets the request succeed.
type Failure struct {
	Status     int
	RetryAfter string
}

// NewTimestampServer starts a server, certified by authority, that stops with the test.
func NewTimestampServer(t testing.TB, authority *throwaway.Credential) *TimestampServer {
	t.Helper()
	// RFC 3161 wants this usage marked critical, which the ExtKeyUsage field does not do.
	usage, err := asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 8}})
	require.NoError(t, err)
	credential, err := authority.Issue(&x509.Certificate{
		Subject:         pkix.Name{CommonName: "Test Timestamps"},
		NotBefore:       authority.Chain[0].NotBefore,
		NotAfter:        authority.Chain[0].NotAfter,
		KeyUsage:        x509.KeyUsageDigitalSignature,
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: usage}},
	}, nil)
	require.NoError(t, err)
	s := &TimestampServer{t: t, credential: credential, now: time.Now()}
	server := httptest.NewServer(http.HandlerFunc(s.answer))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Calls counts the requests so far, failed ones included.
func (s *TimestampServer) Calls() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.calls
}

// SetClock sets the time of the next token.
func (s *TimestampServer) SetClock(now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.now = now
}

// Fail scripts the answers: failure is asked about each call, counted from 1. Nil ends that.
func (s *TimestampServer) Fail(failure func(call int) Failure) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.failure = failure
}

func (s *TimestampServer) answer(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.calls++
	if s.failure != nil {
		if failure := s.failure(s.calls); failure.Status != 0 {
			w.Header().Set("Retry-After", failure.RetryAfter)
			http.Error(w, "<html>try later</html>", failure.Status)
			return
		}
	}
	query, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	reply, err := s.reply(query)
	if assert.NoError(s.t, err) {
		w.Header().Set("Content-Type", "application/timestamp-reply")
		_, _ = w.Write(reply)
	}
}

func (s *TimestampServer) reply(query []byte) ([]byte, error) {
	request, err := timestamp.ParseRequest(query)
	if err != nil {
		return nil, err
	}
	token := timestamp.Timestamp{
		HashAlgorithm:     request.HashAlgorithm,
		HashedMessage:     request.HashedMessage,
		Nonce:             request.Nonce,
		Time:              s.now,
		Policy:            asn1.ObjectIdentifier{1, 2, 3},
		AddTSACertificate: true,
		Certificates:      s.credential.Chain[1:],
	}
	s.now = s.now.Add(time.Second)
	return token.CreateResponseWithOpts(s.credential.Chain[0], s.credential.Key, crypto.SHA256)
}
