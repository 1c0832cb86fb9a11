package updater

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/progress"
	"github.com/fopack/fopack/internal/update/wire"
)

func request(entry wire.Entry, offset, size uint64) wire.FileRequest {
	return wire.FileRequest{Index: entry.Index, Offset: offset, Size: size, Hash: entry.Hash}
}

func TestServerHandsOutTheApprovedBytesFromMemoryAndFromDisk(t *testing.T) {
	eachLayout(t, func(t *testing.T, g game) {
		approved := g.offer(t)
		for _, inMemory := range []bool{true, false} {
			dir := g.writeServer(t)
			offer := g.offerOf(t, dir)
			offer.Uncompressed = inMemory
			server := serve(t, offer, ServerOptions{InMemory: inMemory})
			assert.Equal(t, []string{"Metadata.fores", "Art.fores", "Game.dll", "Game.dll.pdb", "Game.pdb"}, names(dialRaw(t, server).greet(windows)))
			// Windows refuses to replace an open file, which keeps it just as well.
			_ = os.Rename(testtool.WriteFile(t, dir, "next", "a later release"), filepath.Join(g.servedDir(dir), "Art.fores"))

			audited, err := Audit(t.Context(), server, approved, []string{"Web-wasm"}, progress.Silent{})
			require.NoError(t, err)
			assert.Equal(t, []int{2, 7}, []int{audited.Targets, audited.Files})
		}
	})
}

func TestAuditFindsEveryDifference(t *testing.T) {
	g := firstVersion(false)
	approved := g.offer(t)
	natives := filepath.Join("PlatformBinaries", windows)
	for want, change := range map[string]func(p *player){
		// The header is untouched, so the descriptor is the approved one.
		"sends Art.fores with SHA-256":         func(p *player) { p.flipByte("Resources/Client/Art.fores", 5000) },
		"announces Game.dll with":              func(p *player) { p.flipByte(filepath.Join(natives, "Game.dll"), 5000) },
		"does not offer":                       func(p *player) { require.NoError(t, os.Remove(p.path(filepath.Join(natives, "Game.pdb")))) },
		`asked as Linux-x64: offers "Game.so"`: func(p *player) { p.write("PlatformBinaries/Linux-x64/Game.so", "unapproved") },
	} {
		dir := g.writeServer(t)
		change(&player{t: t, dir: dir})
		_, err := Audit(t.Context(), serve(t, g.offerOf(t, dir), ServerOptions{}), approved, nil, progress.Silent{})
		require.ErrorContains(t, err, want)
		assert.Len(t, fault.Split(err), 1)
		assert.Equal(t, fault.Input, fault.KindOf(err))
	}

	other := g.offer(t)
	other.Compatibility, other.MetadataVersion = "c9", "m9"
	server := serve(t, other, ServerOptions{})
	_, err := Audit(t.Context(), server, approved, nil, progress.Silent{})
	require.ErrorContains(t, err, `compatibility string "c1" outdated`)
	require.ErrorContains(t, err, `metadata version "m9"`)

	server.Keys = []channelkey.Public{channelkey.Generate().Public()}
	_, err = Audit(t.Context(), server, approved, nil, progress.Silent{})
	assert.Equal(t, fault.Unavailable, fault.KindOf(err))
}

func TestTargetsOwnPackReplacesTheCommonOne(t *testing.T) {
	eachLayout(t, func(t *testing.T, g game) {
		dir, own := g.writeServer(t), g.withArt("managed.dll", "windows")
		writePack(t, filepath.Join(dir, "PlatformBinaries", windows, "Art.fores"), own.art)
		testtool.WriteFile(t, dir, "PlatformBinaries/loose.txt", "ignored")
		server := serve(t, g.offerOf(t, dir), ServerOptions{})

		assert.Equal(t, []string{"Metadata.fores", "Art.fores", "Game.dll", "Game.dll.pdb", "Game.pdb"}, names(dialRaw(t, server).greet(windows)))
		unknown := dialRaw(t, server).greet("Linux-unknown")
		assert.Equal(t, []string{"Metadata.fores", "Art.fores"}, names(unknown))
		assert.EqualValues(t, len(g.art), unknown[1].Header.EntryCount)
		p := g.writeClient(t)
		p.update(server, ResourcesReady)
		p.requireContentOf(own)
	})
}

