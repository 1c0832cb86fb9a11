package artifact

import (
	"context"
	"io"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
)

// Visitor takes one member. The reader is valid during the call only.
type Visitor func(member content.File, data io.Reader) error

// Members is what an archive or an installer holds. Its files read from that, in place.
type Members struct {
	Files, Dirs []content.File

	visit   Visitor // may be nil
	readers map[string]func() (io.ReaderAt, error)
}

// Read lists the members of the archive or installer in source, which name tells the kind of.
// With a visitor it reads each in the same pass, and checks the format's own checksums.
func Read(ctx context.Context, name string, source *io.SectionReader, visit Visitor) (*Members, error) {
	kind, known := ByFileName(name)
	if !known {
		return nil, fault.Inputf("is of no kind of archive or installer that fopack reads")
	}
	members := &Members{visit: visit, readers: map[string]func() (io.ReaderAt, error){}}
	return members, kind.read(ctx, source, members)
}

// Open implements content.Store.
func (m *Members) Open(path string) (io.ReaderAt, error) { return m.readers[path]() }

func (m *Members) add(file content.File, data io.Reader, open func() (io.ReaderAt, error)) error {
	if m.Files, m.readers[file.Path] = append(m.Files, file), open; m.visit == nil {
		return nil
	}
	return m.visit(file, data)
}
