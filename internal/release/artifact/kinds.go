// Package artifact is the one table of the forms in which a package ships.
// A new kind is an entry in kinds, and a file that plans, writes and reads it.
package artifact

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/archive"
	"github.com/fopack/fopack/internal/release/image"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/postfix"
)

// Kind is one form in which a package ships.
type Kind struct {
	Name manifests.ArtifactKind
	// Token asks for it in a package's "pack", on these platforms and targets. An empty list means all.
	Token     string
	Platforms []postfix.Platform
	Targets   []postfix.Target
	// Extensions end the name of its file; fopack writes the first. Loose files have none.
	Extensions []string

	HasTopDir bool // the members lie below a directory with the package's name
	// HasMemberChecksums says that it has checksums which neither listing nor reading in place looks at.
	HasMemberChecksums bool
	// Installer says that it adds the marker of an installed client, and takes an Authenticode signature.
	Installer bool
	// Rearranged says that another tool lays it out, so that release.json cannot list its members.
	Rearranged bool
	// Executable says that players run its file. HasChecksum says that a Checksum lies beside that.
	Executable, HasChecksum bool
	// Sealed says that its members are a macOS bundle, which the hook signs as a whole.
	Sealed bool

	readCost int // orders the forms of one package
	plan     func(Kind, Source) (Writer, error)
	read     func(context.Context, *io.SectionReader, *Members) error
}

const holdsNoPackage = -1

// kinds is in the order in which a package lists its artifacts.
func kinds() []Kind {
	unix, client := []postfix.Platform{postfix.Linux, postfix.MacOS}, []postfix.Target{postfix.Client}
	linux := []postfix.Platform{postfix.Linux}
	return []Kind{
		{Name: manifests.Directory, Token: "Raw", plan: planLoose},
		{Name: "zip", Token: "Zip", Extensions: []string{".zip"}, HasMemberChecksums: true, readCost: 2, plan: planArchive(archive.WriteZip), read: readArchive(archive.Zip)},
		{Name: manifests.SingleZip, Token: "SingleZip", Extensions: []string{".zip"}, HasMemberChecksums: true, readCost: 4, plan: planArchive(archive.WriteZip), read: readArchive(archive.Zip)},
		// Before tar, whose extension ends its own.
		{
			Name: image.Kind, Token: "Image", Platforms: linux, Targets: []postfix.Target{postfix.Server}, Extensions: []string{image.Extension},
			HasTopDir: true, HasMemberChecksums: true, readCost: 5, read: readImage,
			plan: func(_ Kind, source Source) (Writer, error) { return imageWriter(source.Package, source.Image) },
		},
		{
			Name: "tar", Token: "Tar", Platforms: unix, Extensions: []string{".tar"}, HasTopDir: true,
			readCost: 3, plan: planArchive(archive.WriteTar), read: readArchive(archive.Tar),
		},
		{
			Name: "tar.gz", Token: "TarGz", Platforms: unix, Extensions: []string{".tar.gz", ".tgz"}, HasTopDir: true,
			readCost: 6, plan: planArchive(archive.WriteTarGz), read: readArchive(archive.TarGz),
		},
		{Name: manifests.Root, Token: "Root", readCost: 1, plan: planLoose},
		{
			Name: "msi", Token: "Wix", Platforms: []postfix.Platform{postfix.Windows}, Targets: client, Extensions: []string{".msi"}, Installer: true,
			readCost: 5, plan: planInstaller, read: readInstaller,
		},
		{
			Name: "apk", Token: "Apk", Platforms: []postfix.Platform{postfix.Android}, Targets: client, Extensions: []string{".apk"}, Rearranged: true, HasMemberChecksums: true,
			readCost: 7, plan: planAPK, read: readArchive(archive.Apk),
		},
		{
			Name: manifests.AppImage, Token: "AppImage", Platforms: linux, Extensions: []string{appImageExtension}, Executable: true, HasChecksum: true,
			readCost: 5, plan: planAppImage, read: readAppImage,
		},
		{Name: manifests.AppImageChecksum, Token: "AppImage", Platforms: linux, readCost: holdsNoPackage, plan: planChecksum},
		{
			Name: "app", Token: "App", Platforms: []postfix.Platform{postfix.MacOS}, Targets: client, Extensions: []string{BundleExtension}, HasMemberChecksums: true, Sealed: true,
			readCost: 4, plan: planApp, read: readArchive(archive.Zip),
		},
	}
}

// Kinds yields every kind.
func Kinds() iter.Seq[Kind] { return slices.Values(kinds()) }

func find(matches func(Kind) bool) (Kind, bool) {
	for kind := range Kinds() {
		if matches(kind) {
			return kind, true
		}
	}
	return Kind{}, false
}

// Of returns the kind of a listed artifact. One that a later fopack wrote is not known: it is a file with a digest, and no more.
func Of(listed manifests.Artifact) (kind Kind, known bool) {
	return find(func(kind Kind) bool { return kind.Name == listed.Kind })
}

// ByFileName tells an archive or an installer by its name.
func ByFileName(name string) (Kind, bool) {
	name = strings.ToLower(name)
	return find(func(kind Kind) bool {
		return slices.ContainsFunc(kind.Extensions, func(extension string) bool { return strings.HasSuffix(name, strings.ToLower(extension)) })
	})
}

// IsContainer reports whether a name is that of an archive or an installer.
func IsContainer(name string) bool {
	_, is := ByFileName(name)
	return is
}

// IsInstaller reports whether a name is that of an installer.
func IsInstaller(name string) bool {
	kind, _ := ByFileName(name)
	return kind.Installer
}

// Readable returns the artifacts of known kinds that hold their package, the cheapest to read first.
func Readable(listed []manifests.Artifact) []manifests.Artifact {
	cost := func(listed manifests.Artifact) int {
		if kind, known := Of(listed); known {
			return kind.readCost
		}
		return holdsNoPackage
	}
	known := slices.DeleteFunc(slices.Clone(listed), func(listed manifests.Artifact) bool { return cost(listed) < 0 })
	slices.SortFunc(known, func(a, b manifests.Artifact) int { return cmp.Compare(cost(a), cost(b)) })
	return known
}

// CheckNames refuses a manifest in which an artifact is named like another kind, since readers go by the name.
func CheckNames(manifest *manifests.Release) error {
	for _, p := range manifest.Packages {
		for _, listed := range p.Artifacts {
			if kind, _ := Of(listed); kind.Extensions != nil && !strings.HasSuffix(listed.Path, kind.Extensions[0]) {
				return fault.Inputf("package %.80q: the %s artifact %.80q does not end in %s", p.Name, kind.Name, listed.Path, kind.Extensions[0])
			}
		}
	}
	return nil
}
