package updater

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/wire"
)

// DefaultTimeout is how long a client waits for a silent server, as the engine's does.
const DefaultTimeout = 30 * time.Second

// Endpoint is a server as a client knows it.
type Endpoint struct {
	Address string
	Keys    []channelkey.Public
	Timeout time.Duration // zero means DefaultTimeout
}

// session is a client's connection. A goroutine of its own receives, so pings
// are answered while the caller hashes or writes.
type session struct {
	endpoint Endpoint
	socket   *meteredConn
	conn     *wire.Conn
	opened   time.Time
	unwatch  func() bool

	answer  wire.HandshakeAnswer
	entries []wire.Entry

	chunkSize int
	payload   atomic.Int64 // bytes of file data received

	asking sync.Mutex
	asked  []*chunk // in the order of their requests

	ended chan struct{}
	err   error // why receiving ended
}

// dial connects, shakes hands and reads the server's list of files.
func dial(ctx context.Context, endpoint Endpoint, hello wire.Handshake) (*session, error) {
	endpoint.Timeout = cmp.Or(endpoint.Timeout, DefaultTimeout)
	dialer := net.Dialer{Timeout: endpoint.Timeout}
	socket, err := dialer.DialContext(ctx, "tcp", endpoint.Address)
	if dialing, ok := errors.AsType[*net.OpError](err); ok {
		err = dialing.Err // without the address, which the message starts with
	}
	if err != nil {
		return nil, connectionFailed(endpoint.Address, err)
	}
	s := &session{
		endpoint:  endpoint,
		socket:    &meteredConn{Conn: socket, writeTimeout: endpoint.Timeout, opened: time.Now()},
		opened:    time.Now(),
		unwatch:   context.AfterFunc(ctx, func() { _ = socket.Close() }),
		chunkSize: minChunk,
		ended:     make(chan struct{}),
	}
	if err := s.start(hello); err != nil {
		close(s.ended)
		s.close()
		return nil, err
	}
	go s.receive()
	go s.keepAlive()
	return s, nil
}

func (s *session) start(hello wire.Handshake) error {
	_ = s.socket.SetReadDeadline(time.Now().Add(s.endpoint.Timeout))
	descriptor, err := s.greet(hello)
	if err != nil {
		return s.broken(err)
	}
	_ = s.socket.SetReadDeadline(time.Time{})
	if s.answer.UpdaterOutdated {
		return refused(UpdaterOutdated, "install the latest full client",
			"%s does not speak generation %d of the update protocol", s.endpoint.Address, hello.UpdaterVersion)
	}
	if s.entries, err = wire.ParseDescriptor(descriptor); err != nil {
		return fault.Inputf("%s: %w", s.endpoint.Address, err)
	}
	return nil
}

func (s *session) greet(hello wire.Handshake) (descriptor []byte, err error) {
	if s.conn, err = wire.Connect(s.socket, s.endpoint.Keys); err != nil {
		if s.socket.received.Load() == 0 && !errors.Is(err, os.ErrDeadlineExceeded) {
			err = turnedAway{err}
		}
		return nil, err
	}
	if err := s.conn.Send(hello); err != nil {
		return nil, err
	}
	if s.answer, err = expect[wire.HandshakeAnswer](s); err != nil || s.answer.UpdaterOutdated {
		return nil, err
	}
	data, err := expect[wire.InitData](s)
	return data.Descriptor, err
}

// turnedAway is a connection that the server closed before it said anything.
type turnedAway struct{ error }

func (t turnedAway) Unwrap() error { return t.error }

// expect returns the next message that concerns an update, which must be a T.
func expect[T wire.Message](s *session) (T, error) {
	var none T
	for {
		message, err := s.conn.Receive()
		if err != nil {
			return none, err
		}
		switch message := message.(type) {
		case T:
			return message, nil
		case wire.TimeSync, wire.HashList:
		case wire.Ping:
			if err := answerPing(s.conn, message, s.opened); err != nil {
				return none, err
			}
		case wire.Disconnect:
			return none, io.EOF
		default:
			return none, fmt.Errorf("received %T, expected %T", message, none)
		}
	}
}

// answerPing replies in the form that the peer used. Neither end pings first,
// because the form that a peer understands is unknown until it does.
func answerPing(conn *wire.Conn, ping wire.Ping, opened time.Time) error {
	if ping.Answer {
		return nil
	}
	return conn.Send(wire.Ping{Answer: true, Long: ping.Long, Clock: time.Since(opened).Milliseconds()})
}

func (s *session) broken(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errors.New("the server closed the connection early")
	} else if errors.Is(cause, os.ErrDeadlineExceeded) {
		cause = fmt.Errorf("the server did not answer within %s", s.endpoint.Timeout)
	}
	return connectionFailed(s.endpoint.Address, cause)
}

func (s *session) close() {
	s.unwatch()
	_ = s.socket.Close()
	<-s.ended
}

// meteredConn counts traffic and gives each write a deadline.
type meteredConn struct {
	net.Conn
	writeTimeout   time.Duration
	received, sent atomic.Int64
	// readBy is when the slowest reader will have had all that was written, in nanoseconds after opened.
	readBy atomic.Int64
	opened time.Time
}

// A write returns once the system has the bytes, which may be minutes before a peer on a modem does.
// So the peer is given one more timeout for each slowestRead bytes: about 1 kB/s, at the default of a server.
const (
	slowestRead = 128 << 10
	maxBacklog  = 2 << 20
)

// deadline is when a peer that does nothing from now on has been idle for the timeout.
func (c *meteredConn) deadline() time.Time {
	return c.opened.Add(max(time.Duration(c.readBy.Load()), time.Since(c.opened))).Add(c.writeTimeout)
}

func (c *meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

func (c *meteredConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(c.deadline())
	n, err := c.Conn.Write(p)
	now, perByte := time.Since(c.opened), min(c.writeTimeout, 24*time.Hour)/slowestRead
	c.readBy.Store(int64(min(max(time.Duration(c.readBy.Load()), now)+time.Duration(n)*perByte, now+maxBacklog*perByte)))
	c.sent.Add(int64(n))
	return n, err
}
