package binpatch

import (
	"bytes"
	"crypto"
	_ "crypto/sha1" // old code directories use it
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/binary"
	"fmt"
	"io"
)

const (
	superBlobMagic     = 0xfade0cc0
	codeDirectoryMagic = 0xfade0c02
	cmsBlobMagic       = 0xfade0b01
	maxSignatureBlobs  = 32
)

// codeDirectory is the table of page hashes in a Mach-O signature.
type codeDirectory struct {
	code     Range // what the hashes cover
	pageSize int64
	hash     crypto.Hash
	hashSize int64
	hashesAt int64
}

func (s *Slice) readCodeSignature(slice *reader, signature Range) Signature {
	if !slice.need(signature) {
		return Unsigned
	}
	r := newReader(slice.src, signature)
	r.order = binary.BigEndian
	count := r.u32(r.Offset + 8)
	if r.u32(r.Offset) != superBlobMagic || count > maxSignatureBlobs {
		r.failf("the code signature has a bad header")
	}
	kind := AdHoc
	for i := int64(0); i < count && r.err == nil; i++ {
		switch blob := r.Offset + r.u32(r.Offset+16+8*i); r.u32(blob) {
		case codeDirectoryMagic:
			s.codeDirectories = append(s.codeDirectories, readCodeDirectory(r, blob, s.Offset))
		case cmsBlobMagic:
			// codesign leaves an empty one in an ad-hoc signature.
			if r.u32(blob+4) > 8 {
				kind = Certificate
			}
		}
	}
	slice.err = r.err
	return kind
}

func readCodeDirectory(r *reader, at, sliceStart int64) codeDirectory {
	fields := r.bytes(at+36, 4)
	hashSize, hashType, pageShift := fields[0], fields[1], fields[3]
	directory := codeDirectory{
		code:     Range{sliceStart, r.u32(at + 32)},
		pageSize: 1 << min(pageShift, 31),
		hash:     map[byte]crypto.Hash{1: crypto.SHA1, 2: crypto.SHA256, 3: crypto.SHA256, 4: crypto.SHA384}[hashType],
		hashSize: int64(hashSize),
		hashesAt: at + r.u32(at+16),
	}
	pages := (directory.code.Size + directory.pageSize - 1) / directory.pageSize
	if directory.hash == 0 || int(hashSize) > directory.hash.Size() || hashSize < 20 || pageShift < 9 || pageShift > 20 ||
		pages != r.u32(at+28) || directory.code.End() > r.Offset {
		r.failf("the code signature has a bad code directory")
	}
	r.need(Range{directory.hashesAt, pages * directory.hashSize})
	return directory
}

// hashPages gives the hashes of the pages that part touches, and where in the
// file they belong.
func (d codeDirectory) hashPages(r *reader, part Range) (hashes []byte, at int64) {
	first := (part.Offset - d.code.Offset) / d.pageSize
	start := d.code.Offset + first*d.pageSize
	end := min(start+(part.End()-start+d.pageSize-1)/d.pageSize*d.pageSize, d.code.End())
	hash := d.hash.New()
	r.chunks(Range{start, end - start}, d.pageSize, func(page []byte) bool {
		hash.Reset()
		hash.Write(page)
		hashes = append(hashes, hash.Sum(nil)[:d.hashSize]...)
		return true
	})
	return hashes, d.hashesAt + first*d.hashSize
}

// renewPageHashes brings a slice's signature up to date with a changed part.
// Nothing else in an ad-hoc signature depends on the code.
func (s *Slice) renewPageHashes(file *editedFile, changed Range) error {
	r := newReader(file, s.Range)
	for _, directory := range s.codeDirectories {
		if directory.code.contains(changed.Offset) {
			hashes, at := directory.hashPages(r, changed)
			file.put(at, hashes)
		}
	}
	return r.err
}

// CheckPageHashes fails if a page of a Mach-O file differs from the hash in its
// code signature: macOS kills a process that loads such a page. It does not
// judge the signer. Files without such a signature pass.
func (image *Image) CheckPageHashes(src io.ReaderAt) error {
	const batch = 4 << 20
	for _, slice := range image.Slices {
		r := newReader(src, slice.Range)
		for _, directory := range slice.codeDirectories {
			for start := slice.Offset; start < directory.code.End(); start += batch {
				hashes, at := directory.hashPages(r, Range{start, batch})
				recorded := r.bytes(at, int64(len(hashes)))
				if r.err != nil {
					return r.err
				}
				if !bytes.Equal(hashes, recorded) {
					return fmt.Errorf("the %s code was changed after it was signed", slice.Machine)
				}
			}
		}
	}
	return nil
}
