package updater

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/wire"
)

// servedFiles holds an offer's files ready for requests.
type servedFiles struct {
	files       []servedFile // by index
	descriptors map[string][]byte
	common      []byte // the descriptor of any other target
	handles     []io.Closer
}

type servedFile struct {
	entry wire.Entry
	data  io.ReaderAt
}

func openServedFiles(offer *Offer, inMemory bool) (*servedFiles, error) {
	s := &servedFiles{descriptors: map[string][]byte{}}
	var problems []error
	add := func(files []content.File) map[string]wire.Entry {
		entries := map[string]wire.Entry{}
		for _, file := range files {
			entry, err := s.add(file, offer.kindOf(file), inMemory)
			entries[file.Path], problems = entry, append(problems, fault.In(file.Where, err))
		}
		return entries
	}
	packs := add(offer.Packs)
	describe := func(target string) []byte {
		own := add(offer.Own[target])
		var entries []wire.Entry
		for _, file := range offer.Files(target) {
			entry, replaced := own[file.Path]
			if !replaced {
				entry = packs[file.Path]
			}
			entries = append(entries, entry)
		}
		return wire.EncodeDescriptor(entries)
	}
	s.common = describe("")
	for _, target := range offer.Targets() {
		s.descriptors[target] = describe(target)
	}
	if err := errors.Join(problems...); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *servedFiles) add(file content.File, kind wire.Kind, inMemory bool) (wire.Entry, error) {
	handle, err := file.Open()
	if err != nil {
		return wire.Entry{}, err
	}
	s.handles = append(s.handles, handle)
	var data io.ReaderAt = handle
	if inMemory {
		loaded := make([]byte, file.Size)
		if _, err := io.ReadFull(io.NewSectionReader(handle, 0, file.Size), loaded); err != nil {
			return wire.Entry{}, err
		}
		data = bytes.NewReader(loaded)
	}
	entry, err := describe(file.Path, kind, io.NewSectionReader(data, 0, file.Size))
	entry.Index = uint32(len(s.files))
	s.files = append(s.files, servedFile{entry, data})
	return entry, err
}

// describe returns a file's line of the descriptor. A pack's body is not read.
func describe(name string, kind wire.Kind, data *io.SectionReader) (entry wire.Entry, err error) {
	entry = wire.Entry{Name: name, Size: data.Size(), Kind: kind}
	if err := wire.CheckName(name); err != nil {
		return entry, err
	}
	if kind == wire.Native {
		entry.Hash, err = nativeHash(data)
		return entry, err
	}
	start, err := io.ReadAll(io.NewSectionReader(data, 0, fores.HeaderSize))
	if err != nil {
		return entry, err
	}
	if entry.Header, err = fores.ParseHeader(start); err == nil && entry.Header.Size() != entry.Size {
		err = fmt.Errorf("has %d bytes, but its header describes %d", entry.Size, entry.Header.Size())
	}
	entry.Hash = uint64(entry.Header.PackHash)
	return entry, err
}

func nativeHash(r io.Reader) (uint64, error) {
	hash := fores.NewHasher()
	_, err := io.Copy(hash, r)
	return uint64(hash.Sum()), err
}

func (s *servedFiles) descriptor(target string) []byte {
	if descriptor, known := s.descriptors[target]; known {
		return descriptor
	}
	return s.common
}

// read answers a request with at most one portion.
func (s *servedFiles) read(request wire.FileRequest) (wire.FileData, error) {
	if uint64(request.Index) >= uint64(len(s.files)) {
		return wire.FileData{}, fmt.Errorf("asked for file %d of %d", request.Index, len(s.files))
	}
	file := &s.files[request.Index]
	if request.Hash != file.entry.Hash {
		return wire.FileData{}, fmt.Errorf("asked for %s with hash %016x, which has %016x", file.entry.Name, request.Hash, file.entry.Hash)
	}
	if size := uint64(file.entry.Size); request.Offset > size || request.Size > size-request.Offset {
		return wire.FileData{}, fmt.Errorf("asked for %d bytes at %d of %s, which has %d", request.Size, request.Offset, file.entry.Name, size)
	}
	size := int64(min(request.Size, defaultPortion))
	return wire.FileData{
		Size:         int(size),
		Data:         io.NewSectionReader(file.data, int64(request.Offset), size),
		Compressible: file.entry.Kind == wire.Native,
	}, nil
}

func (s *servedFiles) close() {
	for _, handle := range s.handles {
		_ = handle.Close()
	}
}
