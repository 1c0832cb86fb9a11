package pack

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"time"

	"github.com/fopack/fopack/internal/content"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/release"
	"github.com/fopack/fopack/internal/safefile"
	"github.com/fopack/fopack/manifests"
	"github.com/fopack/fopack/signing"
)

// Finished is a release that another is made from. The caller has verified it and decided to trust it;
// each file that is taken from it is compared with its release.json once more.
// It is closed before the output is replaced, which it may be.
type Finished struct {
	*release.Release
	// Signed says that a trusted signer vouches for it, and so for what it says of its past.
	Signed bool
}

// takenRecipe ships a file of a finished release as it is.
type takenRecipe struct{ file content.File }

func (r *takenRecipe) inputSize() int64 { return r.file.Size }
func (r *takenRecipe) String() string   { return r.file.Where }

func (r *takenRecipe) make(build *builder) (content.File, error) {
	diskPath, err := build.take(r.file)
	if err != nil {
		return content.File{}, err
	}
	taken, err := content.Stat(r.file.Path, diskPath)
	taken.SHA256, taken.Packed, taken.Executable = r.file.SHA256, r.file.Packed, r.file.Runs
	if err != nil {
		return taken, err
	}
	return build.moveHome(r, taken)
}

// take copies a file of a finished release into scratch.
func (build *builder) take(file content.File) (diskPath string, _ error) {
	release, err := build.writing.acquire(build.ctx)
	if err != nil {
		return "", err
	}
	defer release()
	if diskPath, err = build.scratchFile(file.Path); err != nil {
		return "", err
	}
	return diskPath, copyListed(build.ctx, diskPath, file)
}

// copyListed refuses bytes other than those that release.json lists, which may have changed since they were verified.
func copyListed(ctx context.Context, diskPath string, file content.File) error {
	hash := sha256.New()
	err := safefile.WriteInPlace(diskPath, func(out *os.File) error {
		return file.Read(func(in *content.Reader) error {
			_, err := io.CopyBuffer(io.MultiWriter(out, hash), content.Watched(ctx, in, nil), make([]byte, min(file.Size+1, 1<<20)))
			return err
		})
	})
	if found := content.Digest(hash.Sum(nil)); err == nil && found != file.SHA256 {
		return fault.Inputf("%s: has SHA-256 %s, %s lists %s", file.Where, found, manifests.ReleaseFile, file.SHA256)
	}
	return err
}

// ownSignature returns the Authenticode signature that the publisher of a finished release gave one of its files, or nil.
func (f *Finished) ownSignature(file content.File) (signature *signing.CodeSignature) {
	pin := f.Manifest.Signers.Authenticode
	if pin == nil {
		return nil
	}
	err := file.Read(func(r *content.Reader) (err error) {
		signature, err = signing.ReadCodeSignature(r, file.Size)
		return err
	})
	if err != nil || signature.Subject() != pin.Subject {
		return nil
	}
	return signature
}

// wouldSignAlike reports whether this build's key and settings would give a signature like one that exists.
// A hook does not tell its certificate beforehand.
func (p *plan) wouldSignAlike(signature *signing.CodeSignature) bool {
	signer, inProcess := p.signers.code.(*signing.Authenticode)
	if signature == nil || !inProcess || !signature.Certificate.Equal(signer.Chain[0]) || signature.Timestamp.IsZero() != (signer.Timestamper == nil) {
		return false
	}
	_, err := signature.Judge(signer.Trust, time.Now())
	return err == nil
}

// checkSameGame refuses a finished release of another project.
func (p *planner) checkSameGame(from *Finished) (same bool) {
	if p.fail(from.NeedManifest()) {
		return false
	}
	var problems []error
	for _, name := range [][3]string{{"dev_name", from.Manifest.DevName, p.Project.DevName}, {"nice_name", from.Manifest.NiceName, p.Project.NiceName}} {
		if name[1] != name[2] {
			problems = append(problems, fault.Inputf("%s: is of a game with the %s %.80q, and %s has %q", from.Name, name[0], name[1], p.Project.Path, name[2]))
		}
	}
	return !p.fail(errors.Join(problems...))
}

// checkApart lets the output be a finished release that is read, but neither a part of it nor what holds it.
func (p *planner) checkApart(from *Finished) {
	place := from.Dir
	if place == "" {
		place = from.Name
	}
	input, output := realOrPlanned(place), realOrPlanned(p.Profile.Output)
	if _, err := os.Stat(input); err == nil && input != output && (content.Inside(output, input) || content.Inside(input, output)) {
		p.fail(fault.Usagef("%s: the output and the release %s lie one inside the other", p.Profile.Output, from.Name).
			Hintf("choose another directory with --output"))
	}
}

// asSource names a finished release in the provenance, by its identity.
func (f *Finished) asSource(name string) source {
	return source{name + "/" + manifests.ReleaseFile, []content.File{content.Bytes("", f.ManifestBytes)}}
}
