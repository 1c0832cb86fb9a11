package msi

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
)

// writeCabinet writes the files as one MSZIP folder, leaving the header's size at zero.
func writeCabinet(ctx context.Context, out io.Writer, files []content.File, options Options) error {
	head, err := cabinetHead(files)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 256<<10)
	if _, err := buffered.Write(head); err != nil {
		return err
	}
	block := append(make([]byte, blockHeaderSize), mszipSignature...)
	emit := func(size int, deflated []byte) error {
		block = append(block[:blockHeaderSize+len(mszipSignature)], deflated...)
		binary.LittleEndian.PutUint16(block[4:], uint16(len(block)-blockHeaderSize))
		binary.LittleEndian.PutUint16(block[6:], uint16(size))
		binary.LittleEndian.PutUint32(block, blockChecksum(block))
		if options.Progress != nil {
			options.Progress(int64(size))
		}
		_, err := buffered.Write(block)
		return err
	}
	produce := func(w *deflate.Writer) error {
		for _, f := range files {
			w.SetStored(f.Packed)
			err := f.Read(func(r *content.Reader) error {
				_, err := w.ReadFrom(r)
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := deflate.Blocks(ctx, deflate.Options{Level: options.Level, Jobs: options.Jobs}, emit, produce); err != nil {
		return err
	}
	return buffered.Flush()
}

// cabinetHead encodes all that comes before the data blocks.
func cabinetHead(files []content.File) ([]byte, error) {
	const archiveAttribute = 0x20
	var members []byte
	var offset uint32
	for i, f := range files {
		date, clock := fileTime(f.SHA256)
		record := memberRecord{Size: uint32(f.Size), Offset: offset, Date: date, Time: clock, Attributes: archiveAttribute}
		var err error
		if members, err = binary.Append(members, binary.LittleEndian, record); err != nil {
			return nil, err
		}
		members = append(append(members, fileKey(i)...), 0)
		offset += record.Size
	}
	var head struct {
		cabinetHeader
		folderRecord
	}
	start := uint32(binary.Size(head))
	head.cabinetHeader = cabinetHeader{
		Signature: [4]byte([]byte(cabinetSignature)), MembersOffset: start, Major: 1, Minor: 3, Folders: 1, Members: uint16(len(files)),
	}
	head.folderRecord = folderRecord{
		DataOffset: start + uint32(len(members)), Blocks: uint16((offset + blockSize - 1) / blockSize), Method: methodMSZIP,
	}
	encoded, err := binary.Append(nil, binary.LittleEndian, head)
	return append(encoded, members...), err
}

// fileTime picks a DOS date in January 2020 from a file's digest. The client caches
// hashes by size and time, so with one fixed time it would take an upgraded file of
// the same size for the old one.
func fileTime(digest content.Digest) (date, clock uint16) {
	pick := func(at int, choices byte) uint16 { return uint16(digest[at] % choices) }
	return (2020-1980)<<9 | 1<<5 | (1 + pick(0, 31)), pick(1, 24)<<11 | pick(2, 60)<<5 | pick(3, 30)
}
