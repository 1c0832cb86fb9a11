package squashfs

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/fopack/fopack/internal/fault"
)

// These bound what a made-up image can take. The first three are those of every archive, which a build keeps to.
const (
	maxEntries   = 500_000
	maxPathSize  = 4095
	maxNameBytes = 64 << 20
	maxExpansion = 1000
	freeBytes    = 512 << 20
)

// Other readers would find other files in such a listing.
var errListing = errors.New("a directory's entries do not fit its size or their count")

// Entry is a file, a directory or, with fs.ModeIrregular, a link or a special file.
type Entry struct {
	Path string
	Mode fs.FileMode
	Size int64

	image  *image
	inode  extendedFileInode
	blocks []uint32
}

func damaged(err error) error {
	if errors.Is(err, context.Canceled) || errors.As(err, new(*fs.PathError)) {
		return err
	}
	return fault.Inputf("the SquashFS is damaged: %w", err)
}

// List returns all that an image holds, in the order of its data.
func List(ctx context.Context, source *io.SectionReader) ([]*Entry, error) {
	m := &image{source: source}
	err := binary.Read(io.NewSectionReader(source, 0, superblockSize), binary.LittleEndian, &m.superblock)
	switch {
	case err != nil && source.Size() >= superblockSize:
		return nil, err
	case m.Magic != magic || m.Major != 4:
		return nil, fault.Inputf("holds no SquashFS of version 4")
	case m.Compression != compressionZlib && m.Compression != compressionZstd:
		return nil, fault.Inputf("has a SquashFS with compression %d, expected gzip or zstd", m.Compression)
	case m.Size > uint64(source.Size()):
		return nil, fault.Inputf("is cut short: its SquashFS has %d of %d bytes", source.Size(), m.Size)
	case m.BlockSize < deviceBlock || m.BlockSize > maxBlockSize:
		return nil, damaged(fmt.Errorf("its block size is %d", m.BlockSize))
	}
	if m.zstd, err = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(8*maxBlockSize), zstd.WithDecodeAllCapLimit(true)); err != nil {
		return nil, err
	}
	w := walker{image: m, ctx: ctx, bytesLeft: freeBytes + maxExpansion*m.Size}
	if err := w.visit("", reference(m.Root)); err != nil {
		return nil, damaged(err)
	}
	slices.SortStableFunc(w.entries, func(a, b *Entry) int { return cmp.Compare(a.inode.Start, b.inode.Start) })
	return w.entries[1:], nil // the root stays first
}

type walker struct {
	*image
	ctx       context.Context
	entries   []*Entry
	nameBytes int
	bytesLeft uint64
}

func (w *walker) visit(path string, inode reference) error {
	if w.nameBytes += len(path); len(w.entries) == maxEntries || len(path) > maxPathSize || w.nameBytes > maxNameBytes {
		return fmt.Errorf("it has more than %d files, %d MiB of names, or a path of more than %d bytes", maxEntries, maxNameBytes>>20, maxPathSize)
	}
	var header inodeHeader
	c := w.at(w.InodeTable, inode)
	if !c.decode(&header) || w.ctx.Err() != nil {
		return cmp.Or(c.err, w.ctx.Err())
	}
	entry := &Entry{Path: path, Mode: fs.FileMode(header.Mode).Perm(), image: w.image}
	w.entries = append(w.entries, entry)
	switch {
	case header.Type == basicDirectory:
		var dir basicDirectoryInode
		c.decode(&dir)
		return w.list(entry, referenceTo(dir.Block, dir.Offset), int64(dir.Size), c.err)
	case header.Type == extendedDirectory:
		var dir extendedDirectoryInode
		c.decode(&dir)
		return w.list(entry, referenceTo(dir.Block, dir.Offset), int64(dir.Size), c.err)
	case path == "":
		return errors.New("its root is no directory")
	case header.Type != basicFile && header.Type != extendedFile || header.Mode&0o6000 != 0:
		entry.Mode |= fs.ModeIrregular
		return nil
	case header.Type == basicFile:
		var file basicFileInode
		c.decode(&file)
		entry.inode = extendedFileInode{Start: uint64(file.Start), Size: uint64(file.Size), Fragment: file.Fragment, Offset: file.Offset}
	default:
		c.decode(&entry.inode)
	}
	return w.readBlockList(entry, c)
}

func (w *walker) readBlockList(entry *Entry, c *cursor) error {
	size := entry.inode.Size
	if size > w.bytesLeft {
		return fmt.Errorf("%s: claims %d bytes, far more than the image can hold", entry.Path, size)
	}
	entry.Size, w.bytesLeft = int64(size), w.bytesLeft-size
	if entry.inode.Fragment == noFragment {
		size += uint64(w.BlockSize) - 1
	}
	// The list grows as it is read, so a false size allocates nothing.
	for left := size / uint64(w.BlockSize); left > 0 && c.err == nil; left -= min(left, metadataSize) {
		some := make([]uint32, min(left, metadataSize))
		c.decode(some)
		entry.blocks = append(entry.blocks, some...)
	}
	return c.err
}

func (w *walker) list(dir *Entry, listing reference, size int64, err error) error {
	dir.Mode |= fs.ModeDir
	c, prefix, last := w.at(w.DirTable, listing), dir.Path+"/", ""
	if c.err = err; dir.Path == "" {
		prefix = ""
	}
	for size -= dotsSize; size > 0 && c.err == nil; {
		var run runHeader
		c.decode(&run)
		size -= int64(binary.Size(run))
		if run.Last >= maxRun {
			return errListing
		}
		for range run.Last + 1 {
			var entry entryHeader
			c.decode(&entry)
			name := make([]byte, min(entry.LastByte, maxNameSize)+1)
			if !c.decode(name) {
				return c.err
			}
			if !isName(string(name)) || string(name) <= last {
				return fmt.Errorf("the name %.80q is not allowed, or is out of order", name)
			}
			last, size = string(name), size-int64(binary.Size(entry)+len(name))
			if size < 0 {
				return errListing
			}
			if err := w.visit(prefix+last, referenceTo(run.Block, entry.Offset)); err != nil {
				return err
			}
		}
	}
	return c.err
}
