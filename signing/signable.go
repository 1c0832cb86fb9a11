package signing

import (
	"bytes"
	"crypto"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/compound"
)

// ErrNotSignable reports a file that is neither a PE program nor an MSI installer.
var ErrNotSignable = errors.New("not a Windows program or installer")

// maxSignatureSize bounds what a file can make us allocate. Real signatures are under 100 KB.
const maxSignatureSize = 16 << 20

// signable is a file format that carries an Authenticode signature.
type signable interface {
	// digest is what a new signature covers.
	digest(hash crypto.Hash) ([]byte, error)
	// signedDigest is what the present signature should cover.
	signedDigest(hash crypto.Hash) ([]byte, error)
	signed() bool
	// signature returns the PKCS#7 structure of a signed file.
	signature() ([]byte, error)
	// subject describes the file and its SHA-256 digest as Authenticode signs them.
	subject(digest []byte) ([]byte, error)
	// attach puts a signature into the file, in place of any that it has.
	attach(file *os.File, signature []byte) error
}

func openSignable(r io.ReaderAt, size int64) (signable, error) {
	file := io.NewSectionReader(r, 0, size)
	magic := make([]byte, len(compound.Magic))
	if _, err := file.ReadAt(magic, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(magic, []byte("MZ")):
		return openPE(file)
	case string(magic) == compound.Magic:
		return openMSI(file)
	}
	return nil, ErrNotSignable
}

// CodeDigest returns the Authenticode SHA-256 of a PE or MSI file: a digest that adding,
// replacing or removing a signature leaves the same.
func CodeDigest(r io.ReaderAt, size int64) (content.Digest, error) {
	file, err := openSignable(r, size)
	if err != nil {
		return content.Digest{}, err
	}
	digest, err := file.digest(crypto.SHA256)
	if err != nil {
		return content.Digest{}, err
	}
	return content.Digest(digest), nil
}

// withSignable opens and parses the file at path for the length of one call.
func withSignable(path string, flag int, use func(*os.File, signable) error) (err error) {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	parsed, err := openSignable(file, size)
	if err != nil {
		return err
	}
	return use(file, parsed)
}

func readSignature(r io.ReaderAt, offset, size int64) ([]byte, error) {
	if size > maxSignatureSize {
		return nil, fmt.Errorf("%w: it is %d bytes, the limit is %d", ErrBadSignature, size, maxSignatureSize)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(r, offset, size), data)
	return data, err
}

// copyRange streams part of a file, and fails if the file ends early.
func copyRange(w io.Writer, r io.ReaderAt, start, end int64) error {
	buffer := make([]byte, min(max(end-start, 1), 256<<10))
	n, err := io.CopyBuffer(w, io.NewSectionReader(r, start, end-start), buffer)
	if err == nil && n < end-start {
		return io.ErrUnexpectedEOF
	}
	return err
}
