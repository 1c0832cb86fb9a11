// Package squashfs writes and reads the file system inside an AppImage.
//
// The writer streams from files wherever they lie, on every core, and takes no time, mode or owner from the host.
// The reader believes no size. go-diskfs does neither: it copies the tree to a temporary directory, whose modes
// and times go into the image, and it allocates what an image asks for.
package squashfs

const (
	magic = 0x73717368

	compressionZlib = 1
	compressionZstd = 6

	flagRawInodes   = 1 << 0
	flagNoFragments = 1 << 4
	flagNoXattrs    = 1 << 9

	superblockSize = 96
	metadataSize   = 8192
	rawMetadata    = 1 << 15 // in the length before a block of metadata
	rawData        = 1 << 24 // in the length of a block of data
	noFragment     = 1<<32 - 1
	noXattrs       = 1<<32 - 1
	noTable        = 1<<64 - 1
	maxRun         = 256 // entries under one header of a directory
	maxNameSize    = 256
	// dotsSize is what a directory's size counts for "." and "..", which are not stored.
	dotsSize = 3

	basicDirectory    = 1
	basicFile         = 2
	extendedDirectory = 8
	extendedFile      = 9
)

// All structures are little-endian.

type superblock struct {
	Magic, Inodes, Time, BlockSize, Fragments                                   uint32
	Compression, BlockLog, Flags, IDs, Major, Minor                             uint16
	Root, Size, IDTable, XattrTable, InodeTable, DirTable, FragTable, NFSExport uint64
}

type inodeHeader struct {
	Type, Mode, UID, GID uint16
	Time, Number         uint32
}

type basicDirectoryInode struct {
	Block, Links uint32
	Size, Offset uint16
	Parent       uint32
}

type extendedDirectoryInode struct {
	Links, Size, Block, Parent uint32
	Indexes, Offset            uint16
	Xattrs                     uint32
}

type basicFileInode struct{ Start, Fragment, Offset, Size uint32 }

type extendedFileInode struct {
	Start, Size, Sparse             uint64
	Links, Fragment, Offset, Xattrs uint32
}

// runHeader starts entries of a directory whose inodes lie in one block.
type runHeader struct{ Last, Block, Number uint32 }

type entryHeader struct {
	Offset         uint16
	Delta          int16
	Type, LastByte uint16
}

type fragmentEntry struct {
	Start        uint64
	Size, Unused uint32
}

// A reference is a place in a table: its block's distance from the table's start, and an offset in that block.
type reference uint64

func referenceTo(block uint32, offset uint16) reference {
	return reference(block)<<16 | reference(offset)
}

func (r reference) block() uint32  { return uint32(r >> 16) }
func (r reference) offset() uint16 { return uint16(r) }
