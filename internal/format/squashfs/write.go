package squashfs

import (
	"context"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
)

const (
	blockLog  = 17
	blockSize = 1 << blockLog
	// deviceBlock is what an image is padded to, so that it can be mounted through a loop device.
	deviceBlock = 4096
)

// Options are the settings of Write.
type Options struct {
	Level    int         // zlib's scale, 0 to 9
	Jobs     int         // 0 for every core
	Progress func(int64) // if set, told of the bytes taken from the files
}

// node is a file or, if it has children, a directory.
type node struct {
	children map[string]*node
	file     content.File
	start    uint64
	blocks   []uint32

	number uint32
	inode  reference
}

type writer struct {
	out          io.WriterAt
	size         uint64
	inodes, dirs table
}

// Write writes an image of files, compressed with zstd as every AppImage runtime expects. All belongs to root, at time 0.
func Write(ctx context.Context, out io.WriterAt, files []content.File, options Options) error {
	root, leaves, err := arrange(files)
	if err != nil {
		return err
	}
	w := &writer{out: out, size: superblockSize}
	if err := w.writeData(ctx, leaves, options); err != nil {
		return err
	}
	count := root.enumerate(0)
	w.describe(root, count+1)
	super := superblock{
		Magic: magic, Inodes: count, BlockSize: blockSize, BlockLog: blockLog, Compression: compressionZstd, IDs: 1, Major: 4,
		Flags: flagRawInodes | flagNoFragments | flagNoXattrs, Root: uint64(root.inode), XattrTable: noTable, NFSExport: noTable,
	}
	tables := w.inodes.blocks()
	super.InodeTable, super.DirTable = w.size, w.size+uint64(len(tables))
	tables = append(tables, w.dirs.blocks()...)
	super.FragTable = w.size + uint64(len(tables)) // empty, so the owners start here too
	tables = append(tables, table(encode(uint32(0))).blocks()...)
	super.IDTable = w.size + uint64(len(tables))
	tables = append(tables, encode(super.FragTable)...)
	super.Size = w.size + uint64(len(tables))
	if err := w.append(append(tables, make([]byte, -super.Size%deviceBlock)...)); err != nil {
		return err
	}
	_, err = out.WriteAt(encode(super), 0)
	return err
}

func arrange(files []content.File) (root *node, leaves []*node, _ error) {
	root = &node{children: map[string]*node{}}
	files = slices.Clone(files)
	content.Sort(files)
	for _, file := range files {
		dir, names := root, strings.Split(file.Path, "/")
		for i, name := range names {
			child, last := dir.children[name], i == len(names)-1
			switch {
			case !isName(name) || child != nil && (last || child.children == nil):
				return nil, nil, fault.Inputf("%q cannot be a path in the image", file.Path)
			case last:
				child = &node{file: file}
				leaves = append(leaves, child)
			case child == nil:
				child = &node{children: map[string]*node{}}
			}
			dir.children[name], dir = child, child
		}
	}
	return root, leaves, nil
}

func isName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= maxNameSize && !strings.ContainsAny(name, "/\x00")
}

func (w *writer) append(data []byte) error {
	_, err := w.out.WriteAt(data, int64(w.size))
	w.size += uint64(len(data))
	return err
}

func (w *writer) writeData(ctx context.Context, leaves []*node, options Options) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(options.Level)),
		zstd.WithEncoderConcurrency(parallel.Jobs(options.Jobs)), zstd.WithWindowSize(blockSize))
	if err != nil {
		return err
	}
	compress := func(leaf *node, block []byte) (commit func() error, _ error) {
		length := uint32(len(block)) | rawData
		if options.Level > 0 && !leaf.file.Packed {
			if packed := encoder.EncodeAll(block, make([]byte, 0, len(block))); len(packed) < len(block) {
				block, length = packed, uint32(len(packed))
			}
		}
		return func() error {
			if leaf.blocks == nil {
				leaf.start = w.size
			}
			leaf.blocks = append(leaf.blocks, length)
			return w.append(block)
		}, nil
	}
	return parallel.Ordered(ctx, options.Jobs, func(queue *parallel.Queue) error {
		for _, leaf := range leaves {
			err := leaf.file.Read(func(r *content.Reader) error {
				data := content.Watched(ctx, r, options.Progress)
				for left := leaf.file.Size; left > 0; left -= blockSize {
					block := make([]byte, min(left, blockSize))
					if _, err := io.ReadFull(data, block); err != nil {
						return fault.In(leaf.file.Where, err)
					}
					if err := queue.Add(func() (func() error, error) { return compress(leaf, block) }); err != nil {
						return err
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (n *node) names() []string { return slices.Sorted(maps.Keys(n.children)) }

// enumerate numbers the inodes in the order in which they are written, a directory after all that it holds.
func (n *node) enumerate(last uint32) uint32 {
	for _, name := range n.names() {
		last = n.children[name].enumerate(last)
	}
	n.number = last + 1
	return n.number
}

// describe adds a node, and all below it, to the tables.
func (w *writer) describe(n *node, parent uint32) {
	if n.children == nil {
		n.inode = w.inodes.add(inodeHeader{Type: extendedFile, Mode: uint16(n.file.Mode()), Number: n.number},
			extendedFileInode{Start: n.start, Size: uint64(n.file.Size), Links: 1, Fragment: noFragment, Xattrs: noXattrs}, n.blocks)
		return
	}
	links := uint32(2)
	for _, name := range n.names() {
		child := n.children[name]
		if w.describe(child, n.number); child.children != nil {
			links++
		}
	}
	listing := n.listing()
	at := w.dirs.add(listing)
	n.inode = w.inodes.add(inodeHeader{Type: extendedDirectory, Mode: 0o755, Number: n.number}, extendedDirectoryInode{
		Links: links, Size: uint32(len(listing) + dotsSize), Block: at.block(), Offset: at.offset(), Parent: parent, Xattrs: noXattrs,
	})
}

// listing relies on inodes that share a block having close numbers.
func (n *node) listing() (listing []byte) {
	for names := n.names(); len(names) > 0; {
		first, count := n.children[names[0]], 1
		for count < min(len(names), maxRun) && n.children[names[count]].inode.block() == first.inode.block() {
			count++
		}
		listing = append(listing, encode(runHeader{uint32(count - 1), first.inode.block(), first.number})...)
		for _, name := range names[:count] {
			child := n.children[name]
			entry := entryHeader{child.inode.offset(), int16(child.number - first.number), basicFile, uint16(len(name) - 1)}
			if child.children != nil {
				entry.Type = basicDirectory
			}
			listing = append(listing, encode(entry, []byte(name))...)
		}
		names = names[count:]
	}
	return listing
}

// A table is metadata. It is small and stays uncompressed, so that a place in it is known as soon as it is added.
type table []byte

func (t *table) add(values ...any) reference {
	at := referenceTo(uint32(len(*t)/metadataSize*(metadataSize+2)), uint16(len(*t)%metadataSize))
	*t = append(*t, encode(values...)...)
	return at
}

func (t table) blocks() (stored []byte) {
	for block := range slices.Chunk(t, metadataSize) {
		stored = append(binary.LittleEndian.AppendUint16(stored, uint16(len(block))|rawMetadata), block...)
	}
	return stored
}

func encode(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, binary.LittleEndian, value) // each is of a fixed size
	}
	return data
}
