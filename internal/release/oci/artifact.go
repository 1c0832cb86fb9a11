package oci

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/pieces"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

// Hosted registries refuse the media types that they do not know, and an artifact type of our own with them.
const (
	configType  = "application/vnd.unknown.config.v1+json"
	layerType   = "application/octet-stream"
	emptyConfig = "{}"

	// maxManifestSize is the most that the distribution specification asks registries to take.
	maxManifestSize = 4 << 20
	// maxReferences is the most blobs that the strictest of the hosted registries lets a manifest name.
	maxReferences = 200
	maxBlobSize   = pieces.MaxSize
)

// The layouts of a release in a registry. A manifest that names none has whole files.
const (
	wholeFilesLayout = "1" // a titled layer for each file
	piecesLayout     = "2" // an index as the first layer, and the blobs that it names
)

// layer is one file of a release.
type layer struct {
	path       string
	executable bool // known only from release.json
	blob
}

func pathsOf(layers []layer) []string {
	paths := make([]string, len(layers))
	for i, l := range layers {
		paths[i] = l.path
	}
	return paths
}

// The parts of an OCI image manifest that a release uses.
type (
	imageManifest struct {
		SchemaVersion int             `json:"schemaVersion"`
		MediaType     types.MediaType `json:"mediaType"`
		Config        descriptor      `json:"config"`
		Layers        []descriptor    `json:"layers"`
		Annotations   label           `json:"annotations,omitzero"`
	}
	descriptor struct {
		MediaType   string      `json:"mediaType"`
		Digest      string      `json:"digest"`
		Size        int64       `json:"size"`
		Annotations annotations `json:"annotations,omitzero"`
	}
	annotations struct {
		Title string `json:"org.opencontainers.image.title"`
	}
)

// label repeats a little of release.json, so that a tag can be known in one request. Nobody has signed it.
type label struct {
	Layout   string         `json:"fopack.layout"`
	Game     string         `json:"fopack.game"`
	DevName  string         `json:"fopack.dev-name"`
	Profile  string         `json:"fopack.profile"`
	Version  string         `json:"org.opencontainers.image.version"`
	Identity content.Digest `json:"fopack.identity"`
	Partial  bool           `json:"fopack.partial,string"`
	// Generation is one more than that of any release whose pieces were looked at, so the highest is the latest.
	Generation int `json:"fopack.generation,string,omitempty"`
}

func labelOf(r *release.Release, partial bool) label {
	m := r.Manifest
	return label{Layout: wholeFilesLayout, Game: m.Game, DevName: m.DevName, Profile: m.Profile, Version: m.Version, Identity: r.Identity, Partial: partial}
}

// sameLine reports whether one release can follow the other, in a directory or in a channel.
func (l label) sameLine(other label) bool {
	return l.Game == other.Game && l.DevName == other.DevName && l.Profile == other.Profile
}

func (l label) line() string { return fmt.Sprintf("%s (%s, profile %s)", l.Game, l.DevName, l.Profile) }

// artifact is a release's OCI manifest.
type artifact struct {
	manifest []byte
	label    label // zero if fopack 0.1.0 or another client pushed it
	layers   []layer
}

func blobOf(data []byte) blob { return blob{content.Digest(sha256.Sum256(data)), int64(len(data))} }

func manifestDigest(data []byte) string { return blobOf(data).name() }

// encodeArtifact holds no time or tool version.
func encodeArtifact(layers []layer, about label) ([]byte, error) {
	config := blobOf([]byte(emptyConfig))
	manifest := imageManifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Annotations: about,
		Config: descriptor{MediaType: configType, Digest: config.name(), Size: config.size},
	}
	for _, l := range layers {
		manifest.Layers = append(manifest.Layers, descriptor{layerType, l.name(), l.size, annotations{l.path}})
	}
	data, err := json.Marshal(manifest)
	if len(data) > maxManifestSize {
		return nil, fault.Inputf("the release has %d files, whose OCI manifest would take %s; registries accept 4 MiB",
			len(layers), humanize.IBytes(uint64(len(data)))).
			Hintf("publish without --whole-files")
	}
	return data, err
}

var errNotARelease = errors.New("is not a fopack release")

func decodeArtifact(data []byte) (*artifact, error) {
	var manifest imageManifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fault.Inputf("the OCI manifest is damaged: %w", err)
	}
	a := &artifact{manifest: data}
	if manifest.Annotations.Layout != "" {
		a.label = manifest.Annotations
	}
	for _, d := range manifest.Layers {
		b, err := parseBlob(d.Digest, d.Size)
		if err != nil {
			return nil, err
		}
		a.layers = append(a.layers, layer{path: d.Annotations.Title, blob: b})
	}
	switch layout := cmp.Or(a.label.Layout, wholeFilesLayout); {
	case layout == wholeFilesLayout:
		// No type or label is asked for: a release that another client pushed is as good.
		return a, checkFiles(a.layers)
	case layout != piecesLayout:
		return nil, fault.Inputf("is stored in layout %.20q, and this fopack reads 1 and 2", layout).Hintf("install a newer fopack")
	case len(a.layers) == 0 || a.layers[0].size > pieces.MaxIndexSize:
		return nil, fault.Inputf("the OCI manifest is damaged: expected an index of at most %d MiB as its first layer", pieces.MaxIndexSize>>20)
	}
	return a, nil
}

func checkFiles(files []layer) error {
	paths := pathsOf(files)
	if !slices.Contains(paths, manifests.ReleaseFile) {
		return fault.Inputf("%w: it has no %s", errNotARelease, manifests.ReleaseFile)
	}
	return safefile.CheckNames(paths, safefile.Linux)
}
