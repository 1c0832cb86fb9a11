package release

import (
	"bufio"
	"context"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/fopack/fopack/internal/archive"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/msi"
)

// IsInstaller tells an MSI by its name.
func IsInstaller(name string) bool { return strings.EqualFold(path.Ext(name), ".msi") }

// IsContainer tells an archive or an installer by its name.
func IsContainer(name string) bool {
	_, isArchive := archive.FormatOf(name)
	return isArchive || IsInstaller(name)
}

// Visitor takes one member. The reader is valid during the call only.
type Visitor func(member Entry, data io.Reader) error

// Members lists the archive or installer that source holds; where names it, and tells its format.
// With a visitor it reads every member in the same pass, and checks the format's own checksums.
// The files of the tree read from source, in place.
func Members(ctx context.Context, where string, source *io.SectionReader, visit Visitor) (Tree, error) {
	members := &container{readers: map[string]func() io.ReaderAt{}}
	var err error
	if format, isArchive := archive.FormatOf(where); isArchive {
		err = members.readArchive(ctx, source, format, visit)
	} else {
		err = members.readInstaller(source, visit)
	}
	if err != nil {
		return Tree{}, fault.In(where, err)
	}
	return TreeOf(path.Base(where), where+"/", members)
}

// container is the store of an archive or an installer.
type container struct {
	entries []Entry
	readers map[string]func() io.ReaderAt
}

func (c *container) add(entry Entry, reader func() io.ReaderAt) {
	c.entries = append(c.entries, entry)
	c.readers[entry.Path] = reader
}

func (c *container) List() ([]Entry, error) { return c.entries, nil }

func (c *container) Open(path string) (Reader, error) {
	if reader, found := c.readers[path]; found {
		return borrowed{reader()}, nil
	}
	return nil, fs.ErrNotExist
}

func (c *container) Close() error { return nil }

type borrowed struct{ io.ReaderAt }

func (borrowed) Close() error { return nil }

func (c *container) readInstaller(source *io.SectionReader, visit Visitor) error {
	installer, err := msi.Open(source, source.Size())
	if err != nil {
		return err
	}
	for _, file := range installer.Files {
		c.add(Entry{Path: file.Path, Size: file.Size}, func() io.ReaderAt { return file.Open() })
	}
	if visit == nil {
		return nil
	}
	return installer.Walk(func(file msi.File, data io.Reader) error { return visit(Entry{Path: file.Path, Size: file.Size}, data) })
}

func (c *container) readArchive(ctx context.Context, source *io.SectionReader, format archive.Format, visit Visitor) error {
	var tar io.ReaderAt = source
	if format == archive.TarGz {
		tar = &gunzipped{open: sync.OnceValues(func() (*inflated, error) { return gunzip(source) })}
	}
	add := func(member archive.Member) Entry {
		entry := Entry{Path: member.Path, Size: member.Size, Executable: member.Mode&0o100 != 0, HasMode: true, Deflated: member.Deflated}
		entry.Dir, entry.WorldWritable = member.IsDir(), member.Mode&0o002 != 0
		c.add(entry, func() io.ReaderAt {
			if member.Deflated {
				return newInflated(io.NewSectionReader(source, member.Offset, member.CompressedSize))
			}
			return io.NewSectionReader(tar, member.Offset, member.Size)
		})
		return entry
	}
	if visit != nil {
		return archive.Walk(ctx, source, source.Size(), format, func(member archive.Member, data io.Reader) error {
			if entry := add(member); !entry.Dir {
				return visit(entry, data)
			}
			return nil
		})
	}
	members, err := archive.List(ctx, source, source.Size(), format)
	for _, member := range members {
		add(member)
	}
	return err
}

// gunzipped is the tar in a tar.gz. It costs nothing until it is read.
type gunzipped struct{ open func() (*inflated, error) }

func (g *gunzipped) ReadAt(p []byte, offset int64) (int, error) {
	tar, err := g.open()
	if err != nil {
		return 0, err
	}
	return tar.ReadAt(p, offset)
}

func gunzip(source *io.SectionReader) (*inflated, error) {
	file := io.NewSectionReader(source, 0, source.Size())
	buffered := bufio.NewReader(file)
	if _, err := gzip.NewReader(buffered); err != nil {
		return nil, err
	}
	read, err := file.Seek(0, io.SeekCurrent)
	start := read - int64(buffered.Buffered())
	return newInflated(io.NewSectionReader(source, start, source.Size()-start)), err
}
