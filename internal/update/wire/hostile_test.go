package wire

import (
	"bytes"
	"compress/zlib"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/flynn/noise"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/engine/channelkey"
)

func changed(b []byte, at int, value byte) []byte {
	b = bytes.Clone(b)
	b[at] = value
	return b
}

func TestServerSendsNothingToABadOffer(t *testing.T) {
	for want, offer := range map[string][]byte{
		"offer has 0 bytes":      unhex("0000"),
		"offer has 1 bytes":      unhex("0001 00"),
		"offer has 241 bytes":    unhex("00f1"),
		"offer has 18245 bytes":  []byte("GET / HTTP/1.1\r\n"),
		"counts 2 keys":          changed(offerFrame, 2, 2),
		"none of this server's":  changed(offerFrame, 50, 0),
		"unexpected EOF":         offerFrame[:20],
		"offer has 8852 bytes, ": unhex("2294 0000"),
	} {
		peer := replay(offer)
		_, err := vectorServer(peer, true)
		assert.ErrorContains(t, err, want)
		assert.Zero(t, peer.sent.Len(), want)
	}
}

func TestServerPicksItsKeyAmongThePins(t *testing.T) {
	client := replay()
	_, err := Connect(client, []channelkey.Public{channelkey.Generate().Public(), serverSecret.Public()})
	require.ErrorContains(t, err, "closed without an answer")
	server := replay(client.sent.Bytes())
	_, err = vectorServer(server, true)
	require.NoError(t, err)
	assert.Equal(t, unhex("0031 01"), server.sent.Bytes()[:3])
}

func receiveAll(conn *Conn) error {
	for {
		message, err := conn.Receive()
		if err != nil {
			return err
		}
		if data, ok := message.(FileData); ok {
			if _, err := io.Copy(io.Discard, data.Data); err != nil {
				return err
			}
		}
	}
}

func TestClientRefusesABadStream(t *testing.T) {
	var finished bytes.Buffer
	w := zlib.NewWriter(&finished)
	require.NoError(t, w.Close())

	for want, stream := range map[string][]byte{
		"answer has 48 bytes":           changed(answerFrame, 1, 48),
		"picks key 2 of 1":              changed(answerFrame, 2, 1),
		"channel answer: chacha":        changed(answerFrame, 50, 0),
		"shorter than its tag":          append(bytes.Clone(answerFrame), 0, 15),
		"channel frame: chacha":         append(bytes.Clone(answerFrame), changed(serverFrame, 9, 0)...),
		"neither zlib nor a message":    framesOf(t, unhex("78bb")),
		"ended its zlib stream":         framesOf(t, finished.Bytes()),
		"message starts with 22941e02":  framesOf(t, unhex("22941e02 09000000 02")),
		"has 8 bytes":                   framesOf(t, unhex("22941e01 08000000 02")),
		"has 4294967295 bytes":          framesOf(t, unhex("22941e01 ffffffff 04")),
		"1 bytes follow its end":        framesOf(t, unhex("22941e01 0a000000 02 00")),
		"111 is not part":               framesOf(t, unhex("22941e01 09000000 6f")),
		"a flag is 2":                   framesOf(t, unhex("22941e01 0a000000 0f 02")),
		"message 15: it is cut short":   framesOf(t, unhex("22941e01 0b000000 0f 00 00")),
		"message 122: it is cut short":  framesOf(t, unhex("22941e01 0d000000 7a ffffffff")),
		"message 23 is cut short":       framesOf(t, unhex("22941e01 09000000 17")),
		"counts 2 bytes of data and ho": framesOf(t, unhex("22941e01 0e000000 17 02000000 00")),
	} {
		client, err := vectorClient(replay(stream))
		if err == nil {
			err = receiveAll(client)
		}
		assert.ErrorContains(t, err, want)
	}
}

func TestServerJudgesAMessageByItsHeader(t *testing.T) {
	_, err := readMessage(bytes.NewReader(unhex("22941e01 01100000 01")), maxClientMessage)
	assert.ErrorContains(t, err, "has 4097 bytes, expected 9 to 4096")
}

func TestBoundariesOfTheLayersAreUnrelated(t *testing.T) {
	peer := replay(offerFrame)
	server, err := vectorServer(peer, false)
	require.NoError(t, err)
	for _, b := range serverZlib {
		empty, err := server.out.frames.cipher.Encrypt([]byte{0, tagSize}, nil, nil)
		require.NoError(t, err)
		peer.sent.Write(empty)
		_, err = server.out.frames.Write([]byte{b})
		require.NoError(t, err)
		require.NoError(t, server.out.frames.flush())
	}

	client, err := vectorClient(&recording{Reader: iotest.OneByteReader(&peer.sent)})
	require.NoError(t, err)
	message, err := client.Receive()
	require.NoError(t, err)
	assert.Equal(t, answer, message)
}

func TestGlobalPropertiesAndHashesAreSkipped(t *testing.T) {
	message, err := decodeMessage(idInitData, unhex("00000000 0200 01000000 aa 02000000 bbcc 0900000000000000"))
	require.NoError(t, err)
	assert.Equal(t, InitData{Descriptor: []byte{}, Time: 9}, message)
	_, err = decodeMessage(idHashList, unhex("02000000 01000000 61 00000000"))
	assert.NoError(t, err)
}

