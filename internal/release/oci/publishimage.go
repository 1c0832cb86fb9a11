package oci

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/image"
	"github.com/fopack/fopack/manifests"
)

// ImageOptions say which image is pushed, and where it may go.
type ImageOptions struct {
	Judge       Judge
	Package     string // may be empty if the release has one image
	AllowPublic bool
}

// PublishImage verifies a release, and pushes its server's image as one that container engines can run.
// Like Publish, it sends nothing before the verdict, never moves a tag, and keeps the server from the public.
func (r Registry) PublishImage(ctx context.Context, source *release.Release, tag Reference, options ImageOptions) (*Result, error) {
	if tag.isDigest() {
		return nil, fault.Usagef("%s: found a digest, expected a tag to publish under", tag)
	}
	if err := authenticate(ctx, source, options.Judge); err != nil {
		return nil, err
	}
	p, path, err := chooseImage(source.Manifest, options.Package)
	if err != nil {
		return nil, fault.In(source.Name, err)
	}
	c, err := r.connect(ctx, tag, transport.PushScope)
	if err != nil {
		return nil, fault.In(tag.String(), err)
	}
	defer c.close()
	if !options.AllowPublic {
		if err := r.refusePublic(ctx, c); err != nil {
			return nil, fault.In(tag.String(), err)
		}
	}
	if err := options.Judge.Verify(ctx, source, manifests.Selection{}); err != nil {
		return nil, err
	}
	file, _ := source.Find(path)
	data, err := source.Source(file)
	if err != nil {
		return nil, err
	}
	opened, err := image.Open(ctx, data)
	if err != nil {
		return nil, fault.In(file.Where, err)
	}
	result := newResult(tag, opened.RawManifest, source, manifests.Subset{Packages: []manifests.Package{p}})
	return result, fault.In(tag.String(), r.pushImage(ctx, c, opened, options.AllowPublic, result))
}

func chooseImage(m *manifests.Release, name string) (chosen manifests.Package, path string, err error) {
	var names []string
	for _, p := range m.Packages {
		if at := slices.IndexFunc(p.Artifacts, func(a manifests.Artifact) bool { return a.Kind == image.Kind }); at >= 0 {
			if names = append(names, p.Name); name == "" || name == p.Name {
				chosen, path = p, p.Artifacts[at].Path
			}
		}
	}
	switch {
	case names == nil:
		err = fault.Inputf("has no image").Hintf("give a Linux server package the Image token")
	case path == "":
		err = fault.Usagef("has no image of a package %q", name).Hintf("it has images of: %s", strings.Join(names, ", "))
	case name == "" && len(names) > 1:
		err = fault.Usagef("has several images: %s", strings.Join(names, ", ")).Hintf("choose one with --image-package")
	}
	return chosen, path, err
}

type inPlace struct{ *io.SectionReader }

func (inPlace) Close() error { return nil }

func (r Registry) pushImage(ctx context.Context, c *client, opened *image.Image, allowPublic bool, result *Result) error {
	refuseOther := func(current []byte) (bool, error) {
		return false, fault.Inputf("the tag points at %s, and this image is %s", manifestDigest(current), result.Digest).
			Hintf("give the image a tag that no other image or release has")
	}
	current, err := c.getManifest(ctx, c.ref)
	if err == nil && current != nil && !bytes.Equal(current, opened.RawManifest) {
		_, err = refuseOther(current)
	}
	if err == nil && !allowPublic {
		_, err = r.refusePublicOnceMade(ctx, c)
	}
	if err != nil {
		return err
	}
	var parcels []parcel
	result.Bytes = 0
	for _, described := range append([]v1.Descriptor{opened.Manifest.Config}, opened.Manifest.Layers...) {
		b, err := blobDescribed(described)
		if err != nil {
			return err
		}
		result.Bytes += b.size
		parcels = append(parcels, parcel{b.name(), b, func() (readerAtCloser, error) { return inPlace{opened.Blob(described)}, nil }})
	}
	if result.TransferredBytes, err = c.uploadMissing(ctx, parcels); err != nil {
		return err
	}
	previous, err := c.setTag(ctx, c.ref, opened.RawManifest, refuseOther)
	if result.Unchanged = previous != nil; err != nil || allowPublic {
		return err
	}
	return r.checkStillPrivate(ctx, c)
}
