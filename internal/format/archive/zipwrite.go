package archive

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"unicode/utf8"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
)

// WriteZip writes files as a ZIP, sorted by name and with no directory entries.
// Packed files are stored, so that they can be read in place.
func WriteZip(ctx context.Context, out io.Writer, files []content.File, options Options) error {
	return (&zipWriter{options: options}).write(ctx, out, files)
}

// EmbeddedZip returns files as the ZIP that the engine reads from inside a program: every member deflated at the
// best level, with mode 0644 and its sizes in its header.
func EmbeddedZip(ctx context.Context, files []content.File, jobs int) ([]byte, error) {
	return embeddedZip(ctx, files, jobs, func(_ content.File, piece *deflate.Piece) ([]byte, error) {
		return deflate.Append(nil, piece.Data, deflate.BestLevel, piece.Last), nil
	})
}

// TightEmbeddedZip is EmbeddedZip for files that only just fit. It is much slower, and smaller than with zlib.
func TightEmbeddedZip(ctx context.Context, files []content.File, jobs int) ([]byte, error) {
	return embeddedZip(ctx, files, jobs, func(file content.File, piece *deflate.Piece) ([]byte, error) {
		history := make([]byte, min(piece.Offset, 32<<10))
		err := file.Read(func(r *content.Reader) error {
			_, err := io.ReadFull(io.NewSectionReader(r, piece.Offset-int64(len(history)), int64(len(history))), history)
			return err
		})
		return deflate.AppendTight(nil, history, piece.Data, piece.Last), err
	})
}

type compressor func(content.File, *deflate.Piece) ([]byte, error)

func embeddedZip(ctx context.Context, files []content.File, jobs int, compress compressor) ([]byte, error) {
	var out bytes.Buffer
	z := &zipWriter{options: Options{Jobs: jobs}, embedded: true, compressEmbedded: compress}
	err := z.write(ctx, &out, files)
	return out.Bytes(), err
}

// zipWriter writes the records itself. zip.Writer.CreateRaw puts no ZIP64 field into a local header, which a reader
// that streams a large member needs, and its bytes would depend on the toolchain's version.
type zipWriter struct {
	options          Options
	embedded         bool
	compressEmbedded compressor

	files     []content.File
	storedCRC []uint32 // by file, for stored files of several pieces

	out       *bufio.Writer // keeps its first error, so only some writes are checked
	offset    uint64
	entry     zipEntry // the one being written
	held      []byte   // its data, while its header waits for the sizes
	directory []byte
}

type zipEntry struct {
	name                     string
	method                   uint16
	attributes, crc          uint32
	size, compressed, offset uint64
	descriptor               bool // the CRC and sizes follow the data
}

func (z *zipWriter) write(ctx context.Context, out io.Writer, files []content.File) (err error) {
	if z.files, err = arrange(files, z.options); err != nil {
		return err
	}
	if err := z.checksumStored(ctx); err != nil {
		return err
	}
	z.out = bufio.NewWriterSize(out, 256<<10)
	if err := deflate.Files(ctx, z.files, z.options.Jobs, func(batch *deflate.Batch) (func() error, error) { return z.compress(ctx, batch) }); err != nil {
		return err
	}
	z.writeDirectory()
	return z.out.Flush()
}

func (z *zipWriter) stores(file *content.File) bool {
	return !z.embedded && (file.Packed || z.options.Level == 0)
}

// checksumStored reads large stored files ahead: streaming extractors cannot find
// the end of a stored member unless its header is complete.
func (z *zipWriter) checksumStored(ctx context.Context) error {
	z.storedCRC = make([]uint32, len(z.files))
	var large []content.File
	var sums []*uint32
	for i := range z.files {
		if z.stores(&z.files[i]) && z.files[i].Size > deflate.ChunkSize {
			large, sums = append(large, z.files[i]), append(sums, &z.storedCRC[i])
		}
	}
	return deflate.Files(ctx, large, z.options.Jobs, func(batch *deflate.Batch) (func() error, error) {
		return func() error {
			for _, piece := range batch.Pieces {
				*sums[piece.File] = crc32.Update(*sums[piece.File], crc32.IEEETable, piece.Data)
			}
			return nil
		}, nil
	})
}

