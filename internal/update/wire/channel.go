package wire

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/flynn/noise"

	"github.com/fopack/fopack/internal/engine/channelkey"
)

const (
	prologue      = "FOnline secure channel 1"
	handshakeSize = 48 // an ephemeral key and a tag
	readAhead     = 512
)

// ErrNoChannel is what Accept returns after telling a client from before the
// secure channel that its updater is outdated. That client closes by itself.
var ErrNoChannel = errors.New("the client has no secure channel")

// Connect opens the client's end of a connection to a server that holds the
// secret of one of the pinned keys.
func Connect(peer io.ReadWriter, pins []channelkey.Public) (*Conn, error) {
	return connect(peer, pins, rand.Reader)
}

func connect(peer io.ReadWriter, pins []channelkey.Public, random io.Reader) (*Conn, error) {
	offers, err := sendOffer(peer, pins, random)
	if err != nil {
		return nil, err
	}
	source := bufio.NewReaderSize(peer, readAhead)
	length, err := readFrameLength(source)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the server closed without an answer: it holds none of the pinned keys, or is full")
	}
	if err != nil {
		return nil, err
	}
	var answer [1 + handshakeSize]byte
	if length != len(answer) {
		return nil, fmt.Errorf("channel answer has %d bytes, expected %d: this is no update server", length, len(answer))
	}
	if err := readFull(source, answer[:]); err != nil {
		return nil, err
	}
	if int(answer[0]) >= len(offers) {
		return nil, fmt.Errorf("channel answer picks key %d of %d", int(answer[0])+1, len(offers))
	}
	_, toServer, toClient, err := offers[answer[0]].ReadMessage(nil, answer[1:])
	if err != nil {
		return nil, fmt.Errorf("channel answer: %w", err)
	}
	return &Conn{
		in:    &inflater{frames: &frameReader{source: source, cipher: toClient}},
		out:   &deflater{frames: newFrameWriter(peer, toServer)},
		limit: maxServerMessage,
	}, nil
}

func sendOffer(w io.Writer, pins []channelkey.Public, random io.Reader) ([]*noise.HandshakeState, error) {
	if len(pins) == 0 || len(pins) > channelkey.MaxPins {
		return nil, fmt.Errorf("%d server keys are pinned, expected 1 to %d", len(pins), channelkey.MaxPins)
	}
	body := []byte{byte(len(pins))}
	var offers []*noise.HandshakeState
	for _, pin := range pins {
		config := noiseConfig(random)
		config.Initiator, config.PeerStatic = true, pin[:]
		offer, err := noise.NewHandshakeState(config)
		if err != nil {
			return nil, err
		}
		message, _, _, err := offer.WriteMessage(nil, nil)
		if err != nil {
			return nil, fmt.Errorf("server key %s: %w", pin, err)
		}
		offers, body = append(offers, offer), append(body, message...)
	}
	return offers, writeHandshakeFrame(w, body)
}

// Acceptor opens the server's end of connections.
type Acceptor struct {
	key      noise.DHKey
	compress bool
	random   io.Reader
}

// NewAcceptor returns an Acceptor for a server key. Compression is not
// negotiated: compress must agree with the setting of the engine's clients.
func NewAcceptor(secret channelkey.Secret, compress bool) *Acceptor {
	public := secret.Public()
	return &Acceptor{key: noise.DHKey{Private: secret[:], Public: public[:]}, compress: compress, random: rand.Reader}
}

// Accept answers a client's offer. If no offered key is ours, it sends nothing.
func (a *Acceptor) Accept(peer io.ReadWriter) (*Conn, error) {
	source := bufio.NewReaderSize(peer, readAhead)
	length, err := readFrameLength(source)
	if err != nil {
		return nil, err
	}
	count := length / handshakeSize
	if length%handshakeSize != 1 || count < 1 || count > channelkey.MaxPins {
		return nil, a.refuse(peer, source, length)
	}
	body := make([]byte, length)
	if err := readFull(source, body); err != nil {
		return nil, err
	}
	if int(body[0]) != count {
		return nil, fmt.Errorf("channel offer counts %d keys and holds %d", body[0], count)
	}
	for i := range count {
		config := noiseConfig(a.random)
		config.StaticKeypair = a.key
		state, err := noise.NewHandshakeState(config)
		if err != nil {
			return nil, err
		}
		if _, _, _, err := state.ReadMessage(nil, body[1+i*handshakeSize:][:handshakeSize]); err == nil {
			return a.answer(peer, source, state, i)
		}
	}
	return nil, errors.New("the client pins none of this server's keys")
}

func (a *Acceptor) answer(sink io.Writer, source io.Reader, state *noise.HandshakeState, offer int) (*Conn, error) {
	message, toServer, toClient, err := state.WriteMessage(nil, nil)
	if err != nil {
		return nil, err
	}
	conn := &Conn{
		in:    &frameReader{source: source, cipher: toServer},
		out:   &deflater{frames: newFrameWriter(sink, toClient), enabled: a.compress},
		limit: maxClientMessage,
	}
	return conn, writeHandshakeFrame(sink, append([]byte{byte(offer)}, message...))
}

// refuse explains an opening that is no offer. A bare message signature comes
// from an older client, which understands only an answer in its own layout.
func (a *Acceptor) refuse(sink io.Writer, source *bufio.Reader, length int) error {
	rest, _ := source.Peek(min(2, source.Buffered()))
	if string(append([]byte{byte(length >> 8), byte(length)}, rest...)) != signature {
		return fmt.Errorf("channel offer has %d bytes, expected 1 + 48 for each of 1 to %d keys", length, channelkey.MaxPins)
	}
	refusal := appendHeader(nil, idHandshakeAnswer, 11)
	refusal = append(refusal, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0)
	if a.compress {
		refusal = bytes.Join([][]byte{[]byte(zlibHeader), storedHeader(len(refusal)), refusal, storedHeader(0)}, nil)
	}
	if _, err := sink.Write(refusal); err != nil {
		return err
	}
	return ErrNoChannel
}

func noiseConfig(random io.Reader) noise.Config {
	return noise.Config{
		CipherSuite: noise.NewCipherSuite(noise.DH25519, noise.CipherChaChaPoly, noise.HashBLAKE2b),
		Pattern:     noise.HandshakeNK,
		Prologue:    []byte(prologue),
		Random:      random,
	}
}
