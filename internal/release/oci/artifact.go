package oci

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
)

const (
	artifactType = "application/vnd.fopack.release.v1"
	layerType    = "application/octet-stream"
	emptyType    = "application/vnd.oci.empty.v1+json"
	emptyConfig  = "{}"

	// maxManifestSize is the most that the distribution specification asks registries to take.
	maxManifestSize = 4 << 20
	maxBlobSize     = 1 << 40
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

// The parts of an OCI image manifest that a release uses. Their encoding decides
// the digest that a tag is compared with, so it is fixed here.
type (
	imageManifest struct {
		SchemaVersion int             `json:"schemaVersion"`
		MediaType     types.MediaType `json:"mediaType"`
		ArtifactType  string          `json:"artifactType"`
		Config        descriptor      `json:"config"`
		Layers        []descriptor    `json:"layers"`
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

func blobOf(data []byte) blob { return blob{content.Digest(sha256.Sum256(data)), int64(len(data))} }

func manifestDigest(data []byte) string { return blobOf(data).name() }

// encodeArtifact holds no time or tool version, so that one release always has one digest.
func encodeArtifact(layers []layer) ([]byte, error) {
	config := blobOf([]byte(emptyConfig))
	manifest := imageManifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, ArtifactType: artifactType,
		Config: descriptor{MediaType: emptyType, Digest: config.name(), Size: config.size},
	}
	for _, l := range layers {
		manifest.Layers = append(manifest.Layers, descriptor{layerType, l.name(), l.size, annotations{l.path}})
	}
	data, err := json.Marshal(manifest)
	if len(data) > maxManifestSize {
		return nil, fault.Inputf("the release has %d files, whose OCI manifest would take %s; registries accept 4 MiB",
			len(layers), humanize.IBytes(uint64(len(data)))).
			Hintf("ship packages with many loose files as Zip or TarGz in place of Raw")
	}
	return data, err
}

func decodeArtifact(data []byte) ([]layer, error) {
	var manifest imageManifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fault.Inputf("the OCI manifest is damaged: %w", err)
	}
	layers := make([]layer, 0, len(manifest.Layers))
	for _, d := range manifest.Layers {
		l := layer{path: d.Annotations.Title, blob: blob{size: d.Size}}
		hex, isSHA256 := strings.CutPrefix(d.Digest, "sha256:")
		if !isSHA256 || l.digest.UnmarshalText([]byte(hex)) != nil || l.size < 0 || l.size > maxBlobSize {
			return nil, fault.Inputf("the layer %.80q has the digest %.80q and the size %d, expected a SHA-256 and at most 1 TiB",
				l.path, d.Digest, d.Size)
		}
		layers = append(layers, l)
	}
	paths := pathsOf(layers)
	// The artifact type is not asked for: a release that another client pushed is as good.
	if !slices.Contains(paths, manifests.ReleaseFile) {
		return nil, fault.Inputf("is not a fopack release: it has no layer titled %s", manifests.ReleaseFile)
	}
	return layers, safefile.CheckNames(paths, safefile.Linux)
}
