package artifact

import (
	"context"
	"io"
	"sync"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/archive"
)

func planArchive(write func(context.Context, io.Writer, []content.File, archive.Options) error) func(Kind, Source) (Writer, error) {
	return func(kind Kind, source Source) (Writer, error) {
		writer := named(source.Package + kind.Extensions[0])
		if kind.Name.IsShared() {
			writer.Path = SharedName(source.Output)
		}
		writer.Stream = write
		return writer, nil
	}
}

func readArchive(format archive.Format) func(context.Context, *io.SectionReader, *Members) error {
	return func(ctx context.Context, source *io.SectionReader, members *Members) error {
		tar := func() (io.ReaderAt, error) { return source, nil }
		if format == archive.TarGz {
			tar = sync.OnceValues(func() (io.ReaderAt, error) { return gunzip(source) })
		}
		add := func(member archive.Member, data io.Reader) error {
			file := content.Stored(members, member.Path, member.Size)
			file.HasMode, file.Executable, file.WorldWritable, file.Deflated = true, member.Mode&0o100 != 0, member.Mode&0o002 != 0, member.Deflated
			if member.IsDir() {
				members.Dirs = append(members.Dirs, file)
				return nil
			}
			return members.add(file, data, func() (io.ReaderAt, error) {
				if member.Deflated {
					return newInflated(io.NewSectionReader(source, member.Offset, member.CompressedSize)), nil
				}
				holder, err := tar()
				return io.NewSectionReader(holder, member.Offset, member.Size), err
			})
		}
		if members.visit != nil {
			return archive.Walk(ctx, source, source.Size(), format, add)
		}
		listed, err := archive.List(ctx, source, source.Size(), format)
		for _, member := range listed {
			_ = add(member, nil) // only a visitor fails
		}
		return err
	}
}
