package msi

import (
	"encoding/binary"

	"github.com/fopack/fopack/internal/deflate"
)

const (
	// cabinetName is fixed because a stream's name is short and ASCII, and a game's need not be.
	cabinetName      = "Game.cab"
	cabinetSignature = "MSCF"

	// blockSize is what every data block but a folder's last one decodes to.
	blockSize       = deflate.BlockSize
	blockHeaderSize = 8
	mszipSignature  = "CK"
	methodMSZIP     = 1
)

// The records of a cabinet, in file order. A folder is one run of data blocks
// that decodes to its members back to back.
type (
	cabinetHeader struct {
		Signature     [4]byte
		_             uint32
		Size          uint32
		_             uint32
		MembersOffset uint32
		_             uint32
		Minor, Major  uint8
		Folders       uint16
		Members       uint16
		Flags         uint16
		_             [2]uint16
	}
	folderRecord struct {
		DataOffset uint32
		Blocks     uint16
		Method     uint16
	}
	// A memberRecord is followed by the member's name and a NUL.
	memberRecord struct {
		Size, Offset uint32
		Folder       uint16
		Date, Time   uint16
		Attributes   uint16
	}
)

// blockChecksum returns the checksum of a data block that starts with its header.
func blockChecksum(block []byte) uint32 {
	le := binary.LittleEndian
	data := block[4:]
	var wide uint64
	for ; len(data) >= 32; data = data[32:] {
		wide ^= le.Uint64(data) ^ le.Uint64(data[8:]) ^ le.Uint64(data[16:]) ^ le.Uint64(data[24:])
	}
	sum := uint32(wide) ^ uint32(wide>>32)
	for ; len(data) >= 4; data = data[4:] {
		sum ^= le.Uint32(data)
	}
	var tail uint32 // the format takes the last bytes in big-endian order
	for _, b := range data {
		tail = tail<<8 | uint32(b)
	}
	return sum ^ tail
}
