package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/postfix"
)

// maxLayers stays below the depth at which container engines refuse an image, which is some 125.
const maxLayers = 100

// group is the files of one layer.
type group struct {
	name  string
	files []content.File
	packs bool // already compressed, so the layer is not
}

// groupFiles makes a layer of each pack, with the copy that is served, of each directory of other files, and of each program.
// If that takes more than limit layers, they share. That goes by name, so that a hotfix moves no file to another layer.
func groupFiles(files []content.File, limit int) []group {
	byName := map[string]group{}
	for _, file := range files {
		name := "other files"
		switch dir, _ := path.Split(file.Path); {
		case postfix.IsPack(file.Path):
			name = path.Base(file.Path)
		case file.Executable && dir == "":
			name = file.Path
		case dir != "":
			levels := strings.Split(strings.TrimSuffix(dir, "/"), "/")
			name = strings.Join(levels[:min(len(levels), 2)], "/") + "/"
		}
		byName[name] = group{name, append(byName[name].files, file), postfix.IsPack(file.Path)}
	}
	if len(byName) > limit {
		shared := map[string]group{}
		for _, g := range byName {
			name := fmt.Sprintf("files, part %d", crc32.ChecksumIEEE([]byte(g.name))%uint32(limit))
			shared[name] = group{name, append(shared[name].files, g.files...), g.packs && (shared[name].files == nil || shared[name].packs)}
		}
		byName = shared
	}
	// Engines keep an unpacked layer only above the same ones, so large packs come first, and what every build changes last.
	return slices.SortedFunc(maps.Values(byName), func(a, b group) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.name, b.name))
	})
}

// rank goes by the order of magnitude, which an edit seldom changes.
func (g group) rank() int {
	if !g.packs {
		return 0
	}
	return -len(fmt.Sprint(content.TotalSize(g.files)))
}

// madeLayer is a layer with the digest of its tar.
type madeLayer struct {
	Layer
	diffID v1.Hash
}

// makeLayer only hashes a layer of packs, which is written from them again. Any other is compressed into scratch.
func makeLayer(ctx context.Context, scratch string, g group, options archive.Options) (madeLayer, error) {
	quiet := options
	quiet.Progress = nil
	plain := Layer{Copy: func(ctx context.Context, w io.Writer) error { return archive.WriteTar(ctx, w, g.files, quiet) }}
	var err error
	if plain.Descriptor, err = measure(types.OCIUncompressedLayer, io.Discard, func(w io.Writer) error {
		return archive.WriteTar(ctx, w, g.files, options)
	}); err != nil || g.packs {
		return madeLayer{plain, plain.Digest}, err
	}
	files := slices.Clone(g.files)
	for i := range files {
		files[i].Packed = postfix.IsPack(files[i].Path) // the same, wherever the files come from
	}
	layer, err := spool(scratch, types.OCILayer, func(w io.Writer) error { return archive.WriteTarGz(ctx, w, files, quiet) })
	return madeLayer{layer.Layer, plain.Digest}, err
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// measure describes what write passes on to out.
func measure(mediaType types.MediaType, out io.Writer, write func(io.Writer) error) (v1.Descriptor, error) {
	var size counter
	hash := sha256.New()
	err := write(io.MultiWriter(out, hash, &size))
	return v1.Descriptor{MediaType: mediaType, Size: int64(size), Digest: hashOf(content.Digest(hash.Sum(nil)))}, err
}

// spooled is a layer in a scratch file.
type spooled struct {
	Layer
	file content.File
}

func spool(scratch string, mediaType types.MediaType, write func(io.Writer) error) (layer spooled, err error) {
	out, err := os.CreateTemp(scratch, "layer-")
	if err != nil {
		return layer, err
	}
	layer.Descriptor, err = measure(mediaType, out, write)
	if err := errors.Join(err, out.Close()); err != nil {
		return layer, err
	}
	file, err := content.Stat("", out.Name())
	layer.file, layer.Copy = file, func(ctx context.Context, w io.Writer) error {
		return file.Read(func(r *content.Reader) error { return copyAll(ctx, w, r) })
	}
	return layer, err
}

func copyAll(ctx context.Context, w io.Writer, r io.Reader) error {
	_, err := io.CopyBuffer(w, content.Watched(ctx, r, nil), make([]byte, 256<<10))
	return err
}