func TestServerDoesNotStartOnAWrongPackage(t *testing.T) {
	eachLayout(t, func(t *testing.T, g game) {
		other := g
		other.metadata = "m2"
		for want, change := range map[string]func(dir, packs string){
			"Art.fores: is missing":                func(_, packs string) { require.NoError(t, os.Remove(filepath.Join(packs, "Art.fores"))) },
			"Art.fores: not a resource pack":       func(_, packs string) { testtool.WriteFile(t, packs, "Art.fores", "junk") },
			`version "m2", and its own packs "m1"`: func(_, packs string) { other.writeClientPacks(t, packs) },
			"is a subdirectory":                    func(dir, _ string) { testtool.WriteFile(t, dir, "PlatformBinaries/"+windows+"/sub/x", "") },
			"a..b: a name must be relative":        func(dir, _ string) { testtool.WriteFile(t, dir, "PlatformBinaries/"+windows+"/a..b", "") },
			"holds no packaged server":             func(dir, _ string) { require.NoError(t, os.Remove(filepath.Join(dir, "Game_Server"))) },
		} {
			dir := g.writeServer(t)
			change(dir, g.servedDir(dir))
			offer, err := OpenOffer(t.Context(), openPackage(t, dir))
			if err == nil {
				_, err = NewServer(offer, ServerOptions{})
			}
			assert.ErrorContains(t, err, want)
		}
	})
}

func TestAnswerThatDisagreesWithTheServedPacks(t *testing.T) {
	eachLayout(t, func(t *testing.T, g game) {
		offer := g.offer(t)
		offer.MetadataVersion = "m2"
		p := g.writeClient(t)
		p.update(serve(t, offer, ServerOptions{}), MetadataMismatch)
		unpackaged := &mock{greeting: func(_ *wire.HandshakeAnswer, init *wire.InitData) { init.Descriptor = nil }}
		p.update(unpackaged.serve(t, offer), MetadataMismatch)
	})
}

func TestHandshakeFlags(t *testing.T) {
	server := firstVersion(false).serve(t)
	for hello, want := range map[wire.Handshake]wire.HandshakeAnswer{
		{Compatibility: "c1", MetadataVersion: "m1"}: {},
		{Compatibility: "c1"}:                        {},
		{Compatibility: "c0", MetadataVersion: "m0"}: {CompatibilityOutdated: true, MetadataOutdated: true},
	} {
		client := dialRaw(t, server)
		hello.UpdaterVersion, want.MetadataVersion = wire.Version, "m1"
		require.NoError(t, client.Send(hello))
		assert.Equal(t, want, client.next())
		assert.IsType(t, wire.InitData{}, client.next())
	}
}

func TestReplyIsAtMostOnePortion(t *testing.T) {
	g := firstVersion(false)
	g.art["large.bin"] = string(sample.Noise("large", defaultPortion))
	client := dialRaw(t, g.serve(t))
	art := client.greet(windows)[1]
	size := uint64(art.Size)
	for want, asked := range map[int]wire.FileRequest{defaultPortion: request(art, 0, size), 7: request(art, size-7, 7), 0: request(art, size, 0)} {
		require.NoError(t, client.Send(asked))
		assert.Len(t, readAll(t, client.next().(wire.FileData).Data), want)
	}
}

