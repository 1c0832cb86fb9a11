package image

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/parallel"
)

const indexFile = "index.json"

func blobPath(digest v1.Hash) string { return "blobs/" + digest.Algorithm + "/" + digest.Hex }

// CheckNames refuses files that a container engine would take for deletions.
func CheckNames(files []content.File) error {
	for _, file := range files {
		if strings.Contains("/"+file.Path, "/.wh.") {
			return fault.Inputf("%s: an image cannot hold a name that starts with .wh.", file.Path).Hintf("rename the file")
		}
	}
	return nil
}

// Write makes the image of a package in scratch, and returns its path. The package's name is options.TopDir.
func (r *Recipe) Write(ctx context.Context, scratch string, files []content.File, options archive.Options) (string, error) {
	work, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(work) }()
	whole := *r
	whole.config = *r.config.DeepCopy()
	if whole.below, err = r.fetchBelow(ctx, work, options.TopDir); err != nil {
		return "", err
	}
	if r.system != nil {
		layer, err := makeLayer(ctx, work, group{files: r.system}, archive.Options{Level: options.Level, Jobs: options.Jobs})
		if err != nil {
			return "", err
		}
		whole.stack(layer.Layer, layer.diffID, "the system's libraries")
	}
	groups := groupFiles(files, max(maxLayers-len(whole.below), 1))
	made := make([]madeLayer, len(groups))
	if err := parallel.Each(ctx, options.Jobs, len(groups), func(i int) (err error) {
		made[i], err = makeLayer(ctx, work, groups[i], options)
		return err
	}); err != nil {
		return "", err
	}
	for i, layer := range made {
		layer.Annotations = map[string]string{packageAnnotation: groups[i].name}
		whole.stack(layer.Layer, layer.diffID, groups[i].name)
	}
	out, err := os.Create(filepath.Join(scratch, options.TopDir+Extension))
	if err != nil {
		return "", err
	}
	return out.Name(), errors.Join(whole.writeLayout(ctx, out, options.TopDir), out.Close())
}

// fetchBelow copies the layers below the package into scratch, and makes sure that the server can run on them.
func (r *Recipe) fetchBelow(ctx context.Context, scratch, packageName string) ([]Layer, error) {
	layers, lacking := make([]Layer, len(r.below)), slices.Clone(r.needs)
	for i, layer := range r.below {
		copied, err := spool(scratch, layer.MediaType, func(w io.Writer) error { return layer.Copy(ctx, w) })
		if err == nil {
			err = copied.file.Read(func(blob *content.Reader) error {
				return checkLayer(ctx, layer.Descriptor, r.config.RootFS.DiffIDs[i], blob, func(name string) error {
					lacking = slices.DeleteFunc(lacking, func(need string) bool { return need == path.Base(name) })
					return checkOutside(name, packageName)
				})
			})
		}
		if err != nil {
			return nil, fault.In("the base image", err)
		}
		layers[i] = copied.Layer
	}
	if len(lacking) > 0 {
		return nil, fault.Inputf("the base image lacks %s, which the server needs", strings.Join(lacking, ", ")).
			Hintf("choose a base like the system that the game was built on, or remove base to bundle the libraries")
	}
	return layers, nil
}

// dockerEntry is what "docker load" reads in engines that do not know the OCI layout.
type dockerEntry struct {
	Config           string
	RepoTags, Layers []string
}

// writeLayout writes an image whose layers have all been stacked.
func (r *Recipe) writeLayout(ctx context.Context, out io.Writer, packageName string) error {
	configText, configErr := json.Marshal(r.config)
	config := blobOf(types.OCIConfigJSON, configText)
	repository, tag := r.names(packageName)
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: config.Descriptor, Annotations: r.annotations}
	docker := dockerEntry{Config: blobPath(config.Digest), RepoTags: []string{repository + ":" + tag}}
	for _, layer := range r.below {
		manifest.Layers, docker.Layers = append(manifest.Layers, layer.Descriptor), append(docker.Layers, blobPath(layer.Digest))
	}
	manifestText, manifestErr := json.Marshal(manifest)
	top := blobOf(types.OCIManifestSchema1, manifestText)
	top.Platform = r.config.Platform()
	top.Annotations = map[string]string{labelPrefix + "ref.name": tag, "io.containerd.image.name": docker.RepoTags[0]}
	indexText, indexErr := json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{top.Descriptor}})
	dockerText, dockerErr := json.Marshal([]dockerEntry{docker})

	buffered := bufio.NewWriterSize(out, 256<<10)
	w, written := tar.NewWriter(buffered), map[string]bool{}
	err := errors.Join(configErr, manifestErr, indexErr, dockerErr)
	add := func(name string, blob Layer) {
		if err != nil || written[name] {
			return
		}
		written[name] = true
		header := &tar.Header{Name: name, Mode: 0o644, Size: blob.Size, ModTime: epoch, Format: tar.FormatPAX}
		if blob.Copy == nil {
			header.Mode = 0o755
		}
		if err = w.WriteHeader(header); err == nil && blob.Copy != nil {
			err = blob.Copy(ctx, w)
		}
	}
	add("oci-layout", blobOf("", []byte(`{"imageLayoutVersion":"1.0.0"}`)))
	add(indexFile, blobOf("", indexText))
	add("manifest.json", blobOf("", dockerText))
	add("blobs/", Layer{})
	add("blobs/sha256/", Layer{})
	for _, blob := range slices.Concat([]Layer{top, config}, r.below) {
		add(blobPath(blob.Digest), blob)
	}
	if err != nil {
		return err
	}
	return errors.Join(w.Close(), buffered.Flush())
}
