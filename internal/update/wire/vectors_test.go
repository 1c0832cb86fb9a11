package wire

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"io"
	"strings"
	"testing"

	"github.com/flynn/noise"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/engine/channelkey"
)

func unhex(text string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return b
}

// The keys of the cacophony project's vector for Noise_NK_25519_ChaChaPoly_BLAKE2b.
var (
	serverSecret    = channelkey.Secret(unhex("4a3acbfdb163dec651dfa3194dece676d437029c62a408b4c5ea9114246e4893"))
	clientEphemeral = unhex("893e28b9dc6ca8d611ab664754b8ceb7bac5117349a4439a6b0569da977c464a")
	serverEphemeral = unhex("bbdb4cdbd309f1a1f2e1456967fe288cadd6f712d65dc7b7793d5e63da6b375b")
)

// A session under those keys, worked out from the engine's layouts.
var (
	offerFrame  = unhex("0031 01 ca35def5ae56cec33dc2036731ab14896bc4c75dbb07a61f879f8e3afa4c7944eb95d28258e29e43b25225eed247bfcb")
	answerFrame = unhex("0031 00 95ebc60d2b1fa672c1f46a8aa265ef51bfe38e7ccb39ec5be34069f144808843a392805586a0d23080ff11c9353f102c")
	clientFrame = unhex("0034 51c41aa9f8abea41f80104b3654efae3dbdbd6a05078160f7a742ef635cb09a8879495e804f482eed1c0199072cad288e3402648")
	serverZlib  = unhex("7801529a22c728c4c0c0c0ccc8c0c004a4730d01000000ffff")
	serverFrame = unhex("0029 b04393b9f19cd04acd9ce704d1e096233f5cb6b7e66da2d61e8c4a74f1cd678334d5a305b3ecadbefa")

	handshake  = Handshake{Compatibility: "c0", UpdaterVersion: 5, Target: "Linux-x64"}
	answer     = HandshakeAnswer{CompatibilityOutdated: true, MetadataVersion: "m1"}
	descriptor = unhex(`
		0e00 4d657461646174612e666f726573 a000000000000000 c7b20f33ac924bed 00 00000000 50000000
		464f5253 0200 0000 c7b20f33ac924bed 5a00000000000000 4600000000000000 4600000000000000
		00000000 01000000 5000000000000000 0a00000000000000 f583fdd0c0df862f 001989e3e148a1b1
		0700 47616d652e736f 0500000000000000 0bbdaa8046d830a4 01 01000000 00000000 ffff`)
)

var messageVectors = []struct {
	message Message
	bytes   []byte
}{
	{handshake, unhex("22941e01 24000000 01 02000000 6330 00000000 05000000 09000000 4c696e75782d783634")},
	{answer, unhex("22941e01 12000000 03 01 00 00 02000000 6d31")},
	{InitData{Descriptor: descriptor, Time: 1000}, unhex("22941e01 b4000000 04 9d000000" + hex.EncodeToString(descriptor) + "0000 e803000000000000")},
	{FileRequest{Index: 1, Size: 5, Hash: 0xa430d84680aabd0b}, unhex("22941e01 25000000 13 01000000 0000000000000000 0500000000000000 0bbdaa8046d830a4")},
	{Disconnect{}, unhex("22941e01 09000000 02")},
	{Ping{Answer: true}, unhex("22941e01 0a000000 0f 01")},
	{Ping{Long: true, Clock: 258}, unhex("22941e01 12000000 0f 00 0201000000000000")},
	{TimeSync{Time: 7}, unhex("22941e01 11000000 6b 0700000000000000")},
	{HashList{}, unhex("22941e01 0d000000 7a 00000000")},
}

// recording is a peer that has already said all that it will say.
type recording struct {
	io.Reader
	sent bytes.Buffer
}

func (r *recording) Write(p []byte) (int, error) { return r.sent.Write(p) }

