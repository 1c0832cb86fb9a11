package oci

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/fopack/fopack/internal/fault"
)

// connections is how many blobs travel at once.
const connections = 8

// newTransport speaks HTTP/1.1 only: over HTTP/2 all transfers would share one TCP window.
func newTransport(silence time.Duration) *http.Transport {
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		MaxIdleConnsPerHost: 2 * connections,
		TLSHandshakeTimeout: 30 * time.Second,
		DisableCompression:  true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, silence}, nil
		},
	}
}

// watchedConn fails when nothing has moved for a while. A deadline for the whole
// request would instead punish large files on slow links.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}

// ReadFrom sends a request's body in larger pieces than net/http would.
func (c watchedConn) ReadFrom(r io.Reader) (int64, error) { return copyLarge(c, r) }

type copyBuffer [256 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

func copyLarge(w io.Writer, r io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:])
}

const plainHTTPHint = "pass --plain-http if the network is trusted"

// guard lies below authentication, so it sees every request: to the registry, to
// its token service, and to wherever they redirect.
type guard struct {
	next http.RoundTripper
	ref  Reference
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	local := isLoopback(g.ref.parsed.Context().RegistryStr()) && isLoopback(request.URL.Host)
	if request.URL.Scheme != "https" && !local && !g.ref.plainHTTP {
		return nil, fault.Unavailablef("refused to reach %s without TLS", request.URL.Host).Hintf(plainHTTPHint)
	}
	// After renewing a token, the layer above sends the same request again, with its body spent.
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		request.Body = body
	}
	return g.next.RoundTrip(request)
}
