package packaged

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/fomain"
	"github.com/fopack/fopack/internal/layout"
)

// The ends of the file names of a pack, and of the patch that an update lays beside it.
const (
	PackExtension  = ".fores"
	PatchExtension = ".patch" + PackExtension
)

const (
	metadataMagic  = "FMDF"
	maxConfigBytes = 4 << 20
)

// MetadataVersion returns the version of a side's metadata in mounted packs, of which a later one overrides an earlier.
// It is "" if none has that file.
func MetadataVersion(side fomain.Side, packs ...*fores.Pack) (string, error) {
	for _, pack := range slices.Backward(packs) {
		if entry, found := pack.Lookup(MetadataFile(side)); found {
			version, err := ReadMetadataVersion(pack.Open(entry))
			return version, fault.In(entry.Path, err)
		}
	}
	return "", nil
}

// MetadataFile is the name of a side's metadata, at the root of a pack.
func MetadataFile(side fomain.Side) string { return "Metadata.fometa-" + string(side) }

// ReadMetadataVersion reads the start of a MetadataFile.
func ReadMetadataVersion(file io.Reader) (string, error) {
	var header struct {
		Magic          [4]byte
		Layout, Length uint16
	}
	if err := binary.Read(file, binary.LittleEndian, &header); err != nil {
		return "", fmt.Errorf("has no header: %w", err)
	}
	if string(header.Magic[:]) != metadataMagic || header.Length == 0 {
		return "", errors.New("does not start with " + metadataMagic + " and a metadata version")
	}
	version := make([]byte, header.Length)
	if _, err := io.ReadFull(file, version); err != nil {
		return "", fmt.Errorf("ends inside its metadata version: %w", err)
	}
	return string(version), nil
}

// PackedConfig is the full config that the current layout ships in the Metadata pack.
type PackedConfig struct {
	Path string // inside the pack; "" if the pack has no config
	Side fomain.Side
	Text string
}

// ReadPackedConfig finds the config that a program takes from its Metadata pack: a server's, or else a client's.
func ReadPackedConfig(metadata *fores.Pack) (PackedConfig, error) {
	for _, side := range []fomain.Side{fomain.Server, fomain.Client} {
		var found []fores.Entry
		for _, entry := range metadata.Entries {
			if path.Ext(entry.Path) == ".fomain-"+string(side) {
				found = append(found, entry)
			}
		}
		switch {
		case len(found) == 0:
			continue
		case len(found) > 1:
			return PackedConfig{}, fmt.Errorf("holds both %s and %s, and the engine takes one config", found[0].Path, found[1].Path)
		case found[0].Size > maxConfigBytes:
			return PackedConfig{}, fmt.Errorf("%s: is %d bytes, the limit is %d", found[0].Path, found[0].Size, maxConfigBytes)
		}
		data, err := io.ReadAll(metadata.Open(found[0]))
		return PackedConfig{Path: found[0].Path, Side: side, Text: string(data)}, fault.In(found[0].Path, err)
	}
	return PackedConfig{}, nil
}

// Accepts reports whether the program would run on a packed config. A client discards one that was baked for another build.
func (p *Program) Accepts(packed PackedConfig) bool {
	return packed.Path != "" &&
		(p.Role == Server || layout.BuiltInCompatibility(packed.Text) == layout.BuiltInCompatibility(p.ConfigText))
}

// RunsOn returns the text of the config that the program runs on: the packed one if it accepts that, else its own.
func (p *Program) RunsOn(packed PackedConfig) string {
	if p.Accepts(packed) {
		return packed.Text
	}
	return p.ConfigText
}
