package msi

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/abemedia/go-cfb"

	"github.com/fopack/fopack/internal/content"
)

// derivedGUID matches the version 8 GUIDs that identify makes.
var derivedGUID = regexp.MustCompile(`\{[0-9A-F]{8}-[0-9A-F]{4}-8[0-9A-F]{3}-[0-9A-F]{4}-[0-9A-F]{12}\}`)

// AuthoringDigest covers all that an installer does besides carrying its files' bytes.
// It leaves out the cabinet, the signature, the files' sizes and the derived GUIDs, so a
// signed installer of signed programs has the digest of its unsigned rebuild.
func (in *Installer) AuthoringDigest() (content.Digest, error) {
	var streams []*cfb.Stream
	for _, entry := range in.db.container.Entries {
		s, ok := entry.(*cfb.Stream)
		if !ok {
			return content.Digest{}, errors.New("the installer embeds a transform or another installer")
		}
		streams = append(streams, s)
	}
	slices.SortFunc(streams, func(a, b *cfb.Stream) int { return strings.Compare(a.Name, b.Name) })
	hash := sha256.New()
	fmt.Fprintf(hash, "%q\n", in.UpgradeCode)
	for _, s := range streams {
		if slices.Contains([]string{streamName(cabinetName), "\x05DigitalSignature", "\x05MsiDigitalSignatureEx"}, s.Name) {
			continue
		}
		authored, err := in.authoredBytes(s)
		if err != nil {
			return content.Digest{}, err
		}
		fmt.Fprintf(hash, "%q %d\n", s.Name, s.Size)
		if _, err := io.Copy(hash, authored); err != nil {
			return content.Digest{}, err
		}
	}
	return content.Digest(hash.Sum(nil)), nil
}

// authoredBytes blanks what follows from the files' contents.
func (in *Installer) authoredBytes(s *cfb.Stream) (io.Reader, error) {
	isFileTable := s.Name == tableStreamName("File")
	if !isFileTable && s.Name != tableStreamName("_StringData") && s.Name != summaryStream || s.Size > maxTableBytes {
		return s.Open(), nil
	}
	data, err := io.ReadAll(s.Open())
	if err != nil || !isFileTable {
		return bytes.NewReader(derivedGUID.ReplaceAllLiteral(data, []byte(unsetGUID))), err
	}
	rest := data
	for _, c := range in.db.schema["File"] {
		length := min(len(in.Files)*c.width(in.db.refWidth), len(rest))
		if c.name == "FileSize" {
			clear(rest[:length])
		}
		rest = rest[length:]
	}
	return bytes.NewReader(data), nil
}