func replay(frames ...[]byte) *recording {
	return &recording{Reader: bytes.NewReader(bytes.Join(frames, nil))}
}

func vectorClient(peer io.ReadWriter) (*Conn, error) {
	return connect(peer, []channelkey.Public{serverSecret.Public()}, bytes.NewReader(clientEphemeral))
}

func vectorServer(peer io.ReadWriter, compress bool) (*Conn, error) {
	acceptor := NewAcceptor(serverSecret, compress)
	acceptor.random = bytes.NewReader(serverEphemeral)
	return acceptor.Accept(peer)
}

// plaintextOf returns what a server puts inside its frames for the messages.
func plaintextOf(t *testing.T, compress bool, messages ...Message) []byte {
	peer := replay(offerFrame)
	server, err := vectorServer(peer, compress)
	require.NoError(t, err)
	require.NoError(t, server.Send(messages...))
	client, err := vectorClient(replay(peer.sent.Bytes()))
	require.NoError(t, err)
	plaintext, err := io.ReadAll(client.in.(*inflater).frames)
	require.NoError(t, err)
	return plaintext
}

// framesOf returns what a server sends when its frames hold these very bytes.
func framesOf(t testing.TB, plaintext []byte) []byte {
	peer := replay(offerFrame)
	server, err := vectorServer(peer, false)
	require.NoError(t, err)
	_, err = server.out.frames.Write(plaintext)
	require.NoError(t, err)
	require.NoError(t, server.out.frames.flush())
	return peer.sent.Bytes()
}

func TestNoiseSettingsReproduceThePublishedVector(t *testing.T) {
	public := serverSecret.Public()
	clientConfig, serverConfig := noiseConfig(bytes.NewReader(clientEphemeral)), noiseConfig(bytes.NewReader(serverEphemeral))
	clientConfig.Prologue, serverConfig.Prologue = []byte("John Galt"), []byte("John Galt")
	clientConfig.Initiator, clientConfig.PeerStatic = true, public[:]
	serverConfig.StaticKeypair = NewAcceptor(serverSecret, false).key
	client, err := noise.NewHandshakeState(clientConfig)
	require.NoError(t, err)
	server, err := noise.NewHandshakeState(serverConfig)
	require.NoError(t, err)

	first, _, _, err := client.WriteMessage(nil, []byte("Ludwig von Mises"))
	require.NoError(t, err)
	_, _, _, err = server.ReadMessage(nil, first)
	require.NoError(t, err)
	second, toServer, toClient, err := server.WriteMessage(nil, []byte("Murray Rothbard"))
	require.NoError(t, err)
	third, err := toServer.Encrypt(nil, nil, []byte("F. A. Hayek"))
	require.NoError(t, err)
	fourth, err := toClient.Encrypt(nil, nil, []byte("Carl Menger"))
	require.NoError(t, err)

	assert.Equal(t, unhex("ca35def5ae56cec33dc2036731ab14896bc4c75dbb07a61f879f8e3afa4c7944f3041e39b0c8ba56008f2d1183fea6ac83564ead0267b0842ec4c521ed1e1407"), first)
	assert.Equal(t, unhex("95ebc60d2b1fa672c1f46a8aa265ef51bfe38e7ccb39ec5be34069f1448088432281dcc1835131f305dca14525e15e27d1f32294aa835e40fc18be480c1db9"), second)
	assert.Equal(t, unhex("357e24e9f28ba22080666f7efacc01b2a0a4e358e742aeeff2aaf5"), third)
	assert.Equal(t, unhex("8b23b34ff3169de06a39551e969ca7876cc5122a4acff74bf2ec29"), fourth)
}

func TestClientSpeaksTheVectorSession(t *testing.T) {
	peer := replay(answerFrame, serverFrame)
	client, err := vectorClient(peer)
	require.NoError(t, err)
	require.NoError(t, client.Send(handshake))
	assert.Equal(t, append(bytes.Clone(offerFrame), clientFrame...), peer.sent.Bytes())

	message, err := client.Receive()
	require.NoError(t, err)
	assert.Equal(t, answer, message)
}

