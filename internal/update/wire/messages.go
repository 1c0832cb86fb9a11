package wire

import (
	"encoding/binary"
	"fmt"
	"io"
)

type messageID uint8

const (
	idHandshake       messageID = 1
	idDisconnect      messageID = 2
	idHandshakeAnswer messageID = 3
	idInitData        messageID = 4
	idPing            messageID = 15
	idFileRequest     messageID = 19
	idFileData        messageID = 23
	idTimeSync        messageID = 107
	idHashList        messageID = 122
)

// Message is one of the message types of this package.
type Message interface {
	id() messageID
	appendBody(b []byte) []byte
}

// Handshake is a client's first message.
type Handshake struct {
	Compatibility   string
	MetadataVersion string // empty when the client has none
	UpdaterVersion  uint32
	Target          string // such as Windows-win64
}

// HandshakeAnswer is a server's first message.
type HandshakeAnswer struct {
	CompatibilityOutdated bool
	UpdaterOutdated       bool
	MetadataOutdated      bool
	MetadataVersion       string
}

// Disconnect asks the client to close.
type Disconnect struct{}

// InitData carries the descriptor. The game's global properties, which follow
// it on the wire, are skipped when read and sent empty.
type InitData struct {
	Descriptor []byte
	Time       int64
}

// Ping comes in two forms, and an engine build accepts only its own.
type Ping struct {
	Answer bool
	Long   bool
	Clock  int64 // the sender's, in milliseconds; only in the long form
}

// FileRequest is the engine's GetUpdateFile: it asks for a range of a file.
type FileRequest struct {
	Index  uint32
	Offset uint64
	Size   uint64
	Hash   uint64
}

// FileData is the engine's UpdateFileData. It answers the oldest open request
// with the start of its range.
type FileData struct {
	Size         int // as the peer gave it, so possibly negative
	Data         io.Reader
	Compressible bool // for the sender: worth deflating
}

// TimeSync gives the game's time, which an update does not use.
type TimeSync struct{ Time int64 }

// HashList gives the game's strings, which an update skips.
type HashList struct{}

func (Handshake) id() messageID       { return idHandshake }
func (HandshakeAnswer) id() messageID { return idHandshakeAnswer }
func (Disconnect) id() messageID      { return idDisconnect }
func (InitData) id() messageID        { return idInitData }
func (Ping) id() messageID            { return idPing }
func (FileRequest) id() messageID     { return idFileRequest }
func (FileData) id() messageID        { return idFileData }
func (TimeSync) id() messageID        { return idTimeSync }
func (HashList) id() messageID        { return idHashList }

func (m Handshake) appendBody(b []byte) []byte {
	b = appendBlob(appendBlob(b, m.Compatibility), m.MetadataVersion)
	return appendBlob(binary.LittleEndian.AppendUint32(b, m.UpdaterVersion), m.Target)
}

func (m HandshakeAnswer) appendBody(b []byte) []byte {
	b = appendFlag(appendFlag(appendFlag(b, m.CompatibilityOutdated), m.UpdaterOutdated), m.MetadataOutdated)
	return appendBlob(b, m.MetadataVersion)
}

func (Disconnect) appendBody(b []byte) []byte { return b }

func (m InitData) appendBody(b []byte) []byte {
	b = binary.LittleEndian.AppendUint16(appendBlob(b, m.Descriptor), 0)
	return binary.LittleEndian.AppendUint64(b, uint64(m.Time))
}

func (m Ping) appendBody(b []byte) []byte {
	b = appendFlag(b, m.Answer)
	if m.Long {
		b = binary.LittleEndian.AppendUint64(b, uint64(m.Clock))
	}
	return b
}

func (m FileRequest) appendBody(b []byte) []byte {
	b = binary.LittleEndian.AppendUint32(b, m.Index)
	b = binary.LittleEndian.AppendUint64(b, m.Offset)
	b = binary.LittleEndian.AppendUint64(b, m.Size)
	return binary.LittleEndian.AppendUint64(b, m.Hash)
}

func (m FileData) appendBody(b []byte) []byte {
	return binary.LittleEndian.AppendUint32(b, uint32(m.Size))
}

func (m TimeSync) appendBody(b []byte) []byte {
	return binary.LittleEndian.AppendUint64(b, uint64(m.Time))
}

func (HashList) appendBody(b []byte) []byte { return binary.LittleEndian.AppendUint32(b, 0) }

func decodeMessage(id messageID, body []byte) (Message, error) {
	f := &fields{rest: body}
	var message Message
	switch id {
	case idHandshake:
		message = Handshake{Compatibility: f.text(), MetadataVersion: f.text(), UpdaterVersion: f.u32(), Target: f.text()}
	case idHandshakeAnswer:
		message = HandshakeAnswer{CompatibilityOutdated: f.flag(), UpdaterOutdated: f.flag(), MetadataOutdated: f.flag(), MetadataVersion: f.text()}
	case idDisconnect:
		message = Disconnect{}
	case idInitData:
		descriptor := f.blob()
		f.skipBlobs(uint32(f.u16()))
		message = InitData{Descriptor: descriptor, Time: int64(f.u64())}
	case idPing:
		ping := Ping{Answer: f.flag(), Long: len(body) > 1}
		if ping.Long {
			ping.Clock = int64(f.u64())
		}
		message = ping
	case idFileRequest:
		message = FileRequest{Index: f.u32(), Offset: f.u64(), Size: f.u64(), Hash: f.u64()}
	case idTimeSync:
		message = TimeSync{Time: int64(f.u64())}
	case idHashList:
		f.skipBlobs(f.u32())
		message = HashList{}
	default:
		return nil, fmt.Errorf("message %d is not part of the update protocol", id)
	}
	if err := f.finish(); err != nil {
		return nil, fmt.Errorf("message %d: %w", id, err)
	}
	return message, nil
}
