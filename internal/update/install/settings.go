package install

import (
	"context"
	"slices"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/parallel"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/postfix"
)

// Settings is what the client would run on if it started now.
type Settings struct {
	Config *fomain.Config
	// Packed reports that Config comes from the Metadata pack, and not from the program.
	Packed bool
	// PackedVersion is the game's version that the Metadata pack names, also if the program passes its config over.
	PackedVersion string
	Compatibility string   // "" when the config does not tell
	Packs         []string // file names, in mounting order
	// MetadataVersion is "" when the packs do not give one.
	MetadataVersion string
}

// Settings reads the client's config and metadata from its packs as they are
// now. Like the engine, it passes over what it cannot read.
func (in *Install) Settings() Settings {
	var packed contents.PackedConfig
	if metadata, err := in.Pair(fomain.MetadataPack + postfix.PackExtension); err == nil {
		if readable, err := contents.ReadPackedConfig(metadata.Pack); err == nil {
			packed = readable
		}
	}
	text := in.Program.RunsOn(packed)
	settings := Settings{Config: fomain.Parse(text), Packed: in.Program.Accepts(packed), Compatibility: layout.Compatibility(text)}
	settings.PackedVersion = fomain.Parse(packed.Text).Get(fomain.GameVersionKey)

	for _, pack := range settings.Config.PackFiles(fomain.Client) {
		settings.Packs = append(settings.Packs, pack+postfix.PackExtension)
	}
	if settings.MetadataVersion = settings.Config.Get("Network.ForceMetadataVersion"); settings.MetadataVersion == "" {
		settings.MetadataVersion = in.metadataVersion(settings.Packs)
	}
	return settings
}

// metadataVersion reads the last pack that has the metadata, which overrides the others.
func (in *Install) metadataVersion(packs []string) (version string) {
	_ = parallel.Each(context.Background(), 0, len(packs), func(i int) error { in.open(packs[i]); return nil })
	for _, name := range slices.Backward(packs) {
		if !in.open(name).hasMetadata {
			continue
		}
		if pair, err := in.Pair(name); err == nil {
			version, _ = contents.MetadataVersion(fomain.Client, pair.Pack)
			break
		}
	}
	return version
}
