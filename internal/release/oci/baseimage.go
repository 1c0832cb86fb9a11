package oci

import (
	"bytes"
	"context"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release/image"
)

// BaseImage fetches the manifest and the config of a base image. Its layers are fetched when they are copied.
func (r Registry) BaseImage(ctx context.Context, declared string, platform v1.Platform) (*image.Base, error) {
	pinned, err := image.ParseBase(declared)
	if err != nil {
		return nil, err
	}
	ref, err := ParseReference(scheme+pinned.Context().Name()+"@"+pinned.DigestStr(), false)
	if err != nil {
		return nil, err
	}
	base := &image.Base{Name: pinned.Context().Name(), Digest: pinned.DigestStr()}
	c, err := r.connect(ctx, ref, transport.PullScope)
	if err == nil {
		defer c.close()
		err = c.readBaseImage(ctx, base, platform)
	}
	return base, fault.In("base "+declared, err)
}

func (c *client) readBaseImage(ctx context.Context, base *image.Base, platform v1.Platform) error {
	manifest, err := c.manifestFor(ctx, c.ref, platform, true)
	if err != nil {
		return err
	}
	described, err := blobDescribed(manifest.Config)
	if err != nil || !manifest.Config.MediaType.IsConfig() || described.size > image.MaxDocumentSize {
		return fault.Inputf("is not a container image")
	}
	text, err := c.readAll(ctx, described)
	if err != nil {
		return err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(text))
	switch {
	case err != nil || len(config.RootFS.DiffIDs) != len(manifest.Layers):
		return fault.Inputf("its config is damaged, or lists other layers than its manifest")
	case config.OS != platform.OS || config.Architecture != platform.Architecture:
		return fault.Inputf("is for %s/%s, expected %s", config.OS, config.Architecture, platform)
	}
	base.Config = *config
	for _, layer := range manifest.Layers {
		b, err := blobDescribed(layer)
		if err != nil {
			return err
		}
		switch layer.MediaType {
		case types.DockerLayer:
			layer.MediaType = types.OCILayer
		case types.DockerUncompressedLayer:
			layer.MediaType = types.OCIUncompressedLayer
		}
		base.Layers = append(base.Layers, image.Layer{
			Descriptor: v1.Descriptor{MediaType: layer.MediaType, Size: layer.Size, Digest: layer.Digest},
			Copy: func(ctx context.Context, w io.Writer) error {
				defer c.close()
				return c.download(ctx, b, 0, b.size, w)
			},
		})
	}
	return nil
}

// manifestFor picks a platform's image, if ref is an index of several.
func (c *client) manifestFor(ctx context.Context, ref Reference, platform v1.Platform, mayBeIndex bool) (*v1.Manifest, error) {
	data, err := c.getManifest(ctx, ref)
	if err != nil {
		return nil, err
	}
	if data == nil {
		return nil, fault.Inputf("the registry has no such image")
	}
	if index, err := v1.ParseIndexManifest(bytes.NewReader(data)); err == nil && len(index.Manifests) > 0 && mayBeIndex {
		at := slices.IndexFunc(index.Manifests, func(d v1.Descriptor) bool { return d.Platform != nil && d.Platform.Satisfies(platform) })
		if at < 0 {
			return nil, fault.Inputf("has no image for %s", platform)
		}
		return c.manifestFor(ctx, ref.withDigest(index.Manifests[at].Digest.String()), platform, false)
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(data))
	if err != nil {
		return nil, fault.Inputf("its manifest is damaged: %w", err)
	}
	return manifest, nil
}

func blobDescribed(d v1.Descriptor) (blob, error) { return parseBlob(d.Digest.String(), d.Size) }
