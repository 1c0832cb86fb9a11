package remote

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/digitorus/timestamp"
	"github.com/sassoftware/relic/v8/lib/pkcs9"

	"github.com/fopack/fopack/internal/fault"
)

const (
	// A server that fails is tried again after 0.25, 0.5, 1 and 2 s.
	firstBackoff = 250 * time.Millisecond
	maxFailures  = 5
	// A server that limits its rate is waited for, this long at most for one file.
	maxThrottle = 5 * time.Minute
)

// timestamper asks RFC 3161 servers in order. Requests go one at a time, so that what one
// file learns about a server's state spares the others, and a rate limit is not made worse.
type timestamper struct {
	servers []*timestampServer
	backoff time.Duration
	notify  func(format string, args ...any)
	busy    sync.Mutex
}

type timestampServer struct {
	url       *url.URL
	failures  int // since its last success
	throttled time.Duration
	notBefore time.Time
	lastError error
}

func newTimestamper(addresses []string, notify func(format string, args ...any)) (*timestamper, error) {
	t := &timestamper{backoff: firstBackoff, notify: notify}
	for i, address := range addresses {
		parsed, ok := parseWebAddress(address)
		if !ok {
			return nil, fault.Usagef("timestamp server %d is not an http:// or https:// address", i+1)
		}
		t.servers = append(t.servers, &timestampServer{url: parsed})
	}
	return t, nil
}

// name leaves out the parts of an address that can hold a credential.
func (s *timestampServer) name() string { return s.url.Scheme + "://" + s.url.Host + s.url.Path }

func (t *timestamper) Servers() []string {
	names := make([]string, len(t.servers))
	for i, server := range t.servers {
		names[i] = server.name()
	}
	return names
}

func (t *timestamper) Timestamp(ctx context.Context, signature []byte) ([]byte, string, error) {
	t.busy.Lock()
	defer t.busy.Unlock()
	for {
		server := t.next()
		if server == nil {
			return nil, "", t.allFailed()
		}
		select {
		case <-ctx.Done():
			return nil, "", ctx.Err()
		case <-time.After(time.Until(server.notBefore)):
		}
		token, err := requestToken(ctx, server.url.String(), signature)
		if err == nil {
			server.failures, server.throttled, server.notBefore = 0, 0, time.Time{}
			return token, server.name(), nil
		}
		if ctx.Err() != nil {
			return nil, "", ctx.Err()
		}
		t.notify("timestamp server %s: %v", server.name(), err)
		server.recordFailure(err, t.backoff)
	}
}

// next picks the server that can be asked soonest. Of those that have not failed, that is
// the first in the list.
func (t *timestamper) next() *timestampServer {
	usable := slices.DeleteFunc(slices.Clone(t.servers), func(server *timestampServer) bool {
		return server.failures >= maxFailures || server.throttled > maxThrottle
	})
	if len(usable) == 0 {
		return nil
	}
	return slices.MinFunc(usable, func(a, b *timestampServer) int { return a.notBefore.Compare(b.notBefore) })
}

func (s *timestampServer) recordFailure(err error, backoff time.Duration) {
	wait := backoff << s.failures
	if refused, ok := errors.AsType[*refusal](err); ok {
		if refused.status == http.StatusTooManyRequests && refused.retryAfter == 0 {
			wait *= 4 // public servers count requests over about 15 s
		}
		wait = max(wait, refused.retryAfter)
	}
	s.failures++
	s.throttled += wait
	s.notBefore = time.Now().Add(wait)
	s.lastError = err
}

func (t *timestamper) allFailed() error {
	reasons := make([]string, len(t.servers))
	for i, server := range t.servers {
		reasons[i] = fmt.Sprintf("%s: %v", server.name(), server.lastError)
	}
	return fault.Unavailablef("no timestamp server answered: %s", strings.Join(reasons, "; ")).
		Hintf("list another server under `timestamp`, or try later; finished signatures are reused")
}

func requestToken(ctx context.Context, address string, signature []byte) ([]byte, error) {
	nonce, err := rand.Int(rand.Reader, new(big.Int).Lsh(big.NewInt(1), 63))
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(signature)
	query, err := (&timestamp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: digest[:], Certificates: true, Nonce: nonce}).Marshal()
	if err != nil {
		return nil, err
	}
	body, err := fetch(ctx, http.MethodPost, address, http.Header{"Content-Type": {"application/timestamp-query"}}, query)
	if err != nil {
		return nil, err
	}
	reply, err := timestamp.ParseResponse(withOnlyX509(body))
	switch _, malformed := errors.AsType[asn1.StructuralError](err); {
	case malformed:
		return nil, errors.New("the answer is no RFC 3161 timestamp")
	case err != nil:
		return nil, fmt.Errorf("the answer is no valid timestamp: %w", err)
	case !bytes.Equal(reply.HashedMessage, digest[:]) || reply.Nonce == nil || reply.Nonce.Cmp(nonce) != 0:
		return nil, errors.New("the timestamp answers another request")
	case len(reply.Certificates) == 0:
		return nil, errors.New("the timestamp lacks its certificate")
	}
	return reply.RawToken, nil
}

// withOnlyX509 takes attribute certificates out of a reply, as the parser refuses them. Microsoft's tokens hold one.
// No signature covers the list of certificates. A reply that cannot be read is left for the parser to refuse.
func withOnlyX509(body []byte) []byte {
	var reply pkcs9.TimeStampResp
	if _, err := asn1.Unmarshal(body, &reply); err != nil {
		return body
	}
	signed := &reply.TimeStampToken.Content
	all := len(signed.Certificates)
	signed.Certificates = slices.DeleteFunc(signed.Certificates, func(choice asn1.RawValue) bool { return choice.Class != asn1.ClassUniversal })
	if shorter, err := asn1.Marshal(reply); err == nil && len(signed.Certificates) < all {
		return shorter
	}
	return body
}
