package archive

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"strings"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
)

// WriteTar writes files as a tar, sorted by name, each directory before its content.
func WriteTar(ctx context.Context, out io.Writer, files []content.File, options Options) error {
	buffered := bufio.NewWriterSize(out, 256<<10)
	if err := writeTar(ctx, buffered, files, options, uncompressed{}); err != nil {
		return err
	}
	return buffered.Flush()
}

// WriteTarGz is WriteTar under gzip. Packed files go into stored blocks.
func WriteTarGz(ctx context.Context, out io.Writer, files []content.File, options Options) error {
	const deflated, unknownSystem = 8, 255
	if _, err := out.Write([]byte{0x1f, 0x8b, deflated, 0, 0, 0, 0, 0, 0, unknownSystem}); err != nil {
		return err
	}
	var trailer gzipTrailer
	err := deflate.Stream(ctx, out, deflate.Options{Level: options.Level, Jobs: options.Jobs}, func(w *deflate.Writer) error {
		return writeTar(ctx, io.MultiWriter(&trailer, w), files, options, w)
	})
	if err != nil {
		return err
	}
	return binary.Write(out, binary.LittleEndian, trailer)
}

// gzipTrailer sums up what is written to it.
type gzipTrailer struct{ CRC, Size uint32 }

func (t *gzipTrailer) Write(p []byte) (int, error) {
	t.CRC = crc32.Update(t.CRC, crc32.IEEETable, p)
	t.Size += uint32(len(p))
	return len(p), nil
}

// compression is what a tar tells the compressor below it.
type compression interface {
	SetStored(bool)
	SetPrivate(bool)
	Cut() error
}

type uncompressed struct{}

func (uncompressed) SetStored(bool)  {}
func (uncompressed) SetPrivate(bool) {}
func (uncompressed) Cut() error      { return nil }

func writeTar(ctx context.Context, out io.Writer, files []content.File, options Options, below compression) error {
	files, err := arrange(files, options)
	if err != nil {
		return err
	}
	w := &tarWriter{Writer: tar.NewWriter(out)}
	// One reader is enough, and leaves the buffers to the compressor.
	err = deflate.Files(ctx, files, 1, func(batch *deflate.Batch) (func() error, error) {
		return func() error {
			for _, piece := range batch.Pieces {
				file := &files[piece.File]
				if piece.Offset == 0 {
					below.SetPrivate(options.isPrivate(file))
					if err := w.begin(options.memberName(file), file); err != nil {
						return err
					}
				}
				// A large file then has the same compressed bytes in the next release, whatever grew before it.
				if piece.Offset == 0 && !piece.Last {
					if err := below.Cut(); err != nil {
						return err
					}
				}
				below.SetStored(file.Packed)
				if _, err := w.Write(piece.Data); err != nil {
					return err
				}
				below.SetStored(false)
				options.advance(len(piece.Data))
			}
			return nil
		}, nil
	})
	if err != nil {
		return err
	}
	return w.Close()
}

type tarWriter struct {
	*tar.Writer
	previous string
}

// begin writes the headers of a file and of the directories that it is the first in.
func (w *tarWriter) begin(name string, file *content.File) error {
	for i, c := range name {
		if dir := name[:i+1]; c == '/' && !strings.HasPrefix(w.previous, dir) {
			if err := w.header(tar.TypeDir, dir, 0o755, 0); err != nil {
				return err
			}
		}
	}
	w.previous = name
	return w.header(tar.TypeReg, name, uint32(file.Mode()), file.Size)
}

func (w *tarWriter) header(kind byte, name string, mode uint32, size int64) error {
	return w.WriteHeader(&tar.Header{
		Typeflag: kind, Name: name, Mode: int64(mode), Size: size, Format: tar.FormatPAX,
		ModTime: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC), // as in the ZIPs; GNU tar warns of 1970
	})
}