func TestBadRequestClosesOnlyItsOwnConnection(t *testing.T) {
	server := firstVersion(false).serve(t)
	good := dialRaw(t, server)
	art := good.greet(windows)[1]
	size := uint64(art.Size)
	for _, bad := range []wire.Message{
		wire.FileRequest{Index: 99},
		wire.FileRequest{Index: math.MaxUint32},
		wire.FileRequest{Index: art.Index, Size: 1, Hash: art.Hash + 1},
		request(art, size+1, 0),
		request(art, 1, size),
		request(art, 2, math.MaxUint64),
		wire.Handshake{UpdaterVersion: wire.Version},
		wire.Handshake{Target: strings.Repeat("x", 5000)},
		wire.TimeSync{},
		fileData([]byte("x")),
	} {
		client := dialRaw(t, server)
		client.greet(windows)
		require.NoError(t, client.Send(bad))
		_, err := client.Receive()
		require.Error(t, err, "%#v", bad)
		requireDropped(t, client.socket)
	}
	early := dialRaw(t, server)
	require.NoError(t, early.Send(request(art, 0, 1)))
	_, err := early.Receive()
	require.Error(t, err)

	require.NoError(t, good.Send(request(art, 0, 4)))
	assert.Equal(t, "FORS", string(readAll(t, good.next().(wire.FileData).Data)))
}

func TestOtherGenerationsAreToldThatTheyAreOutdated(t *testing.T) {
	g := firstVersion(false)
	offer := g.offer(t)
	offer.Uncompressed = true
	server := serve(t, offer, ServerOptions{})

	client := dialRaw(t, server)
	require.NoError(t, client.Send(wire.Handshake{Compatibility: "c1", UpdaterVersion: 4}, wire.Ping{}))
	assert.Equal(t, wire.HandshakeAnswer{UpdaterOutdated: true, MetadataVersion: "m1"}, client.next())
	assert.Equal(t, wire.Disconnect{}, client.next())
	require.NoError(t, client.socket.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	_, err := client.Receive()
	require.ErrorIs(t, err, os.ErrDeadlineExceeded, "no InitData, and no answer to the ping")

	plain := dialSocket(t, server)
	_, err = io.WriteString(plain, "\x22\x94\x1e\x01\x09\x00\x00\x00\x01")
	require.NoError(t, err)
	assert.Equal(t, "\x22\x94\x1e\x01\x14\x00\x00\x00\x03\x01\x01\x00"+strings.Repeat("\x00", 8), string(readAll(t, io.LimitReader(plain, 20))))

	newer := &mock{greeting: func(answer *wire.HandshakeAnswer, _ *wire.InitData) { answer.UpdaterOutdated = true }}
	g.writeClient(t).update(newer.serve(t, offer), UpdaterOutdated)
}

func TestServerAnswersAPingInTheFormReceived(t *testing.T) {
	client := dialRaw(t, firstVersion(false).serve(t))
	client.greet(windows)
	for _, long := range []bool{false, true} {
		require.NoError(t, client.Send(wire.Ping{Answer: true, Long: !long}, wire.Ping{Long: long}))
		answer := client.next().(wire.Ping)
		assert.Equal(t, wire.Ping{Answer: true, Long: long, Clock: answer.Clock}, answer)
	}
}

func TestServerDropsClientsThatHoldAConnectionIdle(t *testing.T) {
	t.Parallel()
	server := serve(t, firstVersion(false).offer(t), ServerOptions{IdleTimeout: 300 * time.Millisecond})
	silent, halfway, idle, deaf := dialSocket(t, server), dialRaw(t, server), dialRaw(t, server), dialRaw(t, server)
	idle.greet(windows)
	art := deaf.greet(windows)[1]
	const requests = 500 // far more data than the sockets hold
	for range requests {
		_ = deaf.Send(request(art, 0, uint64(art.Size)))
	}
	requireDropped(t, silent)
	requireDropped(t, halfway.socket)
	requireDropped(t, idle.socket)
	time.Sleep((maxBacklog/slowestRead + 8) * 300 * time.Millisecond)
	received, _ := io.Copy(io.Discard, deaf.socket)
	assert.Less(t, received, requests*art.Size)
}

func TestServerWaitsForAClientThatReadsSlowly(t *testing.T) {
	t.Parallel()
	const idle, requests = time.Second, 5 // a portion in all
	modem := dialRaw(t, serve(t, firstVersion(false).offer(t), ServerOptions{IdleTimeout: idle}))
	art := modem.greet(windows)[1]
	for range requests {
		require.NoError(t, modem.Send(request(art, 0, uint64(art.Size))))
	}
	// At 6 kB/s a portion takes 1.4 times the default timeout.
	for range requests {
		time.Sleep(2 * idle / requests)
		_, err := io.Copy(io.Discard, modem.next().(wire.FileData).Data)
		require.NoError(t, err)
	}
	require.NoError(t, modem.Send(request(art, 0, 1)))
	assert.Equal(t, 1, modem.next().(wire.FileData).Size)
}

// rationed closes the connections beyond a number in each second, as ServerNetwork.NewConnectionRatePerSec does.
type rationed struct {
	net.Listener
	perSecond map[int64]int
	closed    int
}

func (r *rationed) Accept() (net.Conn, error) {
	for {
		socket, err := r.Listener.Accept()
		second := time.Now().Unix()
		if r.perSecond[second]++; err != nil || r.perSecond[second] <= 4 {
			return socket, err
		}
		r.closed++
		_ = socket.Close()
	}
}

func TestAuditKeepsToTheRateOfNewConnections(t *testing.T) {
	t.Parallel()
	secret, offer, listener := channelkey.Generate(), firstVersion(false).offer(t), &rationed{Listener: listen(t), perSecond: map[int64]int{}}
	server, err := NewServer(offer, ServerOptions{Secret: secret})
	require.NoError(t, err)
	defer server.Close()
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(t.Context(), listener) })
	_, err = Audit(t.Context(), Endpoint{Address: listener.Addr().String(), Keys: []channelkey.Public{secret.Public()}}, offer, nil, progress.Silent{})
	require.NoError(t, errors.Join(err, listener.Close()))
	serving.Wait()
	t.Logf("%d connections were turned away", listener.closed)
}

