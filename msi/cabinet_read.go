package msi

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

// member is a file's place in a cabinet.
type member struct {
	key          string
	folder       *cabinetFolder
	offset, size int64
}

// readCabinet lists a cabinet's members in their stored order, and indexes its blocks.
func readCabinet(cabinet *io.SectionReader) ([]member, error) {
	records := bufio.NewReader(cabinet)
	var header cabinetHeader
	if err := binary.Read(records, binary.LittleEndian, &header); err != nil {
		return nil, err
	}
	switch {
	case string(header.Signature[:]) != cabinetSignature:
		return nil, errors.New("no cabinet signature")
	case header.Flags != 0:
		return nil, errors.New("split cabinets and reserved areas are not supported")
	case int64(header.Size) != cabinet.Size():
		return nil, fmt.Errorf("it declares %d bytes and has %d", header.Size, cabinet.Size())
	}
	folders, err := readFolders(cabinet, records, int(header.Folders))
	if err != nil {
		return nil, err
	}
	records.Reset(io.NewSectionReader(cabinet, int64(header.MembersOffset), cabinet.Size()))
	members := make([]member, header.Members)
	used := make([]int64, len(folders))
	for i := range members {
		var record memberRecord
		if err := binary.Read(records, binary.LittleEndian, &record); err != nil {
			return nil, err
		}
		name, err := records.ReadSlice(0)
		if err != nil {
			return nil, err
		}
		m := member{key: string(name[:len(name)-1]), offset: int64(record.Offset), size: int64(record.Size)}
		at := int(record.Folder)
		if at >= len(folders) || m.offset < used[at] || m.offset+m.size > folders[at].size {
			return nil, fmt.Errorf("member %q overlaps another or lies outside the data", m.key)
		}
		m.folder, used[at] = folders[at], m.offset+m.size
		members[i] = m
	}
	return members, nil
}

func readFolders(cabinet *io.SectionReader, records io.Reader, count int) ([]*cabinetFolder, error) {
	list := make([]folderRecord, count)
	if err := binary.Read(records, binary.LittleEndian, list); err != nil {
		return nil, err
	}
	var folders []*cabinetFolder
	blocks := 0
	for _, record := range list {
		if blocks += int(record.Blocks); blocks > maxSize/blockSize+count {
			return nil, fmt.Errorf("it unpacks to more than %d MiB", maxSize>>20)
		}
		folder, err := indexFolder(cabinet, record)
		if err != nil {
			return nil, err
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// cabinetFolder reads a folder's decoded bytes at any offset, from any goroutine.
type cabinetFolder struct {
	cabinet  io.ReaderAt
	size     int64
	starts   []int64 // of each block, then the end of the last one
	decoders sync.Pool
	// checkpoints keeps every checkpointStep-th decoded block by its index. Other
	// tools let a block refer to the one before, so a seek starts from one of these.
	checkpoints sync.Map
}

const checkpointStep = 64

func indexFolder(cabinet io.ReaderAt, record folderRecord) (*cabinetFolder, error) {
	if record.Method != methodMSZIP {
		return nil, fmt.Errorf("compression method %d is not supported", record.Method&15)
	}
	f := &cabinetFolder{cabinet: cabinet, starts: []int64{int64(record.DataOffset)}}
	f.decoders.New = func() any {
		return &blockDecoder{folder: f, index: -1, data: make([]byte, 0, blockSize), inflater: flate.NewReader(bytes.NewReader(nil))}
	}
	header := make([]byte, blockHeaderSize)
	for i := range int64(record.Blocks) {
		if _, err := cabinet.ReadAt(header, f.starts[i]); err != nil {
			return nil, err
		}
		stored, decoded := int64(binary.LittleEndian.Uint16(header[4:])), int64(binary.LittleEndian.Uint16(header[6:]))
		if f.size != i*blockSize || decoded > blockSize {
			return nil, fmt.Errorf("block %d has a wrong size", i)
		}
		f.size += decoded
		f.starts = append(f.starts, f.starts[i]+blockHeaderSize+stored)
	}
	return f, nil
}

// ReadAt is called through a section reader, which keeps it within the folder.
func (f *cabinetFolder) ReadAt(p []byte, offset int64) (int, error) {
	d := f.decoders.Get().(*blockDecoder)
	defer f.decoders.Put(d)
	n := 0
	for n < len(p) {
		at := offset + int64(n)
		if err := d.seek(int(at / blockSize)); err != nil {
			return n, fmt.Errorf("cabinet block %d: %w", at/blockSize, err)
		}
		n += copy(p[n:], d.data[at%blockSize:])
	}
	return n, nil
}

// fullStoredBlock starts a deflate stream that is blockSize plain bytes, as most of a pack is.
const fullStoredBlock = "\x01\x00\x80\xFF\x7F"

// blockDecoder holds one decoded block.
type blockDecoder struct {
	folder   *cabinetFolder
	index    int // -1 for none
	data     []byte
	stored   []byte
	inflater io.ReadCloser
}

func (d *blockDecoder) seek(index int) error {
	switch index {
	case d.index:
		return nil
	case d.index + 1:
		return d.decode(index, d.data)
	}
	if d.decode(index, nil) == nil {
		return nil
	}
	var history []byte
	from := index
	for ; from > 0; from-- {
		if saved, ok := d.folder.checkpoints.Load(from - 1); ok {
			history = saved.([]byte)
			break
		}
	}
	for ; from <= index; from++ {
		if err := d.decode(from, history); err != nil {
			return err
		}
		history = d.data
	}
	return nil
}

func (d *blockDecoder) decode(index int, history []byte) error {
	f := d.folder
	d.index, d.data = -1, d.data[:0]
	length := int(f.starts[index+1] - f.starts[index])
	if cap(d.stored) < length {
		d.stored = make([]byte, max(length, blockSize+64))
	}
	block := d.stored[:length]
	if n, err := f.cabinet.ReadAt(block, f.starts[index]); n < length {
		return endsEarly(err)
	}
	if sum := binary.LittleEndian.Uint32(block); sum != 0 && sum != blockChecksum(block) {
		return errors.New("wrong checksum")
	}
	if err := d.inflate(block[blockHeaderSize:], history, min(blockSize, f.size-int64(index)*blockSize)); err != nil {
		return err
	}
	if d.index = index; index%checkpointStep == checkpointStep-1 {
		f.checkpoints.Store(index, bytes.Clone(d.data))
	}
	return nil
}

func (d *blockDecoder) inflate(payload, history []byte, size int64) error {
	payload, signed := bytes.CutPrefix(payload, []byte(mszipSignature))
	if !signed {
		return errors.New("no MSZIP signature")
	}
	if data, stored := bytes.CutPrefix(payload, []byte(fullStoredBlock)); stored && len(data) == blockSize && size == blockSize {
		d.data = append(d.data, data...)
		return nil
	}
	if err := d.inflater.(flate.Resetter).Reset(bytes.NewReader(payload), history); err != nil {
		return err
	}
	if _, err := io.ReadFull(d.inflater, d.data[:size]); err != nil {
		return endsEarly(err)
	}
	d.data = d.data[:size]
	return nil
}

// endsEarly keeps the end of damaged data from passing as the end of a file.
func endsEarly(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
