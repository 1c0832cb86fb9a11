package signing

import (
	"bytes"
	"crypto"
	"encoding/asn1"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
	"unicode/utf16"

	"github.com/abemedia/go-cfb"
	"github.com/sassoftware/relic/v8/lib/authenticode"
	"github.com/sassoftware/relic/v8/lib/comdoc"
	"github.com/sassoftware/relic/v8/lib/x509tools"

	"github.com/fopack/fopack/internal/format/compound"
)

const (
	msiSignatureStream = "\x05DigitalSignature"
	// msiMetadataStream holds a hash of the streams' names and sizes, which a signature
	// without it does not cover.
	msiMetadataStream = "\x05MsiDigitalSignatureEx"
)

// msiFile reads an installer with compound.Open. relic's reader believes the sizes and links in a
// file, so it only ever edits one that has been opened that way.
type msiFile struct{ root *cfb.Storage }

func openMSI(r *io.SectionReader) (signable, error) {
	container, err := compound.Open(r, r.Size())
	if err != nil {
		return nil, fmt.Errorf("damaged installer: %w", err)
	}
	return msiFile{container.Storage}, nil
}

func (f msiFile) has(stream string) bool {
	_, err := f.root.OpenStream(stream)
	return err == nil
}

func (f msiFile) read(name string) ([]byte, error) {
	stream, err := f.root.OpenStream(name)
	if err != nil {
		return nil, err
	}
	return readSignature(stream, 0, stream.Size)
}

func (f msiFile) signed() bool { return f.has(msiSignatureStream) }

func (f msiFile) signature() ([]byte, error) { return f.read(msiSignatureStream) }

func (f msiFile) digest(hash crypto.Hash) ([]byte, error) {
	return f.digestAfter(hash, f.metadataDigest(hash))
}

func (f msiFile) signedDigest(hash crypto.Hash) ([]byte, error) {
	if !f.has(msiMetadataStream) {
		return f.digestAfter(hash, nil)
	}
	stored, err := f.read(msiMetadataStream)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(stored, f.metadataDigest(hash)) {
		return nil, ErrChanged
	}
	return f.digestAfter(hash, stored)
}

func (f msiFile) digestAfter(hash crypto.Hash, metadata []byte) ([]byte, error) {
	h := hash.New()
	h.Write(metadata)
	if err := f.writeContents(h, f.root); err != nil {
		return nil, err
	}
	return h.Sum(nil), nil
}

func (f msiFile) writeContents(w io.Writer, storage *cfb.Storage) error {
	for _, entry := range f.signedEntries(storage) {
		var err error
		switch entry := entry.(type) {
		case *cfb.Stream:
			err = copyRange(w, entry, 0, entry.Size)
		case *cfb.Storage:
			err = f.writeContents(w, entry)
		}
		if err != nil {
			return err
		}
	}
	_, err := w.Write(storage.CLSID[:])
	return err
}

func (f msiFile) metadataDigest(hash crypto.Hash) []byte {
	root := binary.LittleEndian.AppendUint32(slices.Clone(f.root.CLSID[:]), f.root.StateBits)
	return sum(hash, f.appendMetadata(root, f.root))
}

func (f msiFile) appendMetadata(out []byte, storage *cfb.Storage) []byte {
	for _, entry := range f.signedEntries(storage) {
		out = append(out, rawName(entry)...)
		switch entry := entry.(type) {
		case *cfb.Stream:
			out = binary.LittleEndian.AppendUint32(out, uint32(entry.Size))
			out = appendState(out, entry.StateBits, time.Time{}, time.Time{})
		case *cfb.Storage:
			out = appendState(append(out, entry.CLSID[:]...), entry.StateBits, entry.Created, entry.Modified)
			out = f.appendMetadata(out, entry)
		}
	}
	return out
}

func appendState(out []byte, bits uint32, times ...time.Time) []byte {
	const secondsFrom1601 = 11644473600
	out = binary.LittleEndian.AppendUint32(out, bits)
	for _, t := range times {
		var ticks uint64
		if !t.IsZero() {
			ticks = uint64(t.Unix()+secondsFrom1601)*1e7 + uint64(t.Nanosecond()/100)
		}
		out = binary.LittleEndian.AppendUint64(out, ticks)
	}
	return out
}

// signedEntries lists what a signature covers, in the order of the names' UTF-16 bytes.
func (f msiFile) signedEntries(storage *cfb.Storage) []cfb.Entry {
	entries := slices.DeleteFunc(slices.Clone(storage.Entries), func(entry cfb.Entry) bool {
		stream, ok := entry.(*cfb.Stream)
		return ok && storage == f.root && (stream.Name == msiSignatureStream || stream.Name == msiMetadataStream)
	})
	slices.SortFunc(entries, func(a, b cfb.Entry) int { return bytes.Compare(rawName(a), rawName(b)) })
	return entries
}

func rawName(entry cfb.Entry) []byte {
	var name string
	switch entry := entry.(type) {
	case *cfb.Stream:
		name = entry.Name
	case *cfb.Storage:
		name = entry.Name
	}
	raw, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(name))) // cannot fail on []uint16
	return raw
}

func (msiFile) subject(digest []byte) ([]byte, error) {
	var subject authenticode.SpcIndirectDataContentMsi
	subject.Data.Type = authenticode.OidSpcSipInfo
	subject.Data.Value = authenticode.SpcSipInfo{A: 1, UUID: authenticode.SpcUUIDSipInfoMsi}
	subject.MessageDigest.DigestAlgorithm, _ = x509tools.PkixDigestAlgorithm(crypto.SHA256)
	subject.MessageDigest.Digest = digest
	return asn1.Marshal(subject)
}

func (f msiFile) attach(file *os.File, signature []byte) error {
	return attachToInstaller(file, signature, f.metadataDigest(crypto.SHA256))
}

func attachToInstaller(file *os.File, signature, metadata []byte) error {
	container, err := comdoc.WriteFile(file)
	if err != nil {
		return err
	}
	if err := authenticode.InsertMSISignature(container, signature, metadata); err != nil {
		return err
	}
	return container.Close()
}
