package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

const tarBlock = 512

func walkTar(ctx context.Context, r io.ReaderAt, size int64, visit func(Member, io.Reader) error) error {
	section := io.NewSectionReader(content.Cancellable(ctx, r), 0, size)
	position := func() int64 {
		offset, _ := section.Seek(0, io.SeekCurrent)
		return offset
	}
	return readTar(section, position, size, visit)
}

func walkTarGz(ctx context.Context, r io.ReaderAt, size int64, visit func(Member, io.Reader) error) error {
	compressed := bufio.NewReaderSize(io.NewSectionReader(content.Cancellable(ctx, r), 0, size), readBufferSize)
	inflated, err := gzip.NewReader(compressed)
	if err != nil {
		return damaged("the gzip header", err)
	}
	limited := &io.LimitedReader{R: gzipMembers{inflated, compressed}, N: expansionLimit(size)}
	err = readTar(limited, func() int64 { return expansionLimit(size) - limited.N }, size, visit)
	switch {
	case limited.N == 0:
		return tooLarge(size)
	case err != nil:
		return err
	}
	if _, err := compressed.ReadByte(); err == nil {
		return fault.Inputf("bytes follow the end of the gzip stream")
	} else if err != io.EOF {
		return err
	}
	return nil
}

// gzipMembers joins the members of a gzip file, of which bgzip writes many. Unlike gzip.Reader, it leaves other bytes after them unread.
type gzipMembers struct {
	member     *gzip.Reader
	compressed *bufio.Reader
}

func (g gzipMembers) Read(p []byte) (int, error) {
	g.member.Multistream(false)
	n, err := g.member.Read(p)
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure of the source
		if magic, _ := g.compressed.Peek(2); string(magic) == "\x1f\x8b" {
			err = g.member.Reset(g.compressed)
		}
	}
	return n, err
}

func readTar(stream io.Reader, position func() int64, size int64, visit func(Member, io.Reader) error) error {
	reader, names := tar.NewReader(stream), newNameCheck()
	var dataEnd int64
	for {
		header, err := reader.Next()
		if err == io.EOF {
			return checkTarEnd(stream, position()-dataEnd)
		}
		if err != nil {
			return damaged("the tar", err)
		}
		if header.Size > expansionLimit(size)-position() {
			return tooLarge(size)
		}
		name := strings.TrimPrefix(header.Name, "./")
		if err := checkTarHeader(name, header, names); err != nil {
			return err
		}
		member := Member{
			// The clone lets go of the extended header that the name may be part of.
			Path: strings.Clone(name), Size: header.Size, Mode: fs.FileMode(header.Mode).Perm(),
			Offset: position(), CompressedSize: header.Size,
		}
		dataEnd = member.Offset + member.Size
		if header.Typeflag == tar.TypeDir {
			member = Member{Path: path.Clean(member.Path), Mode: fs.ModeDir}
		}
		if member.Path != "." {
			if err := visit(member, reader); err != nil {
				return err
			}
		}
	}
}

func checkTarHeader(name string, header *tar.Header, names *nameCheck) error {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return notRegular(name)
		}
	}
	switch {
	case header.Typeflag == tar.TypeDir && header.Size == 0:
		if name == "" || name == "." {
			name = "top" // the "./" of tar -C DIR . is counted like any directory
		}
		return names.add(strings.TrimSuffix(name, "/"), true)
	case header.Typeflag != tar.TypeReg:
		return notRegular(name)
	}
	if err := checkMode(name, uint32(header.Mode)); err != nil {
		return err
	}
	return names.add(strings.Clone(name), false)
}

// checkTarEnd wants the two empty blocks that end a tar, and then only padding.
func checkTarEnd(rest io.Reader, consumed int64) error {
	if consumed < 2*tarBlock {
		return damaged("the tar", io.ErrUnexpectedEOF)
	}
	const maxPadding = 1 << 20
	padding, err := io.ReadAll(io.LimitReader(rest, maxPadding))
	if err != nil {
		return damaged("the tar", err)
	}
	if len(padding) == maxPadding || len(bytes.TrimLeft(padding, "\x00")) > 0 {
		return fault.Inputf("bytes follow the end of the tar")
	}
	return nil
}
