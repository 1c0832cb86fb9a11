package binpatch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	msfMagic      = "Microsoft C/C++ MSF 7.00\r\n\x1aDS\x00\x00\x00"
	msfNoStream   = 0xffffffff
	pdbInfoStream = 1
	pdbDBIStream  = 3
)

// DebugID ties a binary to its PDB: a debugger loads only a PDB with an equal one.
type DebugID struct {
	GUID [16]byte
	Age  uint32
}

// String prints the GUID as Microsoft's tools do, then the age.
func (id DebugID) String() string {
	g, le := id.GUID[:], binary.LittleEndian
	return fmt.Sprintf("{%08X-%04X-%04X-%X-%X} age %d", le.Uint32(g), le.Uint16(g[4:]), le.Uint16(g[6:]), g[8:10], g[10:], id.Age)
}

// ReadPDB gives the identity of a PDB file.
func ReadPDB(src io.ReaderAt, size int64) (DebugID, error) {
	r := newReader(src, Range{0, size})
	if string(r.upTo(0, int64(len(msfMagic)))) != msfMagic {
		return DebugID{}, errors.Join(r.err, errors.New("not a PDB file"))
	}
	file := msf{r: r, blockSize: r.u32(32), blockMap: r.u32(52)}
	if file.blockSize < 512 || file.blockSize > 1<<16 || file.blockSize%4 != 0 {
		return DebugID{}, fmt.Errorf("damaged PDB file: a block size of %d", file.blockSize)
	}
	info, ok := file.streamStart(pdbInfoStream)
	if !ok {
		r.failf("it has no information stream")
	}
	id := DebugID{GUID: readAs[[16]byte](r, info+12), Age: uint32(r.u32(info + 8))}
	// Source indexing raises the age of the information stream. Debuggers
	// compare the one in the DBI stream, which stays as the linker wrote it.
	if dbi, ok := file.streamStart(pdbDBIStream); ok && r.u32(dbi+8) != 0 {
		id.Age = uint32(r.u32(dbi + 8))
	}
	if r.err != nil {
		return DebugID{}, fmt.Errorf("damaged PDB file: %w", r.err)
	}
	return id, nil
}

// msf is the block container of a PDB. Its directory is a list of words: the
// number of streams, each stream's size, then each stream's block numbers.
type msf struct {
	r                   *reader
	blockSize, blockMap int64
}

func (m msf) directoryWord(index int64) int64 {
	block := m.r.u32(m.blockMap*m.blockSize + 4*(4*index/m.blockSize))
	return m.r.u32(block*m.blockSize + 4*index%m.blockSize)
}

// streamStart is the file offset of a stream's first block.
func (m msf) streamStart(stream int64) (int64, bool) {
	count := m.directoryWord(0)
	if stream >= count {
		return 0, false
	}
	word := 1 + count
	for earlier := range stream {
		if size := m.directoryWord(1 + earlier); size != msfNoStream {
			word += (size + m.blockSize - 1) / m.blockSize
		}
	}
	if size := m.directoryWord(1 + stream); size == 0 || size == msfNoStream {
		return 0, false
	}
	return m.directoryWord(word) * m.blockSize, true
}
