package pieces

import (
	"bytes"
	"encoding/binary"
	"io"
)

// A tar.gz or an MSI holds a pack uncompressed, but with a few bytes of framing in every 32 or 64 KiB, at places that
// shift between releases. Left in, they would spoil nearly every piece, so they are cut as a stream of their own.
// A frame that is missed, or seen where there is none, costs some sharing and nothing else.

const (
	gzipMagic      = "\x1f\x8b\x08"
	gzipHeaderSize = 10
	compoundMagic  = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

	// flushMark ends a run of compressed deflate blocks on a byte boundary.
	flushMark        = "\x00\x00\xff\xff"
	storedHeaderSize = 5

	// storedCabinetBlock is the MSZIP signature and the header of one stored block of cabinetBlockSize.
	storedCabinetBlock = "CK\x01\x00\x80\xff\x7f"
	cabinetBlockSize   = 32 << 10
	cabinetHeaderSize  = 8 // a checksum and two sizes, before the signature
)

// findFrames returns the framing in a file, in order.
func findFrames(source *io.SectionReader) ([]Span, error) {
	if source.Size() < minPieceSize {
		return nil, nil
	}
	head := make([]byte, len(compoundMagic))
	err := readFull(source, head, 0)
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(head, []byte(gzipMagic)):
		return gzipFrames(source)
	case string(head) == compoundMagic:
		return cabinetFrames(source)
	}
	return nil, nil
}

func gzipFrames(source *io.SectionReader) (frames []Span, err error) {
	finder, header := newFinder(source, flushMark), make([]byte, storedHeaderSize)
	for at := int64(gzipHeaderSize); at+storedHeaderSize <= source.Size(); {
		if err := readFull(source, header, at); err != nil {
			return nil, err
		}
		if size := binary.LittleEndian.Uint16(header[1:]); header[0] <= 1 && size > 0 && size == ^binary.LittleEndian.Uint16(header[3:]) {
			frames = append(frames, Span{at, storedHeaderSize})
			at += storedHeaderSize + int64(size)
			continue
		}
		if at, err = finder.next(at); err != nil {
			return nil, err
		}
		at += int64(len(flushMark))
	}
	return frames, nil
}

func cabinetFrames(source *io.SectionReader) (frames []Span, err error) {
	const frameSize = cabinetHeaderSize + int64(len(storedCabinetBlock))
	finder := newFinder(source, storedCabinetBlock)
	for at := int64(0); ; at += frameSize + cabinetBlockSize {
		if at, err = finder.next(at + cabinetHeaderSize); err != nil || at >= source.Size() {
			return frames, err
		}
		at -= cabinetHeaderSize
		frames = append(frames, Span{at, frameSize})
	}
}

// finder looks for a mark through a window that it keeps, so that no byte is read twice however dense the marks are.
type finder struct {
	source *io.SectionReader
	mark   []byte
	window []byte
	start  int64 // of the window in the source
}

func newFinder(source *io.SectionReader, mark string) *finder {
	return &finder{source: source, mark: []byte(mark), window: make([]byte, 0, 16<<10)}
}

// next returns where the mark next starts, or the size of the source. Calls go forward only.
func (f *finder) next(from int64) (int64, error) {
	markSize := int64(len(f.mark))
	for from+markSize <= f.source.Size() {
		if from+markSize > f.start+int64(len(f.window)) {
			f.start, f.window = from, f.window[:min(int64(cap(f.window)), f.source.Size()-from)]
			if err := readFull(f.source, f.window, from); err != nil {
				return 0, err
			}
		}
		if i := bytes.Index(f.window[from-f.start:], f.mark); i >= 0 {
			return from + int64(i), nil
		}
		from = f.start + int64(len(f.window)) - markSize + 1
	}
	return f.source.Size(), nil
}
