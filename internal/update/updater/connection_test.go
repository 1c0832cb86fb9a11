package updater

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/install/disktest"
	"github.com/fopack/fopack/internal/update/wire"
)

const shortTimeout = 200 * time.Millisecond

func TestServerThatIsDownSilentOrHoldsAnotherKey(t *testing.T) {
	t.Parallel()
	g := firstVersion(false)
	p, server, stranger := g.writeClient(t), g.serve(t), channelkey.Generate().Public()
	closed := listen(t)
	require.NoError(t, closed.Close())
	for _, endpoint := range []Endpoint{
		{Address: closed.Addr().String(), Keys: server.Keys},
		{Address: listen(t).Addr().String(), Keys: server.Keys, Timeout: shortTimeout},
		{Address: server.Address, Keys: []channelkey.Public{stranger}},
		{Address: server.Address},
	} {
		outcome, err := p.try(t.Context(), endpoint)
		assert.Equal(t, ConnectionFailed, outcome.Result)
		assert.Equal(t, fault.Unavailable, fault.KindOf(err))
	}
	p.update(Endpoint{Address: server.Address, Keys: []channelkey.Public{stranger, server.Keys[0]}}, ResourcesReady)
	p.update(Endpoint{Address: server.Address, Keys: []channelkey.Public{server.Keys[0], stranger}}, ResourcesReady)
}

func TestBadDescriptorFailsBeforeAnythingIsFetched(t *testing.T) {
	old := firstVersion(false)
	p, offer := old.writeClient(t), old.withArt("3.bin", "second").offer(t)
	before := tree(t, filepath.Dir(p.dir))
	servers := []*mock{
		{greeting: func(_ *wire.HandshakeAnswer, init *wire.InitData) { init.Descriptor = init.Descriptor[:200] }},
		{greeting: func(_ *wire.HandshakeAnswer, init *wire.InitData) { init.Descriptor = append(init.Descriptor, 0) }},
	}
	for _, name := range []string{
		"../Art.fores", "Art.patch.fores", "Art.zip", `..\Art.fores`, p.path("Art.fores"),
		`a\b.fores`, "a//b.fores", "~Art.fores", "Art.PATCH.fores", "\x1b[2J.fores",
	} {
		servers = append(servers, listing(t, func(entries []wire.Entry) []wire.Entry {
			bad := entries[1]
			bad.Name = name
			return append(entries, bad)
		}))
	}
	for _, server := range servers {
		p.update(server.serve(t, offer), Failed)
		assert.Empty(t, server.asked())
	}
	assert.Equal(t, before, tree(t, filepath.Dir(p.dir)))
}

func TestNativeNamesCannotReachTheHostOrLeaveTheDirectory(t *testing.T) {
	old := firstVersion(false)
	offer := old.withNewRuntime().offer(t)
	for name, written := range map[string]string{
		"Game.exe": "", "Game.EXE": "", "Game.dll.path": "", "Game.exe-staging": "", "Game.exe.fobackup": "",
		`Game.x\y`: "", "Other.dll": "", "game.dll": "", "sub/dir/Game.txt": "Game.txt",
	} {
		p := old.writeClient(t)
		want := tree(t, p.dir)
		if written != "" {
			want[written] = files{"": served(t, offer, "Game.pdb")}.digests()[""]
		}
		server := listing(t, func(entries []wire.Entry) []wire.Entry {
			last := entries[len(entries)-1]
			last.Name = name
			return []wire.Entry{last}
		})
		_, err := p.try(t.Context(), server.serve(t, offer))
		assert.Equal(t, written != "", err == nil, name)
		assert.Equal(t, want, tree(t, p.dir), name)
	}
}

