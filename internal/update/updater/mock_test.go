package updater

import (
	"bytes"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/update/wire"
)

// mock is a server on loopback that serves an offer, and misbehaves where it is told to.
type mock struct {
	// greeting may change the first two messages.
	greeting func(answer *wire.HandshakeAnswer, init *wire.InitData)
	// reply may change or replace the answer to a request. An empty result closes the connection.
	reply func(request wire.FileRequest, data []byte) []wire.Message
	// then, if set, takes over the connection after the greeting.
	then func(conn *wire.Conn, socket net.Conn)

	mu       sync.Mutex
	requests []wire.FileRequest
}

func fileData(data []byte) wire.FileData {
	return wire.FileData{Size: len(data), Data: bytes.NewReader(data)}
}

// cutAfter answers until that many bytes of file data have been sent.
func cutAfter(budget int) *mock {
	return &mock{reply: func(_ wire.FileRequest, data []byte) []wire.Message {
		if data = data[:min(len(data), budget)]; len(data) == 0 {
			return nil
		}
		budget -= len(data)
		return []wire.Message{fileData(data)}
	}}
}

func (m *mock) serve(t testing.TB, offer *Offer) Endpoint {
	served, err := openServedFiles(offer, true)
	require.NoError(t, err)
	secret, listener := channelkey.Generate(), listen(t)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			_ = socket.SetDeadline(time.Now().Add(20 * time.Second))
			if conn, err := wire.NewAcceptor(secret, true).Accept(socket); err == nil {
				m.attend(conn, socket, offer, served)
			}
			_ = socket.(*net.TCPConn).CloseWrite()
			_, _ = io.Copy(io.Discard, socket)
			_ = socket.Close()
		}
	})
	t.Cleanup(func() { _ = listener.Close(); running.Wait(); served.close() })
	return Endpoint{Address: listener.Addr().String(), Keys: []channelkey.Public{secret.Public()}}
}

func (m *mock) attend(conn *wire.Conn, socket net.Conn, offer *Offer, served *servedFiles) {
	first, _ := conn.Receive()
	hello, _ := first.(wire.Handshake)
	answer := wire.HandshakeAnswer{CompatibilityOutdated: hello.Compatibility != offer.Compatibility, MetadataVersion: offer.MetadataVersion}
	init := wire.InitData{Descriptor: served.descriptor(hello.Target)}
	if m.greeting != nil {
		m.greeting(&answer, &init)
	}
	if _ = conn.Send(answer, init); m.then != nil {
		m.then(conn, socket)
		return
	}
	for {
		message, err := conn.Receive()
		if err != nil {
			return
		}
		if request, ok := message.(wire.FileRequest); ok && !m.answer(conn, served, request) {
			return
		}
	}
}

func (m *mock) answer(conn *wire.Conn, served *servedFiles, request wire.FileRequest) bool {
	m.mu.Lock()
	m.requests = append(m.requests, request)
	m.mu.Unlock()
	portion, err := served.read(request)
	if err != nil {
		return false
	}
	data, _ := io.ReadAll(portion.Data)
	replies := []wire.Message{fileData(data)}
	if m.reply != nil {
		replies = m.reply(request, data)
	}
	return len(replies) > 0 && conn.Send(replies...) == nil
}

func (m *mock) asked() []wire.FileRequest {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// listing returns a mock whose descriptor is changed entry by entry.
func listing(t testing.TB, change func([]wire.Entry) []wire.Entry) *mock {
	return &mock{greeting: func(_ *wire.HandshakeAnswer, init *wire.InitData) {
		entries, err := wire.ParseDescriptor(init.Descriptor)
		if err != nil {
			t.Error(err)
		}
		init.Descriptor = wire.EncodeDescriptor(change(entries))
	}}
}

// rawClient is a connection on which a test says what it likes.
type rawClient struct {
	*wire.Conn
	t      testing.TB
	socket net.Conn
}

func dialSocket(t testing.TB, server Endpoint) net.Conn {
	socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	require.NoError(t, socket.SetDeadline(time.Now().Add(20*time.Second)))
	return socket
}

func dialRaw(t testing.TB, server Endpoint) rawClient {
	socket := dialSocket(t, server)
	conn, err := wire.Connect(socket, server.Keys)
	require.NoError(t, err)
	return rawClient{conn, t, socket}
}

func (c rawClient) next() wire.Message {
	message, err := c.Receive()
	require.NoError(c.t, err)
	return message
}

func (c rawClient) greet(target string) []wire.Entry {
	require.NoError(c.t, c.Send(wire.Handshake{UpdaterVersion: wire.Version, Target: target}))
	require.IsType(c.t, wire.HandshakeAnswer{}, c.next())
	entries, err := wire.ParseDescriptor(c.next().(wire.InitData).Descriptor)
	require.NoError(c.t, err)
	return entries
}

// requireDropped reads until the server closes, which it must do before the socket's deadline.
func requireDropped(t testing.TB, socket net.Conn) {
	t.Helper()
	_, err := io.Copy(io.Discard, socket)
	if netErr, ok := err.(net.Error); ok { //nolint:errorlint // never wrapped
		require.False(t, netErr.Timeout(), "the server kept the connection")
	}
}

func names(entries []wire.Entry) (all []string) {
	for _, entry := range entries {
		all = append(all, entry.Name)
	}
	return all
}
