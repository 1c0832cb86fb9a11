package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
)

const (
	// MaxDocumentSize bounds an index, a manifest and a config.
	MaxDocumentSize = 4 << 20
	maxReadLayers   = 256
)

// Image is an opened image file. Its blobs are read in place.
type Image struct {
	RawManifest []byte
	Manifest    *v1.Manifest
	Config      *v1.ConfigFile
	Package     string // the top directory that holds it

	source  *io.SectionReader
	members map[string]archive.Member
	own     int // the first of the package's layers
}

// Open reads an image's index, manifest and config, and none of its layers.
func Open(ctx context.Context, source *io.SectionReader) (*Image, error) {
	members, err := archive.List(ctx, source, source.Size(), archive.Tar)
	if err != nil {
		return nil, err
	}
	m := &Image{source: source, members: map[string]archive.Member{}}
	for _, member := range members {
		m.members[member.Path] = member
	}
	text, err := m.document(indexFile, nil)
	if err != nil {
		return nil, err
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(text))
	if err != nil || len(index.Manifests) != 1 {
		return nil, fault.Inputf("%s: is damaged, or does not list exactly one image", indexFile)
	}
	if m.RawManifest, err = m.document(blobPath(index.Manifests[0].Digest), &index.Manifests[0].Digest); err != nil {
		return nil, err
	}
	if m.Manifest, err = v1.ParseManifest(bytes.NewReader(m.RawManifest)); err != nil {
		return nil, fault.Inputf("the image's manifest is damaged: %w", err)
	}
	if text, err = m.document(blobPath(m.Manifest.Config.Digest), &m.Manifest.Config.Digest); err != nil {
		return nil, err
	}
	if m.Config, err = v1.ParseConfigFile(bytes.NewReader(text)); err != nil {
		return nil, fault.Inputf("the image's config is damaged: %w", err)
	}
	return m, m.findPackage()
}

func (m *Image) document(name string, digest *v1.Hash) ([]byte, error) {
	member, found := m.members[name]
	if !found || member.Size > MaxDocumentSize {
		return nil, fault.Inputf("%s: is missing, or larger than %d MiB", name, MaxDocumentSize>>20)
	}
	text, err := io.ReadAll(io.NewSectionReader(m.source, member.Offset, member.Size))
	if err == nil && digest != nil && hashOf(sha256.Sum256(text)) != *digest {
		err = fault.Inputf("%s: does not have the digest that names it", name)
	}
	return text, err
}

func (m *Image) findPackage() error {
	layers := m.Manifest.Layers
	isOwn := func(layer v1.Descriptor) bool { return layer.Annotations[packageAnnotation] != "" }
	if m.own = slices.IndexFunc(layers, isOwn); m.own < 0 || len(m.Config.Config.Entrypoint) == 0 {
		return fault.Inputf("is an image that fopack did not make, or that another tool has rewritten")
	}
	m.Package, _, _ = strings.Cut(strings.TrimPrefix(m.Config.Config.Entrypoint[0], "/"), "/")
	if len(layers) > maxReadLayers || len(layers) != len(m.Config.RootFS.DiffIDs) || len(layers) != len(m.Config.History) {
		return fault.Inputf("has %d layers, expected as many as its config lists, and at most %d", len(layers), maxReadLayers)
	}
	for i, layer := range layers {
		switch member, found := m.members[blobPath(layer.Digest)]; {
		case !found || member.Size != layer.Size:
			return fault.Inputf("%s: is missing, or does not have the %d bytes that the manifest lists", blobPath(layer.Digest), layer.Size)
		case i >= m.own && (!isOwn(layer) || layer.MediaType != types.OCILayer && layer.MediaType != types.OCIUncompressedLayer):
			return fault.Inputf("%s: lies over the package, and is not one of its layers", blobPath(layer.Digest))
		}
	}
	return nil
}

