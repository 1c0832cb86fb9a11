package fores

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/deflate"
)

// Identity names the bytes that Write gives for given files and settings, for cache keys.
const Identity = "fopack fores 1, " + deflate.Identity

// The defaults of the engine's packager.
const (
	DefaultLevel   = 1
	DefaultMinGain = 5
)

// File is a named sequence of bytes to pack.
type File = content.File

// Files lists all below a directory, named as in a pack of it.
func Files(dir string) ([]File, error) { return content.List(dir) }

// FileOf is a file in memory.
func FileOf(path string, data []byte) File { return content.Bytes(path, data) }

// Options are the settings of Write. Only Level and MinGain affect the bytes.
type Options struct {
	Level int // zlib's scale, 0 (store) to 9
	// MinGain is the percentage, 0 to 100, that deflate has to save on a file
	// for the file not to be stored.
	MinGain int
	Jobs    int // 0 for every core
	// Progress, if set, gets counts of bytes that add up to the files' sizes.
	Progress func(bytes int64)
	// Screen, if set, sees each file of up to 1 MiB as it is read, and may refuse it. It is called
	// concurrently, and must not keep or change the data.
	Screen func(data []byte) error
}

// Check refuses settings that are out of range.
func (o Options) Check() error {
	if o.MinGain < 0 || o.MinGain > 100 {
		return fmt.Errorf("minimum gain is %d, expected 0 to 100", o.MinGain)
	}
	return deflate.CheckLevel(o.Level)
}

// An Output is a file open for reading and writing, such as an *os.File.
type Output interface {
	io.ReaderAt
	io.WriterAt
	Truncate(size int64) error
}

// CheckFiles reports every reason why the files cannot make a pack.
func CheckFiles(files []File) error {
	files = content.Sorted(files)
	var problems []error
	var sum totals
	for i := range files {
		e := Entry{Path: files[i].Path, Size: files[i].Size}
		err := errors.Join(CheckPath(e.Path), checkEncoding(Stored, uint64(e.Size), uint64(e.Size), MaxFileSize))
		if i > 0 && e.Path == files[i-1].Path {
			err = errors.New("two files have this path")
		}
		if err != nil {
			problems = append(problems, e.failure(err))
		}
		if err := sum.add(e.Path, e.Size); err != nil {
			return errors.Join(append(problems, err)...)
		}
	}
	return errors.Join(problems...)
}

// Write makes out a pack of the files, given in any order, and returns its
// header. Equal files share one payload. Whatever is deflated is decoded and
// compared with its source before it is written. Write does not sync or close out.
func Write(ctx context.Context, out Output, files []File, options Options) (Header, error) {
	files = content.Sorted(files)
	if err := errors.Join(options.Check(), CheckFiles(files)); err != nil {
		return Header{}, err
	}
	w := newWriter(out, HeaderSize, options)
	defer w.body.release()
	entries, err := w.writeFiles(ctx, files)
	if err != nil {
		return Header{}, err
	}
	return w.finish(ctx, entries)
}

// finish ends a pack whose payloads are written.
func (w *writer) finish(ctx context.Context, entries []Entry) (Header, error) {
	catalog, err := w.writeCatalog(ctx, entries)
	if err != nil {
		return Header{}, err
	}
	header := Header{
		PackHash:         w.body.hash,
		IndexOffset:      catalog.offset,
		IndexStoredSize:  catalog.storedSize,
		IndexDecodedSize: catalog.size,
		IndexCodec:       catalog.codec,
		EntryCount:       catalog.count,
		DataOffset:       HeaderSize,
		DataSize:         catalog.offset - HeaderSize,
		ContentHash:      catalog.contentHash,
	}
	if _, err := w.body.out.WriteAt(header.Bytes(), 0); err != nil {
		return Header{}, err
	}
	return header, w.body.out.Truncate(header.Size())
}

// A writer appends payloads and a catalog to a file.
type writer struct {
	body    *body
	options Options
	// owners finds the first entry with given content.
	owners map[contentKey]*Entry
}

// A contentKey is equal for equal files, and almost never for others.
type contentKey struct {
	hash Hash
	size int64
}

func newWriter(out Output, offset int64, options Options) *writer {
	return &writer{body: newBody(out, offset), options: options}
}

func (w *writer) writeFiles(ctx context.Context, files []File) ([]Entry, error) {
	w.owners = make(map[contentKey]*Entry, len(files))
	entries := make([]Entry, len(files))
	err := w.writePayloads(ctx, files, orSilent(w.options.Progress), func(file int, e Entry) error {
		entries[file] = e
		return w.share(&entries[file])
	})
	w.owners = nil
	return entries, err
}

// share takes back the payload just written if an earlier file has the same
// one. It compares the bytes, since equal FNV hashes are easy to make.
func (w *writer) share(e *Entry) error {
	key := contentKey{e.Hash, e.Size}
	owner := w.owners[key]
	if owner == nil || e.Size == 0 {
		w.owners[key] = e
		return nil
	}
	if owner.Codec != e.Codec || owner.StoredSize != e.StoredSize {
		return nil
	}
	err := compareBytes(io.NewSectionReader(w.body, e.Offset, e.StoredSize), e.StoredSize, w.body, owner.Offset)
	if errors.Is(err, errDiffers) {
		return nil
	}
	e.Offset = owner.Offset
	w.body.rewind()
	return err
}

// writeCatalog appends the catalog of entries, encoded like a file, and flushes.
func (w *writer) writeCatalog(ctx context.Context, entries []Entry) (catalogRef, error) {
	ref := catalogRef{count: uint32(len(entries)), contentHash: contentHash(entries)}
	w.options.Screen = nil
	catalog := []File{content.Bytes("catalog", encodeCatalog(entries))}
	err := w.writePayloads(ctx, catalog, orSilent(nil), func(_ int, e Entry) error {
		ref.offset, ref.storedSize, ref.size, ref.codec = uint64(e.Offset), uint64(e.StoredSize), uint64(e.Size), e.Codec
		return w.body.flush()
	})
	return ref, err
}
