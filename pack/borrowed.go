package pack

import (
	"cmp"
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/engine/layout"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/format/binpatch"
	"github.com/fopack/fopack/internal/release/artifact"
	"github.com/fopack/fopack/internal/release/contents"
	"github.com/fopack/fopack/signing"
)

// A build with BinariesFrom turns that release's binaries back into a build's output, in a temporary directory.
// Planning then goes as ever, with all of its checks. A binary whose patch comes out as the release has it
// is taken from there instead, with its signature.

// borrowed is the binaries of a finished release, as an input directory.
type borrowed struct {
	from *Finished
	dir  string
	// outcomes holds, by the path of an input, what the release made of it.
	outcomes map[string][]*contents.Program
}

// borrowBinaries puts the release in the place of the project's inputs, once the bake has been read from those.
func (p *planner) borrowBinaries() (usable bool) {
	from := p.BinariesFrom
	if from == nil {
		return true
	}
	if !p.checkSameGame(from) {
		return false
	}
	p.checkApart(from)
	p.checkOutputPlace()
	p.BuildHash = cmp.Or(p.BuildHash, from.Manifest.BuildHash) // a profile without resources has no bake
	unpacking := p.surveyFinished()
	if unpacking == nil || p.fail(p.checkSameEngine(unpacking.builtIn)) {
		return false
	}
	dir, err := os.MkdirTemp("", "fopack-binaries-")
	if p.fail(err) {
		return false
	}
	p.borrowed = &borrowed{from: from, dir: dir, outcomes: map[string][]*contents.Program{}}
	project := *p.Project
	project.Inputs, p.Project = []string{dir}, &project
	p.sources = append(p.sources, from.asSource("binaries"))
	return !p.fail(unpacking.write(p.borrowed))
}

// discard removes what planning has put on disk.
func (p *planner) discard() {
	if p.borrowed != nil {
		_ = os.RemoveAll(p.borrowed.dir)
	}
}

// checkSameEngine stands in for the build hash, which no longer ties the binaries to the bake.
// builtIn is the compatibility string that the release's binaries were compiled with, or nil if none of them has a config.
func (p *planner) checkSameEngine(builtIn *string) error {
	client, from := p.sides[fomain.Client], p.BinariesFrom
	if client == nil {
		return nil
	}
	const hint = "the engine or its interface has changed; compile the game, and build without --binaries-from"
	baked := layout.BuiltInCompatibility(client.Full.Text)
	switch theirs := from.Manifest.Compatibility; {
	case theirs == "":
		return fault.Inputf("%s: records no compatibility string, so nothing tells which bakes its binaries can run", from.Name).
			Hintf("compile the game; a release that is built with --compatibility can lend its binaries")
	case p.Compatibility == "":
		return fault.Inputf("%s: tells no compatibility string, and the binaries of %s are for %.80q", client.Full.Path, from.Name, theirs).
			Hintf("pass the string of the engine that made this bake with --compatibility")
	case p.Compatibility != theirs:
		return fault.Inputf("%s: is for compatibility %q, and the binaries of %s are for %.80q", client.Full.Path, p.Compatibility, from.Name, theirs).Hintf(hint)
	case builtIn != nil && baked != *builtIn:
		// A forced string hides this.
		return fault.Inputf("%s: was baked by an engine of compatibility %q, and the binaries of %s are of %.80q", client.Full.Path, baked, from.Name, *builtIn).Hintf(hint)
	}
	return nil
}

// holds reports whether a path lies among the borrowed binaries. b may be nil.
func (b *borrowed) holds(diskPath string) bool {
	return b != nil && strings.HasPrefix(diskPath, b.dir+string(filepath.Separator))
}

// reword names the release in a message, and not a directory that will be gone. b may be nil.
func (b *borrowed) reword(message string) string {
	if b == nil {
		return message
	}
	return strings.NewReplacer(b.dir+string(filepath.Separator), b.from.Name+": ", b.dir, b.from.Name).Replace(message)
}

// shipped returns the release's own outcome of a recipe, or nil if the recipe makes something new. b may be nil.
func (b *borrowed) shipped(r *programRecipe) *shipped {
	if b == nil {
		return nil
	}
	patch := r.patch
	for _, made := range b.outcomes[r.input.file.Disk()] {
		samePDB := patch.PDBName == "" || made.Image.CodeView != nil && made.Image.CodeView.Path == patch.PDBName
		sameArrays := made.BuildName == patch.BuildName &&
			(made.Patched == nil || made.ConfigText == string(patch.Config) && made.Embedded == sha256.Sum256(patch.Embedded))
		if samePDB && sameArrays {
			return &shipped{file: made.File, signature: b.from.ownSignature(made.File)}
		}
	}
	return nil
}

// settleSignatures decides which unchanged binaries keep their signatures, once the signers are known.
// A release has one signer, or none: it cannot be signed in part.
func (p *planner) settleSignatures() {
	if p.borrowed == nil {
		return
	}
	from := p.BinariesFrom
	// A hook tells nothing of its certificate, but a profile's hook is taken to be the one that it had.
	sameHooks, nothingToSign := from.Manifest.Profile == p.Profile.Name, p.signers.code == nil && !p.hasNewWindowsCode()
	codeTrust, _ := signing.LoadCodeTrust(p.trust().AuthenticodeRoots, p.trust().TimestampRoots) // opening the signer reports its faults
	for _, program := range p.programs {
		old := program.shipped
		switch {
		case old == nil:
		case program.input.image.Format == binpatch.MachO:
			old.keep = sameHooks && program.input.image.Signature == binpatch.Certificate
		case old.signature == nil:
		case p.signers.codeHook && sameHooks:
			_, err := old.signature.Judge(codeTrust, time.Now())
			old.keep = err == nil && p.checkTimestamp(old.signature) == nil
		default:
			old.keep = nothingToSign || p.wouldSignAlike(old.signature)
		}
		if old != nil && old.signature != nil && !old.keep {
			program.shipped = nil
		}
	}
	if from.Manifest.Signers.Authenticode != nil && p.signers.code == nil && !nothingToSign {
		p.warnf("this build signs no code and makes new Windows files, so the binaries of %s lose their Authenticode signatures", from.Name)
	}
}

// hasNewWindowsCode reports whether the release has an installer, or a Windows binary that the borrowed one lacks.
func (p *plan) hasNewWindowsCode() bool {
	return slices.ContainsFunc(p.archivePaths(), artifact.IsInstaller) || slices.ContainsFunc(p.programs, func(r *programRecipe) bool {
		image := r.input.image
		return image.Format == binpatch.PE && r.shipped == nil && (!r.foreign || image.Signature == binpatch.Unsigned)
	})
}
