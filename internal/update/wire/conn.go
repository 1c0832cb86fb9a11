// Package wire is generation 5 of the engine's update protocol, for both ends.
//
// From the inside out, a connection carries messages, a zlib stream (from the
// server only) and the frames of a Noise channel. The boundaries of one layer
// mean nothing to the others. The package sets no deadlines: it works on any
// io.ReadWriter.
package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
)

// Version is the generation of the protocol.
const Version = 5

const (
	signature  = "\x22\x94\x1e\x01"
	headerSize = 9

	// Sizes past these are refused at the header. File data is streamed, so
	// the receiver limits it by what it asked for.
	maxClientMessage = 4 << 10
	maxServerMessage = 16 << 20
)

// Conn is one end of an open channel. Any goroutine may send, and one may receive.
type Conn struct {
	in    io.Reader
	limit int

	sending sync.Mutex
	out     *deflater
}

// Send writes the messages as one batch.
func (c *Conn) Send(messages ...Message) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	for _, message := range messages {
		if err := c.write(message); err != nil {
			return err
		}
	}
	return c.out.flush()
}

func (c *Conn) write(message Message) error {
	body := message.appendBody(nil)
	data, _ := message.(FileData)
	encoded := append(appendHeader(nil, message.id(), len(body)+max(data.Size, 0)), body...)
	if err := c.out.store(bytes.NewReader(encoded), len(encoded)); err != nil {
		return err
	}
	if data.Compressible {
		return c.out.deflate(data.Data, data.Size)
	}
	return c.out.store(data.Data, data.Size)
}

// Receive reads the next message. It returns io.EOF when the peer closed
// between messages. The data of a FileData must be read before the next call.
func (c *Conn) Receive() (Message, error) {
	return readMessage(c.in, c.limit)
}

func appendHeader(b []byte, id messageID, bodySize int) []byte {
	b = binary.LittleEndian.AppendUint32(append(b, signature...), uint32(headerSize+bodySize))
	return append(b, byte(id))
}

func readMessage(r io.Reader, limit int) (Message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	if string(header[:4]) != signature {
		return nil, fmt.Errorf("message starts with %x, expected %x", header[:4], signature)
	}
	length, id := int64(binary.LittleEndian.Uint32(header[4:])), messageID(header[8])
	if id == idFileData {
		return readFileData(r, length-headerSize)
	}
	if length < headerSize || length > int64(limit) {
		return nil, fmt.Errorf("message %d has %d bytes, expected %d to %d", id, length, headerSize, limit)
	}
	body := make([]byte, length-headerSize)
	if err := readFull(r, body); err != nil {
		return nil, err
	}
	return decodeMessage(id, body)
}

func readFileData(r io.Reader, bodySize int64) (Message, error) {
	var count [4]byte
	if bodySize < int64(len(count)) {
		return nil, fmt.Errorf("message %d is cut short", idFileData)
	}
	if err := readFull(r, count[:]); err != nil {
		return nil, err
	}
	size := int64(int32(binary.LittleEndian.Uint32(count[:])))
	if held := bodySize - int64(len(count)); size >= 0 && size != held {
		return nil, fmt.Errorf("message %d counts %d bytes of data and holds %d", idFileData, size, held)
	}
	return FileData{Size: int(size), Data: io.LimitReader(r, size)}, nil
}