func TestAnnouncedSizesAreNotBelieved(t *testing.T) {
	old := firstVersion(false)
	offer := old.withArt("3.bin", "second").offer(t)
	for want, change := range map[string]func(*wire.Entry){
		"its catalog has 3221225472 bytes": func(e *wire.Entry) { e.Header.IndexStoredSize = 3 << 30 },
		"over the limit":                   func(e *wire.Entry) { e.Header.IndexDecodedSize = 3 << 30; e.Header.IndexCodec = fores.Deflate },
		"its content hash is":              func(e *wire.Entry) { e.Header.ContentHash++ },
		"and the disk has": func(e *wire.Entry) {
			e.Name, e.Header.DataSize, e.Header.IndexOffset = "New.fores", 1<<60, 1<<60+fores.HeaderSize
		},
	} {
		p := old.writeClient(t)
		server := listing(t, func(entries []wire.Entry) []wire.Entry {
			change(&entries[1])
			entries[1].Size = entries[1].Header.Size()
			return entries
		})
		outcome, err := p.try(t.Context(), server.serve(t, offer))
		assert.Equal(t, Failed, outcome.Result)
		require.ErrorContains(t, err, want)
		p.requireContentOf(old)
	}
}

func TestBadRepliesFailAndChangeNothing(t *testing.T) {
	old := firstVersion(false)
	offer := old.withArt("3.bin", "second").offer(t)
	catalogAt := uint64(len(served(t, offer, "Art.fores"))) - uint64(catalogSize(t, offer, "Art.fores"))
	damageIf := func(damaged bool, data []byte) wire.Message {
		if damaged {
			data[len(data)/2]++
		}
		return fileData(data)
	}
	for want, reply := range map[string]func(wire.FileRequest, []byte) wire.Message{
		"with 0":                 func(wire.FileRequest, []byte) wire.Message { return fileData(nil) },
		"with -1":                func(wire.FileRequest, []byte) wire.Message { return wire.FileData{Size: -1} },
		"answered a request":     func(_ wire.FileRequest, data []byte) wire.Message { return fileData(append(data, 0)) },
		"from the server":        func(r wire.FileRequest, data []byte) wire.Message { return damageIf(r.Offset == catalogAt, data) },
		"the content is damaged": func(r wire.FileRequest, data []byte) wire.Message { return damageIf(r.Offset != catalogAt, data) },
	} {
		p := old.writeClient(t)
		server := &mock{reply: func(r wire.FileRequest, data []byte) []wire.Message { return []wire.Message{reply(r, data)} }}
		_, err := p.try(t.Context(), server.serve(t, offer))
		assert.ErrorContains(t, err, want)
		p.requireContentOf(old)
	}
}

func TestWholePackThatArrivesDamagedIsNotInstalled(t *testing.T) {
	old := firstVersion(false)
	p := old.writeClient(t)
	require.NoError(t, os.Remove(p.path(artBase)))
	server := &mock{reply: func(_ wire.FileRequest, data []byte) []wire.Message {
		data[len(data)/2]++
		return []wire.Message{fileData(data)}
	}}
	p.update(server.serve(t, old.offer(t)), Failed)
	assert.NoFileExists(t, p.path(artBase))
}

func TestServerCannotKeepAClientWaiting(t *testing.T) {
	t.Parallel()
	old := firstVersion(false)
	offer := old.withArt("3.bin", "second").offer(t)
	repeat := func(message func() wire.Message) func(*wire.Conn, net.Conn) {
		return func(conn *wire.Conn, _ net.Conn) {
			for conn.Send(message()) == nil {
				time.Sleep(5 * time.Millisecond)
			}
		}
	}
	for name, server := range map[string]*mock{
		"silence": {then: func(_ *wire.Conn, socket net.Conn) { _, _ = io.Copy(io.Discard, socket) }},
		"pings":   {then: repeat(func() wire.Message { return wire.Ping{} })},
		"chatter": {then: repeat(func() wire.Message { return wire.TimeSync{} })},
		"trickle": {reply: func(_ wire.FileRequest, data []byte) []wire.Message {
			time.Sleep(10 * time.Millisecond)
			return []wire.Message{fileData(data[:1])}
		}},
	} {
		endpoint := server.serve(t, offer)
		endpoint.Timeout = shortTimeout
		outcome, _ := old.writeClient(t).try(t.Context(), endpoint)
		assert.Equal(t, ConnectionFailed, outcome.Result, name)
	}
}

func TestDataThatNobodyAskedForEndsTheSession(t *testing.T) {
	server := &mock{then: func(conn *wire.Conn, _ net.Conn) { _ = conn.Send(fileData([]byte("x"))) }}
	s, err := dial(t.Context(), server.serve(t, firstVersion(false).offer(t)), wire.Handshake{})
	require.NoError(t, err)
	defer s.close()
	<-s.ended
	assert.ErrorContains(t, s.err, "not asked for")
}

