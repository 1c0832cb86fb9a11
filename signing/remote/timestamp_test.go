package remote

import (
	"bytes"
	"context"
	"encoding/asn1"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sassoftware/relic/v8/lib/pkcs9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/signing/signingtest"
)

func newServer(t *testing.T) *signingtest.TimestampServer {
	return signingtest.NewTimestampServer(t, signingtest.NewAuthority(t))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func impatient(t *testing.T, addresses ...string) *timestamper {
	client, err := newTimestamper(addresses, t.Logf)
	require.NoError(t, err)
	client.backoff = time.Millisecond
	return client
}

func stamp(t *testing.T, client *timestamper, times int) {
	t.Helper()
	for range times {
		token, _, err := client.Timestamp(t.Context(), []byte("signature"))
		require.NoError(t, err)
		require.NotEmpty(t, token)
	}
}

func failing(first, last int, failure signingtest.Failure) func(int) signingtest.Failure {
	return func(call int) signingtest.Failure {
		if call < first || call > last {
			return signingtest.Failure{}
		}
		return failure
	}
}

func TestRateLimitedServerHandsOverToTheNext(t *testing.T) {
	limited, spare := newServer(t), newServer(t)
	limited.Fail(failing(3, 100, signingtest.Failure{Status: http.StatusTooManyRequests, RetryAfter: "60"}))
	stamp(t, impatient(t, limited.URL, spare.URL), 6)
	assert.Equal(t, 3, limited.Calls(), "it is left alone for as long as it asked")
	assert.Equal(t, 4, spare.Calls())
}

func TestRetryAfterIsWaitedOut(t *testing.T) {
	server := newServer(t)
	server.Fail(failing(1, 1, signingtest.Failure{Status: http.StatusTooManyRequests, RetryAfter: "1"}))
	start := time.Now()
	stamp(t, impatient(t, server.URL), 1)
	assert.GreaterOrEqual(t, time.Since(start), time.Second)
	assert.Equal(t, 2, server.Calls())
}

func TestPassingFailuresDoNotAddUp(t *testing.T) {
	server := newServer(t)
	server.Fail(func(call int) signingtest.Failure {
		return signingtest.Failure{Status: map[bool]int{true: http.StatusBadGateway}[call%3 != 0]}
	})
	stamp(t, impatient(t, server.URL), 4)
	assert.Equal(t, 12, server.Calls())
}

func TestAllServersDown(t *testing.T) {
	broken, tomorrow := newServer(t), newServer(t)
	broken.Fail(failing(1, 100, signingtest.Failure{Status: http.StatusServiceUnavailable}))
	tomorrow.Fail(failing(1, 100, signingtest.Failure{Status: http.StatusTooManyRequests, RetryAfter: time.Now().Add(24 * time.Hour).UTC().Format(http.TimeFormat)}))
	portal := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") })
	withSecrets := strings.Replace(broken.URL, "//", "//user:hunter2@", 1) + "/tsa?key=hunter2"
	client := impatient(t, withSecrets, tomorrow.URL, portal)
	for range 2 {
		_, _, err := client.Timestamp(t.Context(), nil)
		assert.Equal(t, fault.Unavailable, fault.KindOf(err))
		assert.ErrorContains(t, err, broken.URL+"/tsa: HTTP 503")
		assert.ErrorContains(t, err, tomorrow.URL+": HTTP 429 Too Many Requests, retry after 2")
		assert.ErrorContains(t, err, portal+": the answer is no RFC 3161 timestamp")
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.Equal(t, maxFailures, broken.Calls(), "the second file does not wait for them again")
	assert.Equal(t, 1, tomorrow.Calls())
}

func TestReplayedTokenIsRefused(t *testing.T) {
	server := newServer(t)
	var first []byte
	replaying := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if first == nil {
			query, _ := io.ReadAll(r.Body)
			first, _ = fetch(r.Context(), http.MethodPost, server.URL, http.Header{}, query)
		}
		_, _ = io.Copy(w, bytes.NewReader(first))
	})
	client := impatient(t, replaying)
	stamp(t, client, 1)
	_, _, err := client.Timestamp(t.Context(), []byte("signature"))
	assert.ErrorContains(t, err, "answers another request")
}

func TestWaitingCanBeInterrupted(t *testing.T) {
	server := newServer(t)
	server.Fail(failing(1, 1, signingtest.Failure{Status: http.StatusTooManyRequests, RetryAfter: "200"}))
	ctx, cancel := context.WithCancel(t.Context())
	client := impatient(t, server.URL)
	client.notify = func(string, ...any) { cancel() }
	_, _, err := client.Timestamp(ctx, nil)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestTokenWithAnAttributeCertificate(t *testing.T) {
	authority := newServer(t)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		query, _ := io.ReadAll(r.Body)
		body, err := fetch(r.Context(), http.MethodPost, authority.URL, r.Header, query)
		assert.NoError(t, err)
		var reply pkcs9.TimeStampResp
		_, err = asn1.Unmarshal(body, &reply)
		assert.NoError(t, err)
		attributes := asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: 1, IsCompound: true, Bytes: []byte{0x30, 0x03, 0x02, 0x01, 0x01}}
		reply.TimeStampToken.Content.Certificates = append(reply.TimeStampToken.Content.Certificates, attributes)
		body, err = asn1.Marshal(reply)
		assert.NoError(t, err)
		_, _ = w.Write(body)
	})
	stamp(t, impatient(t, address), 1)
}