// Blob reads the config or a layer.
func (m *Image) Blob(described v1.Descriptor) *io.SectionReader {
	member := m.members[blobPath(described.Digest)]
	return io.NewSectionReader(m.source, member.Offset, member.Size)
}

// EachPackageLayer gives use the archives that hold the package.
func (m *Image) EachPackageLayer(use func(archive.Format, *io.SectionReader) error) error {
	for _, layer := range m.Manifest.Layers[m.own:] {
		format := archive.Tar
		if layer.MediaType == types.OCILayer {
			format = archive.TarGz
		}
		if err := use(format, m.Blob(layer)); err != nil {
			return fault.In(blobPath(layer.Digest), err)
		}
	}
	return nil
}

// Check compares each layer with its digests, and makes sure that none of those below the package adds to it.
func (m *Image) Check(ctx context.Context) error {
	for i, layer := range m.Manifest.Layers {
		var visit func(string) error
		if i < m.own {
			visit = func(name string) error { return checkOutside(name, m.Package) }
		}
		if err := checkLayer(ctx, layer, m.Config.RootFS.DiffIDs[i], m.Blob(layer), visit); err != nil {
			return err
		}
	}
	return nil
}

// Recipe returns what makes this image again around other files. It reads from the image's file.
func (m *Image) Recipe() *Recipe {
	r := &Recipe{config: *m.Config.DeepCopy(), annotations: m.Manifest.Annotations}
	r.config.RootFS.DiffIDs, r.config.History = r.config.RootFS.DiffIDs[:m.own], r.config.History[:m.own]
	for _, layer := range m.Manifest.Layers[:m.own] {
		r.below = append(r.below, Layer{layer, func(ctx context.Context, w io.Writer) error { return copyAll(ctx, w, m.Blob(layer)) }})
	}
	return r
}

func checkOutside(name, packageName string) error {
	if strings.HasPrefix(name+"/", "/"+packageName+"/") {
		return fault.Inputf("has %s, where the package belongs", name)
	}
	return nil
}

// checkLayer reads a layer once. Unless visit is nil, it gets the absolute path of each entry, of whatever kind.
func checkLayer(ctx context.Context, layer v1.Descriptor, diffID v1.Hash, blob io.Reader, visit func(name string) error) error {
	var unpacked v1.Descriptor
	found, err := measure("", io.Discard, func(hash io.Writer) error {
		stream := bufio.NewReaderSize(io.TeeReader(content.Watched(ctx, blob, nil), hash), 256<<10)
		plain, err := decompress(layer.MediaType, stream)
		if err != nil {
			return err
		}
		defer func() { _ = plain.Close() }()
		limited := io.LimitReader(plain, 16<<30+20*layer.Size)
		if layer.MediaType == types.OCIUncompressedLayer {
			unpacked = layer
			return readEntries(ctx, limited, visit)
		}
		unpacked, err = measure("", io.Discard, func(hash io.Writer) error { return readEntries(ctx, io.TeeReader(limited, hash), visit) })
		return err
	})
	if err == nil && (found.Digest != layer.Digest || unpacked.Digest != diffID) {
		err = fault.Inputf("does not have the digests that the image lists for it")
	}
	return fault.In("layer "+layer.Digest.String(), err)
}

func decompress(mediaType types.MediaType, stream io.Reader) (io.ReadCloser, error) {
	switch mediaType {
	case types.OCIUncompressedLayer:
		return io.NopCloser(stream), nil
	case types.OCILayer:
		return gzip.NewReader(stream)
	case types.OCILayerZStd:
		decoder, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, fault.Inputf("has the type %.80q, expected a tar", mediaType)
}

// readEntries reads a tar to the end of its stream.
func readEntries(ctx context.Context, stream io.Reader, visit func(name string) error) error {
	for entries := tar.NewReader(stream); visit != nil; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = visit(path.Clean("/" + header.Name))
		}
		if err != nil {
			return err
		}
	}
	return copyAll(ctx, struct{ io.Writer }{io.Discard}, stream)
}