func TestBusyClientKeepsItsConnectionAlive(t *testing.T) {
	t.Parallel()
	server := &mock{}
	endpoint := server.serve(t, firstVersion(false).offer(t))
	endpoint.Timeout = 2 * time.Second
	s, err := dial(t.Context(), endpoint, wire.Handshake{})
	require.NoError(t, err)
	defer s.close()
	require.Eventually(t, func() bool { return len(server.asked()) > 0 }, 10*time.Second, 10*time.Millisecond)
	assert.Zero(t, server.asked()[0].Size)
	assert.Equal(t, "FORS", string(readAll(t, s.fetch(&s.entries[0], []span{{0, 4}}, func(int64) {}))))
}

func TestInterruptEndsAWaitAtOnce(t *testing.T) {
	old := firstVersion(false)
	ctx, interrupt := context.WithCancel(t.Context())
	server := &mock{then: func(conn *wire.Conn, socket net.Conn) {
		_, _ = conn.Receive()
		interrupt()
		_, _ = io.Copy(io.Discard, socket)
	}}
	outcome, err := old.writeClient(t).try(ctx, server.serve(t, old.withArt("3.bin", "second").offer(t)))
	assert.Equal(t, Failed, outcome.Result)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestSmallPortionsAreReassembledWithoutWaste(t *testing.T) {
	old := firstVersion(false)
	p, offer := old.writeClient(t), old.offer(t)
	require.NoError(t, os.Remove(p.path(artBase)))
	server := &mock{reply: func(_ wire.FileRequest, data []byte) []wire.Message {
		return []wire.Message{wire.TimeSync{}, fileData(data[:min(len(data), 999)]), wire.HashList{}}
	}}
	assert.EqualValues(t, len(served(t, offer, "Art.fores")), p.update(server.serve(t, offer), ResourcesReady).Fetched)
	p.requireContentOf(old)
}

func TestSeveralRequestsAreInFlight(t *testing.T) {
	old := firstVersion(false)
	p := old.writeClient(t)
	require.NoError(t, os.Remove(p.path(artBase)))
	var unanswered atomic.Int32
	server := &mock{then: func(conn *wire.Conn, _ net.Conn) {
		for range windowChunks {
			if _, err := conn.Receive(); err == nil {
				unanswered.Add(1)
			}
		}
	}}
	p.update(server.serve(t, old.offer(t)), ConnectionFailed)
	assert.EqualValues(t, windowChunks, unanswered.Load())
}

// The engine's server drops a client whose answer to a ping is late. Here every
// write to the disk waits for such an answer, so the transfer outlasts them all.
func TestPingsOfEitherFormAreAnsweredWhileTheDiskIsBusy(t *testing.T) {
	old := firstVersion(false)
	offer := old.offer(t)
	art := []byte(served(t, offer, "Art.fores"))
	for _, long := range []bool{false, true} {
		connected, answers := make(chan *wire.Conn, 1), make(chan wire.Ping)
		server := &mock{then: func(conn *wire.Conn, _ net.Conn) {
			defer close(answers)
			connected <- conn
			for {
				switch message, _ := conn.Receive(); message := message.(type) {
				case wire.Ping:
					answers <- message
				case wire.FileRequest:
					_ = conn.Send(wire.FileData{Size: int(message.Size), Data: bytes.NewReader(art[message.Offset:])})
				default:
					return
				}
			}
		}}
		p, pings := old.writeClient(t), 0
		require.NoError(t, os.Remove(p.path(artBase)))
		p.disk = &disktest.Disk{Fail: func(_ int, change disktest.Change) error {
			if change.Op == disktest.Write {
				conn := <-connected
				connected <- conn
				assert.NoError(t, conn.Send(wire.Ping{Long: long}))
				answer := <-answers
				assert.Equal(t, wire.Ping{Answer: true, Long: long, Clock: answer.Clock}, answer)
				pings++
			}
			return nil
		}}
		p.update(server.serve(t, offer), ResourcesReady)
		assert.Greater(t, pings, 3)
	}
}
