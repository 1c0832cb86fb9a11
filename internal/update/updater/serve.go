package updater

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/update/wire"
)

// A server's limits, unless ServerOptions changes them.
const (
	DefaultMaxConnections = 2000
	DefaultIdleTimeout    = 2 * time.Minute
	DefaultGrace          = 10 * time.Second

	defaultPortion   = 1_000_000
	handshakeTimeout = 10 * time.Second
	acceptPause      = 50 * time.Millisecond
)

// ServerOptions configures a Server. Zero limits take their defaults.
type ServerOptions struct {
	Secret         channelkey.Secret
	InMemory       bool // load every file at start, instead of holding it open
	MaxConnections int
	IdleTimeout    time.Duration
	Grace          time.Duration // how long clients may go on once the server stops
	Log            *slog.Logger  // nil logs nothing
}

// Server hands out the files of an Offer. It keeps no state about transfers.
type Server struct {
	offer    *Offer
	served   *servedFiles
	options  ServerOptions
	acceptor *wire.Acceptor
	slots    chan struct{}
}

// NewServer opens the offered files. Replacing one on disk afterwards changes
// nothing for this server.
func NewServer(offer *Offer, options ServerOptions) (*Server, error) {
	options.MaxConnections = cmp.Or(options.MaxConnections, DefaultMaxConnections)
	options.IdleTimeout = cmp.Or(options.IdleTimeout, DefaultIdleTimeout)
	options.Grace = cmp.Or(options.Grace, DefaultGrace)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	served, err := openServedFiles(offer, options.InMemory)
	if err != nil {
		return nil, err
	}
	return &Server{
		offer:    offer,
		served:   served,
		options:  options,
		acceptor: wire.NewAcceptor(options.Secret, !offer.Uncompressed),
		slots:    make(chan struct{}, options.MaxConnections),
	}, nil
}

// Close releases the files, once every Serve has returned.
func (s *Server) Close() { s.served.close() }

// Serve answers the listener's clients until ctx ends. Then it closes the
// listener and gives those who are connected the grace period to finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	expired, expire := context.WithCancel(context.WithoutCancel(ctx))
	defer expire()

	var clients sync.WaitGroup
	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil { // such as too many open files, which passes
			s.options.Log.Warn("cannot accept", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		select {
		case s.slots <- struct{}{}:
			clients.Go(func() {
				s.attend(expired, socket)
				<-s.slots
			})
		default:
			s.options.Log.Warn("too many connections", "client", socket.RemoteAddr().String(), "limit", cap(s.slots))
			_ = socket.Close()
		}
	}
	defer time.AfterFunc(s.options.Grace, expire).Stop()
	clients.Wait()
}

func (s *Server) attend(ctx context.Context, socket net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	v := &visit{
		server: s,
		socket: &meteredConn{Conn: socket, writeTimeout: s.options.IdleTimeout, opened: time.Now()},
		opened: time.Now(),
	}
	err := v.run()
	_ = socket.Close()

	log := s.options.Log.With("client", socket.RemoteAddr().String(), "target", v.hello.Target,
		"compatibility", v.hello.Compatibility, "sent", v.socket.sent.Load(), "took", time.Since(v.opened).Round(time.Millisecond))
	if errors.Is(err, io.EOF) {
		log.Info("client left")
	} else {
		log.Warn("client dropped", "error", err)
	}
}

// visit is one client's connection.
type visit struct {
	server *Server
	socket *meteredConn
	conn   *wire.Conn
	opened time.Time
	hello  wire.Handshake
}

// run returns io.EOF when the client closes. The protocol has no error
// message: closing the connection is the only refusal.
func (v *visit) run() error {
	err := v.greet()
	if errors.Is(err, wire.ErrNoChannel) || errors.Is(err, errOtherGeneration) {
		// Closing with input unread would reset the connection and lose the answer.
		_, _ = io.CopyN(io.Discard, v.socket, defaultPortion)
	}
	for err == nil {
		_ = v.socket.SetReadDeadline(v.socket.deadline())
		err = v.answerNext()
	}
	return err
}

var errOtherGeneration = errors.New("the client speaks another generation of the protocol")

func (v *visit) greet() (err error) {
	_ = v.socket.SetReadDeadline(time.Now().Add(min(handshakeTimeout, v.server.options.IdleTimeout)))
	if v.conn, err = v.server.acceptor.Accept(v.socket); err != nil {
		return err
	}
	first, err := v.conn.Receive()
	if err != nil {
		return err
	}
	var ok bool
	if v.hello, ok = first.(wire.Handshake); !ok {
		return fmt.Errorf("received %T before the handshake", first)
	}
	offer := v.server.offer
	answer := wire.HandshakeAnswer{
		CompatibilityOutdated: v.hello.Compatibility != offer.Compatibility,
		UpdaterOutdated:       v.hello.UpdaterVersion != wire.Version,
		MetadataOutdated:      v.hello.MetadataVersion != "" && v.hello.MetadataVersion != offer.MetadataVersion,
		MetadataVersion:       offer.MetadataVersion,
	}
	if answer.UpdaterOutdated {
		return errors.Join(errOtherGeneration, v.conn.Send(answer, wire.Disconnect{}))
	}
	return v.conn.Send(answer, wire.InitData{Descriptor: v.server.served.descriptor(v.hello.Target)})
}

func (v *visit) answerNext() error {
	message, err := v.conn.Receive()
	if err != nil {
		return err
	}
	switch message := message.(type) {
	case wire.Ping:
		return answerPing(v.conn, message, v.opened)
	case wire.FileRequest:
		reply, err := v.server.served.read(message)
		if err != nil {
			return err
		}
		return v.conn.Send(reply)
	}
	return fmt.Errorf("received %T, which is no part of an update", message)
}
