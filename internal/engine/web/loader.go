package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"github.com/pierrec/lz4/v4"
)

const (
	// MaxLoaderSize is the most that ParseLoader takes. A loader has about 8 bytes for each KiB of packs.
	MaxLoaderSize = 64 << 20

	chunkSize      = 2048 // Emscripten compresses each such piece by itself
	maxChunkStored = 2 * chunkSize
	chunksPerRead  = 128
)

// Bundle is one Resources-<n>.data: packs end to end, cut into LZ4 chunks.
type Bundle struct {
	Name  string
	Size  int64 // of the .data file
	Files []Member

	chunks chunkTable
}

// Member is a file in a bundle.
type Member struct {
	Path  string `json:"filename"` // without the leading "/"
	Start int64  `json:"start"`
	End   int64  `json:"end"`
}

type chunkTable struct {
	Offsets    []uint32 `json:"offsets"`
	Sizes      []uint16 `json:"sizes"`
	Compressed []int8   `json:"successes"`
}

var (
	chunkTableStart = regexp.MustCompile(`\bcompressedData = \{`)
	fileListStart   = regexp.MustCompile(`\bloadPackage\(\{\s*"`)
)

// ParseLoader reads the tables in a Resources.js, which is untrusted. It does not run it.
func ParseLoader(script []byte) ([]Bundle, error) {
	if len(script) > MaxLoaderSize {
		return nil, fmt.Errorf("larger than the limit of %d bytes", MaxLoaderSize)
	}
	var bundles []Bundle
	for len(bytes.TrimSpace(script)) > 0 && (bundles == nil || chunkTableStart.Match(script)) {
		bundle := Bundle{Name: bundleName(len(bundles))}
		var list struct {
			Files []Member `json:"files"`
			Size  int64    `json:"remote_package_size"`
		}
		var err error
		if script, err = nextObject(script, chunkTableStart, &bundle.chunks); err == nil {
			script, err = nextObject(script, fileListStart, &list)
		}
		if bundle.Files, bundle.Size = list.Files, list.Size; err == nil {
			err = bundle.check()
		}
		if err != nil {
			return nil, fmt.Errorf("the loader of %s: %w", bundle.Name, err)
		}
		bundles = append(bundles, bundle)
	}
	return bundles, nil
}

// nextObject decodes the JSON object that opens within the next match of start.
func nextObject[T any](script []byte, start *regexp.Regexp, object *T) (rest []byte, err error) {
	match := start.FindIndex(script)
	if match == nil {
		return nil, errors.New("not the output of Emscripten's file packager with --lz4")
	}
	script = script[match[0]+bytes.IndexByte(script[match[0]:], '{'):]
	decoder := json.NewDecoder(bytes.NewReader(script))
	err = decoder.Decode(object)
	return script[decoder.InputOffset():], err
}

func (b *Bundle) check() error {
	table := b.chunks
	if len(table.Sizes) != len(table.Offsets) || len(table.Compressed) != len(table.Offsets) {
		return errors.New("its chunk tables differ in length")
	}
	var end int64
	for i, offset := range table.Offsets {
		if int64(offset) != end || table.Sizes[i] > maxChunkStored {
			return fmt.Errorf("chunk %d is out of place", i)
		}
		end += int64(table.Sizes[i])
	}
	var next int64
	for i, member := range b.Files {
		path := strings.TrimPrefix(member.Path, "/")
		if !fs.ValidPath(path) || member.Start != next || member.End < next || member.End > int64(len(table.Offsets))*chunkSize {
			return fmt.Errorf("the file %q has a bad name or range", member.Path)
		}
		b.Files[i].Path, next = path, member.End
	}
	return nil
}

// Open reads a member out of data, the bundle's bytes. The result is safe for concurrent ReadAt.
func (b Bundle) Open(data io.ReaderAt, member Member) *io.SectionReader {
	return io.NewSectionReader(unpacked{data, b.chunks}, member.Start, member.End-member.Start)
}

// unpacked reads a bundle as it was before compression.
type unpacked struct {
	data io.ReaderAt
	chunkTable
}

func (u unpacked) ReadAt(out []byte, offset int64) (done int, err error) {
	for done < len(out) && err == nil {
		var n int
		n, err = u.readSome(out[done:], offset+int64(done))
		done += n
	}
	return done, err
}

func (u unpacked) readSome(out []byte, offset int64) (done int, err error) {
	first, skip := int(offset/chunkSize), int(offset%chunkSize)
	last := min(first+(skip+len(out)-1)/chunkSize, first+chunksPerRead, len(u.Offsets)-1)
	stored := make([]byte, int64(u.Offsets[last])+int64(u.Sizes[last])-int64(u.Offsets[first]))
	if n, err := u.data.ReadAt(stored, int64(u.Offsets[first])); n < len(stored) {
		return 0, fmt.Errorf("the bundle is cut off: %v", err) //nolint:errorlint // io.EOF would read as a clean end
	}
	buffer := make([]byte, chunkSize)
	for i := first; i <= last; i++ {
		chunk := stored[:u.Sizes[i]]
		stored = stored[len(chunk):]
		if u.Compressed[i] != 0 {
			size, err := lz4.UncompressBlock(chunk, buffer)
			if err != nil {
				return done, fmt.Errorf("chunk %d of the bundle: %w", i, err)
			}
			chunk = buffer[:size]
		}
		if len(chunk) > chunkSize || len(chunk) < min(chunkSize, skip+len(out)-done) {
			return done, fmt.Errorf("chunk %d of the bundle has the wrong size", i)
		}
		done += copy(out[done:], chunk[skip:])
		skip = 0
	}
	return done, nil
}