func (z *zipWriter) compress(ctx context.Context, batch *deflate.Batch) (commit func() error, err error) {
	for i := range batch.Pieces {
		piece := &batch.Pieces[i]
		switch {
		case z.stores(&z.files[piece.File]):
		case z.embedded:
			if piece.Deflated, err = z.compressEmbedded(z.files[piece.File], piece); err != nil {
				return nil, err
			}
		case deflate.Incompressible(piece.Data):
			if !isWhole(piece) {
				batch.Store(piece)
			}
		case z.options.isPrivate(&z.files[piece.File]):
			batch.Deflate(piece, z.options.Level)
		default:
			batch.DeflateOnce(ctx, piece, z.options.Level)
		}
	}
	return func() error {
		for i := range batch.Pieces {
			if err := z.writePiece(&batch.Pieces[i]); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func isWhole(piece *deflate.Piece) bool { return piece.Offset == 0 && piece.Last }

func (z *zipWriter) writePiece(piece *deflate.Piece) error {
	if piece.Offset == 0 {
		z.begin(piece)
	}
	e, data := &z.entry, piece.Data
	if e.method == methodDeflate {
		data = piece.Deflated
		e.compressed += uint64(len(data))
	}
	if e.method == methodDeflate || isWhole(piece) {
		e.crc = crc32.Update(e.crc, crc32.IEEETable, piece.Data)
	}
	z.options.advance(len(piece.Data))

	switch {
	case z.embedded && !piece.Last:
		z.held = append(z.held, data...)
		return nil
	case z.embedded || piece.Offset == 0:
		_ = z.put(append(e.appendLocal(nil), z.held...))
		z.held = nil
	}
	err := z.put(data)
	if piece.Last {
		_ = z.put(e.appendDescriptor(nil, e.large()))
		z.directory = e.appendCentral(z.directory)
	}
	return err
}

func (z *zipWriter) begin(first *deflate.Piece) {
	file := &z.files[first.File]
	e := zipEntry{
		name: z.options.memberName(file), method: methodDeflate, attributes: (unixRegular | uint32(file.Mode())) << 16,
		size: uint64(file.Size), offset: z.offset,
	}
	switch {
	case z.embedded:
		e.attributes = 0o644 << 16
	case first.Deflated == nil || first.Last && len(first.Deflated) >= len(first.Data):
		e.method, e.compressed, e.crc = methodStore, e.size, z.storedCRC[first.File]
	default:
		e.descriptor = !first.Last
	}
	z.entry = e
}

func (z *zipWriter) put(p []byte) error {
	z.offset += uint64(len(p))
	_, err := z.out.Write(p)
	return err
}

func (z *zipWriter) writeDirectory() {
	count, size, offset := uint64(len(z.files)), uint64(len(z.directory)), z.offset
	out := z.directory
	if count >= max16 || offset >= max32 {
		out = appendRecord(out, end64Record{
			Signature: end64Signature, RecordSize: end64Size - 12, MadeBy: madeOnUnix | versionZip64, Version: versionZip64,
			CountOnDisk: count, Count: count, DirectorySize: size, DirectoryOffset: offset,
		})
		out = appendRecord(out, end64Locator{Signature: locatorSignature, Offset: offset + size, Disks: 1})
	}
	_ = z.put(appendRecord(out, endRecord{
		Signature: endSignature, CountOnDisk: uint16(min(count, max16)), Count: uint16(min(count, max16)),
		DirectorySize: uint32(size), DirectoryOffset: uint32(min(offset, max32)),
	}))
}

func appendRecord[T localHeader | centralHeader | end64Record | end64Locator | endRecord](out []byte, record T) []byte {
	out, _ = binary.Append(out, binary.LittleEndian, &record) // fails only for a type of no fixed size
	return out
}

// large reports whether the sizes need 64 bits. It is settled before the data is
// written, so it leaves room for the framing that deflate may add.
func (e *zipEntry) large() bool { return e.size+e.size/1000 >= max32 }

// fields returns the shared header fields, and the ZIP64 extra field if any.
func (e *zipEntry) fields(withOffset bool) (entryFields, []byte) {
	f := entryFields{
		Version: versionDeflate, Method: e.method, Date: firstDOSDate, CRC: e.crc,
		CompressedSize: uint32(e.compressed), Size: uint32(e.size), NameLength: uint16(len(e.name)),
	}
	if utf8.RuneCountInString(e.name) != len(e.name) {
		f.Flags |= flagUTF8
	}
	if e.descriptor {
		f.Flags |= flagDescriptor
	}
	if e.large() || e.offset >= max32 {
		f.Version = versionZip64
	}
	var wide []uint64
	// The sizes always precede a wide offset, so that no reader has to guess which fields are there.
	if withOffset = withOffset && e.offset >= max32; e.large() || withOffset {
		f.Size, f.CompressedSize = max32, max32
		wide = append(wide, e.size, e.compressed)
	}
	if withOffset {
		wide = append(wide, e.offset)
	}
	if wide == nil {
		return f, nil
	}
	extra, _ := binary.Append(nil, binary.LittleEndian, []uint16{extraZip64, uint16(8 * len(wide))})
	extra, _ = binary.Append(extra, binary.LittleEndian, wide)
	f.ExtraLength = uint16(len(extra))
	return f, extra
}

func (e *zipEntry) appendLocal(out []byte) []byte {
	f, extra := e.fields(false)
	if e.descriptor {
		f.CRC = 0
		if e.large() {
			clear(extra[4:])
		} else {
			f.Size, f.CompressedSize = 0, 0
		}
	}
	out = appendRecord(out, localHeader{Signature: localSignature, Entry: f})
	return append(append(out, e.name...), extra...)
}

func (e *zipEntry) appendDescriptor(out []byte, wide bool) []byte {
	if !e.descriptor {
		return out
	}
	le := binary.LittleEndian
	out = le.AppendUint32(le.AppendUint32(out, descriptorSignature), e.crc)
	if wide {
		return le.AppendUint64(le.AppendUint64(out, e.compressed), e.size)
	}
	return le.AppendUint32(le.AppendUint32(out, uint32(e.compressed)), uint32(e.size))
}

func (e *zipEntry) appendCentral(out []byte) []byte {
	f, extra := e.fields(true)
	out = appendRecord(out, centralHeader{
		Signature: centralSignature, MadeBy: madeOnUnix | f.Version, Entry: f,
		ExternalAttributes: e.attributes, Offset: uint32(min(e.offset, max32)),
	})
	return append(append(out, e.name...), extra...)
}