func TestServerSpeaksTheVectorSession(t *testing.T) {
	server, err := vectorServer(replay(offerFrame, clientFrame), true)
	require.NoError(t, err)
	message, err := server.Receive()
	require.NoError(t, err)
	assert.Equal(t, handshake, message)
	_, err = server.Receive()
	assert.Equal(t, io.EOF, err)

	assert.Equal(t, append(bytes.Clone(answerFrame), serverFrame...), framesOf(t, serverZlib))
}

func TestMessagesHaveTheEnginesBytes(t *testing.T) {
	for _, vector := range messageVectors {
		assert.Equal(t, vector.bytes, plaintextOf(t, false, vector.message))
		message, err := readMessage(bytes.NewReader(vector.bytes), maxServerMessage)
		require.NoError(t, err)
		assert.Equal(t, vector.message, message)
	}
	assert.Equal(t, unhex("22941e01 12000000 17 05000000 68656c6c6f"),
		plaintextOf(t, false, FileData{Size: 5, Data: strings.NewReader("hello")}))
}

func TestDescriptorHasTheEnginesBytes(t *testing.T) {
	entries, err := ParseDescriptor(descriptor)
	require.NoError(t, err)
	require.Len(t, entries, 2)
	assert.Equal(t, "Metadata.fores", entries[0].Name)
	assert.EqualValues(t, 160, entries[0].Size)
	assert.Equal(t, uint64(0xed4b92ac330fb2c7), entries[0].Hash)
	assert.Equal(t, "2f86dfc0d0fd83f5", entries[0].Header.ContentHash.String())
	assert.Equal(t, Entry{Name: "Game.so", Size: 5, Hash: 0xa430d84680aabd0b, Kind: Native, Index: 1}, entries[1])
	assert.Equal(t, descriptor, EncodeDescriptor(entries))
}

// inflateUnfinished reads a sync-flushed stream with the standard library's zlib.
func inflateUnfinished(t *testing.T, stream []byte) []byte {
	assert.True(t, bytes.HasSuffix(stream, unhex("0000ffff")), "a batch ends in a sync flush")
	reader, err := zlib.NewReader(bytes.NewReader(stream))
	require.NoError(t, err)
	plain, err := io.ReadAll(reader)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF, "the stream has no final block")
	return plain
}

func TestAnotherInflaterReadsTheServersStream(t *testing.T) {
	text := strings.Repeat("a runtime compresses well. ", 10_000)
	batch := func() []Message {
		return []Message{
			answer,
			FileData{Size: len(text), Data: strings.NewReader(text), Compressible: true},
			FileData{Size: len(text), Data: strings.NewReader(text)},
			FileData{},
		}
	}
	stream := plaintextOf(t, true, batch()...)
	assert.Equal(t, plaintextOf(t, false, batch()...), inflateUnfinished(t, stream))
	assert.Greater(t, len(stream), len(text), "packed data is stored")
	assert.Less(t, len(stream), len(text)*11/10, "other data is deflated")
}

func TestClientWithoutAChannelIsToldThatItIsOutdated(t *testing.T) {
	opening := unhex("22941e01 3a000000 01 10000000 34666462336332613664393239613233 00000000 02000000 0d000000 57696e646f77732d77696e3634 771e3c5a")
	refusal := unhex("22941e01 14000000 03 01 01 00 00000000 00000000")

	raw := replay(opening)
	_, err := vectorServer(raw, false)
	require.ErrorIs(t, err, ErrNoChannel)
	assert.Equal(t, refusal, raw.sent.Bytes())

	compressed := replay(opening)
	_, err = vectorServer(compressed, true)
	require.ErrorIs(t, err, ErrNoChannel)
	assert.Equal(t, refusal, inflateUnfinished(t, compressed.sent.Bytes()))
}
