package archive

import "math"

// The records of PKWARE's APPNOTE.TXT, without the names and extra fields that
// follow them. All are little-endian.

const (
	localSignature      = 0x04034b50
	descriptorSignature = 0x08074b50
	centralSignature    = 0x02014b50
	end64Signature      = 0x06064b50
	locatorSignature    = 0x07064b50
	endSignature        = 0x06054b50

	localSize   = 30
	end64Size   = 56
	locatorSize = 20
	endSize     = 22

	methodStore   = 0
	methodDeflate = 8

	flagEncrypted  = 1 << 0
	flagDescriptor = 1 << 3
	flagUTF8       = 1 << 11

	extraZip64       = 0x0001
	extraUnicodePath = 0x7075

	versionDeflate = 20
	versionZip64   = 45
	madeOnUnix     = 3 << 8
	firstDOSDate   = 0x0021 // 1980-01-01

	unixType      = 0o170000
	unixRegular   = 0o100000
	unixDirectory = 0o040000

	// A field with its highest value says that the real one is in a ZIP64 record.
	max16 = math.MaxUint16
	max32 = math.MaxUint32
)

// entryFields are the fields that the local and the central header share.
type entryFields struct {
	Version, Flags, Method, Time, Date uint16
	CRC, CompressedSize, Size          uint32
	NameLength, ExtraLength            uint16
}

type localHeader struct {
	Signature uint32
	Entry     entryFields
}

type centralHeader struct {
	Signature                               uint32
	MadeBy                                  uint16
	Entry                                   entryFields
	CommentLength, Disk, InternalAttributes uint16
	ExternalAttributes, Offset              uint32
}

type end64Record struct {
	Signature                      uint32
	RecordSize                     uint64
	MadeBy, Version                uint16
	Disk, DirectoryDisk            uint32
	CountOnDisk, Count             uint64
	DirectorySize, DirectoryOffset uint64
}

type end64Locator struct {
	Signature, Disk uint32
	Offset          uint64
	Disks           uint32
}

type endRecord struct {
	Signature                               uint32
	Disk, DirectoryDisk, CountOnDisk, Count uint16
	DirectorySize, DirectoryOffset          uint32
	CommentLength                           uint16
}