func TestBadDescriptorsAreRefused(t *testing.T) {
	entries, err := ParseDescriptor(descriptor)
	require.NoError(t, err)
	with := func(change func(pack *Entry)) []byte {
		pack := entries[0]
		change(&pack)
		return EncodeDescriptor([]Entry{pack})
	}
	cases := map[string][]byte{
		"cut short":             descriptor[:len(descriptor)-2],
		"follow its end":        append(bytes.Clone(descriptor), 0),
		"not supported":         []byte("FUPD...."),
		"listed twice":          EncodeDescriptor([]Entry{entries[1], entries[1]}),
		"checksum":              changed(descriptor, 60, 1),
		"differs from the one":  with(func(e *Entry) { e.Hash++ }),
		"out of range":          with(func(e *Entry) { e.Index = 1 << 31 }),
		"is out of range":       with(func(e *Entry) { e.Size = -1 }),
		"neither a pack nor":    with(func(e *Entry) { e.Kind = 2 }),
		`"Metadata.fores": `:    with(func(e *Entry) { e.Size++ }),
		"1 to 32767 bytes":      with(func(e *Entry) { e.Name = "" }),
		"32767 bytes of UTF-8":  with(func(e *Entry) { e.Name = strings.Repeat("a", 40000) + ".fores" }),
		"bytes of UTF-8":        with(func(e *Entry) { e.Name = "\xff.fores" }),
		"must end in .fores":    with(func(e *Entry) { e.Name = "Art.zip" }),
		"not in .patch.fores":   with(func(e *Entry) { e.Name = "Art.patch.fores" }),
		`"/Art.fores": a name`:  with(func(e *Entry) { e.Name = "/Art.fores" }),
		`"\\Art.fores": a name`: with(func(e *Entry) { e.Name = `\Art.fores` }),
		`"C:a.fores": a name`:   with(func(e *Entry) { e.Name = "C:a.fores" }),
		`"a..b.fores": a name`:  with(func(e *Entry) { e.Name = "a..b.fores" }),
	}
	for want, bad := range cases {
		_, err := ParseDescriptor(bad)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParseDescriptor(f *testing.F) {
	f.Add(descriptor)
	f.Fuzz(func(t *testing.T, data []byte) {
		if entries, err := ParseDescriptor(data); err == nil && len(data) > 0 {
			assert.Equal(t, data, EncodeDescriptor(entries))
		}
	})
}

func FuzzDecodeMessage(f *testing.F) {
	for _, vector := range messageVectors {
		f.Add(vector.bytes[8], vector.bytes[headerSize:])
	}
	f.Fuzz(func(t *testing.T, id byte, body []byte) {
		message, err := decodeMessage(messageID(id), body)
		if err != nil {
			return
		}
		again, err := decodeMessage(message.id(), message.appendBody(nil))
		require.NoError(t, err)
		assert.Equal(t, message, again)
	})
}

func FuzzAccept(f *testing.F) {
	f.Add(append(bytes.Clone(offerFrame), clientFrame...))
	f.Add([]byte(signature))
	f.Fuzz(func(t *testing.T, stream []byte) {
		peer := replay(stream)
		if server, err := vectorServer(peer, true); err == nil {
			assert.Error(t, receiveAll(server))
		}
		assert.LessOrEqual(t, peer.sent.Len(), len(answerFrame))
	})
}

// The fuzzer cannot forge frames, so it plays a server that holds the key.
func FuzzServerStream(f *testing.F) {
	f.Add(serverZlib)
	f.Add(unhex("22941e01 12000000 17 05000000 68656c6c6f"))
	for _, vector := range messageVectors {
		f.Add(vector.bytes)
	}
	f.Fuzz(func(t *testing.T, plaintext []byte) {
		client, err := vectorClient(replay(framesOf(t, plaintext)))
		require.NoError(t, err)
		assert.Error(t, receiveAll(client))
	})
}

// stuckWriter is a client that has stopped reading.
type stuckWriter struct {
	reached func()
	freed   <-chan struct{}
}

func (w stuckWriter) Write([]byte) (int, error) {
	w.reached()
	<-w.freed
	return 0, io.ErrClosedPipe
}

func TestSlowClientsOfARuntimeHoldLittleMemory(t *testing.T) {
	const clients = 50
	inUse := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc + stats.StackInuse)
	}
	before, freed := inUse(), make(chan struct{})
	defer close(freed)
	var stuck sync.WaitGroup
	stuck.Add(clients)
	for range clients {
		cipher := noise.UnsafeNewCipherState(noiseConfig(nil).CipherSuite, [32]byte{}, 0)
		out := &deflater{frames: newFrameWriter(stuckWriter{stuck.Done, freed}, cipher), enabled: true}
		go func() { _ = out.deflate(rand.NewChaCha8([32]byte{}), 1<<20) }()
	}
	stuck.Wait()
	assert.Less(t, (inUse()-before)/clients, int64(200<<10))
}
