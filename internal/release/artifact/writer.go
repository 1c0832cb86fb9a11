package artifact

import (
	"context"
	"io"
	"path/filepath"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/android"
	"github.com/fopack/fopack/internal/engine/macapp"
	"github.com/fopack/fopack/internal/engine/toolchain"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/release/image"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Source is what a build knows of a package before any of its files is made.
type Source struct {
	Package string // its name
	Output  string // the release's directory
	Names   postfix.Names
	Program string // the first one's name, without its extension
	Arch    postfix.Arch
	// Flavor sets what is installed apart from the installs of the game's other profiles. Most have none.
	Flavor string
	// Title returns the game's name or version for an installer, by the key of its setting.
	Title    func(key string) string
	Settings toolchain.Settings // the main config's main section
	Android  *android.Project   // nil on other platforms
	// Image works out all of a container image but the package's files.
	Image func() (*image.Recipe, error)

	Variant         string // for a kind with one artifact for each program, the stem of that program's AppDir
	AppImageRuntime []byte
	Bundle          macapp.Bundle
}

// Writer makes one artifact of a package. Loose files and checksums need no function, and any other file has one of Stream and Make.
type Writer struct {
	manifests.Artifact
	Kind Kind
	// Check, if set, refuses files that the artifact cannot hold, by their paths and sizes.
	Check func([]content.File) error
	// Arrange, if set, turns the package's files into the artifact's members.
	Arrange func([]content.File) ([]content.File, error)
	// Stream writes the artifact from its start to its end.
	Stream func(context.Context, io.Writer, []content.File, archive.Options) error
	// Make is for one that takes a file to work in. It gets an empty directory, and returns the finished file's path.
	Make func(ctx context.Context, scratch string, files []content.File, options archive.Options) (string, error)
}

// Plan names a package's artifact of this kind. With an error it returns as much as it could plan.
func (k Kind) Plan(source Source) (Writer, error) {
	writer, err := k.plan(k, source)
	writer.Kind, writer.Artifact.Kind = k, k.Name
	return writer, err
}

func named(path string) Writer { return Writer{Artifact: manifests.Artifact{Path: path}} }

func planLoose(kind Kind, source Source) (Writer, error) {
	if kind.Name.IsShared() {
		return named("."), nil
	}
	return named(source.Package), nil
}

// SharedName is that of the archive which the packages in an output directory share.
func SharedName(output string) string {
	absolute, _ := filepath.Abs(output)
	return filepath.Base(absolute) + ".zip"
}
