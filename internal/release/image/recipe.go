// Package image writes and reads a server as a container image, in a tar of an OCI image layout.
//
// The package lies in a top directory of its own name, in layers that are marked as its own. The layers
// below them hold a base image or the system's libraries, and the directory that the server writes to.
package image

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/postfix"
)

const (
	// Kind is that of an image among the artifacts of release.json.
	Kind = "image"
	// Extension ends the name of an image's file.
	Extension = ".oci.tar"
	// StateDir is the server's working directory, and the one volume.
	StateDir = "/state"

	userID = 65532 // what images without a shell commonly call nonroot

	packageAnnotation = "fopack.package"
	labelPrefix       = "org.opencontainers.image."
)

// epoch is the time of every file and layer, as in the archives.
var epoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// Layer is a layer's blob, wherever it lies.
type Layer struct {
	v1.Descriptor
	// Copy writes the blob. The caller checks its digest.
	Copy func(context.Context, io.Writer) error
}

// Base is an image to stand on.
type Base struct {
	Name, Digest string // as declared
	Config       v1.ConfigFile
	Layers       []Layer
}

// Server is what an image is to run.
type Server struct {
	Package, Game, Version, BuildHash string
	Arch                              postfix.Arch
	Command, Ports                    []string

	Base *Base
	// Needs are the file names of the loader and the libraries that Base must have.
	Needs []string
	// System is for an image without a base: its files by their paths from the root, and where the libraries are among them.
	System      []content.File
	LibraryDirs []string
}

// Recipe is all of an image but the package's files.
type Recipe struct {
	config      v1.ConfigFile // with the layers below
	annotations map[string]string
	below       []Layer
	system      []content.File
	needs       []string
}

// PlatformOf names an arch as images do.
func PlatformOf(arch postfix.Arch) v1.Platform {
	platform := map[postfix.Arch]v1.Platform{
		"x64": {Architecture: "amd64"}, "x86": {Architecture: "386"}, "arm64": {Architecture: "arm64"}, "arm": {Architecture: "arm", Variant: "v7"},
	}[arch]
	platform.OS = "linux"
	return platform
}

// New settles how a server runs. Of a base's settings only the environment is kept: its command, ports and volumes are another program's.
func New(server Server) (*Recipe, error) {
	reserved := []string{StateDir[1:], "bin", "dev", "etc", "lib", "lib32", "lib64", "proc", "run", "sys", "tmp", "usr"}
	if slices.Contains(reserved, server.Package) || strings.ContainsAny(server.Package, ";$") {
		return nil, fault.Usagef("an image cannot keep its package in /%s", server.Package).Hintf("give the package another name")
	}
	platform := PlatformOf(server.Arch)
	r := &Recipe{system: server.System, needs: server.Needs, config: v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Variant: platform.Variant, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: server.Command, WorkingDir: StateDir, User: fmt.Sprintf("%d:%[1]d", userID), StopSignal: "SIGTERM",
			Volumes: map[string]struct{}{StateDir: {}}, ExposedPorts: map[string]struct{}{},
			Labels: map[string]string{labelPrefix + "title": server.Game, labelPrefix + "version": server.Version, labelPrefix + "revision": server.BuildHash},
		},
	}}
	for _, port := range server.Ports {
		r.config.Config.ExposedPorts[port] = struct{}{}
	}
	environment := map[string]string{}
	if base := server.Base; base != nil {
		r.annotations = map[string]string{labelPrefix + "base.name": base.Name, labelPrefix + "base.digest": base.Digest}
		for i, layer := range base.Layers {
			r.stack(layer, base.Config.RootFS.DiffIDs[i], "the base image")
		}
		for _, variable := range base.Config.Config.Env {
			name, value, _ := strings.Cut(variable, "=")
			environment[name] = value
		}
	}
	libraries := "/" + server.Package
	for _, dir := range server.LibraryDirs {
		libraries += ":/" + dir
	}
	environment["LD_LIBRARY_PATH"], environment["HOME"] = strings.TrimSuffix(libraries+":"+environment["LD_LIBRARY_PATH"], ":"), StateDir
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		r.config.Config.Env = append(r.config.Config.Env, name+"="+environment[name])
	}
	state, err := stateLayer(server.Base == nil)
	r.stack(state, state.Digest, "the state directory")
	return r, err
}

func (r *Recipe) stack(layer Layer, diffID v1.Hash, holds string) {
	r.below = append(r.below, layer)
	r.config.RootFS.DiffIDs = append(r.config.RootFS.DiffIDs, diffID)
	r.config.History = append(r.config.History, v1.History{Created: v1.Time{Time: epoch}, CreatedBy: "fopack: " + holds})
}

// stateLayer gives the user a directory, whose owner a new volume takes over. A bare image also gets what programs expect of any system.
func stateLayer(bare bool) (Layer, error) {
	var data bytes.Buffer
	var err error
	w := tar.NewWriter(&data)
	add := func(name string, mode int64, owner int, text string) {
		header := &tar.Header{Name: name, Mode: mode, Uid: owner, Gid: owner, Size: int64(len(text)), ModTime: epoch, Format: tar.FormatPAX}
		headerErr := w.WriteHeader(header) // which takes a name that ends in a slash for a directory
		_, textErr := io.WriteString(w, text)
		err = errors.Join(err, headerErr, textErr)
	}
	add(StateDir[1:]+"/", 0o750, userID, "")
	if bare {
		add("etc/", 0o755, 0, "")
		add("etc/group", 0o644, 0, fmt.Sprintf("root:x:0:\nserver:x:%d:\n", userID))
		add("etc/passwd", 0o644, 0, fmt.Sprintf("root:x:0:0::/:/sbin/nologin\nserver:x:%d:%[1]d::%s:/sbin/nologin\n", userID, StateDir))
		add("tmp/", 0o1777, 0, "")
	}
	err = errors.Join(err, w.Close())
	return blobOf(types.OCIUncompressedLayer, data.Bytes()), err
}

func blobOf(mediaType types.MediaType, data []byte) Layer {
	return Layer{v1.Descriptor{MediaType: mediaType, Size: int64(len(data)), Digest: hashOf(sha256.Sum256(data))}, func(_ context.Context, w io.Writer) error {
		_, err := w.Write(data)
		return err
	}}
}

func hashOf(digest content.Digest) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: digest.String()} }

var (
	notInTag  = regexp.MustCompile(`[^A-Za-z0-9]+`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// names returns what a container engine calls the image once it has loaded the file.
func (r *Recipe) names(packageName string) (repository, tag string) {
	tag = notInTag.ReplaceAllStringFunc(r.config.Config.Labels[labelPrefix+"version"], func(run string) string {
		if run == "." || run == "-" {
			return run
		}
		return "_"
	})
	repository = notInName.ReplaceAllString(strings.ToLower(packageName), "-")
	return "localhost/" + cmp.Or(strings.Trim(repository, "-"), "server"), cmp.Or(strings.Trim(tag[:min(len(tag), 128)], "._-"), "latest")
}
