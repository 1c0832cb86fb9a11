package contents

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/fopack/fopack/fores"
	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/channelkey"
	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// CheckServedName refuses the name of a pack that a client would not take from a server:
// one that could leave its directory, or be taken for another of its files.
func CheckServedName(pack string) error {
	file := strings.ToLower(pack) + postfix.PackExtension
	if fores.CheckPath(pack) != nil || strings.Contains(file, "..") || !postfix.IsPack(file) || strings.HasPrefix(path.Base(file), postfix.TempPrefix) {
		return fault.Inputf(`pack name %.300q cannot be served to clients: it may not hold "..", ":" or "\", start with %q, or end in "." or ".patch"`,
			pack, postfix.TempPrefix)
	}
	return nil
}

// VerifyPack decodes a whole pack, and finds the files in it that only stand for others.
func VerifyPack(ctx context.Context, pack *fores.Pack, options fores.ReadOptions) error {
	if err := pack.Verify(ctx, options); err != nil {
		return err
	}
	small := slices.DeleteFunc(slices.Clone(pack.Entries), func(entry fores.Entry) bool { return !content.MayBePointer(entry.Size) })
	problems := make([]error, len(small))
	err := parallel.Each(ctx, options.Jobs, len(small), func(i int) error {
		problems[i] = fault.In(small[i].Path, content.CheckNoPointer(pack.Open(small[i])))
		return nil
	})
	return errors.Join(append(problems, err)...)
}

const metadataMagic = "FMDF"

// MaxPackedConfig is the size of the largest config that is read from a pack.
const MaxPackedConfig = 4 << 20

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
		case found[0].Size > MaxPackedConfig:
			return PackedConfig{}, fmt.Errorf("%s: is %d bytes, the limit is %d", found[0].Path, found[0].Size, MaxPackedConfig)
		}
		data, err := io.ReadAll(metadata.Open(found[0]))
		return PackedConfig{Path: found[0].Path, Side: side, Text: string(data)}, fault.In(found[0].Path, err)
	}
	return PackedConfig{}, nil
}

// Accepts reports whether the program would run on a packed config. A client discards one that was baked for another build.
func (p *Program) Accepts(packed PackedConfig) bool {
	return packed.Path != "" && (p.Role == Server || layout.ClientKeeps(packed.Text, layout.BuiltInCompatibility(p.ConfigText)))
}

// RunsOn returns the text of the config that the program runs on: the packed one if it accepts that, else its own.
func (p *Program) RunsOn(packed PackedConfig) string {
	if p.Accepts(packed) {
		return packed.Text
	}
	return p.ConfigText
}

// UpdaterOf returns what release.json says of a client's config.
func UpdaterOf(client *fomain.Config) manifests.Updater {
	settings := manifests.Updater{DisableCompression: client.Bool(fomain.UncompressedKey)}
	pins, _ := channelkey.ParsePins(client.Get(fomain.PinsKey)) // a reference is resolved only on the player's machine
	for _, key := range pins {
		settings.ServerKeys = append(settings.ServerKeys, key.String())
	}
	return settings
}
