package fores

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// HeaderSize is the length of a pack's header, and so where its payloads start.
const HeaderSize = 80

// Magic is the first bytes of a pack.
const Magic = "FORS"

// A signature opens every header and footer of the format.
type signature struct {
	Magic        [4]byte
	Major, Minor uint16
}

func signatureOf(magic string) signature { return signature{[4]byte([]byte(magic)), 2, 0} }

// A Header is the start of a pack, in the order of the file. The engine's field
// names call the catalog the index.
type Header struct {
	// PackHash names one exact byte layout: it covers all that follows the header.
	PackHash         Hash   `json:"pack_hash"`
	IndexOffset      uint64 `json:"index_offset"`
	IndexStoredSize  uint64 `json:"index_stored_size"`
	IndexDecodedSize uint64 `json:"index_decoded_size"`
	IndexCodec       Codec  `json:"index_codec"`
	EntryCount       uint32 `json:"entry_count"`
	DataOffset       uint64 `json:"data_offset"`
	DataSize         uint64 `json:"data_size"`
	// ContentHash names the set of files, however they are encoded.
	ContentHash Hash `json:"content_hash"`
}

// Size is the length of the pack's file.
func (h Header) Size() int64 { return int64(h.IndexOffset + h.IndexStoredSize) }

// Bytes returns the header as it starts the pack's file.
func (h Header) Bytes() []byte { return seal(Magic, h) }

// ParseHeader checks and decodes the first HeaderSize bytes of a pack. The pack
// is only whole if its length is the header's Size.
func ParseHeader(data []byte) (Header, error) {
	if len(data) < HeaderSize {
		return Header{}, fmt.Errorf("not a resource pack: %d bytes, and the header alone has %d", len(data), HeaderSize)
	}
	h, err := unseal[Header](Magic, data[:HeaderSize])
	if err != nil {
		return Header{}, err
	}
	const maxSize = 1 << 61 // keeps sums of sizes within int64
	if h.DataOffset != HeaderSize || h.DataSize > maxSize || h.IndexStoredSize > maxSize || h.IndexOffset != HeaderSize+h.DataSize {
		return Header{}, errors.New("the header's data region and catalog do not follow one another")
	}
	return h, nil
}

func (h Header) catalog() catalogRef {
	return catalogRef{h.IndexOffset, h.IndexStoredSize, h.IndexDecodedSize, h.IndexCodec, h.EntryCount, h.ContentHash}
}

const checksumSize = 8

// seal encodes a header or footer: its signature, fields of fixed size, and the
// hash of both.
func seal[Fields any](magic string, fields Fields) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, signatureOf(magic))
	data, _ = binary.Append(data, binary.LittleEndian, fields)
	return binary.LittleEndian.AppendUint64(data, uint64(hashOf(data)))
}

// unseal undoes seal. data has exactly the sealed length.
func unseal[Fields any](magic string, data []byte) (fields Fields, err error) {
	var found signature
	n, err := binary.Decode(data, binary.LittleEndian, &found)
	body, checksum := data[:len(data)-checksumSize], data[len(data)-checksumSize:]
	switch want := signatureOf(magic); {
	case err != nil || found.Magic != want.Magic:
		return fields, fmt.Errorf("not a resource pack: it starts with %q, expected %q", found.Magic[:], magic)
	case found != want:
		return fields, fmt.Errorf("the format version is %d.%d, expected %d.%d", found.Major, found.Minor, want.Major, want.Minor)
	case hashOf(body) != Hash(binary.LittleEndian.Uint64(checksum)):
		return fields, errors.New("the header is damaged: its checksum is wrong")
	}
	_, err = binary.Decode(body[n:], binary.LittleEndian, &fields)
	return fields, err
}
