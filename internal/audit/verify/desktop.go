package verify

import (
	"crypto/sha256"
	"io"
	"strings"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/engine/appdir"
	"github.com/fopack/fopack/internal/engine/macapp"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

// This is what a comparison of two builds needs for AppImages and macOS bundles.
// An image's runtime and a bundle's launcher run before the game does, and are no files of its package.

// isSeal reports whether a member of a container is a part of a macOS bundle's signature.
func isSeal(container, member string) bool {
	_, name, _ := strings.Cut(member, "/")
	return strings.HasSuffix(container, artifact.BundleExtension) && macapp.IsSeal(name)
}

// codeDigest is one that a signature does not change, Apple's or Microsoft's.
func codeDigest(r io.ReaderAt, size int64) (content.Digest, error) {
	if image, err := binpatch.Open(r, size); err == nil && image.Format == binpatch.MachO {
		return image.MachODigest(r)
	}
	return signing.CodeDigest(r, size)
}

// compareRuntimes passes over containers that are no AppImages.
func (a *rebuildAudit) compareRuntimes(file, counterpart content.File) {
	if kind, _ := artifact.ByFileName(file.Path); kind.Name != manifests.AppImage {
		return
	}
	own, ownErr := runtimeDigest(file)
	other, otherErr := runtimeDigest(counterpart)
	if ownErr != nil || otherErr != nil || own != other {
		a.fail(in(file, "has another AppImage runtime than in %s", a.otherName))
	}
}

func runtimeDigest(image content.File) (digest content.Digest, _ error) {
	err := image.Examine(func(r *io.SectionReader) error {
		size, _, err := appdir.RuntimeSize(r)
		if err != nil {
			return err
		}
		hash := sha256.New()
		_, err = io.Copy(hash, io.NewSectionReader(r, 0, size))
		hash.Sum(digest[:0])
		return err
	})
	return digest, err
}

// compareLaunchers takes two packages whose artifacts are known to be what their manifests list.
func (a *rebuildAudit) compareLaunchers(own, other *release.Release, ours, theirs manifests.Package) {
	for _, form := range ours.Artifacts {
		for _, otherForm := range theirs.Artifacts {
			file, found := own.Find(form.Path)
			counterpart, otherFound := other.Find(otherForm.Path)
			if !found || !otherFound || form.Kind != otherForm.Kind {
				continue
			}
			if kind, _ := artifact.Of(form); kind.Sealed && launcherOf(own, form) != launcherOf(other, otherForm) {
				a.fail(in(file, "has another launcher than in %s", a.otherName))
			}
			a.compareRuntimes(file, counterpart)
			break // a package's images share one runtime
		}
	}
}

func (a *rebuildAudit) withoutFlavor(r *release.Release, files release.Tree) release.Tree {
	plain, err := appdir.WithoutFlavor(files.Files, r.Manifest.Flavor)
	a.fail(err)
	files.Files = plain
	return files
}

func launcherOf(r *release.Release, bundle manifests.Artifact) content.Digest {
	listed, _ := r.Manifest.File(bundle.Path)
	for _, member := range listed.Members {
		if _, name, _ := strings.Cut(member.Path, "/"); name == macapp.Launcher {
			return member.SHA256
		}
	}
	return content.Digest{}
}
