package archive

import (
	"bufio"
	"context"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

func walkZip(ctx context.Context, r io.ReaderAt, size int64, format Format, visit func(Member, io.Reader) error) error {
	members, err := listZip(ctx, r, size, format)
	if err != nil {
		return err
	}
	data := &zipMemberReader{raw: bufio.NewReaderSize(nil, readBufferSize)}
	data.inflated = flate.NewReader(data.raw)
	for _, member := range members {
		data.reset(content.Cancellable(ctx, r), member)
		if err := visit(member, data); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, data); err != nil {
			return err
		}
	}
	return nil
}

// zipMemberReader reads one member after another, with the same buffers. In
// place of io.EOF it returns an error unless the data was exactly as declared.
type zipMemberReader struct {
	raw      *bufio.Reader
	inflated io.Reader

	member Member
	size   int64
	crc    uint32
	err    error
}

func (z *zipMemberReader) reset(r io.ReaderAt, member Member) {
	z.member, z.size, z.crc, z.err = member, 0, 0, nil
	z.raw.Reset(io.NewSectionReader(r, member.Offset, member.CompressedSize))
	if member.Deflated {
		z.err = z.inflated.(flate.Resetter).Reset(z.raw, nil)
	}
}

func (z *zipMemberReader) Read(p []byte) (int, error) {
	if z.err != nil {
		return 0, z.err
	}
	source := io.Reader(z.raw)
	if z.member.Deflated {
		source = z.inflated
	}
	n, err := source.Read(p)
	z.size += int64(n)
	z.crc = crc32.Update(z.crc, crc32.IEEETable, p[:n])
	switch {
	case z.size > z.member.Size:
		n, z.err = 0, fault.Inputf("%q: unpacks to more than the %d bytes that it declares", z.member.Path, z.member.Size)
	case err == io.EOF:
		z.err = z.finish()
	case err != nil:
		z.err = damaged(fmt.Sprintf("%q", z.member.Path), err)
	}
	return n, z.err
}

func (z *zipMemberReader) finish() error {
	if z.size != z.member.Size || z.crc != z.member.crc {
		return fault.Inputf("%q: is damaged: its size or CRC is not the declared one", z.member.Path)
	}
	_, err := z.raw.ReadByte()
	if err == nil {
		return fault.Inputf("%q: bytes follow the end of its compressed data", z.member.Path)
	}
	return err
}