func TestServerTurnsAwayConnectionsOverItsLimit(t *testing.T) {
	g := firstVersion(false)
	p, server := g.writeClient(t), serve(t, g.offer(t), ServerOptions{MaxConnections: 1})
	first := dialRaw(t, server)
	p.update(server, ConnectionFailed)
	require.NoError(t, first.socket.Close())
	assert.Eventually(t, func() bool { _, err := p.try(t.Context(), server); return err == nil }, 10*time.Second, 10*time.Millisecond)
}

func TestStoppingServerLetsClientsFinishWithinTheGrace(t *testing.T) {
	t.Parallel()
	secret, listener := channelkey.Generate(), listen(t)
	server, err := NewServer(firstVersion(false).offer(t), ServerOptions{Secret: secret, Grace: time.Second})
	require.NoError(t, err)
	defer server.Close()
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(ctx, listener) })
	client := dialRaw(t, Endpoint{Address: listener.Addr().String(), Keys: []channelkey.Public{secret.Public()}})
	art := client.greet(windows)[1]

	stop()
	require.NoError(t, client.Send(request(art, 0, 4)))
	assert.Equal(t, "FORS", string(readAll(t, client.next().(wire.FileData).Data)))
	requireDropped(t, client.socket)
	serving.Wait()
}

func TestManyClientsUpdateAtOnce(t *testing.T) {
	old := firstVersion(false)
	next := old.withArt("3.bin", "second")
	server, client := next.serve(t), old.writeClient(t)
	var clients sync.WaitGroup
	for range 50 {
		p := *client
		p.installed()
		clients.Go(func() {
			outcome, err := p.try(t.Context(), server)
			assert.NoError(t, err)
			assert.Len(t, outcome.Transfers, 2, "the patch, and the host's symbols")
		})
	}
	clients.Wait()
}
